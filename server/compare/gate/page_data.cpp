#include "server/compare/gate/page_data.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/compare/gate/words.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::compare {
namespace {

using support::JsonWriter;

constexpr const char* rule_of_rounds =
    "Each round runs both commands. Old and New average the rounds, without the fifth that changed most and the fifth "
    "that changed least. A row fails if it is past the threshold with 99% confidence, and passes if it is within it "
    "with 95%.";
constexpr const char* rule_of_stored_runs =
    "Old and New are medians, unless the verdict names another measure. A row passes only if it is surely within the "
    "threshold. It fails if it is past it, and a slower machine cannot explain that. The interval is where the change "
    "of the code itself is likely to lie.";

/// All runs' values in rising order, or evenly ranked ones that keep their shape and both of their ends.
std::vector<double> ranked_values(const Row& row, Side Row::*side) {
  constexpr std::size_t most = 200;
  if (row.is_sum) return {};
  std::vector<double> all;
  for (const Series& run : row.*side) all.insert(all.end(), run.kept.begin(), run.kept.end());
  std::ranges::sort(all);
  if (all.size() <= most) return all;
  std::vector<double> ranked;
  ranked.reserve(most);
  for (std::size_t i = 0; i < most; ++i) ranked.push_back(all[i * (all.size() - 1) / (most - 1)]);
  return ranked;
}

std::string range_text(const Row& row, const std::vector<double>& values) {
  return values.empty() ? "not known" : figure_text(row, values.front()) + " to " + figure_text(row, values.back());
}

void write_row(JsonWriter& json, const Row& row) {
  const std::vector<double> base = ranked_values(row, &Row::base);
  const std::vector<double> fresh = ranked_values(row, &Row::fresh);
  json.field("name", row.name);
  json.field("detail", detail_of(row));
  json.field("unit", row.unit);
  json.field("verdict", key_of(row.result.verdict));
  json.field("samples", row.result.samples);
  json.field("base", row.rounded(row.result.base));
  json.field("new", row.rounded(row.result.fresh));
  json.values("base_values", base);
  json.values("new_values", fresh);
  const RowTexts texts = texts_of(row);
  json.key("texts").open_object();
  json.field("base", texts.base);
  json.field("new", texts.fresh);
  json.field("change", texts.change);
  json.field("interval", texts.interval);
  json.field("verdict", texts.verdict);
  json.field("ranges", fmt::format("Old: {}. New: {}.", range_text(row, base), range_text(row, fresh)));
  json.close();
}

void write_group(JsonWriter& json, const Group& group) {
  json.field("title", heading_of(group));
  json.field("noun", capitalized(group.noun));
  json.objects("rows", group.rows, [&](const Row& row) { write_row(json, row); });
  if (!group.overall) return;
  json.key("overall").open_object();
  write_row(json, *group.overall);
  json.close();
}

}  // namespace

std::string gate_page_data(const GateResult& result, std::string_view base, std::string_view fresh) {
  const GateOptions& options = result.options;
  return support::json_object([&](JsonWriter& json) {
    json.field("outcome", words_of(result.outcome()));
    json.field("summary", summary_of(result));
    json.field("base", base);
    json.field("new", fresh);
    json.field("base_runs", result.base_runs);
    json.field("new_runs", result.new_runs);
    json.field("method", result.method);
    json.field("clock", result.clock);
    json.field("rule", options.is_paired ? rule_of_rounds : rule_of_stored_runs);
    json.field("slower", options.slower);
    json.field("slower_overall", options.slower_overall.value_or(options.slower));
    json.field("warmup", options.warmup);
    json.values("notes", result.notes);
    json.values("problems", result.problems);
    json.values("changes", result.changes);
    json.objects("groups", result.groups, [&](const Group& group) { write_group(json, group); });
  });
}

}  // namespace gatord::compare
