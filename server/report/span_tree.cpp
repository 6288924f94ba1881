#include "server/report/span_tree.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "server/model/durations.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

using Group = LayerView::Group;

/// Empty if the view does not group spans.
std::string heading_of(const mock::Agent& agent, const mock::SpanGroup& group, Group by) {
  if (by == Group::thread) {
    if (!group.thread) return "(not known)";
    const auto named = agent.thread_names.find(*group.thread);
    if (named == agent.thread_names.end()) return fmt::format("thread {}", *group.thread);
    return fmt::format("{} ({})", named->second, *group.thread);
  }
  if (by != Group::channel && by != Group::track) return {};
  if (!agent.trust(mock::Gap::Figures::span_lanes)) return "(not known)";
  const mock::Lane* lane = group.lane ? &agent.timeline.lanes[*group.lane] : nullptr;
  if (by == Group::channel) return lane != nullptr && lane->is_channel ? lane->label() : "(no channel)";
  return lane != nullptr && !lane->is_channel ? lane->title() : "(no track)";
}

class TreeBuilder {
 public:
  TreeBuilder(const mock::Agent& agent, const LayerView& view) : agent_(agent), view_(view) {
    const mock::Timeline& timeline = agent.timeline;
    // A parent on another channel or thread is left out of a group.
    std::set<std::pair<std::string, std::string_view>> present;
    for (const mock::SpanGroup& group : timeline.span_groups)
      present.emplace(heading_of(agent, group, view.by), timeline.other_spans[group.span].name);
    for (const mock::SpanGroup& group : timeline.span_groups) {
      const std::string heading = heading_of(agent, group, view.by);
      const std::size_t top = heading.empty() ? 0 : child(0, heading, "");
      std::size_t parent = top;
      for (const std::uint32_t place : group.parents) {
        const std::string& name = timeline.span_names[place].name;
        if (heading.empty() || present.contains({heading, name})) parent = child(parent, name, "channel");
      }
      const mock::NamedTiming& span = timeline.other_spans[group.span];
      Node& node = nodes_[child(parent, span.name, span.kind)];
      add(node, group.timing);
      node.own_ns += group.own_ns;
      if (top != 0 && parent == top) add(nodes_[top], group.timing);
    }
    weigh();
  }

  SpanTree rows() {
    SpanTree tree;
    const std::vector<bool> shown = choose();
    std::vector<Row> left_out;
    for (std::vector<std::size_t> next{0}; !next.empty();) {
      const std::size_t index = next.back();
      next.pop_back();
      std::vector<std::size_t>& children = nodes_[index].children;
      std::ranges::sort(children, [this](std::size_t a, std::size_t b) { return comes_first(a, b); });
      next.insert(next.end(), children.rbegin(), children.rend());
      if (index == 0) continue;
      Row row = row_of(nodes_[index]);
      if (shown[index]) {
        tree.rows.push_back(std::move(row));
        continue;
      }
      if (row.backend.empty()) row.timing = {};
      row.timing.total_ns = nodes_[index].own_ns;
      left_out.push_back(std::move(row));
    }
    tree.rest = sum_from(left_out, 0);
    return tree;
  }

 private:
  struct Node {
    std::string name;
    std::string_view kind;  ///< Empty for a heading.
    std::size_t parent = 0;
    std::size_t depth = 0;
    std::vector<std::size_t> children{};
    std::uint64_t count = 0;
    model::Durations times{};
    std::uint64_t own_ns = 0;
    std::uint64_t weight = 0;  ///< The largest total of it or of a node inside it.

    [[nodiscard]] bool has_times() const { return times.count() == count; }
  };

  std::size_t child(std::size_t parent, const std::string& name, std::string_view kind) {
    const auto [entry, is_new] = indexes_.try_emplace({parent, name, kind}, nodes_.size());
    if (is_new) {
      nodes_[parent].children.push_back(nodes_.size());
      nodes_.push_back({name, kind, parent, parent == 0 ? 0 : nodes_[parent].depth + 1});
    }
    return entry->second;
  }

  static void add(Node& node, const mock::Timing& timing) {
    node.count += timing.count;
    if (timing.durations) node.times.merge(*timing.durations);
  }

  void weigh() {
    for (std::size_t index = nodes_.size() - 1; index > 0; --index) {
      Node& node = nodes_[index];
      // What cannot be told must not be out of sight.
      node.weight = node.has_times() ? std::max(node.weight, node.times.total()) : UINT64_MAX;
      nodes_[node.parent].weight = std::max(nodes_[node.parent].weight, node.weight);
    }
  }

  [[nodiscard]] bool comes_first(std::size_t a, std::size_t b) const {
    const Node& left = nodes_[a];
    const Node& right = nodes_[b];
    if (left.weight != right.weight) return left.weight > right.weight;
    if (left.depth != right.depth) return left.depth < right.depth;
    if (left.name != right.name) return support::NaturalOrder()(left.name, right.name);
    return std::pair(left.kind, a) < std::pair(right.kind, b);
  }

  /// No node is heavier than its parent, so the heaviest ones make a tree.
  [[nodiscard]] std::vector<bool> choose() const {
    std::vector<std::size_t> order(nodes_.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    std::ranges::sort(order, [this](std::size_t a, std::size_t b) { return comes_first(a, b); });
    long double all_ns = 0;
    for (const Node& node : nodes_) all_ns += node.own_ns;
    std::vector<Row> shares;
    shares.reserve(order.size());
    for (const std::size_t index : order)
      shares.push_back({.share = all_ns > 0 ? static_cast<double>(nodes_[index].own_ns / all_ns) : 0});
    order.resize(rows_shown(shares, view_));
    std::vector<bool> shown(nodes_.size());
    for (const std::size_t index : order) shown[index] = true;
    return shown;
  }

  [[nodiscard]] Row row_of(const Node& node) const {
    Row row{.name = node.name,
            .backend = std::string(node.kind),
            .timing = node.has_times() ? node.times.timing() : mock::Timing{node.count},
            .has_times = node.has_times(),
            .depth = node.depth};
    if (agent_.trust(mock::Gap::Figures::own_times, node.name)) row.own_ns = node.own_ns;
    return row;
  }

  const mock::Agent& agent_;
  const LayerView& view_;
  std::vector<Node> nodes_{1};
  std::map<std::tuple<std::size_t, std::string, std::string_view>, std::size_t> indexes_;
};

}  // namespace

SpanTree span_tree(const mock::Agent& agent, const LayerView& view) { return TreeBuilder(agent, view).rows(); }

}  // namespace gatord::report
