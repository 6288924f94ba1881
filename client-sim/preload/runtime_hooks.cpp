// The life of a runtime: profiling is on from its start, and its last data goes out before its end.

#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <span>
#include <string_view>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/options.hpp"
#include "client-sim/preload/original.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"
#include "protocol/preload/contract.hpp"
#include "support/error.hpp"

#define GATORD_DESTROY "_ZN5armnn8IRuntime7DestroyEPS0_"

namespace gatord::preload {
namespace {

using CreateRaw = void*(void*);

/// The one Arm NN of this process whose vtables have the hooks.
struct {
  CreateRaw* create = nullptr;
  void (*destroy)(void*) = nullptr;
  Armnn::Layout layout{};
} hooked;

/// Arm NN aborts if it cannot start one of its three threads.
void require_room_for_threads() {
  const SignalsHeld held;
  std::mutex gate;
  const auto wait_at_gate = [](void* mutex) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  std::array<pthread_t, 3> threads{};
  std::size_t started = 0;
  gate.lock();
  while (started < threads.size() && ::pthread_create(&threads.at(started), nullptr, wait_at_gate, &gate) == 0)
    ++started;
  gate.unlock();
  for (const pthread_t thread : std::span(threads).first(started)) ::pthread_join(thread, nullptr);
  if (started < threads.size())
    throw support::Error("the process's limits leave no room for the three threads of profiling");
}

/// Throws with the check that failed, and has then changed nothing.
ProfilingOptions& prepare(CreateRaw* create, void* options) {
  require_room_for_threads();
  if (create == hooked.create) return profiling_options_of(options, hooked.layout);
  if (hooked.create != nullptr) throw support::Error("the process has another Arm NN too");
  Armnn armnn(reinterpret_cast<void*>(create));
  replace_buffer_methods(armnn);
  replace_capture_methods(armnn);
  replace_clock_methods(armnn);
  replace_connection_methods(armnn);
  replace_loading_methods(armnn);
  replace_timeline_methods(armnn);
  ProfilingOptions& profiling = profiling_options_of(options, armnn.layout());
  const auto destroy = reinterpret_cast<void (*)(void*)>(armnn.function(GATORD_DESTROY));
  armnn.install();
  hooked = {create, destroy, armnn.layout()};
  return profiling;
}

long expected_selections() {
  const char* hold = std::getenv(hold_variable);
  return hold == nullptr ? 1 : std::strtol(hold, nullptr, 10);
}

void hold_application(Session& session) {
  const long selections = expected_selections();
  const auto is_ready = [&] { return session.described && session.selections >= selections; };
  if (session.wait_until([&] { return is_ready() || session.link.lost(); }, timeout())) return;
  const std::string late = " came within " + milliseconds_text(timeout()) + ", so the application went on without one";
  // Counters catch up when a selection comes. The timeline does not.
  if (!session.described)
    log_fault("no acknowledgement" + late);
  else if (session.echoed && session.selections == 0)
    log_fault("this Arm NN starts its captures past its vtables, so the last one will be missing");
  else
    log_note("no selection" + late);
}

/// A runtime takes its dynamic backends away from all others when it goes. One that another thread has just created was
/// held up by this library, and could otherwise come too late for a load that is in time without it.
void await_first_loads() {
  for (const SessionPointer& other : all_sessions()) {
    if (other->inherited || other->creator == std::this_thread::get_id()) continue;
    other->wait_until([&] { return !other->awaits_first_load; }, other->created + timeout() / 10 - Clock::now());
  }
}

bool only_watches() {
  const char* value = std::getenv(watch_variable);
  return value != nullptr && value == std::string_view("1");
}

/// Needs the turn.
void* create_in_session(const SessionPointer& session, void* options) {
  const Creation creation(session);
  {
    const SignalsHeld held;
    session->runtime = hooked.create(options);
  }
  session->device_spec = device_spec_of(session->runtime);
  if (!session->link.was_connected()) return session->runtime;
  const bool is_introduced = session->wait_until([&] { return session->introduced.load(); }, timeout());
  if (!is_introduced || session->buffer_manager == nullptr) log_fault("this Arm NN sends past its vtables");
  return session->runtime;
}

void* create_runtime(void* options, const void* caller) {
  const InsideHook inside;
  auto* const create = original<CreateRaw>(create_raw_symbol, caller);
  std::unique_lock turn(turn_of_runtimes());
  ProfilingOptions* profiling = nullptr;
  try {
    profiling = &prepare(create, options);
  } catch (const support::Error& error) {
    log_skipped(std::string("the library left ") + library_of(reinterpret_cast<void*>(create)) + " as it is, because " +
                error.what());
  }
  if (profiling == nullptr) return create(options);

  // An application with packet handlers of its own depends on them, and they get nothing from a socket.
  if (profiling->file_only && !profiling->packet_handlers.empty()) {
    log_skipped("Arm NN does not connect, since the application sets m_FileOnly and m_LocalPacketHandlers");
    return create_in_session(std::make_shared<Session>(Session::Role{}), options);
  }

  // Where it only watches, it must still keep its own switching on from aborting the application.
  const bool cures = !only_watches();
  const bool switches_on = cures || !profiling->profiling || profiling->file_only;
  const auto session = std::make_shared<Session>(Session::Role{.has_buffers = switches_on, .has_connection = cures});
  std::optional<ProfilingSwitch> switched;
  if (switches_on) session->changed_options = switched.emplace(*profiling).changes();
  session->has_timeline = profiling->timeline;
  void* runtime = create_in_session(session, options);
  switched.reset();
  turn.unlock();

  if (!session->introduced) return runtime;
  if (cures) {
    hold_application(*session);
    // From now on the server can tell if the process is killed.
    drain_buffers(*session);
  }
  // Registered now, it runs before the destructors of the static objects that the runtime has made.
  finish_when_process_exits();
  return runtime;
}

}  // namespace

void await_late_selection(Session& session) {
  if (session.role.has_connection || !session.introduced) return;
  session.wait_until([&] { return session.selections >= expected_selections(); }, std::chrono::seconds(1));
}

GATORD_EXPORT(GATORD_DESTROY, void, destroy_runtime, void* runtime) {
  if (InsideHook::was_interrupted()) return;
  const InsideHook inside;
  const SessionPointer session =
      find_session([runtime](const Session& one) { return runtime != nullptr && one.runtime == runtime; });
  if (!session) return original<void(void*)>(GATORD_DESTROY, __builtin_return_address(0))(runtime);
  // A child of fork would wait for ever for threads that it does not have.
  if (session->inherited) return;
  session->awaits_first_load = false;
  session->notify();
  await_late_selection(*session);
  {
    const std::lock_guard turn(turn_of_runtimes());
    await_first_loads();
    session->destroying = true;
    if (session->role.has_connection && session->introduced) {
      session->wait_until([&] { return session->reads_briefly.load(); }, timeout() / 10);
      pause_captures(*session);
    }
    hooked.destroy(runtime);
    remove_session(*session);
  }
  if (!session->role.has_connection) session->mark_end();
  session->finish();
  // With a command unread, closing alone would reset the connection, and the server could not trust its data.
  ::shutdown(session->link.descriptor(), SHUT_WR);
}

GATORD_EXPORT("_ZN5armnn8IRuntime9CreateRawERKNS0_15CreationOptionsE", void*, create_raw_runtime, void* options) {
  return create_runtime(options, __builtin_return_address(0));
}

// Arm NN's own can have CreateRaw inlined, and can name its own Destroy.
GATORD_EXPORT("_ZN5armnn8IRuntime6CreateERKNS0_15CreationOptionsE", Owner, create_owned_runtime, void* options) {
  return {create_runtime(options, __builtin_return_address(0)), destroy_runtime};
}

}  // namespace gatord::preload
