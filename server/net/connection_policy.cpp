#include "server/net/connection_policy.hpp"

#include <algorithm>
#include <cerrno>

namespace gatord::net {

using Action = ConnectionPolicy::Action;

ConnectionPolicy::ConnectionPolicy(Transport transport, Time now, support::Duration handshake_timeout)
    : transport_(transport), handshake_deadline_(now + handshake_timeout), quiet_check_(now) {}

void ConnectionPolicy::drain(ingest::Ending cause, std::size_t waiting, Time now) {
  if (drain_) return;
  drain_ = {cause, now, waiting};
  if (cause == ingest::Ending::on_purpose) return;
  drain_->deadline += grace;
  if (transport_ != Transport::local) drain_->bytes_left += most_in_transit;
}

void ConnectionPolicy::on_error(int error) {
  // EPIPE means that the peer had ended its stream before. A Unix socket keeps all that was written to it.
  if (error != EPIPE && transport_ != Transport::local) broken_by_ = error;
}

std::optional<ConnectionPolicy::Time> ConnectionPolicy::stalled_until(Time now) const {
  if (drain_ || now >= stalled_until_) return std::nullopt;
  return stalled_until_;
}

Action ConnectionPolicy::on_read(std::size_t size, Time now) {
  if (size >= large_read) last_large_read_ = now;
  if (size > 0 && transport_ == Transport::loopback_tcp) quiet_check_.on_data(now);
  if (drain_) return continue_drain(size, now);
  if (now >= handshake_deadline_) return {Action::time_out};
  if (size == 0 && quiet_check_.on_silence(now)) return {Action::acknowledge};
  const bool floods = size >= flood_read && handshake_deadline_ == Time::max();
  return {floods ? Action::lend : Action::wait, std::min(handshake_deadline_, quiet_check_.next_look())};
}

Action ConnectionPolicy::on_acknowledged(Time now) {
  quiet_check_.on_acknowledged(now);
  return {Action::wait, std::min(handshake_deadline_, quiet_check_.next_look())};
}

Action ConnectionPolicy::continue_drain(std::size_t size, Time now) {
  if (size == 0) {
    const Time arrived_by = last_large_read_ + transit_time;
    if (drain_->bytes_left > 0 && now < arrived_by) return {Action::wait, arrived_by};
    return {Action::close};
  }
  const bool has_later_bytes = size > drain_->bytes_left;
  drain_->bytes_left -= std::min<std::uint64_t>(drain_->bytes_left, size);
  if (drain_->is_cutting || !has_later_bytes || now < drain_->deadline) return {Action::read};
  drain_->is_cutting = true;
  return {Action::cut};
}

Action ConnectionPolicy::on_end() {
  has_peer_ended_ = true;
  return {Action::close};
}

live::Ending ConnectionPolicy::ending() const {
  live::Ending ending;
  // Once a cut has begun, bytes are dropped, even if the peer's own end follows them.
  if (drain_ && (!has_peer_ended_ || drain_->is_cutting)) ending.cause = drain_->cause;
  const bool is_harmless = broken_by_ == ECONNRESET && quiet_check_.holds_nothing_back();
  if (broken_by_ != 0 && !is_harmless) ending.error = {broken_by_, std::generic_category()};
  return ending;
}

}  // namespace gatord::net
