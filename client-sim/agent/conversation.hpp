#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "client-sim/agent/agent_core.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/metadata.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"
#include "gatord/protocol/selection.hpp"
#include "gatord/protocol/timeline_builder.hpp"

namespace gatord::sim {

/// What an agent says of itself.
struct Identity {
  protocol::Metadata metadata;
  std::shared_ptr<const protocol::Directory> directory;
  protocol::ByteOrder order = protocol::ByteOrder::little;
  protocol::Dialect dialect = protocol::Dialect::current;
  bool has_timeline = false;
  bool timeline_starts_on = true;
  bool waits_for_ever = false;  ///< For the acknowledgement.
  std::uint32_t shortest_period_us = 1;
};

/// What every well-behaved agent does: the handshake, and answers to directory requests, selections and timeline
/// switches. A subclass supplies the work.
class Conversation : public AgentCore {
 public:
  static constexpr Duration acknowledgement_timeout = std::chrono::seconds(5);
  /// Past this, a server that commands without reading is ignored.
  static constexpr std::size_t max_unsent_answers = 16U << 20;

  explicit Conversation(Identity identity);

  void receive(protocol::Bytes bytes, Time now) final;
  std::optional<Time> produce(Time now, protocol::Buffer& out) final;

  [[nodiscard]] const protocol::DirectoryIndex& directory() const { return directory_; }

 protected:
  /// As `produce`, from the acknowledgement on.
  virtual std::optional<Time> work(Time now, protocol::Writer& out) = 0;
  /// Sends networks, layers and workloads. `late` means that the server asked for them.
  virtual void describe_networks(Time now, bool late) = 0;
  /// For an agent that makes its per-job captures on other threads. What it writes goes out before the echo.
  virtual void before_job_echo(const protocol::JobSelection& /*selection*/, protocol::Writer& /*out*/) {}
  /// What it writes is the last of the stream, once `work` is over.
  virtual void end_stream(protocol::Writer& /*out*/) {}

  template <class Selection>
  struct Selected {
    Selection selection;
    Time since;
    std::uint64_t changes = 0;
  };
  [[nodiscard]] const Selected<protocol::PeriodicSelection>& periodic() const { return periodic_; }
  [[nodiscard]] const Selected<protocol::JobSelection>& per_job() const { return per_job_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] Time started() const { return started_; }
  [[nodiscard]] bool timeline_on() const { return timeline_on_; }
  protocol::TimelineBuilder& timeline() { return timeline_; }

 private:
  void obey(const protocol::Packet& command, Time now);
  void greet(Time now);
  void activate_timeline(Time now, bool late);
  template <class Selection>
  void select(protocol::Decoded<Selection> wanted, Selected<Selection>& current, Time now);

  Identity identity_;
  protocol::DirectoryIndex directory_;
  protocol::Framer commands_;
  protocol::TimelineBuilder timeline_;
  protocol::Buffer answers_;
  std::optional<Time> first_call_;
  Time next_metadata_{};
  Time started_{};
  bool acknowledged_ = false;
  bool timeline_on_ = false;
  Selected<protocol::PeriodicSelection> periodic_;
  Selected<protocol::JobSelection> per_job_;
};

}  // namespace gatord::sim
