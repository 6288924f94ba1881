#include "server/daemon/out_of_memory.hpp"

#include <unistd.h>

#include <atomic>
#include <new>
#include <utility>

#include "support/files/file.hpp"
#include "support/options/command_line.hpp"

namespace gatord::daemon {
namespace {

std::function<void()> salvage_first;

void end_for_lack_of_memory() {
  static std::atomic<pid_t> ending_thread = 0;
  if (pid_t first = 0; ending_thread.compare_exchange_strong(first, ::gettid())) {
    salvage_first();
  } else {
    while (first != ::gettid()) ::pause();
  }
  support::write_all(STDERR_FILENO,
                     "gatord-mock: out of memory. Recordings are flushed, but there is no verdict. Allow more memory, "
                     "or lower --keep-memory or --max-agents.\n");
  ::_exit(support::exit_unusable);
}

}  // namespace

OutOfMemoryExit::OutOfMemoryExit(std::function<void()> salvage) {
  salvage_first = std::move(salvage);
  std::set_new_handler(end_for_lack_of_memory);
}

OutOfMemoryExit::~OutOfMemoryExit() { std::set_new_handler(nullptr); }

}  // namespace gatord::daemon
