#include "server/recording/catalog.hpp"

#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/model/labels.hpp"
#include "server/recording/stored.hpp"
#include "support/files/folder.hpp"
#include "support/files/input_file.hpp"

namespace gatord::recording {
namespace {

void add_loss(RunRecord& record, protocol::Problem problem) {
  const mock::Finding finding{problem};
  record.verdict.state = mock::State::failed;
  record.verdict.reasons.insert(record.verdict.reasons.begin(),
                                {std::string(finding.info().name), 0, finding.message()});
  record.findings.push_back(std::move(problem));
}

/// `recording` is no link.
void compare_with_files(RunRecord& record, const std::string& recording, bool is_open) {
  using protocol::Code;
  const std::uint64_t bytes = bytes_of(recording);
  if (record.ending == RunRecord::Ending::unfinished) {
    add_loss(record,
             {Code::cut_recording, bytes, "end of the recording",
              is_open ? "a server that is still writing" : "that its server never finished it", "the agent's own end"});
    if (is_open) record.verdict = {mock::State::pending};
    return;
  }
  if (bytes != record.bytes)
    add_loss(record, {Code::cut_recording, bytes, "size", fmt::format("{} bytes", bytes),
                      fmt::format("{}, as recorded", record.bytes)});
  if (record.failure)
    record.findings.push_back({Code::failed_run, bytes, "run", '"' + *record.failure + '"', "a run that ends well"});
}

/// A link can have been made to the recording alone, and then its record is beside the real file.
std::optional<RunRecord> record_of_run(const std::filesystem::path& path) {
  std::error_code error;
  const std::string real = canonical(path, error);
  if (error) return std::nullopt;
  // Asked first, since a server lets go of the lock only after it has written the record.
  const bool is_open = is_being_written(real);
  std::optional<RunRecord> record = read_record(real);
  if (!record && is_symlink(path)) record = read_record(path);
  if (record) compare_with_files(*record, real, is_open);
  return record;
}

bool can_be_read_twice(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

std::vector<StoredRun> find_runs(const std::vector<std::string>& paths, const mock::Labels& where) {
  constexpr std::size_t longest_greeting = 32;
  std::vector<StoredRun> runs;
  std::map<std::tuple<std::string, std::uint32_t, bool>, std::size_t> processes;
  std::set<std::string> joined;
  for (const std::string& file : support::find_recordings(paths, protocol::is_recording)) {
    StoredRun run{{file}, file, can_be_read_twice(file) ? record_of_run(file) : std::nullopt};
    const bool may_be_thread = !run.record && can_be_read_twice(file);
    const auto greeting =
        may_be_thread ? protocol::greeting_of(support::InputFile(file).peek(longest_greeting)) : std::nullopt;
    if (!greeting) {
      runs.push_back(std::move(run));
      continue;
    }
    const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
    // A file that is named twice is no further thread.
    if (!joined.insert(whole).second) continue;
    const auto [process, is_new] =
        processes.try_emplace({whole.parent_path(), greeting->process, greeting->is_gator_py}, runs.size());
    if (!is_new) {
      runs[process->second].files.push_back(file);
      continue;
    }
    run.record = record_of_run(canonical(whole).parent_path());
    if (run.record)
      run.path = std::filesystem::path(file).has_parent_path() ? std::filesystem::path(file).parent_path() : ".";
    runs.push_back(std::move(run));
  }
  std::erase_if(runs, [&](const StoredRun& run) { return !model::has_labels(run.labels(), where); });
  return runs;
}

}  // namespace gatord::recording
