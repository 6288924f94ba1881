#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/ingest/annotate/channels.hpp"
#include "server/ingest/annotate/counters.hpp"
#include "server/ingest/annotate/lane_names.hpp"
#include "server/ingest/annotate/shared_spans.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// What an annotating process has in place of stream metadata.
protocol::Metadata annotation_metadata(std::uint32_t pid, const std::string& process_name,
                                       const protocol::annotate::Greeting* greeting);

/// What the readers of a process's threads have in common. The order in which they are read changes no figure.
class AnnotatingProcess {
 public:
  using Connection = std::size_t;

  /// It must outlive its readers, and the model must outlive it.
  explicit AnnotatingProcess(model::AgentModel& model);
  AnnotatingProcess(const AnnotatingProcess&) = delete;
  AnnotatingProcess& operator=(const AnnotatingProcess&) = delete;
  ~AnnotatingProcess();

  /// Takes what only the end of the same connections showed, so that a listener hears it all from the start.
  void foresee(const AnnotatingProcess& earlier);

  [[nodiscard]] model::AgentModel& model() const { return model_; }
  Connection add_connection() { return connections_++; }
  /// The channels last until `end_thread`.
  Channels& add_thread(Connection connection, std::uint32_t thread);
  void end_thread(Connection connection);

  void declare(const protocol::annotate::Counter& counter);
  void add_visual(const protocol::annotate::Visual& visual);
  void add_job(const protocol::annotate::Job& job, std::uint32_t thread);
  void start_job(const protocol::annotate::JobStart& start, std::uint32_t thread);
  void stop_job(const protocol::annotate::JobStop& stop);
  void switch_activity(const protocol::annotate::ActivitySwitch& change, std::uint32_t thread);

  /// For after the last thread. It finishes the model too.
  void finish();

  AnnotatedCounters counters;
  LaneNames lane_names;

 private:
  void add_shared(const SharedSpans::Event& event);
  void add_held_spans(model::SpanTable& draft) const;
  void report_limit();

  model::AgentModel& model_;
  model::SpanTable& spans_;
  std::size_t limit_;
  SharedSpans shared_;
  Connection connections_ = 0;
  std::map<Connection, Channels> threads_;
  std::map<Connection, std::set<Channels::Id>> steps_;  ///< The channels that held steps.
  std::size_t steps_kept_ = 0;
  std::set<std::uint32_t> thread_ids_;
  std::set<std::uint32_t> undeclared_activities_;  ///< The ids of their counters.
};

}  // namespace gatord::ingest
