#include "server/conform/transcript.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gatord/protocol/selection.hpp"

namespace gatord::conform {
namespace {

using protocol::PacketKind;

bool is_capture(PacketKind kind) {
  return kind == PacketKind::periodic_capture || kind == PacketKind::capture_before_job ||
         kind == PacketKind::capture_after_job;
}

std::string text_of(const Message& message) {
  const std::string name = fmt::format("{} {}", message.from_agent ? "agent: " : "server:", name_of(message.kind));
  if (message.length == 0) return name + ", empty";
  if (!message.valid) return fmt::format("{}, {} bytes, not valid", name, message.length);
  const std::string uids = uids_text(message.uids());
  if (message.kind == PacketKind::periodic_selection)
    return fmt::format("{}, period {} us, {}", name, message.number, uids);
  if (message.kind == PacketKind::job_selection) return fmt::format("{}, object {}, {}", name, message.number, uids);
  if (message.is_job_capture)
    return fmt::format("{}, object {}, timestamp {}, {}", name, message.job_object_id, message.number, uids);
  if (is_capture(message.kind)) return fmt::format("{}, timestamp {}, {}", name, message.number, uids);
  return fmt::format("{}, {} bytes", name, message.length);
}

void set_contents(Message& message, std::uint64_t number, Uids uids) {
  message.number = number;
  if (!uids.empty()) message.uid_list = std::make_shared<const Uids>(std::move(uids));
}

}  // namespace

const Uids& Message::uids() const {
  static const Uids none;
  return uid_list ? *uid_list : none;
}

Message message_of(const protocol::Packet& packet, Time time,
                   const std::function<void(const protocol::CaptureView&)>& see_capture) {
  Message message{.time = time, .length = static_cast<std::uint32_t>(packet.body.size()), .kind = packet.kind()};
  if (message.kind == PacketKind::periodic_selection) {
    auto selection = decode_periodic_selection(packet).value;
    message.valid = selection.has_value();
    if (selection) set_contents(message, selection->period_us, std::move(selection->uids));
  } else if (message.kind == PacketKind::job_selection) {
    auto selection = decode_job_selection(packet).value;
    message.valid = selection.has_value();
    if (selection) set_contents(message, selection->object_id, std::move(selection->uids));
  } else if (is_capture(message.kind)) {
    const auto capture = decode_capture(packet).value;
    message.valid = capture.has_value();
    if (!capture) return message;
    if (see_capture) see_capture(*capture);
    message.is_part = capture->is_part();
    message.is_job_capture = capture->job.has_value();
    if (capture->job) message.job_object_id = capture->job->object_id;
    Uids uids(capture->size());
    for (std::size_t i = 0; i < uids.size(); ++i) uids[i] = (*capture)[i].uid;
    set_contents(message, capture->timestamp_ns, std::move(uids));
  }
  return message;
}

std::string uids_text(const Uids& uids) {
  constexpr std::size_t most_shown = 12;
  if (uids.empty()) return "no UIDs";
  return fmt::format("UID{} {}{}", uids.size() > 1 ? "s" : "",
                     fmt::join(std::span(uids).first(std::min(uids.size(), most_shown)), " "),
                     uids.size() > most_shown ? fmt::format(" and {} more", uids.size() - most_shown) : "");
}

void Transcript::restart(Time now) {
  *this = {};
  began_ = now;
}

void Transcript::add(const Message& message) {
  const bool is_data = message.valid && (is_capture(message.kind) || message.kind == PacketKind::timeline_messages);
  if (is_data && data_in_a_row_ >= data_lines_in_a_row) {
    ++data_in_a_row_;
    last_folded_ = message;
    return;
  }
  const std::size_t before = data_in_a_row_;
  add(message.time, text_of(message));
  if (is_data) data_in_a_row_ = before + 1;
}

void Transcript::add(Time time, std::string text) {
  const std::optional<Message> last = std::exchange(last_folded_, std::nullopt);
  if (last) {
    if (const std::size_t hidden = data_in_a_row_ - data_lines_in_a_row - 1; hidden > 0)
      lines_.push_back(fmt::format("{:10}agent:  {} more packets of data", "", hidden));
    add(last->time, text_of(*last));
  }
  data_in_a_row_ = 0;
  lines_.push_back(fmt::format("{:6.3f} s  {}", std::chrono::duration<double>(time - began_).count(), std::move(text)));
  while (lines_.size() > most_lines) lines_.pop_front();
}

std::vector<std::string> Transcript::lines() const {
  Transcript whole = *this;
  whole.add(began_, {});
  return {whole.lines_.begin(), whole.lines_.end() - 1};
}

}  // namespace gatord::conform
