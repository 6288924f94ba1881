// Arm NN's BufferManager hands packets from the threads that write them to the send thread. Here a SendQueue does.

#include <utility>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"

namespace gatord::preload {
namespace {

/// Stands for std::unique_ptr<IPacketBuffer>. Its destructor makes it travel through memory, as that does.
struct BufferOwner {
  PacketBuffer* buffer = nullptr;
  ~BufferOwner() {}  // NOLINT(modernize-use-equals-default)

  std::unique_ptr<PacketBuffer> take() { return std::unique_ptr<PacketBuffer>(std::exchange(buffer, nullptr)); }
};

struct {
  BufferOwner (*reserve)(void*, unsigned, unsigned&);
  void (*commit)(void*, BufferOwner&, unsigned, bool);
  void (*release)(void*, BufferOwner&);
  BufferOwner (*next_packet)(void*);
  void (*mark_read)(void*, BufferOwner&);
  void (*wake_send_thread)(void*);
} buffer_manager;

Session* session_of_manager(void* manager) { return session_with(&Session::buffer_manager, manager); }

bool has_own_buffers(const Session* session) { return session != nullptr && session->role.has_buffers; }

void report_use_after_fork(Session& session) {
  if (!session.finished.exchange(true))
    log_fault(
        "a child of fork used its parent's runtime, which reports nothing there. Create the runtime after the fork");
}

BufferOwner reserve_buffer(void* manager, unsigned size, unsigned& reserved) {
  const InsideHook inside;
  Session* const session = session_of_manager(manager);
  if (session && session->inherited && session->introduced) report_use_after_fork(*session);
  if (session && size != PacketBuffer::capacity) note_capture(*session);
  if (!has_own_buffers(session)) {
    BufferOwner owner = buffer_manager.reserve(manager, size, reserved);
    if (owner.buffer == nullptr && session && !session->inherited) session->marker.count_drop();
    return owner;
  }
  reserved = size <= PacketBuffer::capacity ? size : 0;
  if (reserved < size) return {};
  auto buffer = session->inherited ? std::make_unique<PacketBuffer>() : session->queue.take_buffer();
  buffer->is_for_timeline = size == PacketBuffer::capacity;
  return {buffer.release()};
}

void hand_in(Session& session, void* manager, BufferOwner& owner, unsigned size, bool wakes) {
  if (!session.role.has_buffers) return buffer_manager.commit(manager, owner, size, wakes);
  std::unique_ptr<PacketBuffer> packet = owner.take();
  if (session.inherited) return;
  packet->commit(size);
  if (!session.queue.push(std::move(packet))) session.marker.count_drop();
  if (wakes && session.queue.claim_wake()) buffer_manager.wake_send_thread(manager);
}

void commit_buffer(void* manager, BufferOwner& owner, unsigned size, bool wakes) {
  const InsideHook inside;
  Session* const session = session_of_manager(manager);
  if (!session) return buffer_manager.commit(manager, owner, size, wakes);
  hand_in(*session, manager, owner, size, wakes);
  note_work(*session);
}

void give_back(void* manager, BufferOwner& owner, void (*original)(void*, BufferOwner&)) {
  const InsideHook inside;
  Session* const session = session_of_manager(manager);
  if (!has_own_buffers(session)) return original(manager, owner);
  std::unique_ptr<PacketBuffer> buffer = owner.take();
  if (buffer && !session->inherited) session->queue.give_back(std::move(buffer));
}

void release_buffer(void* manager, BufferOwner& owner) { give_back(manager, owner, buffer_manager.release); }
void mark_buffer_read(void* manager, BufferOwner& owner) { give_back(manager, owner, buffer_manager.mark_read); }

/// How long the send thread lets further packets gather, once it has sent all that there were.
Clock::duration gathering_time(const Session& session) {
  // Arm NN drops what does not fit in a socket of its own, and so must not be made to write in bursts.
  const bool may_gather = session.role.has_connection && session.described && !session.destroying;
  return std::chrono::milliseconds(may_gather ? 2 : 0);
}

// The send thread asks for the next packet once it has written the last one.
BufferOwner next_packet(void* manager) {
  Session* const session = session_of_manager(manager);
  if (!session) return buffer_manager.next_packet(manager);
  const std::uint64_t ask = ++session->asks;
  BufferOwner owner =
      session->role.has_buffers ? BufferOwner{session->queue.pop().release()} : buffer_manager.next_packet(manager);
  const bool is_empty = owner.buffer == nullptr;
  // `drain_buffers` also has to hear now and then of a queue that is never empty.
  if (!is_empty && ask % SendQueue::most_packets != 0) return owner;

  session->link.send_gathered();
  session->last_sending_ask = ask;
  if (is_empty) session->last_empty_ask = ask;
  session->notify();
  if (is_empty && session->role.has_buffers)
    owner.buffer = session->queue.pop_after(gathering_time(*session)).release();
  return owner;
}

}  // namespace

void replace_buffer_methods(Armnn& armnn) {
  const std::string buffer = armnn.profiling_type("PacketBuffer");
  armnn.require({buffer, 2, "15GetReadableDataEv", true});
  armnn.require({buffer, 3, "7GetSizeEv", true});
  armnn.require({buffer, 7, "15GetWritableDataEv"});

  const std::string type = armnn.profiling_type("BufferManager");
  const std::string owner = "ERSt10unique_ptrINS0_13IPacketBufferESt14default_deleteIS3_EE";
  armnn.replace({type, 2, "7ReserveEjRj"}, reserve_buffer, buffer_manager.reserve);
  armnn.replace({type, 3, "6Commit" + owner + "jb"}, commit_buffer, buffer_manager.commit);
  armnn.replace({type, 4, "7Release" + owner}, release_buffer, buffer_manager.release);
  armnn.replace({type, 5, "17GetReadableBufferEv"}, next_packet, buffer_manager.next_packet);
  armnn.replace({type, 6, "8MarkRead" + owner}, mark_buffer_read, buffer_manager.mark_read);
  buffer_manager.wake_send_thread = reinterpret_cast<void (*)(void*)>(*armnn.find({type, 8, "13FlushReadListEv"}));
}

void wake_send_thread(Session& session) { buffer_manager.wake_send_thread(session.buffer_manager); }

bool drain_buffers(Session& session) {
  // Threads that go on working can keep the queue from ever being empty.
  constexpr std::uint64_t longest_backlog = SendQueue::most_packets + Marker::most_waiting;
  const std::uint64_t earlier_asks = session.asks;
  const auto is_drained = [&] {
    return session.last_empty_ask > earlier_asks || session.last_sending_ask > earlier_asks + longest_backlog + 1;
  };
  wake_send_thread(session);
  return session.wait_until(is_drained, 2 * timeout());
}

}  // namespace gatord::preload
