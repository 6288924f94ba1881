#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "gatord/protocol/bytes.hpp"
#include "server/ingest/ending.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/net/session.hpp"
#include "server/recording/recorder.hpp"

namespace gatord::net {

/// One connection's stream, without its socket: it is recorded, and read into a session. A pipe agent has one feed, and
/// an annotating process one for each thread.
class Feed {
 public:
  enum class Handshake : std::uint8_t { under_way, done, failed };

  Feed(const SessionContext& context, std::string peer);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  // The hub's thread may call these at any time.

  [[nodiscard]] const std::string& peer() const { return peer_; }
  /// 0 until it is admitted.
  [[nodiscard]] mock::AgentId id() const { return id_; }
  [[nodiscard]] const std::shared_ptr<Session>& session() const { return session_; }
  [[nodiscard]] virtual bool closing() const { return closing_; }
  virtual void begin_closing() { closing_ = true; }
  void count_sent(std::size_t size) { unsent_bytes_ -= size; }
  std::mutex& mutex() { return session_ ? session_->mutex() : own_mutex_; }

  struct Ending {
    ingest::Ending cause = ingest::Ending::by_agent;
    std::error_code error{};  ///< If the connection broke in a way that can have lost data.
  };
  /// Takes the mutex and ends the stream. `flushed` runs, on any thread, once the recording is complete.
  void end(Ending ending, std::function<void()> flushed);

  // The rest needs the mutex.

  [[nodiscard]] virtual Handshake handshake() const = 0;
  /// A number of bytes that does not reach past the handshake, and whether no more than that may be read until then.
  [[nodiscard]] virtual std::size_t handshake_bytes_wanted() const = 0;
  [[nodiscard]] virtual bool reads_handshake_alone() const { return false; }
  /// Why the handshake failed, or else what it waits for.
  [[nodiscard]] virtual std::string handshake_fault() const = 0;
  /// Whether what has come so far is what only an agent sends.
  [[nodiscard]] virtual bool began_as_agent() const = 0;
  struct Process {
    std::uint32_t pid;
    std::string_view name;
  };
  /// As a whole handshake gave it.
  [[nodiscard]] virtual std::optional<Process> process() const = 0;
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  void receive(protocol::Bytes bytes);
  /// A number of bytes that does not reach past the packet that is under way. 0 if none is known to be.
  [[nodiscard]] virtual std::size_t rest_of_packet() const { return 0; }

  struct Progress {
    protocol::Buffer output;
    script::Time wake = script::Time::max();
    bool large_packet = false;  ///< With more than `short_read` bytes.
    bool large_model = false;
  };
  /// Runs the command file as far as it goes.
  virtual Progress advance(script::Time now, std::size_t short_read) = 0;
  /// What is still to be sent, when the peer has ended its stream.
  virtual protocol::Buffer take_output() { return {}; }

  /// When to ask again, if reading must pause for a STALL or for the recording. The first pause of that kind is logged.
  virtual std::optional<script::Time> pause(script::Time now);

 protected:
  /// `recording` may be null.
  void admit(mock::AgentId id, std::shared_ptr<recording::Recorder::File> recording);
  /// Adds a finding of the server's own, on data that was lost.
  void report(protocol::Code code, std::string field, std::string seen, std::string allowed);

  virtual void read(protocol::Bytes bytes) = 0;
  virtual void finish(ingest::Ending cause) = 0;
  /// Where the last whole packet ended.
  [[nodiscard]] virtual std::uint64_t whole_bytes() const = 0;

  const SessionContext& context_;
  std::shared_ptr<Session> session_;
  mock::AgentId id_ = 0;
  std::unique_ptr<ingest::PacketObserver> observer_;
  std::atomic<std::size_t> unsent_bytes_ = 0;

 private:
  std::string peer_;
  std::mutex own_mutex_;
  std::atomic<bool> closing_ = false;
  std::uint64_t bytes_ = 0;
  protocol::Buffer before_admission_;
  std::shared_ptr<recording::Recorder::File> recording_;
  std::optional<std::uint64_t> recording_cut_;
  bool paused_before_ = false;
};

}  // namespace gatord::net
