#include "client-sim/preload/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "protocol/preload/contract.hpp"

namespace gatord::preload {
namespace {

void log(std::string_view word, std::string details, const std::string& for_a_person) {
  const char* path = std::getenv(log_variable);
  // Opened for each line, so that the application's descriptors stay as they are.
  const int file = path == nullptr ? -1 : ::open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file >= 0) {
    std::ranges::replace(details, '\n', ' ');
    ::dprintf(file, "%s %d %s\n", std::string(word).c_str(), ::getpid(), details.c_str());
    ::close(file);
  } else if (!for_a_person.empty()) {
    ::dprintf(STDERR_FILENO, "gatord-preload: %s\n", for_a_person.c_str());
  }
}

}  // namespace

void log_attached() { log(attached_word, "", ""); }

void log_finished(const Waits& waits) {
  using std::to_string;
  log(finished_word,
      to_string(waits.count) + ' ' + to_string(waits.total.count()) + ' ' + to_string(waits.longest.count()),
      waits.count == 0 ? ""
                       : "the application waited " + milliseconds_text(waits.total) +
                             " in all for Arm NN's send buffers; that time can be inside the times of layers");
}

void log_note(const std::string& sentence) { log(note_word, sentence, sentence); }

void log_fault(const std::string& sentence) { log(fault_word, sentence, sentence); }

std::string milliseconds_text(std::chrono::nanoseconds duration) {
  return std::to_string(std::chrono::ceil<std::chrono::milliseconds>(duration).count()) + " ms";
}

}  // namespace gatord::preload
