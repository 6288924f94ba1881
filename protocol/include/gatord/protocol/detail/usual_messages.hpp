#pragma once

// The fast path for timeline messages that are little-endian and laid out as in layout.hpp.
//
// Contract: `read_usual` either visits exactly what MessageReader's general path would, or visits nothing and gives
// false. It reports no problems: the general path finds and names them. `is_usual` checks every bound first, so the
// reads that follow need no checks of their own.
//
// Nearly all of a timeline comes in three groups of messages, each of which begins with an entity: SpanMessages,
// StartMessages and WorkloadMessages. A visitor with `bool take_whole(const Group&)` is offered that group
// at once. If it answers false, the messages follow one by one.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/layout.hpp"
#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol::detail {

/// An entity, a label link from it, a retention link to it, and an event with an execution link.
struct StartMessages {
  Guid entity;
  Guid label;
  Guid label_attribute;
  Guid head;  ///< Of the retention link.
  Event event;
  Guid event_class;
  Guid first_link;
  Guid last_link;
};

/// An entity, a label link from it, a new label with a link to that, and a retention link to the entity.
struct WorkloadMessages {
  Guid entity;
  Guid label;
  Guid label_attribute;
  Label second_label;
  Guid second_attribute;
  Guid head;  ///< Of the retention link.
  Guid first_link;
  Guid last_link;
};

inline std::uint32_t u32_at(const std::uint8_t* at) { return load<std::uint32_t>(at); }
inline std::uint64_t u64_at(const std::uint8_t* at) { return load<std::uint64_t>(at); }

/// Compares a message's id and the kind of a link at once.
inline bool is_link(const std::uint8_t* at, LinkKind kind) {
  return u64_at(at) == (std::uint64_t{static_cast<std::uint32_t>(kind)} << 32 | LinkLayout::id);
}

/// Whether an event is followed by an execution link.
inline bool is_event_and_link(const std::uint8_t* at) {
  return u32_at(at) == SpanLayout::Event::id && is_link(at + SpanLayout::Event::size, LinkKind::execution);
}

/// Whether the messages after an entity are of the kinds of a span. `size` bytes from the entity on may be read.
[[gnu::always_inline]] inline bool has_kinds_of_span(const std::uint8_t* at, std::size_t size) {
  return size >= SpanLayout::size && is_link(at + SpanLayout::second_link, LinkKind::retention) &&
         is_link(at + SpanLayout::label_link, LinkKind::label) &&
         is_link(at + SpanLayout::first_link, LinkKind::retention) && is_event_and_link(at + SpanLayout::first_event) &&
         is_event_and_link(at + SpanLayout::second_event);
}

/// Whether the body is whole messages, none of them wrong.
template <class ThreadId>
bool is_usual(Bytes body) {
  const std::uint8_t* at = body.data();
  std::size_t left = body.size();
  // No message is shorter than an entity, so its id and first word are safe to read.
  while (left >= EntityLayout::size) {
    const std::uint32_t id = u32_at(at);
    std::uint64_t size = 0;
    if (id == LinkLayout::id) {
      if (u32_at(at + LinkLayout::kind) > static_cast<std::uint32_t>(LinkKind::label)) return false;
      size = LinkLayout::size;
    } else if (id == EntityLayout::id) {
      const bool is_span = std::is_same_v<ThreadId, std::uint32_t> && has_kinds_of_span(at, left);
      size = is_span ? SpanLayout::size : EntityLayout::size;
    } else if (id == EventLayout<ThreadId>::id) {
      size = EventLayout<ThreadId>::size;
    } else if (id == LabelLayout::id && left >= LabelLayout::text) {
      const std::uint64_t length = u32_at(at + LabelLayout::length);
      if (length == 0 || LabelLayout::text + length > left || at[LabelLayout::text + length - 1] != 0) return false;
      size = LabelLayout::text + padded(length);
    } else if (id == ClassLayout::id) {
      size = ClassLayout::size;
    } else {
      return false;
    }
    if (size > left) return false;
    at += size;
    left -= static_cast<std::size_t>(size);
  }
  return left == 0;
}

template <class ThreadId>
Event event_at(const std::uint8_t* at) {
  using Layout = EventLayout<ThreadId>;
  return {u64_at(at + Layout::timestamp), load<ThreadId>(at + Layout::thread), u64_at(at + Layout::guid)};
}

inline Relationship link_at(const std::uint8_t* at) {
  return {static_cast<LinkKind>(u32_at(at + LinkLayout::kind)), u64_at(at + LinkLayout::guid),
          u64_at(at + LinkLayout::head), u64_at(at + LinkLayout::tail), u64_at(at + LinkLayout::attribute)};
}

inline Label label_at(const std::uint8_t* at) {
  return {u64_at(at + LabelLayout::guid), as_text({at + LabelLayout::text, u32_at(at + LabelLayout::length) - 1})};
}

// Each of the next three is for an entity in a usual body, of which `size` bytes are left. It gives the size of the
// group that the visitor has taken, or 0.

template <class Visitor>
[[gnu::always_inline]] inline std::size_t offer_span(const std::uint8_t* at, std::size_t size, Visitor& visit) {
  if (!has_kinds_of_span(at, size)) return 0;
  const Guid entity = u64_at(at + EntityLayout::guid);
  const Relationship label = link_at(at + SpanLayout::label_link);
  const Relationship first = link_at(at + SpanLayout::first_link);
  const Relationship second = link_at(at + SpanLayout::second_link);
  if (label.head != entity || first.tail != entity || second.tail != entity) return 0;
  const Event start = event_at<std::uint32_t>(at + SpanLayout::first_event);
  const Relationship start_link = link_at(at + SpanLayout::first_event + SpanLayout::Event::size);
  if (start_link.head != entity || start_link.tail != start.guid) return 0;
  const Event end = event_at<std::uint32_t>(at + SpanLayout::second_event);
  const Relationship end_link = link_at(at + SpanLayout::second_event + SpanLayout::Event::size);
  if (end_link.head != entity || end_link.tail != end.guid) return 0;
  const bool taken = visit.take_whole(SpanMessages{entity, label.tail, label.attribute, first.attribute, second.head,
                                                   second.attribute, start, start_link.attribute, end,
                                                   end_link.attribute, first.head, label.guid, end_link.guid});
  return taken ? SpanLayout::size : 0;
}

template <class Visitor>
[[gnu::always_inline]] inline std::size_t offer_start(const std::uint8_t* at, std::size_t size, Visitor& visit) {
  if (size < StartLayout::size || !is_link(at + StartLayout::retention_link, LinkKind::retention) ||
      !is_link(at + StartLayout::label_link, LinkKind::label) || !is_event_and_link(at + StartLayout::event))
    return 0;
  const Guid entity = u64_at(at + EntityLayout::guid);
  const Relationship label = link_at(at + StartLayout::label_link);
  const Relationship retention = link_at(at + StartLayout::retention_link);
  const Event event = event_at<std::uint32_t>(at + StartLayout::event);
  const Relationship link = link_at(at + StartLayout::event + SpanLayout::Event::size);
  if (label.head != entity || retention.tail != entity || link.head != entity || link.tail != event.guid) return 0;
  const bool taken = visit.take_whole(
      StartMessages{entity, label.tail, label.attribute, retention.head, event, link.attribute, label.guid, link.guid});
  return taken ? StartLayout::size : 0;
}

template <class Visitor>
[[gnu::always_inline]] inline std::size_t offer_workload(const std::uint8_t* at, std::size_t size, Visitor& visit) {
  if (size < WorkloadLayout::size_without_text || !is_link(at + WorkloadLayout::label_link, LinkKind::label) ||
      u32_at(at + WorkloadLayout::label) != LabelLayout::id)
    return 0;
  const Label text = label_at(at + WorkloadLayout::label);
  const auto text_size = static_cast<std::size_t>(padded(text.text.size() + 1));
  if (size - WorkloadLayout::size_without_text < text_size) return 0;
  const std::uint8_t* links = at + WorkloadLayout::text + text_size;
  if (!is_link(links, LinkKind::label) || !is_link(links + LinkLayout::size, LinkKind::retention)) return 0;
  const Guid entity = u64_at(at + EntityLayout::guid);
  const Relationship first = link_at(at + WorkloadLayout::label_link);
  const Relationship second = link_at(links);
  const Relationship retention = link_at(links + LinkLayout::size);
  if (first.head != entity || second.head != entity || second.tail != text.guid || retention.tail != entity) return 0;
  const bool taken = visit.take_whole(WorkloadMessages{entity, first.tail, first.attribute, text, second.attribute,
                                                       retention.head, first.guid, retention.guid});
  return taken ? WorkloadLayout::size_without_text + text_size : 0;
}

template <class ThreadId, class Visitor>
[[gnu::always_inline]] inline std::size_t offer_group([[maybe_unused]] const std::uint8_t* at,
                                                      [[maybe_unused]] std::size_t size,
                                                      [[maybe_unused]] Visitor& visit) {
  std::size_t taken = 0;
  if constexpr (std::is_same_v<ThreadId, std::uint32_t> && requires { visit.take_whole(SpanMessages{}); }) {
    taken = offer_span(at, size, visit);
    if constexpr (requires { visit.take_whole(StartMessages{}); }) {
      if (taken == 0) taken = offer_start(at, size, visit);
    }
    if constexpr (requires { visit.take_whole(WorkloadMessages{}); }) {
      if (taken == 0) taken = offer_workload(at, size, visit);
    }
  }
  return taken;
}

template <class ThreadId, class Visitor>
bool read_usual(Bytes body, Visitor& visit) {
  if (!is_usual<ThreadId>(body)) return false;
  for (const std::uint8_t *at = body.data(), *end = at + body.size(); at != end;) {
    const std::uint32_t id = u32_at(at);
    if (id == EntityLayout::id) {
      const std::size_t taken = offer_group<ThreadId>(at, static_cast<std::size_t>(end - at), visit);
      if (taken == 0) visit(Entity{u64_at(at + EntityLayout::guid)});
      at += taken == 0 ? EntityLayout::size : taken;
    } else if (id == LinkLayout::id) {
      visit(link_at(at));
      at += LinkLayout::size;
    } else if (id == EventLayout<ThreadId>::id) {
      visit(event_at<ThreadId>(at));
      at += EventLayout<ThreadId>::size;
    } else if (id == LabelLayout::id) {
      const Label label = label_at(at);
      visit(label);
      at += LabelLayout::text + padded(label.text.size() + 1);
    } else {
      visit(EventClass{u64_at(at + ClassLayout::guid), u64_at(at + ClassLayout::name)});
      at += ClassLayout::size;
    }
  }
  return true;
}

}  // namespace gatord::protocol::detail
