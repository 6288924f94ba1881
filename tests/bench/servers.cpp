#include "tests/bench/servers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "support/error.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"

namespace gatord::bench {
namespace {

namespace fs = std::filesystem;

pid_t start_tool(std::vector<std::string> command) {
  command.front() = fs::read_symlink("/proc/self/exe").replace_filename(command.front());
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, words[0], &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) support::fail_in_system("cannot run " + command.front(), {error, std::generic_category()});
  return pid;
}

std::string text_after(const std::string& text, std::string_view key, char end) {
  const std::size_t start = text.find(key) + key.size();
  return text.substr(start, text.find(end, start) - start);
}

}  // namespace

BareLoop::BareLoop(const std::string& address, std::size_t agents, const fs::path& copy)
    : copy_(copy.empty() ? -1 : ::open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)),
      listener_(io_, sockets::Address(address), {[this](sockets::Socket socket, const std::string& /*peer*/) {
                  peers_.emplace_back(socket.release());
                }}),
      thread_([this, agents] { only_read(agents); }) {}

void BareLoop::only_read(std::size_t agents) {
  const auto room = std::make_unique<support::ReadBuffer>();
  auto& buffer = room->bytes;
  for (std::size_t greeted = 0; greeted < agents;) {
    if (greeted == peers_.size() && io_.run_one_for(std::chrono::seconds(10)) == 0) break;
    for (; greeted < peers_.size(); ++greeted) {
      const int peer = peers_[greeted].get();
      ::fcntl(peer, F_SETFL, 0);
      if (::read(peer, buffer.data(), buffer.size()) > 0)
        support::write_all(peer, std::string_view("\0\0\1\0\0\0\0\0", 8));
    }
  }
  for (support::Descriptor& peer : peers_) {
    for (ssize_t size = 0; (size = ::read(peer.get(), buffer.data(), buffer.size())) > 0;) {
      if (copy_)
        support::write_all(copy_.get(),
                           protocol::as_text(protocol::Bytes(buffer).first(static_cast<std::size_t>(size))));
    }
    peer = {};
  }
}

OurServer::OurServer(const fs::path& scratch, const std::string& address, const std::string& expectations, bool record,
                     const std::string& annotations_name)
    : scratch_(scratch) {
  write_file(scratch / "commands", protocol::as_bytes(expectations + "EXPECT warnings == 0\n"));
  std::vector<std::string> command{"gatord-mock",
                                   "serve",
                                   "--quiet",
                                   "--log-level",
                                   "error",
                                   "--listen",
                                   address,
                                   "-f",
                                   scratch / "commands",
                                   "--ready-file",
                                   scratch / "ready",
                                   "--report",
                                   scratch / "report",
                                   "--control",
                                   scratch / "control"};
  command.insert(command.end(), {"--max-agents", std::to_string(most_agents)});
  if (record) command.insert(command.end(), {"--record", scratch / "recordings"});
  if (!annotations_name.empty())
    command.insert(command.end(), {"--annotations", "--annotations-name", annotations_name});
  pid_ = start_tool(command);
  while (!fs::exists(scratch / "ready")) {
    if (::waitpid(pid_, nullptr, WNOHANG) != 0) throw support::Error("the server did not start");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  address_ = text_after(support::read_text(scratch / "ready"), R"("listen": [")", '"');
}

OurServer::~OurServer() {
  if (pid_ != 0) ::kill(pid_, SIGTERM);
}

OurServer::Usage OurServer::finish() {
  const double peak =
      std::stod(text_after(support::read_text("/proc/" + std::to_string(pid_) + "/status"), "VmHWM:", 'k')) / 1024;
  ::kill(pid_, SIGTERM);
  rusage usage{};
  ::wait4(std::exchange(pid_, 0), nullptr, 0, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  fs::remove_all(scratch_ / "recordings");
  support::InputFile report(scratch_ / "report");
  if (text_after(std::string(protocol::as_text(report.peek(64))), R"("passed": )", ',') != "true")
    throw support::Error("the server's totals are wrong");
  return {peak, seconds(usage.ru_utime) + seconds(usage.ru_stime)};
}

void run_tool(std::vector<std::string> command) {
  const std::string name = command.at(1);
  int status = 0;
  ::waitpid(start_tool(std::move(command)), &status, 0);
  if (status != 0) throw support::Error(name + " failed, or its totals are wrong");
}

void write_file(const fs::path& path, protocol::Bytes first, protocol::Bytes block, std::size_t repeats) {
  support::OutputFile file(path);
  file.write(protocol::as_text(first));
  for (std::size_t i = 0; i < repeats; ++i) file.write(protocol::as_text(block));
  file.commit();
}

}  // namespace gatord::bench
