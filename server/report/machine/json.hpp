#pragma once

#include "gatord/mock/snapshot.hpp"
#include "server/model/remarks.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// The JSON report. An agent's entry depends on its bytes and its record alone, so it is the same live and from its
/// recording.
void write_report(const mock::Snapshot& snapshot, const support::Sink& sink, const model::Remarks& remarks = {});

/// The same, an agent at a time, for a reader that sets the pace.
class ReportParts {
 public:
  explicit ReportParts(mock::Snapshot snapshot, model::Remarks remarks = {});
  ReportParts(const ReportParts&) = delete;
  ReportParts& operator=(const ReportParts&) = delete;

  /// Says whether there is more.
  bool write_next(const support::Sink& sink);

 private:
  void write_head();

  mock::Snapshot snapshot_;
  model::Remarks remarks_;
  const support::Sink* sink_ = nullptr;
  support::JsonWriter json_;
  std::size_t next_ = 0;
};

/// The field `expectations`, of all agents.
void write_expectations(support::JsonWriter& json, const mock::Snapshot& snapshot);

/// The fields of the list of agents: the verdict, and a few figures for each.
void write_agent_list(support::JsonWriter& json, const mock::Snapshot& snapshot);

/// The fields of an agent's entry in the report, with all else that the page shows of it.
void write_agent_details(support::JsonWriter& json, const mock::Agent& agent);

}  // namespace gatord::report
