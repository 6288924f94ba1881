#include "server/report/export/trace_writer.hpp"

#include <protozero/pbf_writer.hpp>

#include "support/text/text.hpp"

namespace gatord::report {
namespace {

using Message = protozero::pbf_writer;
using support::printable;
using Tag = protozero::pbf_tag_type;

// Field numbers of Perfetto's messages.
namespace trace {
constexpr Tag packet = 1;
}
namespace packet {
constexpr Tag timestamp = 8, sequence = 10, track_event = 11, track_descriptor = 60;
}
namespace descriptor {
constexpr Tag uuid = 1, name = 2, process = 3, thread = 4, parent = 5, counter = 8;
}
namespace task {
constexpr Tag pid = 1, tid = 2, thread_name = 5, process_name = 6;
}
namespace counter_descriptor {
constexpr Tag unit_name = 6;
}
namespace event {
constexpr Tag annotation = 4, type = 9, track = 11, category = 22, name = 23, double_value = 44, flows = 47,
              last_flows = 48;
}
namespace annotation {
constexpr Tag string_value = 6, name = 10;
}

constexpr std::int32_t slice_begin = 1, slice_end = 2, instant_event = 3, counter_value = 4;

}  // namespace

template <class Fill>
void TraceWriter::write_packet(Fill fill) {
  buffer_.clear();
  {
    Message whole(buffer_);
    Message message(whole, trace::packet);
    message.add_uint32(packet::sequence, 1);
    fill(message);
  }
  sink_(buffer_);
}

template <class Fill>
TraceWriter::Track TraceWriter::describe_track(Fill fill, Track known) {
  if (known == 0) known = ++last_track_;
  write_packet([&](Message& outer) {
    Message message(outer, packet::track_descriptor);
    message.add_uint64(descriptor::uuid, known);
    fill(message);
  });
  return known;
}

template <class Fill>
void TraceWriter::write_event(Track track, std::uint64_t time, std::int32_t type, Fill fill) {
  write_packet([&](Message& outer) {
    outer.add_uint64(packet::timestamp, time);
    Message message(outer, packet::track_event);
    message.add_enum(event::type, type);
    message.add_uint64(event::track, track);
    fill(message);
  });
}

TraceWriter::Track TraceWriter::process(std::int32_t pid, std::string_view name, Track known) {
  return describe_track(
      [&](Message& track) {
        Message message(track, descriptor::process);
        message.add_int32(task::pid, pid);
        if (!name.empty()) message.add_string(task::process_name, printable(name));
      },
      known);
}

TraceWriter::Track TraceWriter::thread(std::int32_t pid, std::int32_t tid, std::string_view name, Track known) {
  return describe_track(
      [&](Message& track) {
        Message message(track, descriptor::thread);
        message.add_int32(task::pid, pid);
        message.add_int32(task::tid, tid);
        if (!name.empty()) message.add_string(task::thread_name, printable(name));
      },
      known);
}

TraceWriter::Track TraceWriter::child(Track parent, std::string_view name) {
  return describe_track([&](Message& track) {
    track.add_uint64(descriptor::parent, parent);
    track.add_string(descriptor::name, printable(name));
  });
}

TraceWriter::Track TraceWriter::counter(Track parent, std::string_view name, std::string_view units) {
  return describe_track([&](Message& track) {
    track.add_uint64(descriptor::parent, parent);
    track.add_string(descriptor::name, printable(name));
    // Never left empty: protozero would drop the message, and with it the mark of a counter track.
    Message(track, descriptor::counter).add_string(counter_descriptor::unit_name, printable(units));
  });
}

void TraceWriter::begin(Track track, std::uint64_t time, std::string_view name, std::string_view category,
                        std::string_view backend, Flows leaving) {
  write_event(track, time, slice_begin, [&](Message& message) {
    message.add_string(event::category, category.data(), category.size());
    message.add_string(event::name, printable(name));
    for (const std::uint64_t flow : leaving) message.add_fixed64(event::flows, flow);
    if (backend.empty()) return;
    Message argument(message, event::annotation);
    argument.add_string(annotation::name, "backend");
    argument.add_string(annotation::string_value, printable(backend));
  });
}

void TraceWriter::instant(Track track, std::uint64_t time, std::string_view name) {
  write_event(track, time, instant_event, [&](Message& message) {
    message.add_string(event::category, "marker");
    message.add_string(event::name, printable(name));
  });
}

void TraceWriter::end(Track track, std::uint64_t time, Flows arriving) {
  write_event(track, time, slice_end, [&](Message& message) {
    for (const std::uint64_t flow : arriving) message.add_fixed64(event::last_flows, flow);
  });
}

void TraceWriter::value(Track track, std::uint64_t time, double value) {
  write_event(track, time, counter_value, [&](Message& message) { message.add_double(event::double_value, value); });
}

}  // namespace gatord::report
