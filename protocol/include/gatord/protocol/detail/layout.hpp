#pragma once

// Where the fields lie in the packets that have fast paths. Offsets are in bytes.

#include <cstddef>
#include <cstdint>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/packet.hpp"

namespace gatord::protocol::detail {

/// A periodic capture, from its header on.
struct CaptureLayout {
  static constexpr std::size_t timestamp = header_size;
  static constexpr std::size_t samples = timestamp + 8;
  static constexpr std::size_t value_in_sample = sizeof(Uid);
};
static_assert(CaptureLayout::samples == 16 && CaptureLayout::value_in_sample + 4 == sample_size);

struct JobCaptureLayout {
  static constexpr std::size_t object_id = CaptureLayout::timestamp + 8;
  static constexpr std::size_t samples = object_id + 8;
};

// Timeline messages with 8-byte GUIDs and attributes. Each begins with its id, of 4 bytes.

struct LabelLayout {
  static constexpr std::uint32_t id = 0;
  static constexpr std::size_t guid = 4, length = guid + 8, text = length + 4;
};
struct EntityLayout {
  static constexpr std::uint32_t id = 1;
  static constexpr std::size_t guid = 4, size = guid + 8;
};
struct ClassLayout {
  static constexpr std::uint32_t id = 2;
  static constexpr std::size_t guid = 4, name = guid + 8, size = name + 8;
};
struct LinkLayout {
  static constexpr std::uint32_t id = 3;
  static constexpr std::size_t kind = 4, guid = kind + 4, head = guid + 8, tail = head + 8, attribute = tail + 8,
                               size = attribute + 8;
};
template <class ThreadId>
struct EventLayout {
  static constexpr std::uint32_t id = 4;
  static constexpr std::size_t timestamp = 4, thread = timestamp + 8, guid = thread + sizeof(ThreadId), size = guid + 8;
};

/// The eight messages in which Arm NN describes an execution. Each of its two events is followed by its link.
struct SpanLayout {
  using Event = EventLayout<std::uint32_t>;
  static constexpr std::size_t label_link = EntityLayout::size;
  static constexpr std::size_t first_link = label_link + LinkLayout::size;
  static constexpr std::size_t second_link = first_link + LinkLayout::size;
  static constexpr std::size_t first_event = second_link + LinkLayout::size;
  static constexpr std::size_t second_event = first_event + Event::size + LinkLayout::size;
  static constexpr std::size_t size = second_event + Event::size + LinkLayout::size;
};

/// The five messages in which Arm NN starts an inference. The event is followed by its link.
struct StartLayout {
  static constexpr std::size_t label_link = EntityLayout::size;
  static constexpr std::size_t retention_link = label_link + LinkLayout::size;
  static constexpr std::size_t event = retention_link + LinkLayout::size;
  static constexpr std::size_t size = event + SpanLayout::Event::size + LinkLayout::size;
};

/// The five messages in which Arm NN declares a workload. Two links follow the label, whose size varies.
struct WorkloadLayout {
  static constexpr std::size_t label_link = EntityLayout::size;
  static constexpr std::size_t label = label_link + LinkLayout::size;
  static constexpr std::size_t last_links = 2 * LinkLayout::size;  ///< Their size.
};

// The sizes that Arm NN's streams show.
static_assert(LabelLayout::text == 16 && EntityLayout::size == 12 && ClassLayout::size == 20 && LinkLayout::size == 40);
static_assert(SpanLayout::Event::size == 24 && EventLayout<std::uint64_t>::size == 28 && SpanLayout::size == 260);

}  // namespace gatord::protocol::detail
