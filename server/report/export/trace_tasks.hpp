#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <string>

#include "server/report/export/clock_aligner.hpp"
#include "server/report/export/exporter.hpp"
#include "server/report/export/trace_writer.hpp"

namespace gatord::report {

/// The processes and threads of a trace. A process that speaks both protocols is two agents, which share theirs.
/// Perfetto keeps the first name that it hears, and either agent may have the better one, so names come last.
class TraceTasks {
 public:
  using Track = TraceWriter::Track;

  explicit TraceTasks(TraceWriter& trace) : trace_(trace) {}

  /// The rest is about this agent.
  void enter(const AgentFacts& agent, const protocol::Metadata& metadata, mock::Protocol speaks);

  /// False until the first agent has said who it is.
  [[nodiscard]] bool has_process() const { return process_ != nullptr; }
  [[nodiscard]] Track process() const { return process_->track; }
  Track thread(std::uint64_t id);
  [[nodiscard]] std::string thread_name(std::uint64_t id) const { return name_of(*process_, id); }
  /// That of the process itself, once one of its agents has used it.
  ClockAligner::Source& clock() { return process_->clock; }

  void finish();

 private:
  struct Thread {
    std::int32_t id = 0;
    Track track = 0;
  };
  struct Process {
    AgentFacts facts;
    std::uint32_t real_pid = 0;
    std::int32_t pid = 0;
    std::string name;
    std::set<mock::Protocol> protocols{};
    Track track = 0;
    std::map<std::uint64_t, Thread> threads{};
    ClockAligner::Source clock{};
  };

  std::int32_t claim(std::uint64_t wanted);
  static std::string name_of(const Process& process, std::uint64_t thread);
  void write_names(const Process& process);

  TraceWriter& trace_;
  std::list<Process> processes_;  ///< The latest ones, oldest first.
  Process* process_ = nullptr;
  std::set<std::uint64_t> claimed_;
  std::uint64_t spare_ids_ = 0;
};

}  // namespace gatord::report
