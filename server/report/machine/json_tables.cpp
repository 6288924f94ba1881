#include "server/report/machine/json_tables.hpp"

#include <algorithm>

#include "server/report/layer_rows.hpp"
#include "server/report/machine/json_figures.hpp"
#include "server/report/span_tree.hpp"

namespace gatord::report {
namespace {

using support::JsonWriter;
using Group = LayerView::Group;

void write_times(JsonWriter& json, const Row& row) {
  json.field("name", row.name);
  json.field("has_times", row.has_times);
  write_timing(json, "count", row.timing);
}

void write_layers(JsonWriter& json, const std::vector<Row>& rows) {
  const auto write_row = [&](const Row& row) {
    write_times(json, row);
    json.field("backend", row.backend);
    json.field("position", row.position);
    json.field("members", row.members);
    json.field("share", row.share);
  };
  const std::size_t shown = rows_that_matter(rows);
  json.objects("rows", rows, write_row);
  json.field("shown", shown);
  json.key("rest").open_object();
  write_row(sum_from(rows, shown));
  json.close();
}

void write_tree(JsonWriter& json, std::string_view key, const mock::Agent& agent, Group by) {
  const SpanTree whole = span_tree(agent, {.all = true, .by = by});
  // One channel, track or thread tells nothing apart.
  if (by != Group::layer && std::ranges::count(whole.rows, 0, &Row::depth) < 2) return;
  const auto write_row = [&](const Row& row) {
    write_times(json, row);
    json.field("kind", row.backend);
    json.field("depth", row.depth);
    if (row.own_ns) json.field("own_ns", *row.own_ns);
  };
  const SpanTree folded = span_tree(agent, {.by = by});
  json.key(key).open_object();
  json.objects("rows", whole.rows, write_row);
  json.objects("main", folded.rows, write_row);
  json.key("rest").open_object();
  write_row(folded.rest);
  json.close();
  json.close();
}

}  // namespace

void write_tables(JsonWriter& json, const mock::Agent& agent) {
  json.key("tables").open_object();
  for (std::size_t by = 0; by < LayerView::groups_of_layers; ++by) {
    json.objects(LayerView::group_names[by], layer_rows(agent.timeline, static_cast<Group>(by)),
                 [&](const auto& network) {
                   json.field("network", network.first);
                   write_layers(json, network.second);
                 });
  }
  json.key("spans").open_object();
  write_tree(json, "span", agent, Group::layer);
  for (std::size_t by = LayerView::groups_of_layers; by < LayerView::group_names.size(); ++by)
    write_tree(json, LayerView::group_names[by], agent, static_cast<Group>(by));
  json.close();
  json.close();
}

}  // namespace gatord::report
