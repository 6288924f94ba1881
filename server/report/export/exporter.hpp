#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/events.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

/// What is known of an agent before its recording is read.
struct AgentFacts {
  mock::AgentId id = 0;
  mock::Labels labels{};
  mock::ThreadNames threads{};
  std::string system{};  ///< Agents are of one process only if they have this in common.
};

/// Turns recordings into another format while they are read, one after another.
class Exporter : public model::EventListener {
 public:
  virtual void begin_agent(const AgentFacts& /*agent*/) {}
  virtual void end_agent(const mock::Agent& /*agent*/) {}

  /// Gives remarks for the user.
  virtual std::vector<std::string> finish() { return {}; }
};

using FileSink = std::function<void(const std::string& file, std::string_view part)>;

/// Each of the `labels` gets a column, after the others.
std::unique_ptr<Exporter> make_sample_csv_exporter(support::Sink sink, const std::set<std::string>& labels = {});
std::unique_ptr<Exporter> make_span_csv_exporter(support::Sink sink, const std::set<std::string>& labels = {});
std::unique_ptr<Exporter> make_perfetto_exporter(support::Sink sink);
/// Writes the files of a capture of gatord, all in `finish`. Until then its frames wait in `folder`, without a name.
/// `has_failed` is asked at the end.
std::unique_ptr<Exporter> make_apc_exporter(const std::filesystem::path& folder, FileSink sink,
                                            std::function<bool()> has_failed);

}  // namespace gatord::report
