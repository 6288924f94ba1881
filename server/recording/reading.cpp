#include "server/recording/reading.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/model/labels.hpp"
#include "server/recording/annotations.hpp"
#include "support/error.hpp"

namespace gatord::recording {
namespace {

constexpr std::size_t first_bytes = 32;

void require_recording(support::InputFile& file) {
  const protocol::Bytes start = file.peek(protocol::header_size + 4);
  if (protocol::begins_with_acknowledgement(start)) {
    throw support::Error(file.name() +
                         " is not a recording: it holds the server's packets, as Arm NN's incoming capture file does. "
                         "Open the outgoing one.");
  }
  if (const auto lack = protocol::lack_of_recording(start)) file.refuse("a recording (" + *lack + ')');
}

/// An agent is not blamed for an end that the server made. The record's findings say why it did.
ingest::Ending ending_of(const StoredRun& run) {
  using Ending = RunRecord::Ending;
  if (!run.record) return ingest::Ending::by_agent;
  const auto is_limit = [](const protocol::Problem& problem) {
    return problem.code == protocol::Code::recording_limit;
  };
  const Ending ending = run.record->ending;
  const bool is_by_server = ending == Ending::disconnect || ending == Ending::test || ending == Ending::stop;
  return is_by_server || std::ranges::any_of(run.record->findings, is_limit) ? ingest::Ending::on_purpose
                                                                             : ingest::Ending::by_agent;
}

}  // namespace

mock::Agent agent_of(model::AgentModel& model, const StoredRun& run) {
  if (run.record) {
    for (const protocol::Problem& problem : run.record->findings) {
      if (!model.findings.has(problem.code)) model.findings.add_loss(problem);
    }
  }
  mock::Agent agent = model.snapshot();
  agent.labels = run.labels();
  if (run.record) agent.thread_names = run.record->threads;
  return agent;
}

Reading::Reading(const std::vector<std::string>& paths, const mock::Labels& where) : runs_(find_runs(paths, where)) {
  if (runs_.empty() && where.empty()) throw support::Error("none of these is a recording");
  if (runs_.empty())
    throw support::Error(fmt::format("no recording in {} has {}", paths.size() == 1 ? paths.front() : "these",
                                     model::labels_text(where)));
}

std::optional<mock::ProgramMemory> Reading::program_memory() const {
  mock::ProgramMemory peak;
  for (const StoredRun& run : runs_) {
    if (!run.record || !run.record->program) return std::nullopt;
    peak.include(run.record->program->memory);
  }
  return peak;
}

mock::Agent Reading::next(const ReadOptions& options) {
  const StoredRun& run = next_run();
  if (!streams_.file) {
    ++next_run_;
    auto first = std::make_unique<support::InputFile>(run.files.front());
    if (protocol::annotate::looks_like_greeting(first->peek(first_bytes))) {
      mock::Agent agent = read_annotations(std::move(first), run, options);
      agent.id = ++last_id_;
      return agent;
    }
    require_recording(*first);
    ahead_ = {options.model.listener != nullptr ? first->second_reader() : nullptr};
    streams_ = {std::move(first)};
    streams_read_ = 0;
    if (options.on_file) options.on_file(*streams_.file);
  }
  return next_of_pipe(run, options);
}

bool Reading::Streams::read_next(model::AgentModel& model, const ReadOptions& options, const StoredRun& run) {
  ingest::PipeReader reader(model, options.observer);
  reader.end_at_next_stream();
  reader.feed(std::exchange(start, {}));
  while (reader.next_stream() == nullptr && !file->peek().empty()) {
    file->skip(reader.feed(file->peek()));
    if (options.after_read) options.after_read(file->offset());
  }
  reader.finish(ending_of(run));
  if (reader.next_stream() != nullptr) start = *reader.next_stream();
  return reader.next_stream() != nullptr;
}

mock::Agent Reading::next_of_pipe(const StoredRun& run, const ReadOptions& options) {
  model::Options model_options = options.model;
  if (ahead_.file) {
    model::AgentModel earlier({options.model.limits});
    ahead_.read_next(earlier, {}, run);
    model_options.hindsight = earlier.timeline.hindsight();
  }
  model::AgentModel model(model_options);
  const bool has_next = streams_.read_next(model, options, run);
  mock::Agent agent = agent_of(model, run);
  agent.id = ++last_id_;
  const std::string& name = streams_.file->name();
  ++streams_read_;
  agent.source = streams_read_ == 1 && !has_next ? name : fmt::format("{}, stream {}", name, streams_read_);
  if (!has_next) streams_ = {};
  return agent;
}

mock::Agent Reading::next_whole_file(const ReadOptions& options) {
  mock::Agent agent = next(options);
  if (streams_.file)
    throw support::Error(fmt::format("{} holds several recordings that were joined: a second begins at byte {}",
                                     streams_.file->name(), agent.bytes));
  return agent;
}

mock::Agent read_one(const std::string& path, const mock::Limits& limits) {
  Reading reading(find_runs({path}));
  mock::Agent agent = reading.next_whole_file({{limits}});
  if (reading.has_more()) throw support::Error(path + " holds the recordings of several agents");
  return agent;
}

}  // namespace gatord::recording
