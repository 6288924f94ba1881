#include "server/loader/reading.hpp"

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/ingest/profiler/reader.hpp"
#include "server/loader/capture.hpp"
#include "server/loader/other_runs.hpp"
#include "server/model/labels.hpp"
#include "support/error.hpp"
#include "support/files/file_kind.hpp"

namespace gatord::loader {
namespace {

/// A profile can begin anywhere in a text, so only the end of the file tells that it has none.
class ProfileRun : public recording::RunReader {
 public:
  ProfileRun(std::unique_ptr<support::InputFile> file, const StoredRun& run) : file_(std::move(file)), run_(run) {}

  mock::Agent next(const ReadOptions& options) override {
    const std::string start(protocol::as_text(file_->peek(support::file_kind_bytes)));
    const auto conclude = [this](model::AgentModel& model) { return recording::agent_of(model, run_); };
    std::optional<mock::Agent> agent = ingest::read_profile(*file_, options.model, conclude);
    if (!agent) support::refuse_file(file_->name(), "a recording, and has no profile of Arm NN", start);
    agent->source = file_->name();
    return std::move(*agent);
  }

 private:
  std::unique_ptr<support::InputFile> file_;
  const StoredRun& run_;
};

std::unique_ptr<recording::RunReader> open_run(const StoredRun& run) {
  if (is_capture(run)) return open_capture(run);
  auto first = std::make_unique<support::InputFile>(run.files.front());
  constexpr std::size_t first_bytes = 32;
  const protocol::Bytes start = first->peek(first_bytes);
  if (protocol::is_recording(start) || !ingest::may_hold_profile(*first))
    return recording::open_recording(std::move(first), run);
  return std::make_unique<ProfileRun>(std::move(first), run);
}

}  // namespace

std::vector<StoredRun> find_runs(const std::vector<std::string>& paths, const mock::Labels& where,
                                 const std::function<void(const std::string&)>& on_unreadable) {
  return recording::find_runs(paths, where, on_unreadable, OtherRuns());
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
  if (!reader_) reader_ = open_run(next_run());
  ReadOptions together = options;
  together.model.declared_counters = declared_counters_;
  mock::Agent agent = reader_->next(together);
  ++last_id_;
  agent.id = last_id_;
  if (reader_->has_more()) return agent;
  reader_.reset();
  ++position_;
  return agent;
}

mock::Agent Reading::next_whole_file(const ReadOptions& options) {
  mock::Agent agent = next(options);
  if (reader_) reader_->refuse_joined();
  return agent;
}

}  // namespace gatord::loader
