#include "server/compare/benchmark.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/compare/agreement.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {

GateResult figures_of(const Runs& runs) {
  refuse_disagreement(runs, {});
  // Runs that are compared with themselves have no tail that could take a median's place.
  return gate(runs, runs, {});
}

void write_benchmark(const GateResult& result, const support::Sink& sink) {
  support::JsonWriter json(sink, 1);
  json.open_array();
  for (const Group& group : result.groups) {
    const auto add = [&](const Row& item) {
      const Comparison& figure = item.result;
      if (figure.samples == 0 || figure.verdict == Verdict::too_small) return;
      json.open_object();
      // That action puts a name between backticks, in a row of a table.
      std::string name = support::printable(group.title + ": " + item.name);
      std::ranges::replace(name, '`', '\'');
      std::ranges::replace(name, '|', '/');
      json.field("name", name);
      json.field("unit", item.unit);
      json.field("value", item.rounded(figure.base));
      json.field("extra", fmt::format("the median of {}, in {}", support::counted(figure.samples, "sample"),
                                      support::counted(result.base_runs, "run")));
      json.close();
    };
    if (group.overall) add(*group.overall);
    for (const Row& item : group.rows) add(item);
  }
  json.close();
}

}  // namespace gatord::compare
