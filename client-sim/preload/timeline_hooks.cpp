// Two faults of Arm NN's timeline writer, and its timestamps under `compare`.

#include <dlfcn.h>

#include <cstdint>
#include <string>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"
#include "protocol/preload/clock_contract.hpp"
#include "protocol/preload/marks.hpp"

namespace gatord::preload {
namespace {

struct {
  void (*destroy)(void*);
  void (*commit)(void*);
  void (*write_label)(void*, std::uint64_t, const std::string&);
  void (*write_event)(void*, std::uint64_t, int, std::uint64_t);
} timeline_writer;

// These are null unless the clock library is there.
Restamp* restamp = nullptr;
void (*note_background)() = nullptr;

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

void write_event(void* writer, std::uint64_t timestamp, int thread, std::uint64_t guid) {
  timeline_writer.write_event(writer, restamp(timestamp), thread, guid);
}

}  // namespace

void show_thread_to_clock(const Session& session) {
  const bool may_be_ours = note_background != nullptr && std::this_thread::get_id() != session.creator;
  if (may_be_ours && SignalsHeld::marks_this_thread()) note_background();
}

void replace_timeline_methods(Armnn& armnn) {
  const std::string type = armnn.profiling_type("SendTimelinePacket");
  const std::string label = std::string("29SendTimelineLabelBinaryPacketE") + (sizeof(long) == 8 ? "m" : "y") +
                            "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  timeline_writer.commit = reinterpret_cast<void (*)(void*)>(*armnn.find({type, 2, "6CommitEv"}));
  armnn.replace({type, 1, {}}, destroy_timeline_writer, timeline_writer.destroy);
  armnn.replace({type, 6, label}, write_label, timeline_writer.write_label);
  note_background = reinterpret_cast<void (*)()>(::dlsym(RTLD_DEFAULT, background_symbol));
  restamp = reinterpret_cast<Restamp*>(::dlsym(RTLD_DEFAULT, restamp_symbol));
  const char* event = sizeof(long) == 8 ? "29SendTimelineEventBinaryPacketEmim" : "29SendTimelineEventBinaryPacketEyiy";
  if (restamp != nullptr && armnn.layout() == Armnn::Layout::since_23_08)
    armnn.replace({type, 4, event}, write_event, timeline_writer.write_event);
}

}  // namespace gatord::preload
