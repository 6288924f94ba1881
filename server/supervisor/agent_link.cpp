#include "server/supervisor/agent_link.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <deque>
#include <list>
#include <optional>
#include <utility>

#include "gatord/protocol/packet.hpp"
#include "support/files/read_buffer.hpp"
#include "support/options/command_line.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::supervisor {
namespace {

using namespace std::chrono_literals;
using support::Clock;
using support::Duration;

class AgentLink : public conform::Link {
 public:
  AgentLink(LinkOptions options, support::Signals& signals) : options_(std::move(options)), signals_(signals) {
    const std::string& address = listen(starts_agent() ? "127.0.0.1:0" : options_.listen);
    options_.variables["GATORD_ADDRESS"] = address;
    if (!starts_agent()) support::complain("waiting for an agent on " + address);
    if (!options_.on_armnn_socket) return;
    try {
      listen(protocol::armnn_address);
      advice_ = ". If the program uses Arm NN with profiling off, add --preload";
    } catch (const support::Error&) {
      // Only Arm NN needs it, and other agents must be able to run side by side.
      advice_ = ". Another server holds Arm NN's socket; if the program uses Arm NN, add --isolate or --preload";
    }
  }
  AgentLink(const AgentLink&) = delete;
  AgentLink& operator=(const AgentLink&) = delete;
  ~AgentLink() override { end_program(); }

  [[nodiscard]] bool starts_agent() const final { return !options_.command.empty(); }

  support::Failure open() override {
    end_program();
    close();
    if (starts_agent()) {
      accept();
      waiting_.clear();
      program_.emplace(options_.command, options_.variables);
    }
    const Duration timeout = connection_timeout();
    for (const auto deadline = support::deadline_after(timeout); Clock::now() < deadline; sleep(5ms)) {
      const bool has_ended = exit() && program_->empty();
      accept();
      const bool has_agent = take_waiting();
      if (has_agent) return std::nullopt;
      if (has_ended) return program_->failure().value_or("the program exited") + " before it connected" + advice_;
    }
    return "no agent connected within " + support::format_duration(timeout) + advice_;
  }

  void close() override { socket_ = {}; }

  void send(protocol::Bytes bytes) override {
    // An agent that reads nothing fails by not answering.
    for (int tries = 0; !bytes.empty() && tries < 100; ++tries) {
      const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return;
      bytes = bytes.subspan(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
      if (!bytes.empty()) sleep(20ms);
    }
  }

  std::optional<protocol::Bytes> receive(Duration timeout) override {
    sleep({});
    pollfd input{socket_.get(), POLLIN, 0};
    ::poll(&input, 1,
           static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, Duration{})).count()));
    const ssize_t size = ::recv(socket_.get(), buffer_->bytes.data(), buffer_->bytes.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
    return protocol::Bytes(buffer_->bytes).first(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  }

  void sleep(Duration duration) override {
    if (const int signal = signals_.wait(duration).number; signal != 0) throw Interrupted(signal);
  }

  std::optional<Exit> exit() override {
    if (program_) program_->reap();
    if (!program_ || !program_->status()) return std::nullopt;
    // A shell passes a signal on in the same way.
    return Exit{program_->status() > 128 && program_->status() < 128 + NSIG,
                program_->failure().value_or("the program exited with status 0")};
  }

  [[nodiscard]] conform::Time now() const override { return Clock::now(); }

  [[nodiscard]] std::optional<std::uint64_t> agent_clock_ns() const override {
    if (!starts_agent() && sockets::peer_process(socket_.get()) == 0) return std::nullopt;
    return support::raw_clock_ns();
  }

 private:
  [[nodiscard]] Duration connection_timeout() const {
    if (starts_agent()) return options_.start_timeout.value_or(20s);
    // An agent that connects by itself may wait for a person, but only the first time.
    if (has_had_agent_) return 5s;
    return options_.start_timeout.value_or(60s);
  }

  const std::string& listen(const std::string& address) {
    constexpr std::size_t most_waiting = 64;
    const auto keep = [this](sockets::Socket socket, const std::string& /*peer*/) {
      if (waiting_.size() < most_waiting) waiting_.emplace_back(socket.release());
    };
    sockets::Listener& listener =
        listeners_.emplace_back(io_, sockets::Address(address), sockets::Listener::Handlers{keep});
    listener.stop_accepting();
    // So that a stall fills the agent's socket, as it would on gatord's Unix socket.
    listener.narrow_tcp_buffers();
    return listener.address();
  }

  void accept() {
    for (sockets::Listener& listener : listeners_) listener.accept_waiting(16);
  }

  /// Passes over what has no bytes yet, which may be a port scanner, and Arm NN in somebody else's process.
  bool take_waiting() {
    for (auto peer = waiting_.begin(); peer != waiting_.end(); ++peer) {
      const std::uint32_t process = sockets::peer_process(peer->get());
      if (starts_agent() && process != 0 && !ProcessTree::contains(static_cast<pid_t>(process)).value_or(false))
        continue;
      if (char byte = 0; !starts_agent() && ::recv(peer->get(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) <= 0) continue;
      socket_ = std::move(*peer);
      waiting_.erase(peer);
      has_had_agent_ = true;
      return true;
    }
    return false;
  }

  void end_program() {
    if (!program_) return;
    program_->end_all(500ms);
    program_.reset();
  }

  LinkOptions options_;
  support::Signals& signals_;
  sockets::asio::io_context io_{1};
  std::list<sockets::Listener> listeners_;
  std::deque<support::Descriptor> waiting_;
  support::Descriptor socket_;
  std::optional<ProcessTree> program_;
  std::unique_ptr<support::ReadBuffer> buffer_ = std::make_unique_for_overwrite<support::ReadBuffer>();
  std::string advice_;
  bool has_had_agent_ = false;
};

}  // namespace

std::unique_ptr<conform::Link> make_agent_link(LinkOptions options, support::Signals& signals) {
  return std::make_unique<AgentLink>(std::move(options), signals);
}

}  // namespace gatord::supervisor
