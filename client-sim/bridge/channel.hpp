#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "client-sim/agent/packet_cutter.hpp"
#include "client-sim/bridge/bridge.hpp"
#include "client-sim/bridge/stand_in.hpp"
#include "client-sim/bridge/stream_buffer.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::sim {

/// One application and its connection to the server. It lives as long as its three tasks:
///
///   application ── drain_application ──> buffer ── feed_server ──> server
///   application <── answer_application ── the server, or the stand-in while there is none
///
/// Invariant: a stream is whole only if the server closed in order after the last byte. Every other end goes through
/// `note_loss`, and a server that is still connected then sees the stream end inside a packet.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  /// Sets `lost_data` if the stream does not arrive whole.
  Channel(boost::asio::io_context& io, const BridgeOptions& options, std::uint64_t number, sockets::Socket application,
          bool& lost_data);

  void start();
  /// Takes what the application has sent so far, and waits for an absent server only until the deadline.
  void stop(support::Clock::time_point deadline);
  /// Ends without waiting for the server any longer. It follows `stop`.
  void abandon();

  [[nodiscard]] bool has_running_armnn() const { return is_armnn_ && !application_gone_; }

 private:
  enum class ServerState {
    absent,
    connected,
    closing,  ///< The connection has ended, and `feed_server` has yet to decide what follows.
    gone,     ///< For good.
  };

  sockets::Task drain_application(std::shared_ptr<Channel> keep_alive);
  void take(protocol::Bytes bytes);
  void note_packet(const protocol::Packet& packet);
  void keep(protocol::Bytes packet);
  void cut_off();

  sockets::Task feed_server(std::shared_ptr<Channel> keep_alive);
  sockets::Task connect();
  sockets::Task send_stream();
  sockets::Task end_stream();
  void note_server_error(sockets::ErrorCode error);
  void close_connection();
  void start_again();
  void end_stream_at_once();
  [[nodiscard]] bool is_end_confirmed();
  void lose_server(std::string_view reason);

  sockets::Task answer_application(std::shared_ptr<Channel> keep_alive);
  sockets::Task stand_in();
  sockets::Task carry_commands();
  sockets::Task send_to_application(protocol::Bytes commands);

  void log(std::string_view message) const;
  /// The first reason is the one that is reported. It must be a literal.
  void note_loss(std::string_view reason);
  void report_totals() const;

  bool& lost_data_;
  boost::asio::io_context& io_;
  const BridgeOptions& options_;
  std::uint64_t number_;
  support::Clock::time_point started_at_ = support::Clock::now();

  sockets::Socket application_;
  PacketCutter packets_;
  bool has_metadata_ = false;
  bool has_more_than_metadata_ = false;
  bool is_armnn_ = false;
  bool stopping_ = false;
  bool application_gone_ = false;

  sockets::Socket server_;
  ServerState server_state_ = ServerState::absent;
  sockets::ErrorCode server_error_;  ///< What broke the current connection.
  bool has_sent_end_ = false;
  bool was_unreachable_ = false;
  int resends_ = 0;
  support::Clock::time_point give_up_at_ = support::Clock::time_point::max();

  StreamBuffer buffer_;
  std::uint64_t dropped_ = 0;
  std::optional<std::string_view> loss_;

  StandIn stand_in_;

  // A task sleeps on its own timer, and is woken by cancelling that.
  sockets::Timer feeder_news_;
  sockets::Timer answerer_news_;
};

}  // namespace gatord::sim
