#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gatord/protocol/annotate/decoder.hpp"
#include "gatord/protocol/bytes.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/ledger/ledger.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::live {

/// Looks at a connection's first bytes, to tell whether its peer is an agent, and whose. It keeps them, so that the
/// agent's stream can be read from its start.
class Handshake {
 public:
  enum class State : std::uint8_t { under_way, done, failed };

  Handshake(mock::Protocol speaks, const mock::Limits& limits);

  /// For as long as it is under way. The bytes may reach past its end.
  void take(protocol::Bytes bytes);

  [[nodiscard]] mock::Protocol speaks() const { return pipe_ ? mock::Protocol::pipe : mock::Protocol::annotate; }
  [[nodiscard]] State state() const;
  /// Why it failed, or else what it waits for.
  [[nodiscard]] std::string fault() const;
  /// Whether what has come so far is what only an agent sends.
  [[nodiscard]] bool began_as_agent() const;
  /// As far as it is known. `peer_process` is the one at the socket's other end, or 0.
  [[nodiscard]] ledger::Identity identity(std::uint32_t peer_process) const;
  [[nodiscard]] const protocol::Buffer& bytes() const { return bytes_; }

  /// Of a pipe agent.
  [[nodiscard]] const protocol::Metadata* metadata() const { return model_.metadata(); }
  /// Of an annotating thread. Null for a wrong greeting, which makes an agent that has only that error.
  [[nodiscard]] const protocol::annotate::Greeting* greeting() const { return greeter_.greeting(); }

  /// Shows the observer what a rejected peer has sent.
  void echo(ingest::PacketObserver& observer) const;

 private:
  model::AgentModel model_;
  std::optional<ingest::PipeReader> pipe_;
  protocol::annotate::Decoder greeter_;
  protocol::Buffer bytes_;
};

}  // namespace gatord::live
