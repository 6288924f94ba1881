// gatord passes on the metadata and the timeline of a pipe agent, and all bytes of an annotating thread. Of captures it
// makes samples of its own.

#include <algorithm>
#include <chrono>
#include <map>
#include <unordered_map>

#include <fmt/format.h>

#include "gatord/protocol/framer.hpp"
#include "server/report/export/apc/catalogue.hpp"
#include "server/report/export/apc/data_writer.hpp"
#include "server/report/export/apc/span_timeline.hpp"
#include "server/report/export/exporter.hpp"
#include "support/error.hpp"
#include "support/files/capture_folder.hpp"

namespace gatord::report {
namespace {

class ApcExporter : public Exporter {
 public:
  ApcExporter(const std::filesystem::path& folder, FileSink sink, std::function<bool()> has_failed)
      : sink_(std::move(sink)), has_failed_(std::move(has_failed)), data_(folder) {}

  void on_metadata(const protocol::Metadata& metadata, mock::Protocol speaks) override {
    speaks_ = speaks;
    if (speaks == mock::Protocol::profiler) profile_.emplace(metadata);
  }

  void on_packet(const protocol::Packet& packet) override {
    using protocol::PacketKind;
    const bool is_of_timeline =
        packet.kind() == PacketKind::timeline_declarations || packet.kind() == PacketKind::timeline_messages;
    if (pipe_stream_ && !is_of_timeline) return;
    if (!pipe_stream_) {
      pipe_stream_ = next_pipe_stream_;
      --next_pipe_stream_;
      data_.add_stream_bytes(*pipe_stream_, protocol::as_bytes(protocol::apc::pipe_tag));
    }
    packet_.clear();
    append_packet(packet_, packet);
    data_.add_stream_bytes(*pipe_stream_, packet_);
  }

  void on_thread_bytes(std::size_t connection, protocol::Bytes bytes) override {
    const auto [stream, is_new] = thread_streams_.try_emplace(connection, next_thread_stream_);
    if (is_new) ++next_thread_stream_;
    if (!bytes.empty()) return data_.add_stream_bytes(stream->second, bytes);
    data_.end_stream(stream->second);
    thread_streams_.erase(stream);
  }

  void on_directory(const model::CounterDescriptions& descriptions) override {
    // The counters of annotations are in their own bytes.
    if (speaks_ == mock::Protocol::annotate) return;
    const protocol::DirectoryIndex& directory = descriptions.directory();
    counters_.clear();
    for (const auto& entry : directory.counters()) {
      const std::size_t counter = catalogue_.declare(directory, entry);
      if (const auto key = entry.counter->annotation_id) {
        counters_[*key] = {counter, 0};
        continue;
      }
      for (std::uint32_t core = 0; core < entry.counter->cores(); ++core)
        counters_[entry.counter->uid + core] = {counter, core};
    }
  }

  void on_capture(const model::Capture& capture) override {
    for (const protocol::Sample sample : capture.samples) {
      const auto [counter, core] = counters_.at(sample.uid);
      add_sample(capture.timestamp_ns, counter, core, sample.value);
    }
  }

  void on_value(model::CounterId counter, std::uint64_t timestamp_ns, std::int64_t raw) override {
    if (speaks_ == mock::Protocol::annotate) return data_.note_time(timestamp_ns);
    add_sample(timestamp_ns, counters_.at(counter.id).first, counter.core, raw);
  }

  void on_marker(std::string_view /*name*/, std::uint64_t /*thread*/, std::uint64_t timestamp_ns) override {
    data_.note_time(timestamp_ns);
  }

  void on_span(const model::Span& span) override {
    data_.note_time(span.start_ns);
    if (!profile_) return;
    profile_->add(span);
    if (span.kind == model::Span::Kind::inference) add_profile_packets();
  }

  void end_agent(const mock::Agent& agent) override {
    if (profile_) add_profile_packets();
    if (agent.speaks == mock::Protocol::annotate) add_names(agent);
    has_profile_ = has_profile_ || profile_;
    profile_.reset();
    pipe_stream_.reset();
  }

  std::vector<std::string> finish() override {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    std::uint64_t data_bytes = 0;
    data_.finish(std::chrono::nanoseconds(now).count(),
                 [&, file = std::string(support::capture::data_file)](std::string_view part) {
                   data_bytes += part.size();
                   sink_(file, part);
                 });
    sink_(support::capture::captured_file,
          catalogue_.captured_xml(std::chrono::floor<std::chrono::seconds>(now).count(), cores_, data_bytes,
                                  has_failed_()));
    sink_(support::capture::counters_file, catalogue_.counters_xml());
    sink_(support::capture::events_file, catalogue_.events_xml());
    if (!has_profile_) return {};
    return {"a capture has a profile's inferences and layers, and no place for its kernels, shapes and loading"};
  }

 private:
  void add_sample(std::uint64_t time_ns, std::size_t counter, std::uint32_t core, std::int64_t value) {
    cores_ = std::max(cores_, core + 1);
    data_.add_sample(time_ns, core, catalogue_.key_of(counter), value);
  }

  void add_profile_packets() {
    const protocol::Buffer packets = profile_->take_packets();
    protocol::Bytes rest = packets;
    protocol::Framer framer(protocol::ByteOrder::little);
    for (protocol::Packet packet; framer.next(rest, packet);) on_packet(packet);
  }

  void add_names(const mock::Agent& agent) {
    const protocol::Metadata& metadata = agent.metadata;
    const auto [earlier, is_new] = processes_.try_emplace({metadata.pid, agent.annotations.is_gator_py}, agent.source);
    if (!is_new)
      throw support::Error(
          fmt::format("{} and {} are annotating processes with the pid {}, which one capture cannot tell apart; export "
                      "each by itself",
                      earlier->second, agent.source, metadata.pid));
    data_.add_name(metadata.pid, metadata.pid, metadata.process_name, "");
    for (const auto& [thread, name] : agent.thread_names)
      data_.add_name(metadata.pid, thread, metadata.process_name, name);
  }

  FileSink sink_;
  std::function<bool()> has_failed_;
  ApcDataWriter data_;
  ApcCatalogue catalogue_;
  std::int64_t next_pipe_stream_ = protocol::apc::first_pipe_stream;
  std::int64_t next_thread_stream_ = 1;
  std::uint32_t cores_ = 1;
  std::map<std::pair<std::uint32_t, bool>, std::string> processes_;  ///< The sources of those that annotate.
  bool has_profile_ = false;

  // These are of the agent at hand.
  mock::Protocol speaks_{};
  std::optional<std::int64_t> pipe_stream_;
  std::map<std::size_t, std::int64_t> thread_streams_;
  std::unordered_map<std::uint32_t, std::pair<std::size_t, std::uint32_t>>
      counters_;  ///< With the core, by UID or key.
  std::optional<SpanTimeline> profile_;
  protocol::Buffer packet_;
};

}  // namespace

std::unique_ptr<Exporter> make_apc_exporter(const std::filesystem::path& folder, FileSink sink,
                                            std::function<bool()> has_failed) {
  return std::make_unique<ApcExporter>(folder, std::move(sink), std::move(has_failed));
}

}  // namespace gatord::report
