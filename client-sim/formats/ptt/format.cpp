// A PTT trace as an agent: counters of packets and bytes, with one capture for each run of entries.

#include <algorithm>
#include <utility>

#include "client-sim/formats/formats.hpp"
#include "client-sim/formats/ptt/report.hpp"

namespace gatord::sim {
namespace ptt {
namespace {

using protocol::Uid;

struct Source {
  std::string category;
  std::string name;
  std::string description;
  std::string units;
  std::function<std::uint64_t(const Tally&)> total;
};

std::vector<Source> make_sources() {
  std::vector<Source> sources;
  sources.reserve(kind_names.size());
  for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
    sources.push_back({"Ptt_Packets", std::string(kind_names[kind]), "Packets of this kind", "packets",
                       [kind](const Tally& tally) { return tally.by_kind[kind].packets; }});
  }
  for (std::size_t kind = mwr; kind < unknown; ++kind) {
    sources.push_back({"Ptt_Payload", std::string(kind_names[kind]) + " bytes", "Payload of packets of this kind",
                       "bytes", [kind](const Tally& tally) { return tally.by_kind[kind].bytes; }});
  }
  sources.push_back({"Ptt_Payload", "Payload bytes", "Payload of all packets", "bytes",
                     [](const Tally& tally) { return tally.total().bytes; }});
  sources.push_back({"Ptt_Errors", "Failed completions", "Completions with a status other than success", "packets",
                     [](const Tally& tally) { return tally.by_kind[cpl].packets - tally.statuses[0]; }});
  sources.push_back(
      {"Ptt_Errors", "Error messages", "Correctable, non-fatal and fatal errors", "packets",
       [](const Tally& tally) { return tally.messages[0x30] + tally.messages[0x31] + tally.messages[0x33]; }});
  sources.push_back({"Ptt_Errors", "Zero entries", "MRd entries that are probably unwritten space", "packets",
                     [](const Tally& tally) { return tally.zero_entries; }});
  return sources;
}

/// A large file gives some tens of thousands of captures. At most 4096 entries keeps a capture's bytes within 32 bits.
std::size_t entries_per_capture(std::optional<std::uint64_t> file_size) {
  return std::clamp<std::uint64_t>(file_size.value_or(1U << 28) >> 20, 1, 4096);
}

class PttTrace : public Trace {
 public:
  PttTrace(const TraceInput& input, Reader::Options options)
      : reader_(input, options), step_(entries_per_capture(input.file.size())) {}

  void print_report(const support::Sink& out, const support::Terminal& terminal) override {
    ptt::print_report(reader_, out, terminal);
  }
  void print_fields(const support::Sink& out) override { ptt::print_fields(reader_, out); }
  void print_json(support::JsonWriter& json) override { ptt::print_json(reader_, json); }

  Identity identity() override {
    constexpr Uid device = 1;
    protocol::Directory directory{.devices = {{device, "HiSilicon_PTT", 1}}};
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const Source& source = sources_[i];
      if (i == 0 || source.category != sources_[i - 1].category) directory.categories.push_back({source.category, {}});
      directory.categories.back().counters.push_back({.uid = static_cast<Uid>(i),
                                                      .max_uid = static_cast<Uid>(i),
                                                      .name = source.name,
                                                      .description = source.description,
                                                      .units = source.units,
                                                      .device_uid = device});
    }
    return {.metadata = {.info = std::string("HiSilicon PTT trace") + protocol::untimed_remark + "entry numbers",
                         .software_version = "gatord-sim",
                         .process_name = "ptt"},
            .directory = std::make_shared<const protocol::Directory>(std::move(directory))};
  }

  bool next(Capture& capture, protocol::TimelineBuilder* /*timeline*/) override {
    protocol::Bytes entries;
    while (buffer_ == nullptr || (entries = reader_.next_entries(step_)).empty()) {
      buffer_ = reader_.next_buffer();
      if (buffer_ == nullptr) return false;
    }
    tally_.add(entries, buffer_->wide);
    capture.timestamp = tally_.total().packets;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const std::uint64_t total = sources_[i].total(tally_);
      capture.samples.push_back(
          {static_cast<Uid>(i), static_cast<std::uint32_t>(total - std::exchange(sent_[i], total))});
    }
    return true;
  }

 private:
  Reader reader_;
  std::size_t step_;
  const Reader::Buffer* buffer_ = nullptr;
  Tally tally_;
  std::vector<Source> sources_ = make_sources();
  std::vector<std::uint64_t> sent_ = std::vector<std::uint64_t>(sources_.size());
};

}  // namespace
}  // namespace ptt

OpenTrace prepare_ptt(std::vector<support::Option>& options) {
  const auto chosen = std::make_shared<ptt::Reader::Options>();
  options.push_back({"--raw", support::takes::nothing, "Read the file as a raw buffer, whatever it looks like",
                     support::store(chosen->raw)});
  options.push_back({"--pattern", support::takes::text("0|1"),
                     "The header pattern, which a raw buffer does not tell (0)",
                     [chosen](const std::string& text) { chosen->pattern = support::count_option(text, 0, 1); }});
  return [chosen](const TraceInput& input) { return std::make_unique<ptt::PttTrace>(input, *chosen); };
}

}  // namespace gatord::sim
