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
      timeline(options.limits.max_entities, options.warmup, options.history_points > 0, findings, options.listener,
               options.hindsight),
      limits_(options.limits),
      listener_(options.listener),
      directories_(options.directories),
      history_points_(options.history_points) {}

void AgentModel::set_metadata(protocol::Metadata metadata) {
  metadata_ = std::move(metadata);
  if (listener_ != nullptr) listener_->on_metadata(*metadata_);
}

void AgentModel::set_directory(protocol::Directory directory) {
  auto shared = directories_ != nullptr ? directories_->share(std::move(directory))
                                        : std::make_shared<const protocol::Directory>(std::move(directory));
  const auto before = std::exchange(descriptions_, std::make_unique<CounterDescriptions>(std::move(shared)));
  if (before) {
    findings.add({protocol::Code::directory_changed, findings.packet_offset(), "directory",
                  "other records: " + outline(descriptions_->directory()),
                  "the same as before: " + outline(before->directory())});
  }
  series.use_directory(before.get(), *descriptions_, findings);
  if (listener_ != nullptr) listener_->on_directory(*descriptions_);
}

AnnotationFigures& AgentModel::annotations() {
  if (!annotations_) annotations_ = std::make_unique<AnnotationFigures>(limits_, history_points_, findings, listener_);
  return *annotations_;
}

void AgentModel::finish() {
  if (annotations_) annotations_->finish();
  timeline.finish();
  const auto is_saturated = [](const SeriesState& state) { return state.sum == UINT64_MAX; };
  if ((annotations_ && annotations_->saturated()) || timeline.saturated() || jobs.saturated() ||
      std::ranges::any_of(series.states(), is_saturated))
    findings.add_loss({protocol::Code::saturated_total, stream.bytes, "total", "2^64 or more", "less"});
}

std::size_t AgentModel::size() const {
  return (descriptions_ ? directory()->counters().size() : 0) + series.size() + timeline.size() +
         (annotations_ ? annotations_->size() : 0);
}

mock::Agent AgentModel::snapshot(Detail detail) const {
  mock::Agent agent{.byte_order = stream.order,
                    .metadata = metadata_.value_or(protocol::Metadata{}),
                    .release = stream.release,
                    .dialect = std::string(name_of(stream.dialect)),
                    .has_directory = descriptions_ != nullptr,
                    .selection = stream.selection,
                    .bytes = stream.bytes,
                    .packets = stream.packets,
                    .capture_count = stream.captures,
                    .timeline = {.packets = stream.timeline_packets, .inferences = {timeline.inference_count()}},
                    .gatord = stream.gatord};
  if (descriptions_) agent.directory = directory()->directory();
  findings.describe(agent);
  if (annotations_) annotations_->describe(agent, detail != Detail::overview, detail == Detail::all);
  if (annotations_ || detail == Detail::overview) return agent;

  agent.jobs = jobs.snapshot();
  if (preparation) {
    agent.preparation = std::make_shared<const mock::Preparation>(
        mock::Preparation{preparation->loading.timing(), preparation->optimizing.timing()});
  }
  if (descriptions_) {
    // Adding to a copy keeps the final figures independent of when anyone looked.
    SeriesTable all_series = series;
    if (add_held_samples) add_held_samples(all_series);
    agent.series = std::move(all_series).release(*descriptions_);
  }
  if (detail == Detail::all) timeline.describe(agent);
  return agent;
}

}  // namespace gatord::model
