#pragma once

// Turns timeline messages into time per layer, as they arrive.
//
// All meaning is in the relationships, and one may name a label, an event or an entity that has not come yet. Such a
// link waits under the GUID that it lacks, and is tried again when that GUID is declared or gets its type.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/protocol/message_reader.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/stream_decoder.hpp"
#include "gatord/protocol/timeline.hpp"
#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/ingest/pipe/timeline/label_table.hpp"
#include "server/ingest/pipe/timeline/open_spans.hpp"
#include "server/ingest/pipe/timeline/workloads.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

class TimelineReader {
 public:
  TimelineReader(model::AgentModel& model, bool fast_path);
  TimelineReader(const TimelineReader&) = delete;
  TimelineReader& operator=(const TimelineReader&) = delete;
  ~TimelineReader() = default;

  void add(const protocol::Packet& packet, protocol::StreamDecoder& decoder);
  void finish();

  /// Whether the timeline was on when each network was loaded.
  [[nodiscard]] bool saw_every_load() const { return workloads_.saw_every_load(); }

 private:
  using Link = protocol::Relationship;
  struct Visitor;
  struct Structure {
    Term type;
    TimelineFigures::Index index;
  };
  struct LooseEvent {
    protocol::Event event;
    std::uint64_t age;
  };
  struct Waiting {
    std::uint64_t age = 0;  ///< The offset of the first link's packet.
    std::vector<Link> links;
  };

  void take(const protocol::Label& label);
  void take(const protocol::Entity& /*entity*/) {}
  void take(const protocol::EventClass& event_class) { label_table_.declare(event_class); }
  void take(const protocol::Event& event);
  void take(const Link& link);
  void take(const protocol::ForeignMessage& /*message*/) {}

  /// Does in one step what the eight messages would, or nothing if there is anything unusual about them.
  bool take_whole(const protocol::SpanMessages& messages);

  void attach_label(const Link& link);
  void set_type(Guid entity, Term type, Guid label);
  void add_structure(Guid entity, Term type);
  void set_name(Guid entity, Guid label);
  void retain(const Link& link);
  void retain_execution(const Link& link, OpenSpan& execution);
  void stamp(const Link& link);
  bool claim_event(Guid guid, protocol::Event& event);
  void shelve_event();
  [[nodiscard]] Term type_of(Guid entity);
  /// Null for a network, a layer or a workload.
  OpenSpan* span_of(Guid entity);

  void wait_for(Guid missing, const Link& link);
  void wake(Guid arrived) {
    if (waiting_links_ != 0) retry(arrived);
  }
  void retry(Guid arrived);
  void stop_waiting(const std::vector<Guid>& guids);

  std::size_t limit_;
  bool fast_path_;
  Findings& findings_;
  LabelTable label_table_;
  TimelineFigures& figures_;
  Workloads workloads_;
  OpenSpans spans_;
  GuidMap<Structure> structures_;

  // An event is usually linked by the very next message, so the newest stays outside the table.
  protocol::Event newest_event_;
  bool newest_event_claimed_ = true;
  GuidMap<LooseEvent> loose_events_;
  std::uint64_t events_ = 0;

  GuidMap<Waiting> waiting_;
  std::size_t waiting_links_ = 0;
};

}  // namespace gatord::ingest
