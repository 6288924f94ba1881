#include "tests/bench/results.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "support/files/file.hpp"

namespace gatord::bench {
namespace {

using support::Table;
using Measure = double Cost::*;

std::string with_spread(std::vector<double> values, std::string_view unit = "") {
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  const int decimals = median < 1 ? 2 : static_cast<int>(median < 10);
  return fmt::format("{1:.{0}f}{4} ({2:.{0}f}-{3:.{0}f})", decimals, median, values.front(), values.back(), unit);
}

bool has_measure(const Rounds& rounds, Measure measure) { return rounds.costs.front().*measure > 0; }

/// Millions for each second.
std::string rate(const Rounds& rounds, std::uint64_t amount, Measure measure) {
  if (amount == 0 || !has_measure(rounds, measure)) return "";
  std::vector<double> rates(rounds.costs.size());
  std::ranges::transform(rounds.costs, rates.begin(),
                         [&](const Cost& cost) { return static_cast<double>(amount) / cost.*measure / 1e6; });
  return with_spread(rates);
}

std::string speed_or_time(const Rounds& rounds, Measure measure) {
  if (rounds.bytes != 0 || !has_measure(rounds, measure)) return rate(rounds, rounds.bytes, measure);
  std::vector<double> milliseconds(rounds.costs.size());
  std::ranges::transform(rounds.costs, milliseconds.begin(), [&](const Cost& cost) { return cost.*measure * 1e3; });
  return with_spread(milliseconds);
}

/// The speed as a share of another's: in processor time, unless that could not be measured.
std::string share(const Rounds& rounds, const Rounds* whole) {
  if (whole == nullptr) return "";
  const Measure measure = has_measure(rounds, &Cost::processor) ? &Cost::processor : &Cost::wall;
  const double size_ratio =
      rounds.bytes == 0 ? 1 : static_cast<double>(rounds.bytes) / static_cast<double>(whole->bytes);
  std::vector<double> percents(rounds.costs.size());
  for (std::size_t i = 0; i < percents.size(); ++i)
    percents[i] = 100 * size_ratio * (whole->costs[i].*measure) / (rounds.costs[i].*measure);
  return with_spread(percents, "%");
}

}  // namespace

Results::Results(std::string title, const std::string& baseline, bool in_bytes)
    : title_(std::move(title)),
      table_({{"Case"},
              {"Receiver"},
              {in_bytes ? "MB per CPU s" : "CPU ms", Table::number},
              {"Of " + baseline, Table::number},
              {"Of the other", Table::number},
              {in_bytes ? "MB per wall s" : "Wall ms", Table::number},
              {"M items per CPU s", Table::number},
              {"Peak MiB", Table::number}},
             2) {}

void Results::add(const std::string& name, const Rounds& rounds, const Rounds* baseline, const Rounds* other_program) {
  table_.add({name, rounds.receiver, speed_or_time(rounds, &Cost::processor), share(rounds, baseline),
              share(rounds, other_program), speed_or_time(rounds, &Cost::wall),
              rate(rounds, rounds.items, &Cost::processor),
              rounds.peak_mib == 0 ? "" : fmt::format("{:.1f}", rounds.peak_mib)});
}

void Results::print() const {
  if (!table_.empty()) support::print(fmt::format("\n{}\n{}", title_, table_.render({})));
}

}  // namespace gatord::bench
