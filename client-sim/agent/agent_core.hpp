#pragma once

#include <cstddef>
#include <optional>

#include "gatord/protocol/bytes.hpp"
#include "support/text/units.hpp"

namespace gatord::sim {

using support::Duration;
using Time = support::Clock::time_point;

/// One side of the protocol, with no socket and no clock: it is given bytes and the time, and gives bytes.
class AgentCore {
 public:
  /// `produce` stops at about this size, so that a slow server bounds an agent's memory.
  static constexpr std::size_t batch_size = 64U << 10;

  virtual ~AgentCore() = default;

  virtual void receive(protocol::Bytes bytes, Time now) = 0;

  /// Appends what is due. Gives the time to call again, or nothing once the stream is complete.
  /// Throws if the agent gives up.
  virtual std::optional<Time> produce(Time now, protocol::Buffer& out) = 0;

  /// The socket has taken all that `produce` gave.
  virtual void on_written() {}
};

}  // namespace gatord::sim
