#include "client-sim/formats/npd/report.hpp"

#include <map>

#include <fmt/format.h>

#include "support/terminal/table.hpp"
#include "support/text/text.hpp"

namespace gatord::sim::npd {
namespace {

using std::to_string;
using support::Table;

/// A figure of the report: the sum of a field.
struct Column {
  std::string_view title;
  std::string_view field_name;
  std::string_view vendor_key;  ///< Of the list in the vendor's own report, if it has one.
};

const std::vector<Column>& columns() {
  static const std::vector<Column> all{
      {"Busy cycles", "NN_TOTAL_BUSY_CYCLE", "cycle"},
      {"DDR read B", "NN_TOTAL_READ_VALID_BW_DDR", "read_bw"},
      {"DDR write B", "NN_TOTAL_WRITE_VALID_BW_DDR", "write_bw"},
      {"SRAM read cyc", "NN_TOTAL_READ_CYCLE_SRAM"},
      {"SRAM write cyc", "NN_TOTAL_WRITE_CYCLE_SRAM"},
      {"MACs", "NN_TOTAL_MAC_COUNT", "mac"},
      {"Skipped weights", "NN_ZERO_COEF_SKIP_COUNT"},
      {"Wait in", "WAIT_FOR_IN_EVENT_CYCLE"},
      {"Wait out", "WAIT_FOR_OUT_EVENT_CYCLE"},
  };
  return all;
}

struct Sum {
  std::uint64_t value = 0;
  bool present = false;
  bool overflowed = false;

  [[nodiscard]] std::string text() const { return !present ? "-" : to_string(value) + (overflowed ? "+" : ""); }
};

struct Sums {
  std::uint64_t records = 0;
  std::vector<Sum> by_column = std::vector<Sum>(columns().size());

  void add(const Record& record) {
    static const auto sources = [] {
      std::vector<std::pair<const Field*, const Field*>> pairs;
      for (const Column& column : columns())
        pairs.emplace_back(&field(column.field_name), &field(std::string(column.field_name) + "_OVFL"));
      return pairs;
    }();
    ++records;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto [amount, flag] = sources[i];
      if (record.has(*flag))
        by_column[i] = {by_column[i].value + record[*amount], true, by_column[i].overflowed || record[*flag] != 0};
    }
  }
};

using ByCore = std::map<std::uint64_t, Sums>;

struct Summary {
  std::vector<std::pair<std::uint64_t, ByCore>> nodes;  ///< In the order of first appearance.
  ByCore cores;
  Sums all;

  explicit Summary(const Network& network) {
    std::map<std::uint64_t, std::size_t> positions;
    for (const Record& record : network.records) {
      const auto [position, is_new] = positions.try_emplace(record.node(), nodes.size());
      if (is_new) nodes.emplace_back(record.node(), ByCore());
      for (Sums* sums : {&nodes[position->second].second[record.core()], &cores[record.core()], &all})
        sums->add(record);
    }
  }
};

std::string network_table(const Network& network, std::optional<double> clock_mhz, const support::Terminal& terminal) {
  const Summary summary(network);
  std::vector<Table::Column> headings{{"Node"},
                                      {"Core", Table::number},
                                      {"Records", Table::number},
                                      {"Share", Table::number},
                                      {"Busy time", Table::number}};
  for (const Column& column : columns()) headings.push_back({std::string(column.title), Table::number});
  Table table(std::move(headings), 2);
  const auto add_row = [&](std::string node, std::string core, const Sums& sums) {
    const auto busy = static_cast<double>(sums.by_column[0].value);
    std::vector<std::string> cells{std::move(node), std::move(core), to_string(sums.records),
                                   support::format_percent(busy, static_cast<double>(summary.all.by_column[0].value)),
                                   clock_mhz ? support::format_ns(busy * 1000 / *clock_mhz) : ""};
    for (const Sum& sum : sums.by_column) cells.push_back(sum.text());
    table.add(std::move(cells));
  };
  for (const auto& [node, cores] : summary.nodes) {
    for (const auto& [core, sums] : cores) add_row("node " + to_string(node), to_string(core), sums);
  }
  for (const auto& [core, sums] : summary.cores) add_row("total", to_string(core), sums);
  if (summary.cores.size() > 1) add_row("total", "all", summary.all);
  return table.empty() ? "" : table.render(terminal);
}

void write_vendor_lists(const ByCore& cores, std::uint32_t core_count, support::JsonWriter& json) {
  for (std::size_t i = 0; i < columns().size(); ++i) {
    if (columns()[i].vendor_key.empty()) continue;
    std::vector<std::uint64_t> list(core_count);
    for (const auto& [core, sums] : cores) {
      if (core < core_count) list[core] = sums.by_column[i].value;
    }
    json.values(columns()[i].vendor_key, list);
  }
}

}  // namespace

void print_report(const File& file, std::optional<double> clock_mhz, const support::Sink& out,
                  const support::Terminal& terminal) {
  out(terminal.paragraph(
      fmt::format("VeriSilicon NPD version {}, target {}, {}, {}", file.version, protocol::hex(file.target),
                  support::counted(file.networks.size(), "network"), support::counted(file.cores, "core")),
      0, support::Ink::bold));
  out(terminal.paragraph(
      clock_mhz ? fmt::format("The file has no time. Busy time is busy cycles at {} MHz, and is not elapsed time.",
                              *clock_mhz)
                : "The file has no time or clock frequency; give --clock-mhz to see busy time."));
  for (const Network& network : file.networks) {
    out('\n' + terminal.paragraph(fmt::format("Network {}: {} of {} bytes", network.name,
                                              support::counted(network.records.size(), "record"), network.record_size),
                                  0, support::Ink::bold));
    out(network_table(network, clock_mhz, terminal));
  }
  out('\n' +
      terminal.paragraph(
          "Share is of the network's busy cycles, and waits are in cycles. A + marks a counter that overflowed, so the "
          "value is a lower bound. A - marks a field that records of this size lack.",
          0, support::Ink::dim));
}

void print_fields(const File& file, const support::Sink& out) {
  out(fmt::format("version={} target={} net_count={} core_count={}\n", file.version, protocol::hex(file.target),
                  file.net_count, file.core_count));
  for (const Network& network : file.networks) {
    out(fmt::format("network name=\"{}\" data_offset={} data_size={} record_count={} record_size={} core_count={}\n",
                    support::printable(network.name), network.data_offset, network.data_size, network.record_count,
                    network.record_size, network.core_count));
    for (std::size_t i = 0; i < network.records.size(); ++i) {
      out(fmt::format("  record {} offset={}\n", i, network.data_offset + i * network.record_size));
      for (const Field& one : fields()) {
        if (network.records[i].has(one)) out(fmt::format("    {}={}\n", one.bits.name, network.records[i][one]));
      }
    }
  }
}

void print_json(const File& file, support::JsonWriter& json) {
  json.field("magic", "VNPD");
  json.field("version", file.version);
  json.field("target", protocol::hex(file.target));
  json.field("net_count", file.net_count);
  json.field("core_count", file.core_count);
  json.objects("networks", file.networks, [&](const Network& network) {
    json.field("name", network.name);
    json.field("data_offset", network.data_offset);
    json.field("data_size", network.data_size);
    json.field("record_count", network.record_count);
    json.field("record_size", network.record_size);
    json.field("core_count", network.core_count);
    const Summary summary(network);
    json.key("totals").open_object();
    write_vendor_lists(summary.cores, file.cores, json);
    json.close();
    json.objects("nodes", summary.nodes, [&](const auto& node) {
      json.field("node_id", node.first);
      write_vendor_lists(node.second, file.cores, json);
    });
    json.objects("records", network.records, [&](const Record& record) {
      for (const Field& one : fields()) {
        if (record.has(one)) json.field(one.bits.name, record[one]);
      }
    });
  });
}

}  // namespace gatord::sim::npd
