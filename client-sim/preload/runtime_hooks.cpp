// The life of a runtime: profiling is on from its start, and its last capture goes out before its end.

#include <cstdlib>
#include <utility>

#include <armnn/IRuntime.hpp>

#include "client-sim/preload/buffer_hooks.hpp"
#include "client-sim/preload/original.hpp"
#include "protocol/preload/contract.hpp"

namespace gatord::preload {

using Options = armnn::IRuntime::CreationOptions;

GATORD_HOOK(GATORD_START_CAPTURES, void, start_captures, void* capture) {
  if (commanded_session == nullptr) return original_start_captures(capture);
  const std::lock_guard lock(commanded_session->capture_mutex);
  commanded_session->capture = capture;
  commanded_session->capturing = true;
  original_start_captures(capture);
}

// The command thread stops the captures when the server says so. Any other thread does it to shut down, and then what
// was counted since the last capture needs one more. A capture thread always takes one before it looks for a stop.
GATORD_HOOK(GATORD_STOP_CAPTURES, void, stop_captures, void* capture) {
  const SessionPointer session = find_session([capture](const Session& one) { return one.capture == capture; });
  if (!session) return original_stop_captures(capture);
  const std::lock_guard lock(session->capture_mutex);
  original_stop_captures(capture);
  if (!std::exchange(session->capturing, false) || commanded_session != nullptr) return;
  original_start_captures(capture);
  original_stop_captures(capture);
}

GATORD_HOOK(GATORD_STOP_SERVICE, void, stop_service, void* service) {
  ++stopping_runtimes;
  original_stop_service(service);
  --stopping_runtimes;
}

namespace {

/// For runtimes that are never destroyed, or only later. They go on working.
void flush_at_exit() {
  for (const SessionPointer& session : all_sessions()) {
    if (session->inherited() || !session->introduced || session->finished) continue;
    if (const std::lock_guard lock(session->capture_mutex); session->capturing) {
      void* capture = session->capture;
      original_stop_captures(capture);
      original_start_captures(capture);
      original_stop_captures(capture);
      original_start_captures(capture);
    }
    if (drain_buffers(*session)) session->finish();
  }
}

Options with_profiling(Options options) {
  auto& profiling = options.m_ProfilingOptions;
  profiling.m_EnableProfiling = true;
  profiling.m_TimelineEnabled = true;
  // An application with packet handlers of its own depends on them, and they get nothing from a socket.
  if (profiling.m_LocalPacketHandlers.empty()) profiling.m_FileOnly = false;
  return options;
}

void hold_application(Session& session) {
  const char* hold = std::getenv(hold_variable);
  const long selections = hold == nullptr ? 1 : std::strtol(hold, nullptr, 10);
  const auto is_ready = [&] { return selections > 0 ? session.echoes >= selections : session.described.load(); };
  if (session.wait_until([&] { return is_ready() || session.link.lost(); }, timeout())) return;
  const std::string late = " came within " + milliseconds_text(timeout()) + ", so the application went on without one";
  // Counters catch up when a selection comes. The timeline does not.
  if (session.described)
    log_note("no selection" + late);
  else
    log_fault("no acknowledgement" + late);
}

void explain_other_release() {
  log_fault("the preload library is for " + own_armnn_library() + ", and does nothing with " +
            library_of(GATORD_CREATE_RUNTIME) +
            ". In gatord-mock's source, build one with `cmake -S client-sim/preload -B mine -DARMNN_INCLUDE_DIR=DIR && "
            "cmake --build mine`, where DIR holds your release's armnn/Version.hpp, and pass "
            "`--preload-library mine/libgatord-preload.so`");
}

}  // namespace

GATORD_HOOK(GATORD_CREATE_RUNTIME, void*, create_runtime, const Options& options) {
  if (!has_own_armnn()) {
    explain_other_release();
    return original_create_runtime(options);
  }
  const auto session = std::make_shared<Session>();
  add_session(session);
  creating_session = session.get();
  try {
    session->runtime = original_create_runtime(with_profiling(options));
  } catch (...) {
    creating_session = nullptr;
    remove_session(*session);
    throw;
  }
  if (std::exchange(creating_session, nullptr) != nullptr)
    log_fault("Arm NN did not try to connect, since the application sets m_FileOnly and m_LocalPacketHandlers");
  if (session->link.descriptor() < 0 || session->buffer_manager == nullptr) {
    remove_session(*session);
  } else {
    hold_application(*session);
    // Registered now, it runs before the destructors of the static objects that the runtime has made.
    std::atexit(flush_at_exit);
  }
  return session->runtime;
}

// A child of fork would wait for ever for threads that it does not have.
GATORD_HOOK(GATORD_DESTROY_RUNTIME, void, destroy_runtime, void* runtime) {
  if (!find_session([runtime](const Session& one) { return one.runtime == runtime && one.inherited(); }))
    original_destroy_runtime(runtime);
}

}  // namespace gatord::preload
