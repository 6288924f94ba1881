#include "server/live/handshake.hpp"

#include <algorithm>

namespace gatord::live {

Handshake::Handshake(mock::Protocol speaks, const mock::Limits& limits) : model_({.limits = limits}) {
  if (speaks == mock::Protocol::pipe) pipe_.emplace(model_);
}

void Handshake::take(protocol::Bytes bytes) {
  protocol::Writer(bytes_).bytes(bytes);
  // In steps, because what follows the handshake can take long to decode.
  while (!bytes.empty() && state() == State::under_way) {
    const std::size_t wanted = pipe_ ? pipe_->bytes_wanted() : greeter_.greeting_bytes_wanted();
    const protocol::Bytes part = bytes.first(std::min(bytes.size(), wanted));
    bytes = bytes.subspan(part.size());
    if (pipe_)
      pipe_->feed(part);
    else
      greeter_.feed(part, [](const auto& /*message*/) {});
  }
}

Handshake::State Handshake::state() const {
  if (pipe_ && pipe_->handshake_failed()) return State::failed;
  if (greeter_.fault()) return began_as_agent() ? State::done : State::failed;
  return metadata() != nullptr || greeting() != nullptr ? State::done : State::under_way;
}

std::string Handshake::fault() const {
  if (pipe_) return pipe_->handshake_failed() ? model_.findings.list().front().message() : "stream metadata";
  return greeter_.fault() ? "bad-greeting: " + mock::Finding{*greeter_.fault()}.message() : "greeting";
}

bool Handshake::began_as_agent() const {
  return pipe_ ? pipe_->began_as_agent() : protocol::as_text(bytes_).starts_with("ANNO");
}

ledger::Identity Handshake::identity(std::uint32_t peer_process) const {
  ledger::Identity identity;
  if (peer_process != 0) identity.pid = peer_process;
  if (greeting() != nullptr) identity.pid = greeting()->process;
  if (metadata() != nullptr) identity.pid = metadata()->pid;
  if (metadata() != nullptr && !metadata()->process_name.empty()) identity.process = metadata()->process_name;
  return identity;
}

void Handshake::echo(ingest::PacketObserver& observer) const {
  if (!pipe_) return;
  model::AgentModel model({.limits = model_.limits()});
  ingest::PipeReader(model, &observer).feed(protocol::Bytes(bytes_).first(model_.stream.bytes));
}

}  // namespace gatord::live
