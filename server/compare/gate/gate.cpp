#include "server/compare/gate/gate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "server/compare/gate/span_times.hpp"
#include "server/compare/structure.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

/// Layers of one name are told apart by their order.
using LayerKey = std::pair<std::string, std::size_t>;

struct NetworkShape {
  std::uint32_t number = 0;
  std::string name;
  std::map<LayerKey, const mock::Layer*> layers;
};

std::vector<NetworkShape> shapes_of(const mock::Agent& agent) {
  std::vector<NetworkShape> shapes;
  shapes.reserve(agent.timeline.networks.size());
  for (const mock::Network& network : agent.timeline.networks) shapes.push_back({network.number, network.name});
  std::map<std::tuple<std::uint32_t, std::string_view, std::uint32_t>, const mock::Layer*> in_order;
  for (const mock::Layer& layer : agent.timeline.layers) {
    if (layer.network != 0) in_order[{layer.network, layer.name, layer.position}] = &layer;
  }
  for (const auto& [key, layer] : in_order) {
    auto& layers = shapes[layer->network - 1].layers;
    const bool repeats = !layers.empty() && layers.rbegin()->first.first == layer->name;
    layers[{layer->name, repeats ? layers.rbegin()->first.second + 1 : 0}] = layer;
  }
  return shapes;
}

/// Networks are alike if they have the same name and the same layers.
using ShapeKey = std::pair<std::string, std::vector<LayerKey>>;

ShapeKey key_of(const NetworkShape& shape) {
  ShapeKey key{shape.name, {}};
  key.second.reserve(shape.layers.size());
  for (const auto& entry : shape.layers) key.second.push_back(entry.first);
  return key;
}

/// Puts each network opposite its like in `model`, since threads can load them in any order. The others fill the
/// remaining places, in their own order.
std::vector<NetworkShape> arranged_like(const std::vector<NetworkShape>& model, std::vector<NetworkShape> shapes) {
  // Of equal keys, a multimap keeps the first that was added in front.
  std::multimap<ShapeKey, std::size_t> unplaced;
  for (std::size_t i = 0; i < shapes.size(); ++i) unplaced.emplace(key_of(shapes[i]), i);
  std::vector<NetworkShape> arranged(std::max(model.size(), shapes.size()));
  for (std::size_t i = 0; i < model.size(); ++i) {
    const ShapeKey key = key_of(model[i]);
    const auto like = unplaced.lower_bound(key);
    if (like == unplaced.end() || like->first != key) continue;
    arranged[i] = std::exchange(shapes[like->second], {});
    unplaced.erase(like);
  }
  std::erase_if(shapes, [](const NetworkShape& shape) { return shape.number == 0; });
  auto rest = shapes.begin();
  for (NetworkShape& place : arranged) {
    if (place.number != 0 || rest == shapes.end()) continue;
    place = std::move(*rest);
    ++rest;
  }
  return arranged;
}

std::string title_of(const NetworkShape& shape) {
  return fmt::format("network {}{}", shape.number, shape.name.empty() ? "" : " (" + shape.name + ')');
}

void add_layer_changes(const NetworkShape& base, const NetworkShape& fresh, std::vector<std::string>& changes) {
  for_each_pair(base.layers, fresh.layers, [&](const LayerKey& key, const auto* before, const auto* after) {
    const std::string layer = fmt::format("layer {} of {}", key.first, title_of(base));
    if (before == nullptr || after == nullptr)
      return changes.push_back((before == nullptr ? "gained " : "lost ") + layer);
    const mock::Layer& was = **before;
    const mock::Layer& is = **after;
    if ((was.executions.count == 0) != (is.executions.count == 0))
      changes.push_back(layer + (is.executions.count == 0 ? " no longer runs" : " did not run before"));
    else if (was.backends != is.backends)
      changes.push_back(fmt::format("{} moved from {} to {}", layer, was.backends_text(), is.backends_text()));
  });
}

std::vector<std::string> changes_between(const Run& base, const Run& fresh) {
  std::vector<std::string> changes = directory_changes(base.agent, fresh.agent);
  const std::vector<NetworkShape> before = shapes_of(base.agent);
  const std::vector<NetworkShape> after = arranged_like(before, shapes_of(fresh.agent));
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (i >= before.size())
      changes.push_back("gained " + title_of(after[i]));
    else if (after[i].number == 0)
      changes.push_back("lost " + title_of(before[i]));
    else
      add_layer_changes(before[i], after[i], changes);
  }
  for_each_pair(base.times.spans, fresh.times.spans, [&](const std::string& name, const auto* was, const auto* is) {
    if (was == nullptr || is == nullptr) changes.push_back((was == nullptr ? "gained span " : "lost span ") + name);
  });
  // A scope that loses its end reads as a short step.
  if (base.agent.count_finding("replaced-span") == 0 && fresh.agent.count_finding("replaced-span") > 0)
    changes.emplace_back("texts that had ends now replace each other (replaced-span)");
  const auto markers_of = [](const Run& run) {
    std::map<std::string, bool> names;
    for (const mock::Marker& marker : run.agent.annotations.markers) names[marker.family];
    return names;
  };
  for_each_pair(markers_of(base), markers_of(fresh), [&](const std::string& name, const auto* was, const auto* is) {
    if (was == nullptr || is == nullptr) changes.push_back((was == nullptr ? "gained marker " : "lost marker ") + name);
  });
  return changes;
}

void add_problems(const mock::Agent& agent, std::vector<std::string>& problems) {
  using enum mock::Gap::Figures;
  if (!agent.passed() && agent.errors > 0)
    problems.push_back(
        fmt::format("{} has {}; dump shows them", agent.source, support::counted(agent.errors, "error")));
  for (const mock::Reason& reason : agent.verdict.reasons)
    problems.push_back(fmt::format("{}: {}", agent.source, reason.message));
  constexpr std::array needed{inferences, inference_times, layers,    layer_list, layer_times,
                              spans,      span_times,      own_times, markers};
  for (const mock::Gap& gap : agent.gaps) {
    if (std::ranges::count(needed, gap.figures) > 0)
      problems.push_back(fmt::format("{}: do not trust {}: {}", agent.source, gap.subject(), gap.reason));
  }
  if (std::ranges::any_of(agent.timeline.layers,
                          [](const mock::Layer& layer) { return layer.network == 0 && layer.executions.count > 0; }))
    problems.push_back(agent.source + " has layers of no network");
}

/// The times of one network in some runs: of the layers that `model` has, and of the inferences.
std::pair<Side, Side> times_of(const Runs& runs, const std::vector<std::vector<NetworkShape>>& shapes,
                               const NetworkShape& model, std::size_t place) {
  Side layers;
  Side wholes;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const NetworkShape& shape = shapes[run][place];
    std::map<std::uint32_t, std::size_t> items_by_position;
    std::size_t item = 0;
    for (const auto& [key, layer] : model.layers) {
      if (const auto own = shape.layers.find(key); own != shape.layers.end())
        items_by_position[own->second->position] = item;
      ++item;
    }
    auto& columns = layers.emplace_back(model.layers.size());
    std::vector<double>& whole = wholes.emplace_back(1).front();
    const auto network = runs[run]->times.networks.find(shape.number);
    if (shape.number == 0 || network == runs[run]->times.networks.end()) continue;
    for (const auto& [number, inference] : network->second.inferences) {
      for (std::vector<double>& column : columns) column.push_back(NAN);
      double sum = 0;
      for (const auto& [position, ns] : inference.layers) {
        sum += ns;
        if (const auto found = items_by_position.find(position); found != items_by_position.end()) {
          double& cell = columns[found->second].back();
          cell = ns + (std::isnan(cell) ? 0 : cell);
        }
      }
      // Some agents report only their layers.
      const double ns = runs[run]->agent.timeline.inferences.count > 0 ? inference.ns : sum;
      whole.push_back(ns > 0 ? ns : NAN);
    }
  }
  return {layers, wholes};
}

class Gate {
 public:
  explicit Gate(GateResult& result)
      : result_(result),
        threshold_(1 + result.options.slower / 100),
        overall_threshold_(1 + result.options.slower_overall.value_or(result.options.slower) / 100) {}

  /// For the runs of one program.
  void compare(const std::string& prefix, const Runs& base, const Runs& fresh) {
    for (const Run* run : base) {
      if (const auto changes = changes_between(*base.front(), *run); !changes.empty() && result_.problems.empty())
        throw support::Error(fmt::format("the golden runs {} and {} differ: {}", base.front()->agent.source,
                                         run->agent.source, changes.front()));
    }
    std::set<std::string> reported;
    for (const Run* run : fresh) {
      for (const std::string& change : changes_between(*base.front(), *run)) {
        const bool is_new = reported.insert(change).second;
        if (is_new) result_.changes.push_back(prefix + change);
      }
    }
    compare_networks(prefix, base, fresh);
    compare_spans(prefix, base, fresh);
  }

 private:
  void compare_networks(const std::string& prefix, const Runs& base, const Runs& fresh) {
    const std::vector<NetworkShape> model = shapes_of(base.front()->agent);
    const auto arrange = [&](const Runs& runs) {
      std::vector<std::vector<NetworkShape>> shapes;
      for (const Run* run : runs) shapes.push_back(arranged_like(model, shapes_of(run->agent)));
      return shapes;
    };
    const auto base_shapes = arrange(base);
    const auto fresh_shapes = arrange(fresh);
    for (std::size_t place = 0; place < model.size(); ++place) {
      if (!base.front()->times.networks.contains(model[place].number)) continue;
      const auto [base_layers, base_wholes] = times_of(base, base_shapes, model[place], place);
      const auto [fresh_layers, fresh_wholes] = times_of(fresh, fresh_shapes, model[place], place);
      GateResult::Group group{prefix + title_of(model[place]), "layer",
                              compare_plainly(base_wholes, fresh_wholes, overall_threshold_)};
      const std::vector<Comparison> results = compare_items(base_layers, fresh_layers, threshold_, true);
      for (const auto& [key, layer] : model[place].layers)
        group.items.push_back({key.second == 0 ? key.first : fmt::format("{} #{}", key.first, layer->position),
                               layer->backends_text(), results[group.items.size()]});
      add(std::move(group));
    }
  }

  void compare_spans(const std::string& prefix, const Runs& base, const Runs& fresh) {
    const SpanTimes times = span_times_of(base, fresh);
    for (const std::string& change : times.changes) result_.changes.push_back(prefix + change);
    if (times.names.empty()) return;
    const std::vector<Comparison> results = compare_items(times.base, times.fresh, threshold_, false);
    GateResult::Group group{prefix + "spans", "span",
                            compare_plainly(times.base_sum, times.fresh_sum, overall_threshold_)};
    for (std::size_t i = 0; i < times.names.size(); ++i) group.items.push_back({times.names[i], "", results[i]});
    add(std::move(group));
    // Own times stay as they were if a span only holds more spans than before.
    for (const SpanTimes::Outer& outer : times.outer)
      add({prefix + "span " + outer.name, "span", compare_plainly(outer.base, outer.fresh, overall_threshold_)});
  }

  void add(GateResult::Group group) {
    std::ranges::stable_sort(group.items, {}, [](const GateResult::Item& item) {
      return std::pair(item.comparison.verdict, -item.comparison.share);
    });
    result_.groups.push_back(std::move(group));
  }

  GateResult& result_;
  double threshold_;
  double overall_threshold_;
};

}  // namespace

bool GateResult::fails_overall(const Group& group) const {
  return options.slower_overall && group.overall.verdict == Verdict::slower;
}

bool GateResult::is_unsure_overall(const Group& group) const {
  return !group.overall.change || (options.slower_overall && is_undecided(group.overall.verdict));
}

std::size_t GateResult::count(Verdict verdict) const {
  std::size_t sum = 0;
  for (const Group& group : groups) {
    for (const Item& item : group.items) sum += item.comparison.verdict == verdict ? 1 : 0;
  }
  return sum;
}

GateResult::Outcome GateResult::outcome() const {
  if (!changes.empty() || !problems.empty() || count(Verdict::slower) > 0 ||
      std::ranges::any_of(groups, [this](const Group& group) { return fails_overall(group); }))
    return Outcome::failed;
  const std::size_t unsure = count(Verdict::too_few) + count(Verdict::too_noisy) + count(Verdict::no_reference);
  if (unsure == 0 && std::ranges::none_of(groups, [this](const Group& group) { return is_unsure_overall(group); }))
    return Outcome::passed;
  return options.strict ? Outcome::failed : Outcome::undecided;
}

GateResult gate(const std::vector<Run>& base, const std::vector<Run>& fresh, const GateOptions& options) {
  GateResult result{options, base.size(), fresh.size()};
  const auto by_program = [&](const std::vector<Run>& runs) {
    std::map<std::string, Runs> programs;
    for (const Run& run : runs) {
      add_problems(run.agent, result.problems);
      programs[run.agent.metadata.process_name + (run.agent.speaks == mock::Protocol::annotate ? " (annotations)" : "")]
          .push_back(&run);
    }
    return programs;
  };
  const auto before = by_program(base);
  const auto after = by_program(fresh);
  Gate gate(result);
  // A program may be renamed, if it is the only one.
  if (before.size() == 1 && after.size() == 1) {
    gate.compare("", before.begin()->second, after.begin()->second);
  } else {
    for_each_pair(before, after, [&](const std::string& name, const Runs* was, const Runs* is) {
      if (was != nullptr && is != nullptr) return gate.compare(name + ": ", *was, *is);
      result.changes.push_back((was == nullptr ? "gained the program " : "lost the program ") + name);
    });
  }
  if (result.groups.empty())
    result.problems.emplace_back("the golden runs have no times to compare: no inference, layer or span");
  else if (std::ranges::none_of(result.groups,
                                [](const GateResult::Group& group) { return group.overall.change.has_value(); }))
    result.problems.push_back(fmt::format(
        "too few inferences to tell: each side needs two with a time, after a warm-up of {}", options.warmup));
  return result;
}

}  // namespace gatord::compare
