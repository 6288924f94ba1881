#include "server/supervisor/capture.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include <fmt/format.h>

#include "server/supervisor/proc_files.hpp"
#include "support/files/file.hpp"
#include "support/files/processes.hpp"

namespace gatord::supervisor {
namespace {

using support::Clock;

class ProcessWatch {
 public:
  explicit ProcessWatch(const Watched& watched) : name_(std::filesystem::path(watched.name).filename()) {
    for (const std::uint32_t pid : watched.pids) {
      add(pid);
      if (processes_.empty() || processes_.back().pid != pid)
        throw support::Error(fmt::format("--pid: there is no process {}", pid));
    }
  }

  /// A process can come and go between two looks, and then only its agents tell of it.
  bool has_begun(net::Server& server) {
    if (name_.empty()) return true;
    for (const pid_t process : processes_named(name_)) add(static_cast<std::uint32_t>(process));
    const ledger::Ledger::Census agents = server.ledger().count({.process = name_});
    if (!processes_.empty() || agents.connected + agents.left > 0) name_.clear();
    return name_.empty();
  }

  [[nodiscard]] bool have_ended() const { return std::ranges::none_of(processes_, support::is_alive); }

 private:
  void add(std::uint32_t pid) {
    if (const auto facts = support::process_facts(pid)) processes_.push_back(facts->id);
  }

  std::string name_;  ///< Without its folder, and until it has been seen.
  std::vector<support::ProcessId> processes_;
};

}  // namespace

void serve_until(Clock::time_point deadline, daemon::Service& service, support::Signals& signals,
                 const std::function<bool()>& is_over) {
  // No event tells of the start or the end of a process that is not our child.
  constexpr support::Duration look_period = std::chrono::milliseconds(50);
  while (Clock::now() < deadline && !service.is_time_to_stop() && !(is_over && is_over())) {
    const Clock::time_point next_look = is_over ? support::deadline_after(look_period) : deadline;
    const int signal = signals.wait_until(std::min({deadline, next_look, service.stop_deadline()})).number;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) break;
  }
  service.server().catch_up();
  service.server().stop(ingest::Ending::on_purpose);
}

int capture_others(const Watched& watched, daemon::Settings settings, const Capture& capture) {
  ProcessWatch processes(watched);
  settings.listen = {mock::armnn_address};
  settings.annotations = true;
  support::raise_descriptor_limit();
  support::Signals signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  daemon::Service service(settings, daemon::Service::Mode::serve, signals);
  service.announce();
  net::Server& server = service.server();
  const bool follows_processes = capture.ends_with_processes && !(watched.pids.empty() && watched.name.empty());
  std::optional<Clock::time_point> deadline;
  serve_until(Clock::time_point::max(), service, signals, [&] {
    if (!processes.has_begun(server)) return false;
    if (!deadline) deadline = support::deadline_after(capture.length);
    return Clock::now() >= *deadline || (follows_processes && processes.have_ended());
  });
  if (!processes.has_begun(server))
    server.session()->fail(fmt::format("no process called {} came (--wait-process)", watched.name));
  server.session()->fail(capture.conclude(server.snapshot()));
  const daemon::Service::Result result = service.finish();
  service.console().show(report::verdict_text(result.snapshot, support::Terminal::of(STDOUT_FILENO)));
  return result.exit_status();
}

}  // namespace gatord::supervisor
