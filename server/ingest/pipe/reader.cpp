#include "server/ingest/pipe/reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/ingest/pipe/timeline/timeline_reader.hpp"

namespace gatord::ingest {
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

PipeReader::PipeReader(model::AgentModel& model, PacketObserver* observer, Kernel kernel)
    : model_(model),
      findings_(model.findings),
      observer_(observer),
      fast_paths_(observer == nullptr && model.listener() == nullptr),
      framer_(model.limits().max_packet),
      gatord_(model.stream.gatord),
      captures_(model, gatord_, clocks_, kernel, fast_paths_) {
  if (observer_ != nullptr) findings_.echo_to(&packet_problems_);
}

PipeReader::~PipeReader() { findings_.echo_to(nullptr); }

std::size_t PipeReader::feed(protocol::Bytes bytes) {
  model::StreamFacts& stream = model_.stream;
  const std::size_t size = bytes.size();
  stream.bytes += size;
  if (framer_.failure() || joined_) return size;
  for (Packet packet; framer_.next(bytes, packet); ++stream.packets) {
    const bool is_of_next_stream = restart_ && follow_restart(packet);
    if (is_of_next_stream) return end_at_next_stream_ ? size - bytes.size() : size;
    take(packet);
    if (!fast_paths_ || restart_ || bytes.empty()) continue;
    framer_.lend(bytes, [this](protocol::Bytes rest) { return take_usual_captures(rest); });
    framer_.lend(bytes, [this](protocol::Bytes rest) { return take_usual_timeline(rest); });
  }
  stream.order = framer_.order();
  stream.dialect = decoder_.dialect();
  if (const auto& failure = framer_.failure()) report_broken_stream(*failure);
  return size;
}

std::size_t PipeReader::longest_usual_body() const {
  return std::min<std::size_t>({declared_length_, model_.limits().max_packet, protocol::sequence_flag - 1});
}

std::size_t PipeReader::take_usual_captures(protocol::Bytes input) {
  model::StreamFacts& stream = model_.stream;
  const std::uint64_t captures_before = stream.captures;
  const std::size_t size = captures_.add_usual(input, framer_.offset(), longest_usual_body(), framer_.order());
  stream.packets += stream.captures - captures_before;
  return size;
}

std::size_t PipeReader::take_usual_timeline(protocol::Bytes input) {
  using protocol::header_size;
  using protocol::load;
  if (!timeline_ || framer_.order() != protocol::ByteOrder::little || !decoder_.has_usual_layout()) return 0;
  const std::size_t longest = longest_usual_body();
  std::size_t at = 0;
  while (input.size() - at >= header_size + sizeof(std::uint32_t)) {
    const std::uint8_t* packet = &input[at];
    const std::size_t length = load<std::uint32_t>(packet + 4);
    if (load<std::uint32_t>(packet) != protocol::Header::of(PacketKind::timeline_messages).word) break;
    if (length > longest || length > input.size() - at - header_size) break;
    const bool may_be_mark = load<std::uint32_t>(packet + header_size) == protocol::detail::LabelLayout::id;
    if (may_be_mark) break;
    findings_.enter_packet(framer_.offset() + at);
    const bool added = timeline_->add_usual({packet + header_size, length});
    if (!added) break;
    ++model_.stream.packets;
    ++model_.stream.timeline_packets;
    at += header_size + length;
  }
  return at;
}

bool PipeReader::began_as_agent() const {
  if (framer_.order_known()) return true;
  // A header of the metadata, with a length that can be one, in either byte order.
  const protocol::Bytes start = framer_.pending();
  if (framer_.failure() || start.size() < protocol::header_size || protocol::load<std::uint32_t>(start.data()) != 0)
    return false;
  const auto length = protocol::load<std::uint32_t>(&start[4]);
  return length != 0 && std::min(length, protocol::load<std::uint32_t>(&start[4], protocol::ByteOrder::big)) <=
                            protocol::max_first_packet;
}

bool PipeReader::follow_restart(const Packet& packet) {
  constexpr std::size_t most_bytes = 1U << 20;
  const PacketKind kind = packet.kind();
  const bool declares = kind == PacketKind::timeline_declarations;
  const bool opens_stream = kind == PacketKind::directory || (declares && timeline_came_first_);
  const bool may_yet_open = (declares || kind == PacketKind::metadata) && restart_->packets.size() <= most_bytes;
  if (!opens_stream && !may_yet_open) {
    restart_.reset();
    return false;
  }
  append_packet(restart_->packets, packet);
  if (!opens_stream) return false;

  joined_ = true;
  findings_ = restart_->findings;
  if (end_at_next_stream_) {
    model_.stream = restart_->stream;
    model_.stream.bytes = restart_->offset;
  } else {
    const Problem problem{Code::joined_streams, restart_->offset, "stream metadata",
                          fmt::format("a second, and then {}", declares ? "timeline declarations" : "a directory"),
                          "one stream"};
    findings_.add_earlier(problem);
    gatord_.note_broken_stream(restart_->offset, problem);
  }
  return true;
}

void PipeReader::take(const Packet& packet) {
  if (handshake_failed()) return;
  findings_.enter_packet(packet.offset);
  packet_problems_.clear();
  if (packet.body.size() > declared_length_) {
    findings_.add({Code::exceeds_declared_length, packet.offset + 4, "length", std::to_string(packet.body.size()),
                   fmt::format("at most {}, as the metadata says", declared_length_)});
    // Reported once, so that later long captures can take the fast path.
    declared_length_ = SIZE_MAX;
  }
  if (packet.sequenced)
    findings_.add({Code::sequence_number, packet.offset + 4, "length word", "bit 24 set", "either"});
  dispatch(packet);
  gatord_.check_packet(packet);
  if (model_.listener() != nullptr) model_.listener()->on_packet(packet);
  if (observer_ != nullptr) {
    const auto is_error = [](const Problem& problem) {
      return info_of(problem.code).severity == protocol::Severity::error;
    };
    observer_->on_packet(
        {packet, decoder_.reader(), packet_problems_, std::ranges::any_of(packet_problems_, is_error)});
  }
}

void PipeReader::dispatch(const Packet& packet) {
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
      ++model_.stream.timeline_packets;
      timeline_came_first_ = timeline_came_first_ || model_.directory() == nullptr;
      if (timeline_) timeline_->restart();
      return findings_.add(decoder_.declarations(packet));
    case PacketKind::timeline_messages:
      if (const std::optional<preload::Mark> mark = preload::decode_mark(packet)) return marks_.add(*mark);
      ++model_.stream.timeline_packets;
      if (!timeline_) timeline_ = std::make_unique<TimelineReader>(model_, clocks_, fast_paths_);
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

void PipeReader::take_metadata(const Packet& packet) {
  auto decoded = decoder_.metadata(packet);
  findings_.add(decoded.problems);
  const protocol::Metadata* first = model_.metadata();
  if (first == nullptr) gatord_.check_first_metadata(packet, decoded);
  if (!decoded.value) return;
  if (first == nullptr) {
    if (decoded.value->max_data_length != 0) declared_length_ = decoded.value->max_data_length;
    model_.stream.release = decoder_.release();
    model_.set_metadata(std::move(*decoded.value));
    return;
  }
  // Arm NN repeats its metadata around the handshake, but not once it has sent data.
  const bool changed = *decoded.value != *first;
  const bool has_data =
      model_.stream.captures > 0 || model_.timeline.layer_count() > 0 || model_.timeline.inference_count() > 0;
  if (!restart_ && (model_.directory() != nullptr || timeline_came_first_) && (changed || has_data)) {
    model_.stream.order = framer_.order();
    model_.stream.dialect = decoder_.dialect();
    restart_ = std::make_unique<Restart>(Restart{findings_, model_.stream, packet.offset});
    append_packet(restart_->packets, packet);
  }
  if (changed) {
    findings_.add({Code::metadata_changed, packet.offset, "stream metadata",
                   "other fields, with " + outline(*decoded.value), "the same as before, with " + outline(*first)});
  }
  // If the streams are then told apart, this is undone.
  if (has_data && decoded.value->pid != first->pid) {
    using enum model::Findings::Figures;
    findings_.mark_as_loss(Code::metadata_changed);
    for (const auto figures : {counters, inferences, layers, spans})
      findings_.add_gap({figures, "the stream goes on with the data of another process (metadata-changed)"});
  }
}

void PipeReader::take_directory(const Packet& packet) {
  auto decoded = decoder_.directory(packet, model_.limits().max_counters);
  findings_.add(decoded.problems);
  gatord_.check_directory(packet, decoded.value ? &*decoded.value : nullptr);
  if (!decoded.value) return;
  ++model_.stream.directories;
  captures_.use_directory(std::move(*decoded.value));
}

template <class Selection>
void PipeReader::take_echo(protocol::Decoded<Selection> decoded) {
  findings_.add(decoded.problems);
  if (decoded.value) captures_.echoed(std::move(*decoded.value));
}

void PipeReader::report_broken_stream(const Problem& problem) {
  findings_.enter_packet(framer_.offset());
  findings_.add(problem);
  gatord_.note_broken_stream(framer_.offset(), problem);
  if (observer_ != nullptr) observer_->on_broken_stream(framer_.offset(), framer_.pending(), problem);
}

void PipeReader::finish(Ending ending) {
  const bool is_running_armnn = marks_.is_in_armnn() || (is_live_ && !model_.stream.release.empty());
  if (auto cut = framer_.unfinished(); cut && !joined_) {
    if (ending != Ending::by_agent) cut->code = Code::cut_by_server;
    report_broken_stream(*cut);
    findings_.mark_as_loss(cut->code);
  } else if (ending == Ending::by_stop || (ending == Ending::by_test && is_running_armnn)) {
    findings_.enter_packet(whole_bytes());
    findings_.add_loss(cut_by_stop(whole_bytes()));
  } else if (ending == Ending::by_agent && !framer_.failure()) {
    marks_.finish(whole_bytes());
  }
  captures_.finish();
  if (timeline_) {
    timeline_->finish();
    clocks_.finish();
    if (timeline_->saw_every_load() || model_.stream.needs_whole_timeline) compare_inference_counts(ending);
  }
  model_.finish();
}

/// When Arm NN drops the packets of whole inferences, only its own counter shows it.
void PipeReader::compare_inference_counts(Ending ending) {
  std::uint64_t counted = 0;
  for (const model::SeriesState& state : model_.series.states()) {
    const auto& [category, counter] = *model_.directory()->counter(state.uid);
    if (category->name == "ArmNN_Runtime" && counter->name == "Inferences run")
      counted += static_cast<std::uint64_t>(state.sum);
  }
  const std::uint64_t seen = model_.timeline.inference_count();
  // Arm NN counts an inference when it begins, and each network runs one at a time.
  const std::uint64_t under_way = ending == Ending::by_agent ? 0 : model_.timeline.network_count();
  if (counted > seen + under_way)
    findings_.add_loss({Code::fewer_inferences, whole_bytes(), "inferences", std::to_string(seen),
                        fmt::format("{}, the total of \"Inferences run\"", counted)});
}

}  // namespace gatord::ingest
