#include "client-sim/formats/trace.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "protocol/preload/marks.hpp"

namespace gatord::sim {
namespace {

class TraceAgent : public Conversation {
 public:
  TraceAgent(Trace& trace, TraceLog& log, Duration selection_timeout)
      : Conversation(trace.identity()), trace_(trace), log_(log), selection_timeout_(selection_timeout) {}

 private:
  void describe_networks(Time /*now*/, bool /*late*/) override { trace_.describe_networks(timeline()); }

  std::optional<Time> work(Time now, protocol::Writer& out) override {
    const protocol::PeriodicSelection& selection = periodic().selection;
    if (!sending_ && selection.stops()) {
      if (now < started() + selection_timeout_) return started() + selection_timeout_;
      log_.remark("the server selected no counters, so none were sent");
    }
    sending_ = true;
    constexpr int most_records = 256;
    for (int i = 0; i < most_records && out.size() < batch_size; ++i) {
      capture_.samples.clear();
      if (!trace_.next(capture_, timeline_on() ? &timeline() : nullptr)) return std::nullopt;
      std::erase_if(capture_.samples, [&](const protocol::Sample& sample) {
        return !std::ranges::binary_search(selection.uids, sample.uid);
      });
      if (!selection.stops() && !capture_.samples.empty()) encode_capture(out, capture_.timestamp, capture_.samples);
    }
    return now;
  }

  /// A start without an end tells the server that something is missing.
  void end_stream(protocol::Writer& out) override {
    if (log_.damaged()) out.bytes(preload::encode_mark({preload::Mark::open}, identity().order));
  }

  Trace& trace_;
  TraceLog& log_;
  Duration selection_timeout_;
  bool sending_ = false;
  Trace::Capture capture_;
};

}  // namespace

void TraceLog::damage(std::uint64_t offset, const std::string& message) {
  ++damages_;
  remark(fmt::format("at offset {}: {}", offset, message));
}

void TraceLog::remark(std::string message) {
  if (messages_.size() < most_messages)
    messages_.push_back(std::move(message));
  else
    ++unlisted_;
}

std::vector<std::string> TraceLog::messages() const {
  std::vector<std::string> all = messages_;
  if (unlisted_ > 0) all.push_back(fmt::format("and {} more problems", unlisted_));
  return all;
}

std::unique_ptr<AgentCore> make_trace_agent(Trace& trace, TraceLog& log, Duration selection_timeout) {
  return std::make_unique<TraceAgent>(trace, log, selection_timeout);
}

void record_trace(Trace& trace, TraceLog& log, const support::Sink& out) {
  // The same agent, talking to a server that acknowledges and selects everything.
  TraceAgent agent(trace, log, {});
  protocol::Buffer commands;
  protocol::Writer server(commands);
  write_empty_packet(server, protocol::PacketKind::acknowledgement);
  encode(server, protocol::PeriodicSelection{protocol::default_period_us, agent.directory().all_uids()});

  protocol::Buffer stream;
  agent.produce({}, stream);
  agent.receive(commands, {});
  for (bool more = true; more; stream.clear()) {
    more = agent.produce({}, stream).has_value();
    out(protocol::as_text(stream));
  }
}

std::string ascii(std::string_view text) {
  std::string out;
  for (const std::uint8_t byte : protocol::as_bytes(text))
    out += byte < 128 ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  return out;
}

}  // namespace gatord::sim
