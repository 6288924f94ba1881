#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/packet.hpp"
#include "server/conform/link.hpp"
#include "server/conform/message_log.hpp"
#include "server/conform/transcript.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/model/agent_model.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::conform {

/// A case ends by throwing one of these, or passes.
struct Failed : std::exception {
  Failed(std::string wanted, std::string got) : expected(std::move(wanted)), seen(std::move(got)) {}
  std::string expected;
  std::string seen;
};
struct Skipped : std::exception {
  explicit Skipped(std::string why) : reason(std::move(why)) {}
  std::string reason;
};

/// One connection, as a case sees it: it sends commands, and waits for what the agent does.
/// Whatever waits throws Failed if the connection ends, loses its framing, or brings more than a case can keep.
class Probe : private ingest::PacketObserver {
 public:
  /// A position in the messages of the current case.
  using Mark = std::size_t;
  using Test = std::function<bool(const Message&)>;

  /// `record` gets the agent's bytes, and may be empty. `job` is an object id that the agent is known to run.
  Probe(Link& link, Transcript& transcript, Duration timeout, support::Sink record,
        std::optional<std::uint64_t> job = {});

  /// Forgets the messages so far.
  void begin_case();

  /// Each gives the position of whatever comes next.
  Mark send(protocol::PacketKind empty_packet);
  Mark send_packets(const protocol::Buffer& packets);
  void send_piece(protocol::Bytes bytes);
  [[nodiscard]] protocol::Writer writer(protocol::Buffer& buffer) const {
    return protocol::Writer(buffer, model_.stream.order);
  }

  [[nodiscard]] Mark mark() const { return messages_.size(); }
  /// Valid until the next case begins.
  [[nodiscard]] const Message& message(Mark position) const { return messages_[position]; }

  /// The position of the first message from `from` on that passes the test, if one comes within that time.
  std::optional<Mark> find(Mark from, Duration within, const Test& test);
  /// The same within the timeout and `longer`, or it fails with what was expected.
  Mark require(Mark from, std::string expected, const Test& test, Duration longer = {});
  Mark require(Mark from, std::string expected, protocol::PacketKind kind);
  void listen(Duration duration);
  /// The same, and shows each capture to `see`. Messages do not keep the values, or the parts of a delta.
  using SeeCapture = std::function<void(const protocol::CaptureView&)>;
  void listen(Duration duration, SeeCapture see);
  /// Reads nothing for that long.
  void stall(Duration duration);
  void disconnect();

  /// Does the handshake as far as it is still to be done.
  void await_metadata();
  void acknowledge();
  [[nodiscard]] bool acknowledged() const { return acknowledged_; }
  [[nodiscard]] bool was_commanded() const { return commanded_; }
  [[nodiscard]] bool has_job_selection() const { return job_selected_; }
  [[nodiscard]] Time introduced_at() const { return introduced_at_; }
  /// Fails if there is no valid one.
  [[nodiscard]] const protocol::DirectoryIndex& directory() const;

  [[nodiscard]] bool is_usable() const { return !ended_ && !broken_; }
  [[nodiscard]] bool was_closed_by_agent() const { return ended_ && !ended_by_us_; }
  [[nodiscard]] const std::optional<std::uint64_t>& known_job() const { return known_job_; }
  [[nodiscard]] bool is_flooded() const { return messages_.is_full(); }
  [[nodiscard]] Link& link() const { return link_; }
  [[nodiscard]] Duration timeout() const { return timeout_; }
  [[nodiscard]] const model::AgentModel& model() const { return model_; }

  /// The last lines up to the first packet with an error, or that gatord drops the agent for.
  [[nodiscard]] const std::vector<std::string>& first_fault() const { return first_fault_; }
  /// Ends the stream.
  mock::Agent finish();

 private:
  void on_packet(const ingest::SeenPacket& seen) override;
  void on_broken_stream(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem) override;
  /// Gives the time that counts as waited.
  Duration read(Duration at_most);
  /// Why there will be no more messages, if that is so.
  std::optional<std::string> breakdown();

  Link& link_;
  Transcript& transcript_;
  Duration timeout_;
  support::Sink record_;
  std::optional<std::uint64_t> known_job_;
  Time opened_at_;
  SeeCapture see_capture_;
  model::AgentModel model_;
  ingest::PipeReader reader_{model_, this};
  MessageLog messages_;
  std::vector<std::string> first_fault_;
  std::optional<std::string> broken_;
  Time read_at_;
  Time introduced_at_;
  bool acknowledged_ = false;
  bool commanded_ = false;
  bool job_selected_ = false;
  bool ended_ = false;
  bool ended_by_us_ = false;
};

}  // namespace gatord::conform
