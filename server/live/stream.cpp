#include "server/live/stream.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::live {

using protocol::Code;

Stream::Stream(Context& context, mock::AgentId agent, model::AgentModel& model, ingest::AnnotatingProcess* process,
               Recording recording, Setup setup)
    : context_(context),
      agent_(agent),
      model_(model),
      link_(std::move(setup.link)),
      recording_(std::move(recording)),
      observer_(context.monitor != nullptr ? context.monitor->observe(agent) : nullptr) {
  if (process != nullptr)
    annotations_.emplace(*process, observer_.get());
  else
    pipe_.emplace(model, observer_.get());
  if (setup.connected_ns) pipe_->connected_at(*setup.connected_ns);
}

void Stream::receive(protocol::Bytes bytes, std::shared_ptr<const void> owner) {
  if (on_whole_)
    take_rest_of_packet(bytes);
  else
    take(bytes);
  if (!is_recording_behind()) return;
  context_.recorder->keep_while_behind(*recording_, std::move(owner));
  if (has_logged_pause_) return;
  has_logged_pause_ = true;
  context_.log(protocol::Severity::warning,
               fmt::format("agent {}: reading pauses, because the disk is slower than the agent and {} MiB wait to be "
                           "recorded. Arm NN drops what it cannot send meanwhile.",
                           agent_, recording::Recorder::max_queued_bytes >> 20));
}

void Stream::take(protocol::Bytes bytes) {
  const std::uint64_t before = bytes_;
  bytes_ += bytes.size();
  if (!recording_ || recording_cut_at_) return decode(bytes);

  const std::uint64_t limit = context_.options.limits.max_recording;
  const protocol::Bytes recorded = bytes.first(std::min<std::uint64_t>(bytes.size(), limit - before));
  context_.recorder->append(recording_, recorded);
  decode(recorded);
  if (recorded.size() == bytes.size()) return;

  recording_cut_at_ = whole_bytes();
  report_loss(Code::recording_limit, "recording size", fmt::format("more than {} bytes", limit),
              fmt::format("at most {}", limit));
  decode(bytes.subspan(recorded.size()));
}

void Stream::decode(protocol::Bytes bytes) {
  if (annotations_) return annotations_->feed(bytes);
  pipe_->set_age(support::Clock::now() - opened_);
  pipe_->feed(bytes);
}

void Stream::cut_after_packet(std::function<void()> on_whole) {
  on_whole_ = std::move(on_whole);
  take_rest_of_packet({});
}

void Stream::take_rest_of_packet(protocol::Bytes bytes) {
  while (pipe_ && whole_bytes() < model_.stream.bytes) {
    if (bytes.empty()) return;
    const protocol::Bytes part = bytes.first(std::min<std::uint64_t>(bytes.size(), pipe_->bytes_wanted()));
    bytes = bytes.subspan(part.size());
    take(part);
  }
  on_whole_();
}

std::uint64_t Stream::whole_bytes() const {
  if (pipe_) return pipe_->whole_bytes();
  const protocol::annotate::Decoder& decoder = annotations_->decoder();
  return decoder.is_decoding() ? decoder.offset() : std::min(bytes_, context_.options.limits.max_recording);
}

void Stream::carry_out(const script::Actions& actions, script::Time now) {
  Orders orders{.disconnect = actions.disconnect};
  if (actions.acknowledge && !has_acknowledged_) {
    has_acknowledged_ = true;
    protocol::Buffer packet;
    protocol::Writer out(packet, model_.stream.order);
    write_empty_packet(out, protocol::PacketKind::acknowledgement);
    add_packets(packet, orders);
  }
  for (const protocol::Buffer& packets : actions.writes) add_packets(packets, orders);
  if (actions.stall) orders.stall_until = now + *actions.stall;
  if (!orders.bytes.empty() || orders.stall_until || orders.disconnect) link_->give(std::move(orders));
}

void Stream::add_packets(protocol::Bytes packets, Orders& orders) {
  const std::size_t unsent = link_->unsent_bytes;
  if (unsent > max_unsent_bytes) {
    return report_loss(Code::commands_unread, "unread commands", fmt::format("{} bytes", unsent),
                       fmt::format("at most {}", max_unsent_bytes));
  }
  if (observer_) observer_->on_sent(packets, model_.stream.order);
  protocol::Writer(orders.bytes).bytes(packets);
  link_->unsent_bytes += packets.size();
}

void Stream::finish(Ending ending, std::function<void()> on_recorded) {
  if (pipe_) {
    pipe_->finish(ending.cause);
  } else {
    annotations_->finish();
    if (ending.cause == ingest::Ending::by_stop) model_.findings.add_loss(ingest::cut_by_stop(whole_bytes()));
  }
  if (ending.error)
    report_loss(Code::connection_reset, "end of the stream", ending.error.message(), "an orderly close");
  if (recording_)
    context_.recorder->close(recording_, recording_cut_at_, std::move(on_recorded));
  else
    on_recorded();
}

void Stream::report_failed_recording() {
  if (recording_ && recording_->failed)
    report_loss(Code::recording_failed, "recording", recording_->error.message(), "a file that can be written");
}

void Stream::report_loss(Code code, std::string field, std::string seen, std::string allowed) {
  model_.findings.add_loss({code, whole_bytes(), std::move(field), std::move(seen), std::move(allowed)});
}

}  // namespace gatord::live
