#pragma once

// Turns timeline messages into time per layer, as they arrive.
//
// All meaning is in the relationships, and one may name a label, an event or an entity that has not come yet. Such a
// link waits under the GUID that it lacks, and is tried again when that GUID is declared or gets its type.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "gatord/mock/limits.hpp"
#include "gatord/protocol/message_reader.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/stream_decoder.hpp"
#include "gatord/protocol/timeline.hpp"
#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/ingest/pipe/timeline/label_table.hpp"
#include "server/ingest/pipe/timeline/networks.hpp"
#include "server/ingest/pipe/timeline/open_spans.hpp"
#include "server/ingest/pipe/timeline/waiting_links.hpp"
#include "server/ingest/pipe/timeline/workloads.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

class TimelineReader {
 public:
  TimelineReader(model::AgentModel& model, ClockCheck& clocks, bool fast_path);
  TimelineReader(const TimelineReader&) = delete;
  TimelineReader& operator=(const TimelineReader&) = delete;
  ~TimelineReader() = default;

  void add(const protocol::Packet& packet, protocol::StreamDecoder& decoder);
  /// As `add`, for a stream with the usual layout. Gives false, with nothing done, unless the body is usual too.
  bool add_usual(protocol::Bytes body);
  /// Declarations have come, as they do at each activation.
  void restart() { first_link_.reset(); }
  void finish();

  /// Whether the timeline was on when each network was loaded.
  [[nodiscard]] bool saw_every_load() const { return workloads_.saw_every_load(); }

 private:
  using Link = protocol::Relationship;
  struct Visitor;
  struct LooseEvent {
    protocol::Event event;
    std::uint64_t age;
  };

  void take(const protocol::Label& label);
  void take(const protocol::Entity& /*entity*/) {}
  void take(const protocol::EventClass& event_class) { label_table_.declare(event_class); }
  void take(const protocol::Event& event);
  void take(const Link& link);
  void apply(const Link& link);
  void take(const protocol::ForeignMessage& /*message*/) {}

  // The fast path. Contract: each `take_whole` either leaves the model, and all that is to come, exactly as `take`
  // would for each of the messages, or changes nothing that shows and gives false.
  bool take_whole(protocol::detail::SpanMessages span);
  bool take_whole(protocol::detail::StartMessages inference);
  bool take_whole(protocol::detail::WorkloadMessages workload);
  /// Whether the entity is new, and nothing waits that its messages could wake.
  bool is_fresh(Guid entity);
  bool is_unknown(Guid entity);

  /// Follows the numbers of a packet's links. It is told the first and the last of those that come next.
  void note_links(Guid first, Guid last);
  void end_packet();
  /// Whether Arm NN made the workload before the activation that has that first link.
  [[nodiscard]] bool is_old(Guid workload, Guid first_link) const;

  void attach_label(const Link& link);
  void set_type(Guid entity, Term type, Guid label);
  void set_backend(Guid workload, Guid label);
  void add_structure(Guid entity, Term type);
  void set_name(Guid entity, Guid label);
  void retain(const Link& link);
  TimelineFigures::Index network_that_runs(Guid load);
  void link_workload(const Link& link);
  /// For each link that is part of a network's description.
  void continue_description(TimelineFigures::Index network);
  void retain_execution(const Link& link, OpenSpan& execution);
  void stamp(const Link& link);
  bool claim_event(Guid guid, protocol::Event& event);
  void move_event_to_table();
  [[nodiscard]] Term type_of(Guid entity);
  /// Null for a network, a layer or a workload.
  OpenSpan* span_of(Guid entity);

  void report_limit(const char* table, std::size_t limit);
  void wake(Awaited awaited, Guid arrived) {
    if (!waiting_.empty()) retry(awaited, arrived);
  }
  void retry(Awaited awaited, Guid arrived);

  std::size_t limit_;
  bool fast_path_;
  Findings& findings_;
  ClockCheck& clocks_;
  LabelTable label_table_;
  TimelineFigures& figures_;
  Networks networks_;
  Workloads workloads_;
  OpenSpans spans_;

  // Arm NN numbers its links as it makes them. That shows which workloads are older than an activation, and where
  // packets of a description are missing.
  bool from_armnn_;
  std::optional<Guid> first_link_;  ///< Since the declarations.
  Guid last_link_ = 0;
  Guid last_described_ = 0;
  enum class PacketState : std::uint8_t { fresh, follows, after_gap, describing } packet_state_ = PacketState::fresh;

  // An event is usually linked by the very next message, so the newest stays outside the table.
  protocol::Event newest_event_;
  bool newest_event_claimed_ = true;
  GuidMap<LooseEvent> loose_events_;
  std::uint64_t events_ = 0;

  WaitingLinks waiting_{limit_, findings_};
  int retries_ = 0;  ///< How many calls of `retry` are running.
};

}  // namespace gatord::ingest
