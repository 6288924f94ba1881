#include "client-sim/replay/replay.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "client-sim/agent/packet_cutter.hpp"
#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/stream_decoder.hpp"

namespace gatord::sim {
namespace {

using protocol::PacketKind;

/// Tells how far into the recording each packet lies. Backends have their own clocks, so each source of timestamps is
/// followed by itself, from the point at which it first appears.
class RecordingClock {
 public:
  Duration elapsed_at(const protocol::Packet& packet) {
    const PacketKind kind = packet.kind();
    if (kind == PacketKind::metadata) decoder_.metadata(packet);
    if (kind == PacketKind::timeline_declarations) decoder_.declarations(packet);
    if (kind == PacketKind::timeline_messages) {
      decoder_.messages(packet, [this]<class Message>(const Message& message) {
        if constexpr (std::is_same_v<Message, protocol::Event>) this->advance(timeline_source, message.timestamp_ns);
      });
    }
    if (kind >= PacketKind::periodic_capture && kind <= PacketKind::capture_after_job) {
      const auto capture = decode_capture(packet).value;
      if (capture && capture->size() > 0) advance((*capture)[0].uid, capture->timestamp_ns);
    }
    return elapsed_;
  }

 private:
  static constexpr std::size_t timeline_source = protocol::uid_space;
  /// A longer step is a change of clock, not a pause.
  static constexpr std::uint64_t longest_step = 60'000'000'000;

  struct Source {
    std::uint64_t timestamp;
    Duration elapsed;
  };

  void advance(std::size_t key, std::uint64_t timestamp) {
    Source& source = sources_.try_emplace(key, Source{timestamp, elapsed_}).first->second;
    const std::uint64_t step = timestamp - source.timestamp;
    if (step <= longest_step)
      source = {timestamp, source.elapsed + Duration(step)};
    else if (0 - step > longest_step)
      source = {timestamp, elapsed_};
    elapsed_ = std::max(elapsed_, source.elapsed);
  }

  protocol::StreamDecoder decoder_;
  std::map<std::size_t, Source> sources_;
  Duration elapsed_{};
};

class ReplayAgent : public AgentCore {
 public:
  ReplayAgent(support::InputFile& recording, std::optional<double> speed) : file_(recording), speed_(speed) {}

  void receive(protocol::Bytes /*bytes*/, Time now) override { start_ = std::min(start_, now); }

  std::optional<Time> produce(Time now, protocol::Buffer& out) override {
    protocol::Writer writer(out);
    if (file_.offset() == 0) {
      // Like Arm NN, it waits a while for the acknowledgement, and then goes on without.
      start_ = now + std::chrono::seconds(3);
      cut_packet();
      writer.bytes(packets_.bytes());
    }
    if (now < start_) return start_;
    while (out.size() < batch_size) {
      if (holding_ && due_ > now) return due_;
      if (std::exchange(holding_, false)) writer.bytes(packets_.bytes());
      const protocol::Bytes rest = file_.peek();
      if (rest.empty()) return std::nullopt;
      if (speed_ && !packets_.framer().failure()) {
        cut_packet();
        holding_ = true;
      } else {
        writer.bytes(rest);
        file_.skip(rest.size());
      }
    }
    return now;
  }

 private:
  /// Stops early where the file ends or the framing is lost.
  void cut_packet() {
    for (protocol::Bytes input = file_.peek(); !input.empty() && !packets_.framer().failure(); input = file_.peek()) {
      const std::size_t available = input.size();
      const bool whole = packets_.next(input);
      file_.skip(available - input.size());
      if (!whole) continue;
      const auto wait = std::chrono::duration<double>(clock_.elapsed_at(packets_.packet())) / speed_.value_or(1);
      due_ = start_ + std::chrono::duration_cast<Duration>(std::min(wait, std::chrono::duration<double>(1e9)));
      return;
    }
  }

  support::InputFile& file_;
  std::optional<double> speed_;
  PacketCutter packets_;
  RecordingClock clock_;
  Time start_{};
  Time due_{};
  bool holding_ = false;
};

class ThreadReplay : public AgentCore {
 public:
  explicit ThreadReplay(support::InputFile& recording) : file_(recording) {}

  void receive(protocol::Bytes /*bytes*/, Time /*now*/) override {}

  std::optional<Time> produce(Time now, protocol::Buffer& out) override {
    const protocol::Bytes bytes = file_.peek();
    protocol::Writer(out).bytes(bytes);
    file_.skip(bytes.size());
    return bytes.empty() ? std::nullopt : std::optional(now);
  }

 private:
  support::InputFile& file_;
};

}  // namespace

std::unique_ptr<AgentCore> make_thread_replay(support::InputFile& recording) {
  return std::make_unique<ThreadReplay>(recording);
}

std::unique_ptr<AgentCore> make_replay_agent(support::InputFile& recording, std::optional<double> speed) {
  return std::make_unique<ReplayAgent>(recording, speed);
}

}  // namespace gatord::sim
