#include "server/net/pipe_feed.hpp"

#include <utility>

#include <fmt/format.h>

namespace gatord::net {

PipeFeed::PipeFeed(const SessionContext& context, const std::string& peer, bool keep_history)
    : Feed(context, peer),
      reader_((session_ = std::make_shared<Session>(context, peer, keep_history))->change_model(), observer_.get()) {}

void PipeFeed::admit(mock::AgentId id, std::uint32_t process) {
  const protocol::Metadata& metadata = *session_->model().metadata();
  // A bridge or a replay speaks for another process, whose clock is not ours.
  if (process != 0 && process == metadata.pid) reader_.connected_at(connected_ns_);
  const auto recording = context_.recorder ? context_.recorder->open(id, metadata) : nullptr;
  session_->admit(id, recording);
  Feed::admit(id, recording);
}

Feed::Handshake PipeFeed::handshake() const {
  return reader_.handshake_failed()                ? Handshake::failed
         : session_->model().metadata() != nullptr ? Handshake::done
                                                   : Handshake::under_way;
}

std::optional<Feed::Process> PipeFeed::process() const {
  const protocol::Metadata* metadata = session_->model().metadata();
  return metadata != nullptr ? std::optional(Process{metadata->pid, metadata->process_name}) : std::nullopt;
}

std::string PipeFeed::handshake_fault() const {
  return reader_.handshake_failed() ? session_->model().findings.list().front().message() : "stream metadata";
}

std::size_t PipeFeed::rest_of_packet() const {
  return reader_.whole_bytes() == session_->model().stream.bytes ? 0 : reader_.bytes_wanted();
}

void PipeFeed::read(protocol::Bytes bytes) {
  session_->change_model();
  reader_.feed(bytes);
}

void PipeFeed::finish(ingest::Ending cause) {
  session_->change_model();
  reader_.finish(cause);
}

Feed::Progress PipeFeed::advance(script::Time now, std::size_t short_read) {
  session_->advance(now);
  return {take_output(), session_->wake_time(), reader_.current_packet_size() > short_read, session_->is_large()};
}

protocol::Buffer PipeFeed::take_output() {
  apply_actions();
  return std::exchange(outgoing_, {});
}

std::optional<script::Time> PipeFeed::pause(script::Time now) {
  apply_actions();
  return now < stalled_until_ && !closing() ? stalled_until_ : Feed::pause(now);
}

void PipeFeed::apply_actions() {
  for (const script::Actions& actions : session_->take_actions()) {
    if (actions.acknowledge && !std::exchange(acknowledged_, true)) {
      protocol::Buffer packet;
      protocol::Writer out(packet, session_->model().stream.order);
      write_empty_packet(out, protocol::PacketKind::acknowledgement);
      send(packet);
    }
    for (const protocol::Buffer& packet : actions.writes) send(packet);
    if (actions.stall) stalled_until_ = support::Clock::now() + *actions.stall;
  }
}

void PipeFeed::send(protocol::Bytes packets) {
  if (const std::size_t unsent = unsent_bytes_; unsent > max_unsent_bytes)
    return report(protocol::Code::commands_unread, "unread commands", fmt::format("{} bytes", unsent),
                  fmt::format("at most {}", max_unsent_bytes));
  if (observer_) observer_->on_sent(packets, session_->model().stream.order);
  protocol::Writer(outgoing_).bytes(packets);
  unsent_bytes_ += packets.size();
}

}  // namespace gatord::net
