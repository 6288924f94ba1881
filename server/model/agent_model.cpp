#include "server/model/agent_model.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/model/counter_identity.hpp"

namespace gatord::model {
namespace {

std::string outline(const protocol::DirectoryIndex& index) {
  return fmt::format("{} devices, {} sets and {} counters", index.directory()->devices.size(),
                     index.directory()->counter_sets.size(), index.counters().size());
}

}  // namespace

AgentModel::AgentModel(const Options& options)
    : findings(options.limits.max_findings),
      series(options.history_points, options.history_budget),
      timeline(options.limits.max_entities, findings, options.listener),
      limits_(options.limits),
      listener_(options.listener) {}

void AgentModel::set_metadata(protocol::Metadata metadata) {
  metadata_ = std::move(metadata);
  if (listener_ != nullptr) listener_->on_metadata(*metadata_);
}

void AgentModel::set_directory(protocol::Directory directory) {
  protocol::DirectoryIndex index(std::make_shared<const protocol::Directory>(std::move(directory)));
  if (directory_) {
    findings.add({protocol::Code::directory_changed, findings.packet_offset(), "directory",
                  "other records: " + outline(index), "the same as before: " + outline(*directory_)});
  }
  descriptions_ = std::make_unique<CounterDescriptions>(directory_.emplace(std::move(index)));
  series.use_directory(*directory_, *descriptions_, findings);
  if (listener_ != nullptr) listener_->on_directory(*descriptions_);
}

void AgentModel::finish() {
  const auto is_saturated = [](const SeriesState& state) { return state.series.raw_sum == UINT64_MAX; };
  if (timeline.saturated() || jobs.saturated() || std::ranges::any_of(series.states(), is_saturated))
    findings.add_earlier({protocol::Code::saturated_total, stream.bytes, "total", "2^64 or more", "less"});
}

mock::Agent AgentModel::snapshot(Detail detail) const {
  // Adding to a copy keeps the final figures independent of when anyone looked.
  SeriesTable all_series = series;
  if (add_held_samples) add_held_samples(all_series);
  mock::Agent agent{.byte_order = stream.order,
                    .metadata = metadata_.value_or(protocol::Metadata{}),
                    .release = stream.release,
                    .dialect = std::string(name_of(stream.dialect)),
                    .has_directory = directory_.has_value(),
                    .selection = stream.selection,
                    .bytes = stream.bytes,
                    .packets = stream.packets,
                    .capture_count = stream.captures,
                    .series = std::move(all_series).release(),
                    .jobs = jobs.snapshot(),
                    .timeline = {.packets = stream.timeline_packets}};
  if (directory_) agent.directory = directory_->directory();
  findings.describe(agent);
  if (detail == Detail::all) timeline.describe(agent);
  return agent;
}

}  // namespace gatord::model
