#include "client-sim/agent/conversation.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "support/error.hpp"

namespace gatord::sim {

using protocol::Dialect;
using protocol::PacketKind;
using protocol::Writer;

Conversation::Conversation(Identity identity)
    : identity_(std::move(identity)),
      directory_(identity_.directory),
      commands_(identity_.order),
      timeline_(identity_.order, identity_.dialect) {
  protocol::Metadata& metadata = identity_.metadata;
  metadata.packet_versions = standard_versions(identity_.dialect);
  // Neither the directory nor a capture of all of it is cut to Arm NN's buffer size.
  protocol::Buffer directory;
  Writer out(directory);
  encode(out, *identity_.directory, identity_.dialect);
  metadata.max_data_length = static_cast<std::uint32_t>(
      std::max({std::size_t{4096}, directory.size(), 16 + 6 * directory_.all_uids().size()}));
}

void Conversation::receive(protocol::Bytes bytes, Time now) {
  for (protocol::Packet command; commands_.next(bytes, command);) obey(command, now);
}

void Conversation::obey(const protocol::Packet& command, Time now) {
  const PacketKind kind = command.kind();
  if (!acknowledged_) {
    if (kind == PacketKind::acknowledgement) greet(now);
    return;
  }
  if (answers_.size() > max_unsent_answers) return;
  const bool has_switch = identity_.dialect > Dialect::v20_02;
  if (kind == PacketKind::periodic_selection) select(decode_periodic_selection(command), periodic_, now);
  if (kind == PacketKind::job_selection) select(decode_job_selection(command), per_job_, now);
  if (kind == PacketKind::activate_timeline && has_switch) activate_timeline(now, true);
  if (kind == PacketKind::deactivate_timeline && has_switch) timeline_on_ = false;
  if (kind == PacketKind::directory_request) {
    Writer out(answers_, identity_.order);
    encode(out, *identity_.directory, identity_.dialect);
    if (identity_.has_timeline) timeline_.send_declarations();
  }
  timeline_.flush(answers_);
}

void Conversation::greet(Time now) {
  acknowledged_ = true;
  started_ = now;
  Writer out(answers_, identity_.order);
  if (identity_.dialect == Dialect::v19_11) {
    timeline_.send_declarations();
    timeline_.flush(answers_);
  }
  encode(out, *identity_.directory, identity_.dialect);
  if (identity_.dialect == Dialect::v19_11)
    encode(out, identity_.metadata, identity_.dialect);
  else if (identity_.timeline_starts_on || identity_.dialect == Dialect::v20_02)
    activate_timeline(now, false);
  timeline_.flush(answers_);
}

void Conversation::activate_timeline(Time now, bool late) {
  if (timeline_on_ || !identity_.has_timeline) return;
  timeline_on_ = true;
  timeline_.send_declarations();
  timeline_.send_well_known_labels();
  describe_networks(now, late);
}

template <class Selection>
void Conversation::select(protocol::Decoded<Selection> wanted, Selected<Selection>& current, Time now) {
  if (!wanted.value) return;
  wanted.value->uids = directory_.admit(std::move(wanted.value->uids)).uids;
  Writer out(answers_, identity_.order);
  if constexpr (std::is_same_v<Selection, protocol::PeriodicSelection>) {
    if (std::uint32_t& period = wanted.value->period_us; period != 0)
      period = std::max(period, identity_.shortest_period_us);
  } else {
    before_job_echo(*wanted.value, out);
  }
  current = {std::move(*wanted.value), now, current.changes + 1};
  encode(out, current.selection);
}

std::optional<Time> Conversation::produce(Time now, protocol::Buffer& out) {
  Writer writer(out, identity_.order);
  if (acknowledged_) {
    writer.bytes(answers_);
    answers_.clear();
    const std::optional<Time> next = work(now, writer);
    timeline_.flush(out);
    if (!next) end_stream(writer);
    return next;
  }
  const Time first_call = first_call_.value_or(now);
  first_call_ = first_call;
  if (!identity_.waits_for_ever && now >= first_call + acknowledgement_timeout) {
    throw support::Error("the server did not acknowledge within " + support::format_duration(acknowledgement_timeout));
  }
  if (now >= next_metadata_) {
    encode(writer, identity_.metadata, identity_.dialect);
    next_metadata_ = now + std::chrono::seconds(1);
  }
  return next_metadata_;
}

}  // namespace gatord::sim
