#include <utility>

#include <fmt/format.h>

#include "server/model/durations.hpp"
#include "server/script/conditions/readings.hpp"

namespace gatord::script {

Reading read_timings(std::string name, const std::vector<const mock::Timing*>& timings, const Figure& figure,
                     std::uint32_t warmup, std::string_view noun) {
  Reading reading{std::move(name)};
  for (const mock::Timing* timing : timings) reading.value += real(timing->count);
  if (reading.value == 0) reading.lack = fmt::format("0 {}", noun);
  if (reading.value == 0 || figure.measure == Measure::count) return reading;

  model::Durations all;
  for (const mock::Timing* timing : timings) {
    if (timing->durations) all.merge(*timing->durations);
  }
  if (all.count() == 0) {
    reading.lack = "no time";
    return reading;
  }
  const std::optional<model::Durations> steady = all.after(warmup);
  if (!steady) {
    reading.doubt = fmt::format(
        "at most {} inferences can be left out as warm-up, unless the server's own command file asks for more",
        all.longest_warmup());
    reading.lack = "no time";
  } else if (steady->count() == 0) {
    reading.value = 0;
    reading.lack = fmt::format("0 {} after a warm-up of {}", noun, warmup);
  } else if (figure.measure == Measure::min) {
    reading.value = real(steady->min());
  } else if (figure.measure == Measure::max) {
    reading.value = real(steady->max());
  } else if (figure.measure == Measure::percentile) {
    reading.value = real(steady->percentile(figure.percent));
  } else {
    reading.value = real(steady->total()) / real(figure.measure == Measure::mean ? steady->count() : 1);
    if (steady->saturated()) reading.doubt = model::saturated_total;
  }
  return reading;
}

}  // namespace gatord::script
