// The one answer to whether a figure can be relied on. Every output and every condition asks here.

#include <array>

#include <fmt/format.h>

#include "gatord/mock/snapshot.hpp"

namespace gatord::mock {
namespace {

using enum Gap::Figures;

/// Each first one is worked out from the second, and so shares its doubts.
constexpr std::array<std::pair<Gap::Figures, Gap::Figures>, 7> sources{{{counter_totals, counter_sums},
                                                                        {counter_sums, counter_values},
                                                                        {counter_values, counter_units},
                                                                        {counter_values, counters},
                                                                        {layer_list, layers},
                                                                        {own_times, span_times},
                                                                        {span_times, spans}}};

}  // namespace

std::string_view name_of(Gap::Figures figures) {
  constexpr std::array names{"counters",
                             "counter totals",
                             "inferences",
                             "inference times",
                             "layers",
                             "the list of layers",
                             "spans",
                             "jobs",
                             "markers",
                             "counter units",
                             "counter values",
                             "counter sums",
                             "the times of the timeline",
                             "span times",
                             "own times",
                             "the parents of spans",
                             "the threads of spans",
                             "the channels and tracks of spans",
                             "single samples",
                             "job times",
                             "GPU times"};
  return names.at(static_cast<std::size_t>(figures));
}

std::string Gap::subject() const {
  if (items.empty()) return std::string(name_of(figures));
  const auto& [name, category] = *items.begin();
  const std::string others = items.size() > 1 ? fmt::format(" and {} more", items.size() - 1) : "";
  if (name.empty() && !category.empty()) return fmt::format("{} in {}{}", name_of(figures), category, others);
  if (figures == counters || figures == layers)
    return fmt::format("the {} {}{}", figures == layers ? "layer" : "counter", protocol::excerpt(name), others);
  const bool is_of_spans = figures == span_times;
  return fmt::format("the {} of {}{}", is_of_spans ? "times" : name_of(figures), protocol::excerpt(name), others);
}

// NOLINTNEXTLINE(misc-no-recursion): the table of sources is short, and has no circle.
Trust Agent::trust(Gap::Figures figures, std::optional<std::string_view> name, std::string_view category) const {
  for (const Gap& gap : gaps) {
    if (gap.figures != figures) continue;
    const auto has = [&](std::string_view text) { return gap.items.contains(Gap::Item(text, category)); };
    if (gap.items.empty() || (name && has(*name)) || (!category.empty() && has(""))) return {gap.reason};
  }
  for (const auto& [derived, source] : sources) {
    if (derived != figures) continue;
    if (const Trust inherited = trust(source, name, category); !inherited) return inherited;
  }
  return {};
}

}  // namespace gatord::mock
