#include "server/conform/probe.hpp"

#include <algorithm>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/framer.hpp"

namespace gatord::conform {

using namespace std::chrono_literals;
using protocol::PacketKind;

Probe::Probe(Link& link, Transcript& transcript, Duration timeout, support::Sink record,
             std::optional<std::uint64_t> job)
    : link_(link),
      transcript_(transcript),
      timeout_(timeout),
      record_(std::move(record)),
      known_job_(job),
      opened_at_(link.now()) {
  if (const auto now = link.agent_clock_ns()) reader_.connected_at(*now);
}

void Probe::begin_case() {
  // What came before the acknowledgement is the subject of several cases.
  if (commanded_) messages_.clear();
}

Probe::Mark Probe::send(PacketKind empty_packet) {
  protocol::Buffer packet;
  protocol::Writer out = writer(packet);
  write_empty_packet(out, empty_packet);
  return send_packets(packet);
}

Probe::Mark Probe::send_packets(const protocol::Buffer& packets) {
  // Bytes that have already arrived are no answer to these packets, so they come before the mark.
  read({});
  protocol::Framer framer(model_.stream.order);
  protocol::Bytes rest = packets;
  for (protocol::Packet packet; framer.next(rest, packet);) {
    Message message = message_of(packet, link_.now());
    message.from_agent = false;
    transcript_.add(message);
    if (packet.kind() == PacketKind::job_selection) job_selected_ = !message.uids().empty();
    if (packet.kind() == PacketKind::acknowledgement && !acknowledged_)
      acknowledged_ = true;
    else
      commanded_ = true;
  }
  link_.send(packets);
  return mark();
}

void Probe::send_piece(protocol::Bytes bytes) {
  commanded_ = true;
  transcript_.add(link_.now(), fmt::format("server: {} bytes of a packet", bytes.size()));
  link_.send(bytes);
}

void Probe::on_packet(const ingest::SeenPacket& seen) {
  Message message = message_of(seen.packet, read_at_, see_capture_);
  if (seen.refused && message.kind != PacketKind::periodic_capture) message.valid = false;
  if (message.kind == PacketKind::timeline_messages && seen.reader != nullptr) {
    seen.reader->read(seen.packet, [&]<class T>([[maybe_unused]] const T& part) {
      if constexpr (std::is_same_v<T, protocol::Event>) {
        message.has_events = true;
        message.number = part.timestamp_ns;
      }
    });
  }
  if (seen.packet.offset == 0) introduced_at_ = read_at_;
  transcript_.add(message);
  if (first_fault_.empty() && (seen.refused || !model_.stream.gatord.accepts)) first_fault_ = transcript_.lines();
  if (!message.is_part) messages_.add(std::move(message));
}

void Probe::on_broken_stream(std::uint64_t /*offset*/, protocol::Bytes rest, const protocol::Problem& problem) {
  if (ended_by_us_) return;
  broken_ = mock::Finding{problem}.message();
  transcript_.add(read_at_, fmt::format("agent:  {} bytes that are no packet", rest.size()));
  if (first_fault_.empty()) first_fault_ = transcript_.lines();
}

Duration Probe::read(Duration at_most) {
  // If this process was held up, the agent may have been too. So a long step counts as a short one.
  constexpr Duration step = 50ms;
  if (!is_usable()) return at_most;
  const Time began = link_.now();
  const std::optional<protocol::Bytes> bytes = link_.receive(std::min(at_most, step));
  read_at_ = link_.now();
  ended_ = !bytes;
  if (ended_) transcript_.add(read_at_, "agent:  the end of the connection");
  if (bytes && record_) record_(protocol::as_text(*bytes));
  messages_.begin_read();
  reader_.set_age(read_at_ - opened_at_);
  if (bytes) reader_.feed(*bytes);
  return std::min<Duration>(link_.now() - began, 2 * step);
}

std::optional<std::string> Probe::breakdown() {
  if (is_flooded()) broken_ = "a flood of packets";
  if (broken_ || !ended_) return broken_;
  // A process's sockets close just before it can be waited for.
  for (int i = 0; i < 10 && link_.starts_agent() && !link_.exit(); ++i) link_.sleep(10ms);
  const std::optional<Link::Exit> exit = link_.exit();
  return "that the agent closed the connection" + (exit ? ": " + exit->description : "");
}

std::optional<Probe::Mark> Probe::find(Mark from, Duration within, const Test& test) {
  Duration waited{};
  while (true) {
    for (; from < messages_.size(); ++from) {
      if (test(messages_[from])) return from;
    }
    if (auto reason = breakdown()) throw Failed("the agent to stay connected", std::move(*reason));
    if (waited >= within) return std::nullopt;
    waited += read(within - waited);
  }
}

Probe::Mark Probe::require(Mark from, std::string expected, const Test& test, Duration longer) {
  std::string seen = "none within " + support::format_duration(timeout_ + longer);
  try {
    if (const auto found = find(from, timeout_ + longer, test)) return *found;
  } catch (const Failed& broken) {
    seen = broken.seen;
  }
  throw Failed(std::move(expected), std::move(seen));
}

Probe::Mark Probe::require(Mark from, std::string expected, PacketKind kind) {
  return require(from, std::move(expected), [kind](const Message& message) { return message.kind == kind; });
}

void Probe::listen(Duration duration) {
  find(mark(), duration, [](const Message& /*message*/) { return false; });
}

void Probe::listen(Duration duration, SeeCapture see) {
  see_capture_ = std::move(see);
  const std::unique_ptr<SeeCapture, void (*)(SeeCapture*)> forget(&see_capture_,
                                                                  [](SeeCapture* old) { *old = nullptr; });
  listen(duration);
}

void Probe::stall(Duration duration) {
  transcript_.add(link_.now(), "server: stops reading for " + support::format_duration(duration));
  link_.sleep(duration);
}

void Probe::disconnect() {
  transcript_.add(link_.now(), "server: closes the connection");
  ended_ = true;
  ended_by_us_ = true;
  link_.close();
}

void Probe::await_metadata() {
  if (model_.metadata() != nullptr) return;
  require(0, "stream metadata", [](const Message& /*message*/) { return true; });
  if (model_.metadata() == nullptr) throw Failed("stream metadata", model_.findings.list().front().message());
}

void Probe::acknowledge() {
  await_metadata();
  if (!acknowledged_) send(PacketKind::acknowledgement);
  if (model_.directory() == nullptr) require(0, "a counter directory after the acknowledgement", PacketKind::directory);
  std::ignore = directory();
}

const protocol::DirectoryIndex& Probe::directory() const {
  if (model_.directory() != nullptr) return *model_.directory();
  const auto& findings = model_.findings.list();
  const auto error = std::ranges::find(findings, protocol::Severity::error,
                                       [](const auto& finding) { return finding.info().severity; });
  throw Failed("a valid counter directory", error != findings.end() ? error->message() : "none");
}

mock::Agent Probe::finish() {
  // A program that died, or that we are about to end, cannot finish its packet.
  ended_by_us_ = true;
  reader_.finish(ingest::Ending::on_purpose);
  return model_.snapshot();
}

}  // namespace gatord::conform
