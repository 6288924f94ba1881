#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "server/ingest/pipe/reader.hpp"
#include "server/net/feed.hpp"

namespace gatord::net {

/// The connection of a pipe agent, which also takes commands.
class PipeFeed : public Feed {
 public:
  static constexpr std::size_t max_unsent_bytes = 1U << 20;

  PipeFeed(const SessionContext& context, const std::string& peer, bool keep_history);

  /// `process` is the one at the socket's other end, or 0.
  void admit(mock::AgentId id, std::uint32_t process);

  [[nodiscard]] bool closing() const override { return session_->closing(); }
  void begin_closing() override { session_->begin_closing(); }
  [[nodiscard]] Handshake handshake() const override;
  [[nodiscard]] std::size_t handshake_bytes_wanted() const override { return reader_.bytes_wanted(); }
  [[nodiscard]] std::string handshake_fault() const override;
  [[nodiscard]] bool began_as_agent() const override { return reader_.began_as_agent(); }
  [[nodiscard]] std::optional<Process> process() const override;
  [[nodiscard]] std::size_t rest_of_packet() const override;
  Progress advance(script::Time now, std::size_t short_read) override;
  protocol::Buffer take_output() override;
  std::optional<script::Time> pause(script::Time now) override;

 private:
  void read(protocol::Bytes bytes) override;
  void finish(ingest::Ending cause) override;
  [[nodiscard]] std::uint64_t whole_bytes() const override { return reader_.whole_bytes(); }
  void apply_actions();
  void send(protocol::Bytes packets);

  std::uint64_t connected_ns_ = support::raw_clock_ns();
  ingest::PipeReader reader_;
  protocol::Buffer outgoing_;
  script::Time stalled_until_{};
  bool acknowledged_ = false;
};

}  // namespace gatord::net
