#pragma once

// The fast path for timeline messages that are little-endian and laid out as in layout.hpp.
//
// Contract: `read_usual` either visits exactly what MessageReader's general path would, or visits nothing and gives
// false. It reports no problems: the general path finds and names them. `item_at` checks every bound first, so the
// reads that follow need no checks of their own.
//
// Nearly all of a timeline comes in three groups of messages, each of which begins with an entity: SpanMessages,
// StartMessages and WorkloadMessages. A visitor with `bool take_whole(Group)` is offered that group at once. If it
// answers false, the messages follow one by one.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/layout.hpp"
#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol::detail {

inline std::uint32_t u32_at(const std::uint8_t* at) { return load<std::uint32_t>(at); }
inline std::uint64_t u64_at(const std::uint8_t* at) { return load<std::uint64_t>(at); }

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

// The groups are views, which read a field only when it is asked for. `is_one_entity` says whether the messages refer
// to each other as described. What the other GUIDs mean is for the visitor to check.

/// An execution: the entity, a label link from it, two retention links to it, and twice an event with its link.
struct SpanMessages {
  const std::uint8_t* at;

  [[nodiscard]] Guid entity() const { return u64_at(at + EntityLayout::guid); }
  [[nodiscard]] Relationship type_link() const { return link_at(at + SpanLayout::label_link); }
  [[nodiscard]] Relationship parent_link() const { return link_at(at + SpanLayout::first_link); }
  [[nodiscard]] Relationship owner_link() const { return link_at(at + SpanLayout::second_link); }
  [[nodiscard]] Event start() const { return event_at<std::uint32_t>(at + SpanLayout::first_event); }
  [[nodiscard]] Relationship start_link() const {
    return link_at(at + SpanLayout::first_event + SpanLayout::Event::size);
  }
  [[nodiscard]] Event end() const { return event_at<std::uint32_t>(at + SpanLayout::second_event); }
  [[nodiscard]] Relationship end_link() const {
    return link_at(at + SpanLayout::second_event + SpanLayout::Event::size);
  }

  [[nodiscard]] bool is_one_entity() const {
    return type_link().head == entity() && parent_link().tail == entity() && owner_link().tail == entity() &&
           start_link().head == entity() && start_link().tail == start().guid && end_link().head == entity() &&
           end_link().tail == end().guid;
  }
};

/// The start of an inference: the entity, a label link from it, a retention link to it, and an event with its link.
struct StartMessages {
  const std::uint8_t* at;

  [[nodiscard]] Guid entity() const { return u64_at(at + EntityLayout::guid); }
  [[nodiscard]] Relationship type_link() const { return link_at(at + StartLayout::label_link); }
  [[nodiscard]] Relationship owner_link() const { return link_at(at + StartLayout::retention_link); }
  [[nodiscard]] Event start() const { return event_at<std::uint32_t>(at + StartLayout::event); }
  [[nodiscard]] Relationship start_link() const { return link_at(at + StartLayout::event + SpanLayout::Event::size); }

  [[nodiscard]] bool is_one_entity() const {
    return type_link().head == entity() && owner_link().tail == entity() && start_link().head == entity() &&
           start_link().tail == start().guid;
  }
};

/// A workload: the entity, a label link from it, a label with another link from the entity, and a retention link to it.
struct WorkloadMessages {
  const std::uint8_t* at;
  const std::uint8_t* last_links;

  [[nodiscard]] Guid entity() const { return u64_at(at + EntityLayout::guid); }
  [[nodiscard]] Relationship type_link() const { return link_at(at + WorkloadLayout::label_link); }
  [[nodiscard]] Label backend() const { return label_at(at + WorkloadLayout::label); }
  [[nodiscard]] Relationship backend_link() const { return link_at(last_links); }
  [[nodiscard]] Relationship layer_link() const { return link_at(last_links + LinkLayout::size); }

  [[nodiscard]] bool is_one_entity() const {
    return type_link().head == entity() && backend_link().head == entity() && backend_link().tail == backend().guid &&
           layer_link().tail == entity();
  }
};

/// Compares a message's id and the kind of a link at once.
inline bool is_link(const std::uint8_t* at, LinkKind kind) {
  return u64_at(at) == (std::uint64_t{static_cast<std::uint32_t>(kind)} << 32 | LinkLayout::id);
}

/// Whether an event is followed by an execution link.
inline bool is_event_and_link(const std::uint8_t* at) {
  return u32_at(at) == SpanLayout::Event::id && is_link(at + SpanLayout::Event::size, LinkKind::execution);
}

/// One message, or a run of messages of the kinds of a group. Their GUIDs have not been compared.
struct Item {
  enum Kind : std::uint8_t { wrong, label, entity, event_class, link, event, span, start, workload };
  Kind kind = wrong;
  std::size_t size = 0;
};

// Each `..._item` is for a message at `at`, from which `left` bytes may be read.

inline Item label_item(const std::uint8_t* at, std::size_t left) {
  if (left < LabelLayout::text) return {};
  const std::uint64_t length = u32_at(at + LabelLayout::length);
  const std::uint64_t size = LabelLayout::text + padded(length);
  if (length == 0 || size > left || at[LabelLayout::text + length - 1] != 0) return {};
  return {Item::label, static_cast<std::size_t>(size)};
}

[[gnu::always_inline]] inline Item entity_item(const std::uint8_t* at, std::size_t left) {
  constexpr Item alone{Item::entity, EntityLayout::size};
  // Every group begins with a label link, and is longer than this.
  constexpr std::size_t shortest = WorkloadLayout::label + WorkloadLayout::last_links;
  if (left < shortest || !is_link(at + SpanLayout::label_link, LinkKind::label)) return alone;
  if (is_link(at + SpanLayout::first_link, LinkKind::retention)) {
    if (left >= SpanLayout::size && is_link(at + SpanLayout::second_link, LinkKind::retention) &&
        is_event_and_link(at + SpanLayout::first_event) && is_event_and_link(at + SpanLayout::second_event))
      return {Item::span, SpanLayout::size};
    if (left >= StartLayout::size && is_event_and_link(at + StartLayout::event))
      return {Item::start, StartLayout::size};
  } else if (u32_at(at + WorkloadLayout::label) == LabelLayout::id) {
    const Item label =
        label_item(at + WorkloadLayout::label, left - WorkloadLayout::label - WorkloadLayout::last_links);
    const std::uint8_t* links = at + WorkloadLayout::label + label.size;
    if (label.kind == Item::label && is_link(links, LinkKind::label) &&
        is_link(links + LinkLayout::size, LinkKind::retention))
      return {Item::workload, WorkloadLayout::label + label.size + WorkloadLayout::last_links};
  }
  return alone;
}

template <class ThreadId>
[[gnu::always_inline]] inline Item item_at(const std::uint8_t* at, std::size_t left) {
  // No message is shorter than an entity, so its id and first word are safe to read.
  if (left < EntityLayout::size) return {};
  const auto if_whole = [left](Item item) { return item.size <= left ? item : Item{}; };
  const std::uint32_t id = u32_at(at);
  if (id == EntityLayout::id)
    return std::is_same_v<ThreadId, std::uint32_t> ? entity_item(at, left) : Item{Item::entity, EntityLayout::size};
  if (id == LinkLayout::id) {
    const bool has_kind = u32_at(at + LinkLayout::kind) <= static_cast<std::uint32_t>(LinkKind::label);
    return has_kind ? if_whole({Item::link, LinkLayout::size}) : Item{};
  }
  if (id == EventLayout<ThreadId>::id) return if_whole({Item::event, EventLayout<ThreadId>::size});
  if (id == LabelLayout::id) return label_item(at, left);
  if (id == ClassLayout::id) return if_whole({Item::event_class, ClassLayout::size});
  return {};
}

/// Whether these are whole messages, none of them wrong.
template <class ThreadId>
bool is_usual(const std::uint8_t* at, std::size_t left) {
  while (left > 0) {
    const Item item = item_at<ThreadId>(at, left);
    if (item.kind == Item::wrong) return false;
    at += item.size;
    left -= item.size;
  }
  return true;
}

/// Gives how many bytes it has visited. Of a group that is not taken, that is only the entity.
template <class Group, class Visitor>
[[gnu::always_inline]] inline std::size_t visit_group(Group group, [[maybe_unused]] std::size_t size, Visitor& visit) {
  if constexpr (requires { visit.take_whole(group); }) {
    const bool taken = group.is_one_entity() && visit.take_whole(group);
    if (taken) [[likely]]
      return size;
  }
  visit(Entity{group.entity()});
  return EntityLayout::size;
}

/// Gives how many bytes it has visited.
template <class ThreadId, class Visitor>
[[gnu::always_inline]] inline std::size_t visit_item(const std::uint8_t* at, Item item, Visitor& visit) {
  if (item.kind == Item::span) return visit_group(SpanMessages{at}, item.size, visit);
  if (item.kind == Item::start) return visit_group(StartMessages{at}, item.size, visit);
  if (item.kind == Item::workload)
    return visit_group(WorkloadMessages{at, at + item.size - WorkloadLayout::last_links}, item.size, visit);
  if (item.kind == Item::link)
    visit(link_at(at));
  else if (item.kind == Item::event)
    visit(event_at<ThreadId>(at));
  else if (item.kind == Item::entity)
    visit(Entity{u64_at(at + EntityLayout::guid)});
  else if (item.kind == Item::label)
    visit(label_at(at));
  else
    visit(EventClass{u64_at(at + ClassLayout::guid), u64_at(at + ClassLayout::name)});
  return item.size;
}

template <class ThreadId, class Visitor>
bool read_usual(Bytes body, Visitor& visit) {
  const std::uint8_t* at = body.data();
  std::size_t left = body.size();
  // The first item is checked here and not by `is_usual`, since many bodies have no other.
  for (bool is_first = true; left > 0; is_first = false) {
    const Item item = item_at<ThreadId>(at, left);
    if (item.kind == Item::wrong) return false;
    if (is_first && item.size < left && !is_usual<ThreadId>(at + item.size, left - item.size)) return false;
    const std::size_t visited = visit_item<ThreadId>(at, item, visit);
    at += visited;
    left -= visited;
  }
  return true;
}

}  // namespace gatord::protocol::detail
