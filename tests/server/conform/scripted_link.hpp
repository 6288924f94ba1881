#pragma once

// An agent of scripted bytes and times. Its clock moves only when the driver waits.

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "gatord/protocol/capture.hpp"
#include "server/conform/link.hpp"
#include "tests/helpers/synthetic.hpp"

namespace gatord::conform {

class ScriptedLink : public Link {
 public:
  /// The agent's bytes arrive after that long, in one read. No bytes are the end of the connection.
  void arrive(Duration delay, std::optional<protocol::Buffer> bytes) { due_.emplace(now_ + delay, std::move(bytes)); }

  [[nodiscard]] bool starts_agent() const override { return is_ours; }
  support::Failure open() override {
    ++connections;
    due_.clear();
    if (connections > most_connections) return "nobody came";
    arrive({}, synthetic::introduction(2));
    return std::nullopt;
  }
  void close() override {}
  void send(protocol::Bytes bytes) override {
    sent.emplace_back(bytes.begin(), bytes.end());
    if (on_send) on_send(sent.back());
  }
  std::optional<protocol::Bytes> receive(Duration timeout) override {
    if (due_.empty() || due_.begin()->first > now_ + timeout) {
      now_ += timeout;
      return protocol::Bytes();
    }
    auto next = due_.extract(due_.begin());
    now_ = std::max(now_, next.key());
    if (!next.mapped()) return std::nullopt;
    received_ = std::move(*next.mapped());
    return received_;
  }
  void sleep(Duration duration) override { now_ += duration; }
  std::optional<Exit> exit() override { return std::nullopt; }
  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] std::optional<std::uint64_t> agent_clock_ns() const override { return std::nullopt; }

  bool is_ours = true;
  int connections = 0;
  int most_connections = 100;
  std::vector<protocol::Buffer> sent;
  std::function<void(const protocol::Buffer&)> on_send;

 private:
  Time now_{};
  std::multimap<Time, std::optional<protocol::Buffer>> due_;
  protocol::Buffer received_;
};

inline protocol::Buffer capture_of(std::uint64_t timestamp_ns, const std::vector<protocol::Sample>& samples) {
  protocol::Buffer packet;
  protocol::Writer out(packet);
  encode_capture(out, timestamp_ns, samples);
  return packet;
}

}  // namespace gatord::conform
