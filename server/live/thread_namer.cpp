#include "server/live/thread_namer.hpp"

#include <chrono>
#include <span>

#include "support/files/processes.hpp"
#include "support/text/text.hpp"

namespace gatord::live {

void ThreadNamer::update(const model::AgentModel& model, support::Clock::time_point now) {
  constexpr std::chrono::milliseconds interval(10);
  const std::uint32_t process = model.metadata()->pid;
  for (const std::uint64_t thread : std::span(model.threads()).subspan(asked_at_.size())) ask(process, thread, now);
  const auto last = asked_at_.find(model.last_thread());
  if (last != asked_at_.end() && now - last->second >= interval) ask(process, last->first, now);
}

void ThreadNamer::ask(std::uint32_t process, std::uint64_t thread, support::Clock::time_point now) {
  asked_at_[thread] = now;
  // The system can cut a name inside a character, and a record must give back the same text.
  if (const std::string name = support::thread_name(process, thread); !name.empty())
    names_[thread] = support::printable(name);
}

}  // namespace gatord::live
