#pragma once

#include "server/model/events.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// Turns recordings into another format while they are read, one after another.
class Exporter : public profile::Observer {
 public:
  /// How many points of history each series should keep for `end_agent`. An exporter with history observes nothing.
  [[nodiscard]] virtual std::size_t history_points() const { return 0; }

  virtual void begin_agent(mock::AgentId /*id*/) {}
  virtual void end_agent(const mock::Agent& /*agent*/) {}

  /// Gives remarks for the user.
  virtual std::vector<std::string> finish() { return {}; }
};

std::unique_ptr<Exporter> make_sample_csv_exporter(support::Sink sink);
std::unique_ptr<Exporter> make_span_csv_exporter(support::Sink sink);
std::unique_ptr<Exporter> make_perfetto_exporter(support::Sink sink);
std::unique_ptr<Exporter> make_html_exporter(const support::Sink& sink);

/// The page of the HTML export without data, which then asks the server that it came from.
std::string live_page();

}  // namespace gatord::report
