#pragma once

// The fast path for timeline messages that are little-endian and laid out as in layout.hpp.
//
// Contract: `read_usual` either visits exactly what MessageReader's general path would, or visits nothing and gives
// false. It reports no problems: the general path finds and names them. `is_usual` checks every bound first, so the
// reads that follow need no checks of their own.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/layout.hpp"
#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol::detail {

inline std::uint32_t u32_at(const std::uint8_t* at) { return load<std::uint32_t>(at); }
inline std::uint64_t u64_at(const std::uint8_t* at) { return load<std::uint64_t>(at); }

/// Whether the body is whole messages, none of them wrong.
template <class ThreadId>
bool is_usual(Bytes body) {
  std::uint64_t at = 0;
  // No message is shorter than an entity, so its id and first word are safe to read.
  while (at + EntityLayout::size <= body.size()) {
    const std::uint8_t* message = body.data() + at;
    const std::uint32_t id = u32_at(message);
    if (id == LinkLayout::id) {
      if (u32_at(message + LinkLayout::kind) > static_cast<std::uint32_t>(LinkKind::label)) return false;
      at += LinkLayout::size;
    } else if (id == EventLayout<ThreadId>::id) {
      at += EventLayout<ThreadId>::size;
    } else if (id == EntityLayout::id) {
      at += EntityLayout::size;
    } else if (id == LabelLayout::id && at + LabelLayout::text <= body.size()) {
      const std::uint64_t length = u32_at(message + LabelLayout::length);
      if (length == 0 || at + LabelLayout::text + length > body.size() || message[LabelLayout::text + length - 1] != 0)
        return false;
      at += LabelLayout::text + padded(length);
    } else if (id == ClassLayout::id) {
      at += ClassLayout::size;
    } else {
      return false;
    }
  }
  return at == body.size();
}

template <class ThreadId>
Event event_at(const std::uint8_t* at) {
  using Layout = EventLayout<ThreadId>;
  return {u64_at(at + Layout::timestamp), load<ThreadId>(at + Layout::thread), u64_at(at + Layout::guid)};
}

/// For an entity message with at least SpanLayout::size bytes from its start.
inline bool is_span(const std::uint8_t* at) {
  const Guid entity = u64_at(at + EntityLayout::guid);
  const auto links = [entity](const std::uint8_t* link, LinkKind kind, std::size_t end) {
    // The id and the kind, in one comparison.
    return u64_at(link) == (std::uint64_t{static_cast<std::uint32_t>(kind)} << 32 | LinkLayout::id) &&
           u64_at(link + end) == entity;
  };
  const auto stamps = [&](const std::uint8_t* event) {
    const std::uint8_t* link = event + SpanLayout::Event::size;
    return u32_at(event) == SpanLayout::Event::id && links(link, LinkKind::execution, LinkLayout::head) &&
           u64_at(link + LinkLayout::tail) == u64_at(event + SpanLayout::Event::guid);
  };
  return links(at + SpanLayout::label_link, LinkKind::label, LinkLayout::head) &&
         links(at + SpanLayout::first_link, LinkKind::retention, LinkLayout::tail) &&
         links(at + SpanLayout::second_link, LinkKind::retention, LinkLayout::tail) &&
         stamps(at + SpanLayout::first_event) && stamps(at + SpanLayout::second_event);
}

inline SpanMessages span_at(const std::uint8_t* at) {
  const auto attribute = [at](std::size_t link) { return u64_at(at + link + LinkLayout::attribute); };
  return {u64_at(at + EntityLayout::guid),
          u64_at(at + SpanLayout::label_link + LinkLayout::tail),
          attribute(SpanLayout::label_link),
          attribute(SpanLayout::first_link),
          u64_at(at + SpanLayout::second_link + LinkLayout::head),
          attribute(SpanLayout::second_link),
          event_at<std::uint32_t>(at + SpanLayout::first_event),
          attribute(SpanLayout::first_event + SpanLayout::Event::size),
          event_at<std::uint32_t>(at + SpanLayout::second_event),
          attribute(SpanLayout::second_event + SpanLayout::Event::size),
          u64_at(at + SpanLayout::first_link + LinkLayout::head)};
}

template <class ThreadId, class Visitor>
bool read_usual(Bytes body, Visitor& visit) {
  if (!is_usual<ThreadId>(body)) return false;
  for (const std::uint8_t *at = body.data(), *end = at + body.size(); at != end;) {
    const std::uint32_t id = u32_at(at);
    if (id == LinkLayout::id) {
      visit(Relationship{static_cast<LinkKind>(u32_at(at + LinkLayout::kind)), u64_at(at + LinkLayout::guid),
                         u64_at(at + LinkLayout::head), u64_at(at + LinkLayout::tail),
                         u64_at(at + LinkLayout::attribute)});
      at += LinkLayout::size;
    } else if (id == EventLayout<ThreadId>::id) {
      visit(event_at<ThreadId>(at));
      at += EventLayout<ThreadId>::size;
    } else if (id == EntityLayout::id) {
      if constexpr (std::is_same_v<ThreadId, std::uint32_t> && requires { visit.take_whole(SpanMessages{}); }) {
        if (static_cast<std::size_t>(end - at) >= SpanLayout::size && is_span(at) && visit.take_whole(span_at(at))) {
          at += SpanLayout::size;
          continue;
        }
      }
      visit(Entity{u64_at(at + EntityLayout::guid)});
      at += EntityLayout::size;
    } else if (id == LabelLayout::id) {
      const std::uint32_t length = u32_at(at + LabelLayout::length);
      visit(Label{u64_at(at + LabelLayout::guid), as_text({at + LabelLayout::text, length - 1})});
      at += LabelLayout::text + padded(length);
    } else {
      visit(EventClass{u64_at(at + ClassLayout::guid), u64_at(at + ClassLayout::name)});
      at += ClassLayout::size;
    }
  }
  return true;
}

}  // namespace gatord::protocol::detail
