// Arm NN throws BufferExhaustion into the application when it has no free send buffer. Here it waits for one.

#include "client-sim/preload/buffer_hooks.hpp"

#include <algorithm>

#include "client-sim/preload/original.hpp"

namespace gatord::preload {
namespace {

SessionPointer session_of_manager(const void* manager) {
  return find_session([manager](const Session& session) { return session.buffer_manager == manager; });
}

/// Longer than the link's timeout, after which the send thread frees buffers at once.
Clock::duration buffer_timeout() { return 2 * timeout(); }

}  // namespace

/// Stands for std::unique_ptr<IPacketBuffer>. Its destructor makes it travel through memory, as that does.
struct PacketBuffer {
  void* object = nullptr;
  ~PacketBuffer() {}  // NOLINT(modernize-use-equals-default)
};

GATORD_ORIGINAL(GATORD_WAKE_SEND_THREAD, void, wake_send_thread, void*)
GATORD_ORIGINAL(GATORD_DISCARD_BUFFERS, void, discard_buffers, void*)
GATORD_ORIGINAL(GATORD_COMMIT_TIMELINE, void, commit_timeline, void*)

// An inference holds one buffer while it waits for another, so Arm NN's 15 would deadlock as many threads.
GATORD_HOOK(GATORD_CONSTRUCT_MANAGER, void*, construct_manager, void* manager, unsigned count, unsigned size) {
  constexpr unsigned roomy_count = 100;  // Arm NN lets the pool grow to three times this.
  if (creating_session == nullptr) return original_construct_manager(manager, count, size);
  creating_session->buffer_manager = manager;
  creating_session->buffer_size = size;
  return original_construct_manager(manager, std::max(count, roomy_count), size);
}

GATORD_HOOK(GATORD_RESERVE_BUFFER, PacketBuffer, reserve_buffer, void* manager, unsigned size, unsigned& reserved) {
  PacketBuffer buffer = original_reserve_buffer(manager, size, reserved);
  if (buffer.object != nullptr && !is_child_of_fork) return buffer;
  const SessionPointer session = session_of_manager(manager);
  if (!session || size > session->buffer_size) return buffer;
  if (session->inherited()) {
    if (!session->starved.exchange(true))
      log_fault(
          "a child of fork used its parent's runtime, which reports nothing there. Create the runtime after the fork");
    // No thread would ever free the buffers.
    if (buffer.object == nullptr) original_discard_buffers(manager);
    return buffer.object != nullptr ? buffer : original_reserve_buffer(manager, size, reserved);
  }
  if (buffer.object != nullptr || session->starved) return buffer;

  const auto start = Clock::now();
  const auto try_again = [&] {
    buffer.object = original_reserve_buffer(manager, size, reserved).object;
    return buffer.object != nullptr;
  };
  if (!session->wait_until(try_again, buffer_timeout())) {
    session->starved = true;
    log_fault("no send buffer of Arm NN became free for " + milliseconds_text(buffer_timeout()));
  } else if (size == session->buffer_size) {
    // The timeline takes whole buffers, on the application's threads. Captures wait on a thread of their own.
    session->add_wait(Clock::now() - start);
  }
  return buffer;
}

// The send thread asks for the next packet just after it has freed the buffer of the last one.
GATORD_HOOK(GATORD_NEXT_PACKET, PacketBuffer, next_packet, void* manager) {
  const SessionPointer session = session_of_manager(manager);
  if (!session) return original_next_packet(manager);
  const std::uint64_t ask = ++session->asks;
  PacketBuffer buffer = original_next_packet(manager);
  if (buffer.object == nullptr) session->last_empty_ask = ask;
  session->notify();
  return buffer;
}

// Arm NN never commits its last timeline packet when it unloads a network or infers asynchronously. That loses the
// packet, and its buffer for good.
GATORD_HOOK(GATORD_DELETE_TIMELINE_WRITER, void, delete_timeline_writer, void* writer) {
  if (find_session([](const Session& session) { return !session.inherited(); })) original_commit_timeline(writer);
  original_delete_timeline_writer(writer);
}

bool drain_buffers(Session& session) {
  const std::uint64_t earlier_asks = session.asks;
  original_wake_send_thread(session.buffer_manager.load());
  return session.wait_until([&] { return session.last_empty_ask > earlier_asks; }, buffer_timeout());
}

}  // namespace gatord::preload
