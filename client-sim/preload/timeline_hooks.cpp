// Two faults of Arm NN's timeline writer.

#include <cstdint>
#include <string>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"
#include "protocol/preload/marks.hpp"

namespace gatord::preload {
namespace {

struct {
  void (*destroy)(void*);
  void (*commit)(void*);
  void (*write_label)(void*, std::uint64_t, const std::string&);
} timeline_writer;

/// A writer does not say whose it is.
bool mends_timelines() {
  const InsideHook inside;
  return find_session([](const Session& session) { return session.role.has_buffers; }) != nullptr;
}

// Arm NN never commits its last packet when it unloads a network or infers asynchronously.
void destroy_timeline_writer(void* writer) {
  if (mends_timelines()) timeline_writer.commit(writer);
  timeline_writer.destroy(writer);
}

void write_label(void* writer, std::uint64_t guid, const std::string& label) {
  const bool is_foreign = needs_escaping(label);
  if ((!is_foreign && label.size() <= longest_label) || !mends_timelines())
    return timeline_writer.write_label(writer, guid, label);
  timeline_writer.write_label(writer, guid, is_foreign ? escape_label(label) : label.substr(0, longest_label));
}

}  // namespace

void replace_timeline_methods(Armnn& armnn) {
  const std::string type = armnn.profiling_type("SendTimelinePacket");
  const std::string label = std::string("29SendTimelineLabelBinaryPacketE") + (sizeof(long) == 8 ? "m" : "y") +
                            "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  timeline_writer.commit = reinterpret_cast<void (*)(void*)>(*armnn.find({type, 2, "6CommitEv"}));
  armnn.replace({type, 1, {}}, destroy_timeline_writer, timeline_writer.destroy);
  armnn.replace({type, 6, label}, write_label, timeline_writer.write_label);
}

}  // namespace gatord::preload
