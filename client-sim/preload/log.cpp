#include "client-sim/preload/log.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "protocol/preload/contract.hpp"

namespace gatord::preload {
namespace {

/// Opened for each line, so that the application's descriptors stay as they are.
int open_log() {
  const char* path = std::getenv(log_variable);
  const char* inode = std::getenv(log_inode_variable);
  struct stat status {};
  if (path == nullptr || inode == nullptr || ::stat(path, &status) != 0 || std::to_string(status.st_ino) != inode)
    return -1;
  // It is a pipe, and being one of its readers rules out SIGPIPE.
  return ::open(path, O_RDWR | O_CLOEXEC);
}

/// With short details it allocates nothing, so it also works in the middle of a `fork`.
void log(std::string_view word, std::string details, const std::string& for_a_person) {
  const int file = open_log();
  if (file >= 0) {
    constexpr int longest = 1000;  // So that the line goes in one piece.
    std::ranges::replace(details, '\n', ' ');
    // The first newline ends whatever half line something else has left there.
    std::array<char, longest + 100> line{};
    const int size = std::snprintf(line.data(), line.size(), "\n%s %d %.*s\n", std::string(word).c_str(), ::getpid(),
                                   longest, details.c_str());
    std::ignore = ::write(file, line.data(), static_cast<std::size_t>(size));
    ::close(file);
  } else if (!for_a_person.empty()) {
    ::dprintf(STDERR_FILENO, "gatord-preload: %s\n", for_a_person.c_str());
  }
}

}  // namespace

void log_attached(const std::string& changed_options) { log(attached_word, changed_options, ""); }

void log_finished(const Waits& waits) {
  using std::to_string;
  log(finished_word,
      to_string(waits.count) + ' ' + to_string(waits.total.count()) + ' ' + to_string(waits.longest.count()),
      waits.count == 0 ? ""
                       : "the application waited " + milliseconds_text(waits.total) +
                             " in all for Arm NN's send buffers; that time can be inside the times of layers");
}

void log_unwaited() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  log(unwaited_word, std::to_string(usage.ru_maxrss), "");
}

void log_note(const std::string& sentence) { log(note_word, sentence, sentence); }

void log_skipped(const std::string& sentence) { log(skipped_word, sentence, sentence); }

void log_fault(const std::string& sentence) { log(fault_word, sentence, sentence); }

std::string milliseconds_text(std::chrono::nanoseconds duration) {
  return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(duration).count()) + " ms";
}

}  // namespace gatord::preload
