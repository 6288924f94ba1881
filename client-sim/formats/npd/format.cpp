// An NPD file as an agent: a device with its cores, a counter for each field, and a capture for each record.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "client-sim/formats/formats.hpp"
#include "client-sim/formats/npd/report.hpp"
#include "support/error.hpp"

namespace gatord::sim {
namespace npd {
namespace {

using protocol::Guid;
using protocol::Uid;

constexpr Uid device_uid = 1;

class NpdTrace : public Trace {
 public:
  NpdTrace(const TraceInput& input, std::optional<double> clock_mhz)
      : file_(read(input)), clock_mhz_(clock_mhz), busy_cycles_(file_.cores) {}

  void print_report(const support::Sink& out, const support::Terminal& terminal) override {
    npd::print_report(file_, clock_mhz_, out, terminal);
  }
  void print_fields(const support::Sink& out) override { npd::print_fields(file_, out); }
  void print_json(support::JsonWriter& json) override { npd::print_json(file_, json); }

  Identity identity() override {
    const std::string info =
        clock_mhz_ ? fmt::format("VeriSilicon NPD file; times are busy time at {} MHz, not elapsed time", *clock_mhz_)
                   : fmt::format("VeriSilicon NPD file{}record numbers", protocol::untimed_remark);
    return {.metadata = {.info = info,
                         .hardware_version = protocol::hex(file_.target),
                         .software_version = "gatord-sim",
                         .process_name = "npd"},
            .directory = std::make_shared<const protocol::Directory>(make_directory()),
            .has_timeline = clock_mhz_.has_value()};
  }

  void describe_networks(protocol::TimelineBuilder& timeline) override {
    // Described once: what the server has been told stays true.
    if (!workloads_.empty()) return;
    for (std::size_t i = 0; i < file_.networks.size(); ++i) {
      const Guid network = timeline.new_guid();
      timeline.declare_network(network, ascii(file_.networks[i].name));
      for (const Record& record : file_.networks[i].records) {
        const auto [workload, is_new] = workloads_.try_emplace({i, record.node()}, 0);
        if (!is_new) continue;
        const Guid layer = timeline.new_guid();
        timeline.declare_layer(layer, network, fmt::format("node {} (busy time)", record.node()));
        timeline.declare_workload(workload->second = timeline.new_guid(), layer, "NN");
      }
    }
  }

  bool next(Capture& capture, protocol::TimelineBuilder* timeline) override {
    for (; network_ < file_.networks.size() && record_ == file_.networks[network_].records.size(); ++network_)
      record_ = 0;
    if (network_ == file_.networks.size()) return false;
    const Record& record = file_.networks[network_].records[record_++];
    capture.timestamp = records_sent_++;
    const std::uint64_t core = record.core();
    if (core >= file_.cores) return true;

    for (const auto& [source, first_uid] : counters_) {
      if (record.has(*source))
        capture.samples.push_back({static_cast<Uid>(first_uid + core), static_cast<std::uint32_t>(record[*source])});
    }
    if (!clock_mhz_) return true;
    // Each core's records lie end to end. Rounding the running sum keeps errors from adding up.
    static const Field& busy = field("NN_TOTAL_BUSY_CYCLE");
    const auto time = [&, mhz = *clock_mhz_] {
      return static_cast<std::uint64_t>(
          std::min(std::round(static_cast<double>(busy_cycles_[core]) * 1000 / mhz), 1e19));
    };
    const std::uint64_t start = time();
    busy_cycles_[core] += record[busy];
    capture.timestamp = time();
    if (timeline != nullptr)
      timeline->end(timeline->begin_execution(workloads_.at({network_, record.node()}), {}, start, core), time(), core);
    return true;
  }

 private:
  protocol::Directory make_directory() {
    protocol::Directory directory{.devices = {{device_uid, "VIP_NPU", static_cast<std::uint16_t>(file_.cores)}}};
    std::uint32_t longest_record = 128;
    for (const Network& network : file_.networks)
      longest_record = std::max(longest_record, network.records.empty() ? 0 : network.record_size);

    counters_.clear();
    for (const Field& source : fields()) {
      if (source.role == Field::key || source.end() > longest_record) continue;
      const bool flag = source.role == Field::overflow;
      const std::string group(flag ? "Npd_Overflow" : source.category);
      const auto position = static_cast<std::size_t>(
          std::ranges::find(directory.categories, group, &protocol::Category::name) - directory.categories.begin());
      if (position == directory.categories.size()) {
        directory.categories.push_back({group, {}});
        directory.counter_sets.push_back({static_cast<Uid>(device_uid + 1 + position), group + "_Set", 0});
      }
      // The file holds every field at once, so a set allows all its counters.
      protocol::CounterSet& set = directory.counter_sets[position];
      ++set.count;
      const auto uid = static_cast<Uid>(counters_.size() * file_.cores);
      directory.categories[position].counters.push_back(
          {uid, static_cast<Uid>(uid + file_.cores - 1), std::string(source.bits.name),
           std::string(flag ? "Records in which that field overflowed" : source.meaning),
           std::string(flag ? "records" : source.units),
           source.role == Field::label ? protocol::CounterClass::absolute : protocol::CounterClass::delta,
           protocol::Interpolation::step, 1, device_uid, set.uid});
      counters_.emplace_back(&source, uid);
    }
    return directory;
  }

  File file_;
  std::optional<double> clock_mhz_;
  std::vector<std::pair<const Field*, Uid>> counters_;
  std::map<std::pair<std::size_t, std::uint64_t>, Guid> workloads_;  ///< By network and node.
  std::vector<std::uint64_t> busy_cycles_;
  std::size_t network_ = 0;
  std::size_t record_ = 0;
  std::uint64_t records_sent_ = 0;
};

}  // namespace
}  // namespace npd

OpenTrace prepare_npd(std::vector<support::Option>& options) {
  const auto clock_mhz = std::make_shared<std::optional<double>>();
  options.push_back({"--clock-mhz", support::takes::text("MHZ"),
                     "The NPU's clock, to turn busy cycles into time and nodes into layers",
                     [clock_mhz](const std::string& text) {
                       const double mhz = support::number_option(text);
                       if (mhz == 0) throw support::Error("the frequency must be more than 0");
                       *clock_mhz = mhz;
                     }});
  return [clock_mhz](const TraceInput& input) { return std::make_unique<npd::NpdTrace>(input, *clock_mhz); };
}

}  // namespace gatord::sim
