#include "server/ingest/pipe/timeline/timeline_reader.hpp"

namespace gatord::ingest {

using protocol::LinkKind;

TimelineReader::TimelineReader(model::AgentModel& model, ClockCheck& clocks, bool fast_path)
    : limit_(model.limits().max_entities),
      fast_path_(fast_path),
      findings_(model.findings),
      clocks_(clocks),
      label_table_(model.limits().max_labels, findings_),
      figures_(model.timeline),
      networks_(figures_),
      workloads_(limit_, networks_, figures_, findings_),
      spans_(model, label_table_, workloads_, clocks),
      from_armnn_(!model.stream.release.empty()) {}

[[gnu::always_inline]] inline void TimelineReader::note_links(Guid first, Guid last) {
  if (packet_state_ == PacketState::fresh) {
    // One number can have gone to an event or an entity.
    packet_state_ = first - last_described_ <= 2 ? PacketState::follows : PacketState::after_gap;
    if (!first_link_) first_link_ = first;
  }
  last_link_ = last;
}

[[gnu::always_inline]] inline bool TimelineReader::is_old(Guid workload, Guid first_link) const {
  // A new workload's first link follows it at once.
  return from_armnn_ && first_link > workload && first_link - workload > 3;
}

[[gnu::noinline]] bool TimelineReader::is_unknown(Guid entity) {
  return type_of(entity) == Term::undeclared && spans_.find(entity) == nullptr;
}

[[gnu::always_inline]] inline bool TimelineReader::is_fresh(Guid entity) {
  if (!waiting_.empty()) return false;
  if (spans_.is_above_all(entity) && workloads_.is_above_all(entity) && networks_.is_above_all(entity)) [[likely]]
    return true;
  return is_unknown(entity);
}

// The execution is never opened. Opening it would move the newest open span to the table, which shows only if that is
// full.
[[gnu::always_inline]] inline bool TimelineReader::take_whole(protocol::detail::SpanMessages span) {
  const bool has_usual_meaning =
      label_table_.surely_mean<Term::type, Term::execution>(span.type_link().attribute, span.type_link().tail) &&
      label_table_.surely_mean<Term::child, Term::execution_of>(span.parent_link().attribute,
                                                                span.owner_link().attribute) &&
      label_table_.is_start_class(span.start_link().attribute) && label_table_.is_end_class(span.end_link().attribute);
  if (!has_usual_meaning || span.parent_link().head == span.entity()) [[unlikely]]
    return false;
  if (!newest_event_claimed_ || spans_.is_full() || !is_fresh(span.entity())) [[unlikely]]
    return false;
  const Interval interval{span.start().timestamp_ns, span.end().timestamp_ns, span.start().thread};
  if (interval.end_ns < interval.start_ns) [[unlikely]]
    return false;

  note_links(span.type_link().guid, span.end_link().guid);
  newest_event_ = span.end();
  events_ += 2;
  spans_.add_execution(span.owner_link().head, span.parent_link().head, interval);
  return true;
}

[[gnu::always_inline]] inline bool TimelineReader::take_whole(protocol::detail::StartMessages inference) {
  const bool has_usual_meaning = label_table_.surely_mean<Term::type, Term::inference>(inference.type_link().attribute,
                                                                                       inference.type_link().tail) &&
                                 label_table_.is_start_class(inference.start_link().attribute);
  if (!has_usual_meaning || networks_.has_open_load()) return false;
  if (!newest_event_claimed_ || spans_.is_full() || !is_fresh(inference.entity())) return false;
  const Networks::Load* load = networks_.find_network(inference.owner_link().head);
  if (load == nullptr) return false;

  note_links(inference.type_link().guid, inference.start_link().guid);
  newest_event_ = inference.start();
  ++events_;
  OpenSpan& span = spans_.open(inference.entity());
  span.type = Term::inference;
  span.owner = load->network;
  span.has_start = true;
  span.interval.start_ns = newest_event_.timestamp_ns;
  span.interval.thread = newest_event_.thread;
  span.interval.inference = figures_.begin_inference(load->network);
  return true;
}

[[gnu::always_inline]] inline bool TimelineReader::take_whole(protocol::detail::WorkloadMessages workload) {
  const bool has_usual_meaning = label_table_.surely_mean<Term::type, Term::workload, Term::backend_id>(
      workload.type_link().attribute, workload.type_link().tail, workload.backend_link().attribute);
  if (!has_usual_meaning || networks_.has_open_load()) return false;
  if (workloads_.is_full() || !is_fresh(workload.entity())) return false;
  if (is_old(workload.entity(), first_link_.value_or(workload.type_link().guid))) return false;
  const Networks::Layer* layer = networks_.find_layer(workload.layer_link().head);
  if (layer == nullptr) return false;
  const TimelineFigures::Index backend = label_table_.use_as_backend(workload.backend());
  if (backend == 0) return false;

  note_links(workload.type_link().guid, workload.layer_link().guid);
  workloads_.add_linked(workload.entity(), backend, workload.layer_link().head, *layer, events_);
  return true;
}

struct TimelineReader::Visitor {
  TimelineReader& reader;

  template <class Message>
  void operator()(const Message& message) const {
    reader.take(message);
  }
  template <class Group>
  [[nodiscard, gnu::always_inline]] bool take_whole(Group messages) const {
    return reader.fast_path_ && reader.take_whole(messages);
  }
};

void TimelineReader::add(const protocol::Packet& packet, protocol::StreamDecoder& decoder) {
  const std::uint64_t dropped = decoder.dropped_links();
  Visitor visitor{*this};
  const std::optional<protocol::Problem> problem = decoder.messages(packet, visitor);
  if (problem) findings_.add(*problem);
  end_packet();
  if (decoder.dropped_links() != dropped)
    report_limit("links that wait for their other half", protocol::ShortMessageTranslator::max_waiting);
}

bool TimelineReader::add_usual(protocol::Bytes body) {
  Visitor visitor{*this};
  const bool is_usual = protocol::detail::read_usual<std::uint32_t>(body, visitor);
  end_packet();
  return is_usual;
}

inline void TimelineReader::end_packet() {
  if (packet_state_ == PacketState::describing) last_described_ = last_link_;
  packet_state_ = PacketState::fresh;
}

void TimelineReader::take(const protocol::Label& label) {
  label_table_.declare(label);
  wake(Awaited::label, label.guid);
}

inline void TimelineReader::take(const protocol::Event& event) {
  if (!newest_event_claimed_) move_event_to_table();
  newest_event_ = event;
  newest_event_claimed_ = false;
  ++events_;
  wake(Awaited::event, event.guid);
}

inline void TimelineReader::take(const Link& link) {
  note_links(link.guid, link.guid);
  apply(link);
}

inline void TimelineReader::apply(const Link& link) {
  if (link.kind == LinkKind::execution)
    stamp(link);
  else if (link.kind == LinkKind::retention)
    retain(link);
  else if (link.kind == LinkKind::label)
    attach_label(link);
}

inline OpenSpan* TimelineReader::span_of(Guid entity) {
  if (OpenSpan* span = spans_.find(entity)) return span;
  const bool is_structure = networks_.find_layer(entity) != nullptr || networks_.find_network(entity) != nullptr ||
                            workloads_.contains(entity);
  return is_structure ? nullptr : &spans_.open(entity);
}

Term TimelineReader::type_of(Guid entity) {
  if (workloads_.contains(entity)) return Term::workload;
  if (networks_.find_layer(entity) != nullptr) return Term::layer;
  if (networks_.find_network(entity) != nullptr) return Term::network;
  const OpenSpan* span = spans_.find(entity);
  return span != nullptr ? span->type : Term::undeclared;
}

inline void TimelineReader::attach_label(const Link& link) {
  const Term key = label_table_.term<Term::type>(link.attribute);
  if (key == Term::undeclared && link.attribute != 0) return waiting_.add(Awaited::label, link.attribute, link);
  if (key != Term::type && key != Term::name && key != Term::backend_id) return;
  const Term value = label_table_.term<Term::execution>(link.tail);
  if (value == Term::undeclared) {
    label_table_.report_missing();
    return waiting_.add(Awaited::label, link.tail, link);
  }

  if (key == Term::type)
    set_type(link.head, value, link.tail);
  else if (key == Term::name)
    set_name(link.head, link.tail);
  else if (workloads_.contains(link.head))
    set_backend(link.head, link.tail);
  else if (type_of(link.head) == Term::undeclared)
    waiting_.add(Awaited::type, link.head, link);
}

inline void TimelineReader::set_type(Guid entity, Term type, Guid label) {
  if (type == Term::connection) return;
  if (type == Term::network || type == Term::layer || type == Term::workload) return add_structure(entity, type);
  OpenSpan* span = span_of(entity);
  if (span == nullptr) return;
  span->type = type == Term::execution || type == Term::inference ? type : Term::other;
  if (span->type == Term::other && !span->has_name) {
    span->has_name = true;
    span->name = label;
  }
  // Links first: one of them may be what says whose span this is.
  if (!waiting_.empty()) {
    retry(Awaited::type, entity);
    span = spans_.find(entity);
  }
  if (span != nullptr) spans_.close_if_whole(entity, *span);
}

void TimelineReader::set_backend(Guid workload, Guid label) {
  const TimelineFigures::Index backend = figures_.backend(label_table_.use(label));
  figures_.note_host_times(backend);
  label_table_.set_backend(label, backend);
  workloads_.set_backend(workload, backend);
}

void TimelineReader::add_structure(Guid entity, Term type) {
  if (type == Term::network) packet_state_ = PacketState::describing;
  // Each activation describes the same entities again.
  if (const Networks::Load* load = networks_.find_network(entity))
    return workloads_.network_described_again(load->network);
  if (networks_.find_layer(entity) != nullptr || workloads_.contains(entity)) return;
  OpenSpan known;
  if (const OpenSpan* span = spans_.find(entity)) {
    known = *span;
    spans_.forget(entity);
  }
  if (type == Term::workload) {
    workloads_.declare(entity);
  } else if (type == Term::layer) {
    networks_.add_layer(entity);
  } else {
    workloads_.close_load();
    networks_.add_network(entity);
    if (const Networks::Load* load = networks_.find_network(entity); load != nullptr && known.has_start)
      workloads_.network_started(load->network);
  }
  if (known.has_name && type_of(entity) == type) set_name(entity, known.name);
  if (type_of(entity) == type) wake(Awaited::type, entity);
}

void TimelineReader::set_name(Guid entity, Guid label) {
  if (const Networks::Layer* layer = networks_.find_layer(entity)) {
    figures_.name_layer(layer->index, label_table_.use(label));
  } else if (const Networks::Load* load = networks_.find_network(entity)) {
    figures_.name_network(load->network, label_table_.text(label));
  } else if (OpenSpan* span = span_of(entity)) {
    span->has_name = true;
    span->name = label;
    spans_.close_if_whole(entity, *span);
  }
}

/// Older releases give no attribute, so the types at the two ends decide what a link means.
inline void TimelineReader::retain(const Link& link) {
  OpenSpan* span = spans_.find(link.tail);
  if (span != nullptr && span->type == Term::execution) return retain_execution(link, *span);

  const Term head = type_of(link.head);
  const Term tail = span != nullptr ? span->type : type_of(link.tail);
  if (head == Term::inference || tail == Term::other) return;
  if (head == Term::network && tail == Term::undeclared && spans_.lacks_network(link.tail))
    return spans_.give_network(link.tail, network_that_runs(link.head));
  if (tail == Term::undeclared) return waiting_.add(Awaited::type, link.tail, link);
  if (head == Term::undeclared) {
    if (tail == Term::layer) workloads_.note_gap(figures_.network_of(networks_.find_layer(link.tail)->index));
    if (tail == Term::workload) workloads_.note_gap_at(link.tail);
    if (tail == Term::inference && networks_.has_forgotten()) report_limit("layers of reloads in use", limit_ / 16);
    return waiting_.add(Awaited::type, link.head, link);
  }
  if (head == Term::layer && tail == Term::workload) {
    link_workload(link);
  } else if (head == Term::network && tail == Term::layer) {
    continue_description(networks_.find_network(link.head)->network);
    networks_.place(link.tail, link.head);
  } else if (head == Term::network && tail == Term::inference && span != nullptr) {
    span->owner = network_that_runs(link.head);
    if (span->interval.inference == 0)
      span->interval.inference = figures_.begin_inference(static_cast<TimelineFigures::Index>(span->owner));
  }
}

TimelineFigures::Index TimelineReader::network_that_runs(Guid load) {
  if (networks_.find_network(load) == networks_.open_load()) workloads_.close_load();
  return networks_.find_network(load)->network;
}

void TimelineReader::link_workload(const Link& link) {
  const bool old = first_link_ && is_old(link.tail, *first_link_);
  // Arm NN declares before it links. So this comes late for a loss, and its place in the listing is gone.
  const bool from_earlier_activation = from_armnn_ && !first_link_;
  if (retries_ > 0 && (old || from_earlier_activation))
    return workloads_.note_gap(figures_.network_of(networks_.find_layer(link.head)->index));
  if (old || workloads_.is_linked(link.tail))
    continue_description(figures_.network_of(networks_.find_layer(link.head)->index));
  workloads_.link(link.head, link.tail, events_, old);
}

void TimelineReader::continue_description(TimelineFigures::Index network) {
  if (packet_state_ == PacketState::after_gap) workloads_.note_gap(network);
  packet_state_ = PacketState::describing;
}

void TimelineReader::report_limit(const char* table, std::size_t limit) {
  using Figures = Findings::Figures;
  findings_.add_timeline_limit(table, limit, {Figures::layers, Figures::inferences, Figures::spans});
}

inline void TimelineReader::retain_execution(const Link& link, OpenSpan& execution) {
  const Term attribute = label_table_.term<Term::child, Term::execution_of>(link.attribute);
  if (attribute == Term::child) {
    execution.has_parent = true;
    execution.parent = link.head;
    return;
  }
  if (attribute != Term::execution_of) {
    const Term head = type_of(link.head);
    if (head == Term::undeclared) waiting_.add(Awaited::type, link.head, link);
    if (head != Term::workload) return;
  }
  execution.has_owner = true;
  execution.owner = link.head;
  spans_.close_if_whole(link.tail, execution);
}

inline void TimelineReader::stamp(const Link& link) {
  protocol::Event event;
  const bool has_event = claim_event(link.tail, event);
  if (!has_event) return waiting_.add(Awaited::event, link.tail, link);
  Term phase = label_table_.class_term(link.attribute);
  if (phase != Term::start && phase != Term::end && phase != Term::undeclared) return;

  OpenSpan* span = span_of(link.head);
  if (span == nullptr) {
    Networks::Load* load = networks_.find_network(link.head);
    if (load == nullptr) return;
    if (phase == Term::start) workloads_.network_started(load->network);
    if (phase == Term::start && events_ == 1) clocks_.note_first_load(event.timestamp_ns);
    load->announced |= phase == Term::start;
    if (phase == Term::end) figures_.end_network(load->network);
    return;
  }
  // An event of unknown class takes the end that is free, and so does one that finds its own end taken by a guess.
  if (phase == Term::undeclared || span->ends_guessed) {
    span->ends_guessed = true;
    phase = span->has_start ? Term::end : Term::start;
  }
  if (phase == Term::start) {
    span->has_start = true;
    span->interval.start_ns = event.timestamp_ns;
    span->interval.thread = event.thread;
  } else {
    span->has_end = true;
    span->interval.end_ns = event.timestamp_ns;
  }
  spans_.close_if_whole(link.head, *span);
}

inline bool TimelineReader::claim_event(Guid guid, protocol::Event& event) {
  if (guid == newest_event_.guid && events_ != 0) {
    newest_event_claimed_ = true;
    event = newest_event_;
    return true;
  }
  const auto loose = loose_events_.find(guid);
  if (loose == loose_events_.end()) return false;
  event = loose->second.event;
  loose_events_.erase(loose);
  return true;
}

void TimelineReader::move_event_to_table() {
  if (loose_events_.size() >= limit_) {
    report_limit("events of no entity", limit_);
    for (const Guid guid : older_half(loose_events_)) loose_events_.erase(guid);
  }
  loose_events_[newest_event_.guid] = {newest_event_, events_};
}

void TimelineReader::retry(Awaited awaited, Guid arrived) {
  ++retries_;
  for (const Link& link : waiting_.take(awaited, arrived)) apply(link);
  --retries_;
}

void TimelineReader::finish() {
  workloads_.close_load();
  spans_.close_all();
  workloads_.release_parked();
  waiting_.finish();
}

}  // namespace gatord::ingest
