#include "server/model/agent_model.hpp"

#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "server/model/counter_identity.hpp"
#include "server/model/withheld_times.hpp"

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
      foresees_wrong_clock_(!options.hindsight.empty() && !options.hindsight.front().has_layer_times),
      directories_(options.directories),
      declared_counters_(options.declared_counters ? options.declared_counters : std::make_shared<DeclaredCounters>()) {
}

void AgentModel::set_metadata(protocol::Metadata metadata) {
  metadata_ = std::move(metadata);
  if (metadata_->hardware_version == gpu_with_kernel_times) timeline.trust_gpu_times();
  if (listener_ != nullptr) listener_->on_metadata(*metadata_, speaks());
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
  if (speaks() == mock::Protocol::pipe && stream.gatord.accepts)
    declared_counters_->declare(descriptions_->directory());
  note_removed_counter(stream.gatord);
  if (listener_ != nullptr) listener_->on_directory(*descriptions_);
}

void AgentModel::note_removed_counter(mock::GatordVerdict& verdict) const {
  constexpr std::string_view code = "counter-redeclared";
  if (verdict.has_loss(code) || !descriptions_ || speaks() != mock::Protocol::pipe) return;
  if (auto removed = declared_counters_->find_removed(descriptions_->directory()))
    verdict.add_loss(code, std::move(*removed));
}

void AgentModel::extend_directory(protocol::Directory directory) {
  descriptions_ =
      std::make_unique<CounterDescriptions>(std::make_shared<const protocol::Directory>(std::move(directory)));
  if (listener_ != nullptr) listener_->on_directory(*descriptions_);
}

SpanTable& AgentModel::spans() {
  if (spans_) return *spans_;
  spans_ = std::make_unique<SpanTable>(limits_.max_entities, findings, listener_);
  if (foresees_wrong_clock_) {
    mock::Agent earlier;
    doubt_all_times(earlier.gaps);
    spans_->foresee(earlier);
  }
  return *spans_;
}

Markers& AgentModel::markers() {
  if (!markers_) markers_ = std::make_unique<Markers>(limits_.max_entities, findings);
  return *markers_;
}

void AgentModel::add_thread(std::uint64_t thread) {
  constexpr std::size_t most_threads = 4096;
  last_thread_ = thread;
  if (threads_.size() < most_threads && known_threads_.insert(thread).second) threads_.push_back(thread);
}

bool AgentModel::shows_saturation(const mock::Series& one) const {
  if (one.raw_max != protocol::saturated_value || speaks() == mock::Protocol::annotate) return false;
  // Arm NN's counters wrap and never saturate, so there one such sample among small ones is only a value.
  return stream.release.empty() || one.raw_sum >= 2 * one.raw_max;
}

void AgentModel::report_saturated_samples() {
  const auto is_at_limit = [](const SeriesState& state) { return state.max == protocol::saturated_value; };
  const bool has_replaced = series.size() > series.states().size();
  if (!descriptions_ || (!has_replaced && std::ranges::none_of(series.states(), is_at_limit))) return;
  for (const mock::Series& one : SeriesTable(series).release(*descriptions_)) {
    if (!shows_saturation(one)) continue;
    findings.add({protocol::Code::saturated_sample, findings.packet_offset(), "largest sample",
                  fmt::format("{} in {}", one.raw_max, protocol::excerpt(one.label())), "less"});
    // Our library sends that value only for events that it cannot count.
    if (metadata_ && metadata_->info == protocol::agent_library_info)
      findings.mark_as_loss(protocol::Code::saturated_sample);
  }
}

void AgentModel::finish() {
  timeline.finish();
  report_saturated_samples();
  const auto is_saturated = [](const SeriesState& state) { return state.carry != 0; };
  if ((spans_ && spans_->saturated()) || timeline.saturated() || std::ranges::any_of(series.states(), is_saturated))
    findings.add_saturation();
}

std::size_t AgentModel::size() const {
  return (descriptions_ ? directory()->counters().size() : 0) + series.size() + timeline.size() +
         (spans_ ? spans_->size() + spans_->held + spans_->waiting / 16 : 0) + (markers_ ? markers_->size() : 0);
}

void AgentModel::describe_counters(mock::Agent& agent) const {
  using Figures = Findings::Figures;
  SeriesTable all_series = series;
  if (add_held_samples) add_held_samples(all_series);
  agent.series = std::move(all_series).release(*descriptions_);
  for (const mock::Series& one : agent.series) {
    if (one.saturated) add_gap(agent.gaps, {Figures::counter_sums, saturated_total, {{one.name, one.category}}});
    if (one.raw_max == protocol::part_value && one.counter_class == protocol::CounterClass::delta &&
        speaks() != mock::Protocol::annotate)
      add_gap(
          agent.gaps,
          {Figures::counter_samples, "its large deltas came in parts; use total and rate", {{one.name, one.category}}});
    if (shows_saturation(one))
      add_gap(agent.gaps, {Figures::counter_values,
                           "a sample has the largest value, so it may be saturated (saturated-sample)",
                           {{one.name, one.category}}});
  }
  if (std::ranges::none_of(agent.series, &mock::Series::replaced)) return;
  std::map<std::array<std::string_view, 4>, const mock::Series*> earlier;
  for (const mock::Series& one : agent.series) {
    const mock::Series& first =
        *earlier.try_emplace({one.category, one.name, one.device, one.counter_set}, &one).first->second;
    if ((first.replaced || one.replaced) && (first.units != one.units || first.counter_class != one.counter_class))
      add_gap(agent.gaps, {Figures::counter_units,
                           "a later directory changed the counter's units or class (directory-changed)",
                           {{one.name, one.category}}});
  }
}

void AgentModel::describe_spans(mock::Agent& agent) const {
  agent.timeline.unfinished_spans += spans_->unfinished;
  if (!add_held_spans) return spans_->describe(agent);
  Findings unreported(0);
  SpanTable draft = spans_->draft(unreported);
  add_held_spans(draft);
  draft.describe(agent);
  agent.timeline.open_spans += draft.unfinished - spans_->unfinished;
}

mock::Agent AgentModel::snapshot(Detail detail) const {
  if (update_directory && detail != Detail::overview) update_directory();
  mock::Agent agent{
      .byte_order = stream.order,
      .metadata = metadata_.value_or(protocol::Metadata{}),
      .release = stream.release,
      .dialect = std::string(speaks() == mock::Protocol::pipe ? name_of(stream.dialect) : ""),
      .has_directory = descriptions_ != nullptr,
      .selection = stream.selection,
      .bytes = stream.bytes,
      .packets = stream.packets,
      .capture_count = stream.captures,
      .timeline = {.packets = stream.timeline_packets, .inferences = {timeline.inference_count()}},
      .gatord = stream.gatord,
      .speaks = speaks(),
      .annotations = {annotations.threads, {}, {}, annotations.visual_count, {}, annotations.is_gator_py}};
  if (descriptions_) agent.directory = directory()->directory();
  // Another agent can have declared it since.
  note_removed_counter(agent.gatord);
  findings.describe(agent);
  if (findings.has(protocol::Code::wrong_clock)) doubt_all_times(agent.gaps);
  if (detail == Detail::overview) return agent;

  if (describe_jobs) agent.jobs = describe_jobs();
  if (preparation) {
    agent.preparation = std::make_shared<const mock::Preparation>(
        mock::Preparation{preparation->loading.timing(), preparation->optimizing.timing()});
  }
  if (descriptions_) describe_counters(agent);
  if (detail == Detail::all) {
    timeline.describe(agent);
    if (spans_) describe_spans(agent);
    if (markers_) markers_->describe(agent.annotations);
    agent.annotations.visuals = annotations.visuals;
  }
  if (findings.has(protocol::Code::wrong_clock)) withhold_times(agent);
  return agent;
}

}  // namespace gatord::model
