#include "server/cli/capture_output.hpp"

#include <algorithm>
#include <array>

#include "server/recording/run_reader.hpp"
#include "server/recording/stored.hpp"
#include "support/error.hpp"
#include "support/files/capture_folder.hpp"
#include "support/files/scratch_folder.hpp"

namespace gatord::cli {
namespace {

namespace fs = std::filesystem;

/// The files of an earlier capture. Throws if anything else is there, since that may be somebody's work.
std::vector<fs::path> earlier_files(const fs::path& folder) {
  const std::array<std::string, 6> known{support::capture::data_file,
                                         support::capture::captured_file,
                                         support::capture::counters_file,
                                         support::capture::events_file,
                                         "gator-log.txt",
                                         recording::record_path(support::capture::data_file)};
  const auto refuse = [&](const std::string& why) {
    throw support::Error(folder.string() + " is not replaced, since " + why + "; remove it, or choose another name");
  };
  if (!fs::exists(fs::symlink_status(folder))) return {};
  if (!fs::is_directory(folder)) refuse("it is not a capture");
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  if (!files.empty() && !support::capture::is_whole(folder)) refuse("it is not a capture");
  for (const fs::path& file : files) {
    if (std::ranges::count(known, file.filename().string()) == 0 || fs::is_directory(fs::symlink_status(file)))
      refuse("it holds " + file.filename().string() + ", which is no part of a capture");
  }
  return files;
}

fs::path checked_path(const std::string& given, const std::vector<recording::StoredRun>& inputs) {
  if (given == "-" || given.empty()) throw support::Error("a capture is a folder, so it needs a name");
  const fs::path path = (fs::weakly_canonical(fs::absolute(given)) / "").parent_path();
  earlier_files(path);
  for (const recording::StoredRun& input : inputs) {
    if (std::error_code ignored; fs::canonical(input.files.front(), ignored).parent_path() == path)
      throw support::Error(given + " is also an input; choose another name for the output");
  }
  if (!fs::is_directory(path.parent_path()))
    throw support::Error("cannot write " + given + ": there is no folder " + path.parent_path().string());
  return path;
}

}  // namespace

CaptureOutput::CaptureOutput(const std::string& path, const std::vector<recording::StoredRun>& inputs)
    : path_(checked_path(path, inputs)) {
  for (const std::string file : {support::capture::data_file, support::capture::captured_file,
                                 support::capture::counters_file, support::capture::events_file})
    files_.try_emplace(file, path_.string() + '.' + file + ".part");
}

std::unique_ptr<report::Exporter> CaptureOutput::make_exporter() {
  return report::make_apc_exporter(
      path_.parent_path(), [this](const std::string& file, std::string_view part) { files_.at(file).write(part); },
      [this] { return has_failed(); });
}

void CaptureOutput::note(const recording::StoredRun& run, const mock::Agent& agent) {
  if (recording::ending_of(run) != ingest::Ending::by_agent) record_.ending = recording::RunRecord::Ending::disconnect;
  record_.inferences += agent.timeline.inferences.count;
  for (const mock::Finding& fault : agent.faults) {
    if (std::ranges::count(record_.findings, fault.problem.code, &protocol::Problem::code) == 0)
      record_.findings.push_back(fault.problem);
  }
  if (agent.count_finding("no-inference") > 0) note_failure("a profile had a network without inferences");
  for (const mock::Reason& reason : agent.verdict.reasons) {
    if (reason.code == mock::Reason::gatord_drops)
      note_failure("gatord would have dropped an agent: " + agent.gatord.reason);
  }
}

void CaptureOutput::note_failure(std::string failure) {
  if (!record_.failure) record_.failure = std::move(failure);
}

void CaptureOutput::discard_earlier() const {
  for (const fs::path& file : earlier_files(path_)) fs::remove(file);
  fs::remove(path_);
}

void CaptureOutput::commit() {
  const support::ScratchFolder scratch(path_.parent_path() / ".gatord-tmp-");
  const fs::path draft = scratch.path() / "capture";
  fs::create_directory(draft);
  for (auto& [name, file] : files_) file.commit_as(draft / name);
  if (has_failed() || record_.ending != recording::RunRecord::Ending::agent) {
    const fs::path data = draft / support::capture::data_file;
    record_.started = record_.ended = recording::utc_text();
    record_.bytes = fs::file_size(data);
    record_.verdict.state = has_failed() ? mock::State::failed : mock::State::passed;
    recording::write_record(data, record_);
  }
  discard_earlier();
  fs::rename(draft, path_);
}

}  // namespace gatord::cli
