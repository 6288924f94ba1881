#include "server/ingest/pipe/reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/ingest/pipe/timeline/timeline_reader.hpp"

namespace gatord::profile {
namespace {

using protocol::Code;
using protocol::Packet;
using protocol::PacketKind;
using protocol::Problem;

std::string outline(const protocol::Metadata& metadata) {
  return fmt::format("pid {}, {}, {}", metadata.pid, protocol::excerpt(metadata.process_name),
                     protocol::excerpt(metadata.software_version));
}

}  // namespace

Profile::Profile(const ProfileOptions& options)
    : limits_(options.limits),
      observer_(options.observer),
      framer_(limits_.max_packet),
      findings_(limits_.max_findings),
      captures_({options.history_points, options.history_budget}, options.kernel, findings_, observer_) {
  if (observer_ != nullptr) findings_.echo_to(&packet_problems_);
}

Profile::~Profile() = default;

void Profile::feed(protocol::Bytes bytes) {
  bytes_ += bytes.size();
  if (framer_.failure()) return;
  for (Packet packet; framer_.next(bytes, packet); ++packets_) {
    take(packet);
    if (observer_ != nullptr) continue;
    const std::uint64_t captures_before = captures_.count();
    framer_.skip(bytes, captures_.add_known(bytes));
    packets_ += captures_.count() - captures_before;
  }
  if (const auto& failure = framer_.failure()) report_broken_stream(*failure);
}

void Profile::take(const Packet& packet) {
  if (handshake_failed()) return;
  findings_.enter_packet(packet.offset);
  packet_problems_.clear();
  if (introduced() && packet.body.size() > declared_length_) {
    findings_.add({Code::exceeds_declared_length, packet.offset + 4, "length", std::to_string(packet.body.size()),
                   fmt::format("at most {}, as the metadata says", declared_length_)});
    // Said once, since the hot path does not look.
    declared_length_ = SIZE_MAX;
  }
  if (packet.sequenced)
    findings_.add({Code::sequence_number, packet.offset + 4, "length word", "bit 24 set", "either"});
  dispatch(packet);
  if (observer_ != nullptr) {
    const auto is_error = [](const Problem& problem) {
      return info_of(problem.code).severity == protocol::Severity::error;
    };
    observer_->on_packet(
        {packet, decoder_.reader(), packet_problems_, std::ranges::any_of(packet_problems_, is_error)});
  }
}

void Profile::dispatch(const Packet& packet) {
  switch (packet.kind()) {
    case PacketKind::metadata:
      return take_metadata(packet);
    case PacketKind::directory:
      return take_directory(packet);
    case PacketKind::periodic_selection:
      return take_echo(decode_periodic_selection(packet));
    case PacketKind::job_selection:
      return take_echo(decode_job_selection(packet));
    case PacketKind::periodic_capture:
    case PacketKind::capture_before_job:
    case PacketKind::capture_after_job:
      return captures_.add(packet);
    case PacketKind::timeline_declarations:
      ++timeline_packets_;
      return findings_.add(decoder_.declarations(packet));
    case PacketKind::timeline_messages:
      ++timeline_packets_;
      if (!timeline_) timeline_ = std::make_unique<Resolver>(limits_, findings_, observer_);
      return timeline_->add(packet, decoder_);
    case PacketKind::acknowledgement:
    case PacketKind::directory_request:
    case PacketKind::activate_timeline:
    case PacketKind::deactivate_timeline:
      return findings_.add({Code::wrong_direction, packet.offset, "packet", std::string(name_of(packet.kind())),
                            "a packet that agents send"});
  }
  findings_.add({Code::unknown_packet, packet.offset, "header",
                 fmt::format("family {}, id {}", packet.header.family(), packet.header.id()),
                 "a packet of the protocol"});
}

void Profile::take_metadata(const Packet& packet) {
  auto decoded = decoder_.metadata(packet);
  findings_.add(decoded.problems);
  if (!decoded.value) return;
  if (!introduced_) {
    introduced_ = true;
    metadata_ = std::move(*decoded.value);
    declared_length_ = metadata_.max_data_length == 0 ? SIZE_MAX : metadata_.max_data_length;
    if (observer_ != nullptr) observer_->on_metadata(metadata_);
  } else if (*decoded.value != metadata_) {
    findings_.add({Code::metadata_changed, packet.offset, "stream metadata",
                   "other fields, with " + outline(*decoded.value), "the same as before, with " + outline(metadata_)});
  }
}

void Profile::take_directory(const Packet& packet) {
  auto decoded = decoder_.directory(packet, limits_.max_counters);
  findings_.add(decoded.problems);
  if (!decoded.value) return;
  ++directories_;
  captures_.use_directory(std::move(*decoded.value));
}

template <class Selection>
void Profile::take_echo(protocol::Decoded<Selection> decoded) {
  findings_.add(decoded.problems);
  if (decoded.value) captures_.echoed(std::move(*decoded.value));
}

void Profile::report_broken_stream(const Problem& problem) {
  findings_.enter_packet(framer_.offset());
  findings_.add(problem);
  if (observer_ != nullptr) observer_->on_broken_stream(framer_.offset(), framer_.pending(), problem);
}

void Profile::report(Code code, std::string field, std::string seen, std::string allowed) {
  findings_.add_earlier({code, whole_bytes(), std::move(field), std::move(seen), std::move(allowed)});
}

void Profile::finish(Ending ending) {
  if (auto cut = framer_.unfinished()) {
    if (ending == Ending::by_server) cut->code = Code::cut_by_server;
    report_broken_stream(*cut);
  }
  captures_.finish();
  if (timeline_) {
    timeline_->finish();
    if (timeline_->saw_every_load()) compare_inference_counts();
  }
}

/// When Arm NN drops the packets of whole inferences, only its own counter shows it.
void Profile::compare_inference_counts() {
  const mock::Agent agent = snapshot();
  const mock::Series* counter = agent.find_series("Inferences run");
  if (counter == nullptr || counter->category != "ArmNN_Runtime" || counter->raw_sum <= agent.timeline.inferences.count)
    return;
  report(Code::fewer_inferences, "inferences", std::to_string(agent.timeline.inferences.count),
         fmt::format("{}, the total of \"Inferences run\"", counter->raw_sum));
}

mock::Agent Profile::snapshot(Detail detail) const {
  mock::Agent agent{.byte_order = order(),
                    .metadata = metadata_,
                    .release = decoder_.release(),
                    .dialect = std::string(name_of(decoder_.dialect())),
                    .bytes = bytes_,
                    .packets = packets_};
  captures_.describe(agent);
  agent.timeline.packets = timeline_packets_;
  if (timeline_ && detail == Detail::all) timeline_->describe(agent.timeline);
  findings_.describe(agent);
  return agent;
}

}  // namespace gatord::profile
