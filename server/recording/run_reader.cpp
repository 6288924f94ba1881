#include "server/recording/run_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/ingest/pipe/reader.hpp"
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

void add_recorded_findings(model::AgentModel& model, const StoredRun& run) {
  if (!run.record) return;
  for (const protocol::Problem& problem : run.record->findings) {
    if (!model.findings.has(problem.code)) model.findings.add_loss(problem);
  }
}

/// A file of the pipe protocol, which can hold several streams.
struct Streams {
  std::unique_ptr<support::InputFile> file;
  protocol::Buffer start{};  ///< Of its next stream, as far as that has been read.

  /// Gives whether another follows.
  bool read_next(model::AgentModel& model, const ReadOptions& options, const StoredRun& run) {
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
};

class PipeRun : public RunReader {
 public:
  PipeRun(std::unique_ptr<support::InputFile> file, const StoredRun& run) : run_(run), streams_{std::move(file)} {}

  mock::Agent next(const ReadOptions& options) override {
    if (streams_read_ == 0 && options.model.listener != nullptr) ahead_ = {streams_.file->second_reader()};
    if (streams_read_ == 0 && options.on_file) options.on_file(*streams_.file);
    model::Options model_options = options.model;
    if (ahead_.file) {
      model::AgentModel earlier({options.model.limits});
      ahead_.read_next(earlier, {}, run_);
      add_recorded_findings(earlier, run_);
      model_options.hindsight = earlier.timeline.hindsight();
    }
    model::AgentModel model(model_options);
    has_more_ = streams_.read_next(model, options, run_);
    mock::Agent agent = agent_of(model, run_);
    const std::string& name = streams_.file->name();
    ++streams_read_;
    bytes_read_ += agent.bytes;
    agent.source = streams_read_ == 1 && !has_more_ ? name : fmt::format("{}, stream {}", name, streams_read_);
    return agent;
  }

  [[nodiscard]] bool has_more() const override { return has_more_; }

  void refuse_joined() const override {
    if (has_more_)
      throw support::Error(fmt::format("{} holds several recordings that were joined: a second begins at byte {}",
                                       streams_.file->name(), bytes_read_));
  }

 private:
  const StoredRun& run_;
  Streams streams_;
  Streams ahead_;  ///< The same file. A listener's streams are read twice, for their model::Hindsight.
  std::uint64_t streams_read_ = 0;
  std::uint64_t bytes_read_ = 0;
  bool has_more_ = false;
};

class AnnotationsRun : public RunReader {
 public:
  AnnotationsRun(std::unique_ptr<support::InputFile> first, const StoredRun& run)
      : run_(run), first_(std::move(first)) {}

  mock::Agent next(const ReadOptions& options) override { return read_annotations(std::move(first_), run_, options); }

 private:
  const StoredRun& run_;
  std::unique_ptr<support::InputFile> first_;
};

}  // namespace

std::unique_ptr<RunReader> open_recording(std::unique_ptr<support::InputFile> first, const StoredRun& run) {
  if (protocol::annotate::looks_like_greeting(first->peek(first_bytes)))
    return std::make_unique<AnnotationsRun>(std::move(first), run);
  require_recording(*first);
  return std::make_unique<PipeRun>(std::move(first), run);
}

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

mock::Agent agent_of(model::AgentModel& model, const StoredRun& run) {
  add_recorded_findings(model, run);
  mock::Agent agent = model.snapshot();
  agent.labels = run.labels();
  if (!run.record) return agent;
  agent.thread_names = run.record->threads;
  agent.session = run.record->session;
  return agent;
}

mock::Agent read_one(const std::string& path, const mock::Limits& limits) {
  const std::vector<StoredRun> runs = find_runs({path});
  const StoredRun& run = runs.at(0);
  const std::unique_ptr<RunReader> reader =
      open_recording(std::make_unique<support::InputFile>(run.files.front()), run);
  mock::Agent agent = reader->next({{limits}});
  agent.id = 1;
  reader->refuse_joined();
  if (runs.size() > 1) throw support::Error(path + " holds the recordings of several agents");
  return agent;
}

}  // namespace gatord::recording
