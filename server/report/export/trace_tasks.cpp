#include "server/report/export/trace_tasks.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gatord::report {

/// The wanted id if Perfetto can take it and it is free, and otherwise one above those that Linux gives out.
std::int32_t TraceTasks::claim(std::uint64_t wanted) {
  constexpr std::uint64_t first_spare = 1U << 22;
  const bool usable = wanted > 0 && wanted < first_spare && claimed_.insert(wanted).second;
  return static_cast<std::int32_t>(usable ? wanted : first_spare + spare_ids_++ % (1U << 30));
}

void TraceTasks::enter(const AgentFacts& agent, const protocol::Metadata& metadata, mock::Protocol speaks) {
  constexpr std::size_t most_processes = 1024;
  const auto other_half = std::ranges::find_if(processes_, [&](const Process& process) {
    return metadata.pid != 0 && process.real_pid == metadata.pid && !process.protocols.contains(speaks) &&
           process.facts.system == agent.system;
  });
  if (other_half != processes_.end()) {
    process_ = &*other_half;
    process_->facts.threads.insert(agent.threads.begin(), agent.threads.end());
    // An annotating process does not say its name, and the system's is cut short.
    if (speaks == mock::Protocol::pipe) process_->name = metadata.process_name;
  } else {
    if (processes_.size() == most_processes) {
      write_names(processes_.front());
      processes_.pop_front();
    }
    process_ = &processes_.emplace_back(Process{agent, metadata.pid, claim(metadata.pid), metadata.process_name});
    process_->track = trace_.process(process_->pid, "");
  }
  process_->protocols.insert(speaks);
}

std::string TraceTasks::name_of(const Process& process, std::uint64_t thread) {
  const auto named = process.facts.threads.find(thread);
  return named != process.facts.threads.end() ? named->second : fmt::format("thread {}", thread);
}

void TraceTasks::write_names(const Process& process) {
  trace_.process(process.pid, process.name, process.track);
  for (const auto& [id, thread] : process.threads)
    trace_.thread(process.pid, thread.id, name_of(process, id), thread.track);
}

void TraceTasks::finish() {
  for (const Process& process : processes_) write_names(process);
}

TraceTasks::Track TraceTasks::thread(std::uint64_t id) {
  constexpr std::size_t most_threads = 4096;
  if (process_->threads.size() >= most_threads && !process_->threads.contains(id)) {
    write_names(*process_);
    process_->threads.clear();
  }
  Thread& thread = process_->threads[id];
  if (thread.track != 0) return thread.track;
  // Perfetto takes a thread whose id is some process's id for that process's main thread.
  thread.id = id == process_->real_pid ? process_->pid : claim(id);
  thread.track = trace_.thread(process_->pid, thread.id, "");
  return thread.track;
}

}  // namespace gatord::report
