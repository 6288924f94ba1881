#pragma once

// Jobs in a trace. They never lie inside each other, so each goes on a row of its track that is free. An arrow for a
// dependency must be known when the job that it leaves is written, so the latest jobs are held back.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/report/export/trace_writer.hpp"

namespace gatord::report {

class JobSlices {
 public:
  struct Job {
    std::uint64_t key;
    std::uint64_t start;
    std::uint64_t end;
    std::string name;
    std::string track;
    std::vector<std::uint64_t> leaving{};
    std::vector<std::uint64_t> arriving{};
  };
  struct Dependency {
    std::uint64_t job;
    std::uint64_t needed_job;
    std::uint64_t time;
  };

  explicit JobSlices(TraceWriter& trace) : trace_(trace) {}

  void add(Job job, TraceWriter::Track process);
  void add(Dependency dependency);
  void end_process(TraceWriter::Track process);

  /// The dependencies that got no arrow.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

 private:
  struct Row {
    TraceWriter::Track track;
    std::uint64_t free_from = 0;
  };

  void link_until(std::uint64_t time);
  void write_earliest(std::size_t count, TraceWriter::Track process);

  TraceWriter& trace_;
  std::vector<Job> jobs_;
  std::vector<Dependency> dependencies_;
  std::map<std::string, std::vector<Row>> rows_;  ///< Of each track.
  std::uint64_t last_flow_ = 0;
  std::uint64_t lost_ = 0;
};

}  // namespace gatord::report
