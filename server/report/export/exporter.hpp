#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/events.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// Turns recordings into another format while they are read, one after another.
class Exporter : public model::EventListener {
 public:
  virtual void begin_agent(mock::AgentId /*id*/) {}
  virtual void end_agent(const mock::Agent& /*agent*/) {}

  /// Gives remarks for the user.
  virtual std::vector<std::string> finish() { return {}; }
};

std::unique_ptr<Exporter> make_sample_csv_exporter(support::Sink sink);
std::unique_ptr<Exporter> make_span_csv_exporter(support::Sink sink);
std::unique_ptr<Exporter> make_perfetto_exporter(support::Sink sink);

}  // namespace gatord::report
