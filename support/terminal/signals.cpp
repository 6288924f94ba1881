#include "support/terminal/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace gatord::support {

Signals::Signals(const std::vector<int>& numbers) : wakeups_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : numbers) {
    struct sigaction before {};
    ::sigaction(number, nullptr, &before);
    const bool under_nohup = number == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) ::sigaddset(&set, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  signals_ = Descriptor(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_ || !wakeups_) fail_in_system("cannot watch for signals");
}

Signals::Signal Signals::wait_until(Clock::time_point deadline) {
  std::array<pollfd, 2> watched{{{signals_.get(), POLLIN, 0}, {wakeups_.get(), POLLIN, 0}}};
  const timespec timeout = time_left(deadline);
  ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
  eventfd_t ignored = 0;
  ::eventfd_read(wakeups_.get(), &ignored);
  signalfd_siginfo info{};
  if (::read(signals_.get(), &info, sizeof info) <= 0) return {};
  return {static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

void Signals::drop_repeat(int number) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, number);
  const timespec limit{0, Duration(repeat_time).count()};
  ::sigtimedwait(&set, nullptr, &limit);
}

void Signals::wake() const { ::eventfd_write(wakeups_.get(), 1); }

}  // namespace gatord::support
