#include "server/recording/catalog.hpp"

#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/model/labels.hpp"
#include "server/recording/stored.hpp"
#include "support/files/capture_folder.hpp"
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

bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

/// Deleting a recording deletes a run. But one that did not pass must not go unseen because a copy lacks it.
void check_missing(const std::string& recording, const mock::Labels& where) {
  const std::optional<RunRecord> record = read_record(recording);
  if (record && !record->verdict.passed() && model::has_labels(record->labels, where))
    throw support::Error(record_path(recording) +
                         " is of a run that did not pass, and its recording is missing; restore that, or delete both");
}

/// Gathers files into runs.
class Catalog {
 public:
  void add(const std::string& file) {
    constexpr std::size_t longest_greeting = 32;
    // A server has pruned it since the search.
    if (std::error_code error; file != "-" && !std::filesystem::exists(file, error) && !error) return;
    if (std::error_code ignored; file != "-" && std::filesystem::is_directory(file, ignored)) {
      const std::string data = std::filesystem::path(file) / support::capture::data_file;
      return runs_.push_back({{data}, file, record_of_run(data)});
    }
    const std::string source = file == "-" ? "/dev/stdin" : file;
    StoredRun run{{file}, file, is_file(source) ? record_of_run(source) : std::nullopt};
    const bool may_be_thread = !run.record && file != "-" && is_file(file);
    const auto greeting =
        may_be_thread ? protocol::greeting_of(support::InputFile(file).peek(longest_greeting)) : std::nullopt;
    if (!greeting) return runs_.push_back(std::move(run));

    const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
    // A file that is named twice is no further thread.
    if (!joined_.insert(whole).second) return;
    const Process process{whole.parent_path(), greeting->process, greeting->is_gator_py};
    if (const auto known = processes_.find(process); known != processes_.end())
      return runs_[known->second].files.push_back(file);
    run.record = record_of_run(canonical(whole).parent_path());
    if (run.record)
      run.path = std::filesystem::path(file).has_parent_path() ? std::filesystem::path(file).parent_path() : ".";
    processes_.emplace(process, runs_.size());
    runs_.push_back(std::move(run));
  }

  std::vector<StoredRun> take(const mock::Labels& where) && {
    std::erase_if(runs_, [&](const StoredRun& run) { return !model::has_labels(run.labels(), where); });
    return std::move(runs_);
  }

 private:
  using Process = std::tuple<std::string, std::uint32_t, bool>;

  std::vector<StoredRun> runs_;
  std::map<Process, std::size_t> processes_;
  std::set<std::string> joined_;
};

}  // namespace

std::vector<StoredRun> find_runs(const std::vector<std::string>& paths, const mock::Labels& where,
                                 const std::function<void(const std::string&)>& on_unreadable,
                                 const support::IsOtherRun& is_other_run) {
  const auto attempt = [&](const auto& step) {
    if (!on_unreadable) return step();
    if (const support::Failure failure = support::failure_of(step)) on_unreadable(*failure);
  };
  const support::FoundRecordings found = support::find_recordings(paths, protocol::is_recording, is_other_run);
  for (const std::string& recording : found.missing) attempt([&] { check_missing(recording, where); });
  Catalog catalog;
  for (const std::string& file : found.files) attempt([&] { catalog.add(file); });
  return std::move(catalog).take(where);
}

}  // namespace gatord::recording
