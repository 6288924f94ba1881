// What the clock library of `compare` needs from inside Arm NN: its timestamps, and which threads are the profiler's.

#include <dlfcn.h>

#include <cstdint>
#include <thread>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"
#include "protocol/preload/clock_contract.hpp"

namespace gatord::preload {
namespace {

void (*write_original_event)(void*, std::uint64_t, int, std::uint64_t) = nullptr;

// These are null unless the clock library is there.
Restamp* restamp = nullptr;
void (*note_background)() = nullptr;

void write_restamped_event(void* writer, std::uint64_t timestamp, int thread, std::uint64_t guid) {
  write_original_event(writer, restamp(timestamp), thread, guid);
}

}  // namespace

void show_thread_to_clock(const Session& session) {
  const bool may_be_ours = note_background != nullptr && std::this_thread::get_id() != session.creator;
  if (may_be_ours && SignalsHeld::marks_this_thread()) note_background();
}

void replace_clock_methods(Armnn& armnn) {
  note_background = reinterpret_cast<void (*)()>(::dlsym(RTLD_DEFAULT, background_symbol));
  restamp = reinterpret_cast<Restamp*>(::dlsym(RTLD_DEFAULT, restamp_symbol));
  const char* event = sizeof(long) == 8 ? "29SendTimelineEventBinaryPacketEmim" : "29SendTimelineEventBinaryPacketEyiy";
  if (restamp != nullptr && armnn.layout() == Armnn::Layout::since_23_08)
    armnn.replace({armnn.profiling_type("SendTimelinePacket"), 4, event}, write_restamped_event, write_original_event);
}

}  // namespace gatord::preload
