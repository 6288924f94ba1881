#include "server/supervisor/preload.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "protocol/preload/contract.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"

namespace gatord::supervisor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_messages = 8;

struct PreloadLog {
  report::PreloadFigures figures;
  std::map<std::uint32_t, std::int64_t> open_runtimes;  ///< By process, for each in which the library took effect.
  std::vector<std::string> faults;
  std::vector<std::string> notes;
};

PreloadLog read_log(const fs::path& path) {
  PreloadLog log;
  std::ifstream file(path);
  std::string word;
  std::string details;
  for (std::uint32_t process = 0; file >> word >> process && file.ignore() && std::getline(file, details);) {
    if (word == preload::attached_word) {
      ++log.figures.runtimes;
      ++log.open_runtimes[process];
    } else if (word == preload::finished_word) {
      report::PreloadFigures one;
      std::istringstream(details) >> one.waits >> one.waited_ns >> one.longest_wait_ns;
      log.figures.waits += one.waits;
      log.figures.waited_ns += one.waited_ns;
      log.figures.longest_wait_ns = std::max(log.figures.longest_wait_ns, one.longest_wait_ns);
      --log.open_runtimes[process];
    } else if (auto& list = word == preload::note_word ? log.notes : log.faults; list.size() < most_messages) {
      list.push_back(fmt::format("In process {}, {}.", process, details));
    }
  }
  return log;
}

fs::path find_library(const std::string& given) {
  if (!given.empty()) {
    if (!fs::is_regular_file(given)) throw support::Error("--preload-library: there is no file " + given);
    return fs::absolute(given);
  }
  fs::path own =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/gatord-mock/libgatord-preload.so";
  if (fs::exists(own)) return own;
  throw support::Error(
      fmt::format("--preload needs {}, which is built only if Arm NN's headers are found. Install them (libarmnn-dev) "
                  "and build again, or name another library with --preload-library",
                  own.string()));
}

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ':' + second;
}

}  // namespace

Preload::Preload(const std::string& library) : library_(find_library(library)) {
  std::string folder = fs::absolute(fs::temp_directory_path() / "gatord-preload-XXXXXX");
  if (::mkdtemp(folder.data()) == nullptr) support::fail_in_system("cannot make " + folder);
  folder_ = folder;
  std::ofstream(folder_ / "log").close();
  // LD_PRELOAD is split at these characters, and has no way to quote them.
  if (library_.string().find_first_of(" :") != std::string::npos) {
    fs::create_symlink(library_, folder_ / "library.so");
    library_ = folder_ / "library.so";
  }
}

Preload::~Preload() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Preload::add_variables(Variables& variables, int selections) const {
  variables["LD_PRELOAD"] = joined(support::environment("LD_PRELOAD"), library_);
  // AddressSanitizer refuses to start behind any preloaded library, though this one replaces no allocator.
  variables["ASAN_OPTIONS"] = joined("verify_asan_link_order=0", support::environment("ASAN_OPTIONS"));
  // A test fixture around this run would lead Arm NN to its own server.
  variables["GATORD_REDIRECT"] = "";
  variables[preload::log_variable] = folder_ / "log";
  variables[preload::hold_variable] = std::to_string(selections);
}

void Preload::add_results(const mock::Snapshot& snapshot, support::Failure& failure, report::Remarks& remarks) const {
  const PreloadLog log = read_log(folder_ / "log");
  remarks.preload = log.figures;
  remarks.advice.insert(remarks.advice.end(), log.faults.begin(), log.faults.end());
  remarks.advice.insert(remarks.advice.end(), log.notes.begin(), log.notes.end());
  const auto fail = [&](std::string cause, std::string advice) {
    if (failure) return;
    failure = std::move(cause);
    if (!advice.empty()) remarks.advice.push_back(std::move(advice));
  };
  const std::string where_it_works =
      "The preload library takes effect when a program creates a runtime of a shared libarmnn.so. It cannot reach a "
      "static program, a setuid one, one that drops LD_PRELOAD, or an Arm NN that was linked with -Bsymbolic or is "
      "loaded with RTLD_DEEPBIND. Such a "
      "program has to set m_EnableProfiling and m_TimelineEnabled itself, and run without --preload.";

  if (!log.faults.empty())
    fail(log.figures.runtimes == 0 ? "--preload never took effect" : "the preload library could not keep all data", "");
  if (log.figures.runtimes == 0 && snapshot.agents.empty()) fail("--preload never took effect", where_it_works);
  for (const auto& agent : snapshot.agents) {
    if (!agent->release.empty() && !log.open_runtimes.contains(agent->metadata.pid))
      fail(fmt::format("--preload never took effect in agent {}", agent->id), where_it_works);
  }
  std::vector<std::uint32_t> unfinished;
  for (const auto& [process, open] : log.open_runtimes) {
    if (open != 0 && unfinished.size() < most_messages) unfinished.push_back(process);
  }
  if (unfinished.empty()) return;
  fail(fmt::format("process {} ended before its last data was sent", fmt::join(unfinished, " and ")),
       "A process that crashes, is killed, or calls _exit or exec loses what Arm NN has not sent yet. Destroy the "
       "runtime before that. Python's multiprocessing ends its workers in these ways.");
}

}  // namespace gatord::supervisor
