#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "support/error.hpp"
#include "support/text/units.hpp"

namespace gatord::conform {

using support::Duration;
using Time = support::Clock::time_point;

/// All that the cases need of sockets, processes and clocks. It has one agent at a time.
class Link {
 public:
  virtual ~Link() = default;

  /// Whether `open` starts the agent, or only waits for one.
  [[nodiscard]] virtual bool starts_agent() const = 0;
  /// Ends the last connection and its program, and gets a new one.
  virtual support::Failure open() = 0;
  virtual void close() = 0;

  /// In one write. A failure shows as the end of the connection.
  virtual void send(protocol::Bytes bytes) = 0;
  /// What has come, which is nothing if `timeout` ran out; or no value at the end of the connection. The bytes are
  /// valid until the next call.
  virtual std::optional<protocol::Bytes> receive(Duration timeout) = 0;
  /// Lets time pass without reading.
  virtual void sleep(Duration duration) = 0;

  struct Exit {
    bool by_signal;
    std::string description;
  };
  /// How the program has ended, if it has.
  virtual std::optional<Exit> exit() = 0;

  [[nodiscard]] virtual Time now() const = 0;
  /// CLOCK_MONOTONIC_RAW, if the agent is known to be on this machine.
  [[nodiscard]] virtual std::optional<std::uint64_t> agent_clock_ns() const = 0;
};

}  // namespace gatord::conform
