#include "server/compare/structure.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/compare/counters.hpp"
#include "server/compare/pairs.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::compare {
namespace {

using LayerMatch = Match<mock::Layer>;
using enum Change::Kind;

/// For layers that follow each other, and were all gained or all lost. One operator can be several layers.
Change change_of_stretch(const NetworkMatch& network, std::span<const LayerMatch> stretch) {
  constexpr std::size_t most_named = 6;
  const bool is_gained = stretch.front().base == nullptr;
  const std::uint64_t inferences = (is_gained ? network.fresh : network.base)->inferences.count;
  std::vector<std::string> names;
  double cost_ns = 0;
  for (const LayerMatch& match : stretch) {
    const mock::Layer& layer = is_gained ? *match.fresh : *match.base;
    if (names.size() < most_named) names.push_back(layer.name);
    const double runs =
        inferences == 0 ? 1 : static_cast<double>(layer.executions.count) / static_cast<double>(inferences);
    cost_ns += static_cast<double>(layer.executions.p50_ns) * runs;
  }
  const std::string more = stretch.size() > most_named ? fmt::format(" and {} more", stretch.size() - most_named) : "";
  return {structure,
          fmt::format("{} layer{} {}{}", is_gained ? "gained" : "lost", stretch.size() > 1 ? "s" : "",
                      fmt::join(names, ", "), more),
          title_of(*network.base), "", cost_ns};
}

void add_layer_changes(const NetworkMatch& network, std::vector<Change>& changes) {
  const std::string title = title_of(*network.base);
  const bool has_same_kinds = std::ranges::all_of(network.layers, &LayerMatch::is_whole);
  for (auto match = network.layers.begin(); match != network.layers.end();) {
    if (!match->is_whole()) {
      const auto end = std::find_if(match, network.layers.end(), [&](const LayerMatch& later) {
        return later.is_whole() || (later.base == nullptr) != (match->base == nullptr);
      });
      changes.push_back(change_of_stretch(network, {match, end}));
      match = end;
      continue;
    }
    const mock::Layer& was = *match->base;
    const mock::Layer& is = *match->fresh;
    const std::string layer = "layer " + was.name;
    if ((was.executions.count == 0) != (is.executions.count == 0))
      changes.push_back({structure, layer, title, is.executions.count == 0 ? "no longer runs" : "did not run before"});
    else if (was.backends != is.backends)
      changes.push_back({backend, layer, title, "moved from " + was.backends_text() + " to " + is.backends_text()});
    else if (was.name != is.name && has_same_kinds)
      changes.push_back({structure, layer, title, "is now called " + is.name});
    ++match;
  }
}

/// Without their numbers, which may only count.
std::map<std::string, bool> spans_and_markers(const mock::Agent& agent, const std::vector<std::string>& ignored) {
  std::map<std::string, bool> names;
  const auto add = [&](const char* noun, const std::string& name) {
    if (!is_ignored(name, ignored)) names[noun + name];
  };
  for (const mock::NamedTiming& span : agent.timeline.other_spans) add("span ", support::without_numbers(span.name));
  for (const mock::Marker& marker : agent.annotations.markers) add("marker ", marker.family);
  return names;
}

std::vector<std::string> version_changes(const mock::Agent& base, const mock::Agent& fresh) {
  std::vector<std::string> changes;
  const auto add = [&](std::string_view what, const std::string& was, const std::string& is) {
    if (was != is) changes.push_back(fmt::format(R"(the agent's {} changed from "{}" to "{}")", what, was, is));
  };
  add("SDK", base.metadata.info, fresh.metadata.info);
  add("software version", base.metadata.software_version, fresh.metadata.software_version);
  add("hardware version", base.metadata.hardware_version, fresh.metadata.hardware_version);
  return changes;
}

}  // namespace

std::string Change::text() const {
  std::string text = subject;
  if (!network.empty()) text += " of " + network;
  if (!predicate.empty()) text += ' ' + predicate;
  if (cost_ns > 0) text += ": " + support::format_ns(cost_ns) + " in each inference";
  return text;
}

std::string title_of(const mock::Network& network) {
  if (network.number == 0) return "no network";
  return fmt::format("network {}{}", network.number, network.name.empty() ? "" : " (" + network.name + ')');
}

bool is_ignored(const std::string& name, const std::vector<std::string>& globs) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return support::matches_glob(glob, name); });
}

Structure compare_structure(const mock::Agent& base, const mock::Agent& fresh,
                            const std::vector<std::string>& ignored) {
  Structure result{.networks = align(base.timeline, fresh.timeline), .versions = version_changes(base, fresh)};
  std::vector<Change>& changes = result.changes;
  for (std::string& sentence : directory_changes(base, fresh)) changes.push_back({directory, std::move(sentence)});
  for (const NetworkMatch& network : result.networks) {
    if (network.base == nullptr)
      changes.push_back({structure, "gained " + title_of(*network.fresh)});
    else if (network.fresh == nullptr)
      changes.push_back({structure, "lost " + title_of(*network.base)});
    else
      add_layer_changes(network, changes);
  }
  for_each_pair(spans_and_markers(base, ignored), spans_and_markers(fresh, ignored),
                [&](const std::string& name, const bool* was, const bool* is) {
                  if (was == nullptr || is == nullptr)
                    changes.push_back({structure, (was == nullptr ? "gained " : "lost ") + name});
                });
  // A scope that loses its end reads as a short step.
  if (base.count_finding("replaced-span") == 0 && fresh.count_finding("replaced-span") > 0)
    changes.push_back({structure, "texts that had ends now replace each other (replaced-span)"});
  return result;
}

}  // namespace gatord::compare
