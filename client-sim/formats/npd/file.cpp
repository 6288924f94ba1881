#include "client-sim/formats/npd/file.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace gatord::sim::npd {
namespace {

using protocol::Bytes;
using protocol::load;

constexpr std::uint64_t max_file_size = 1U << 30;
constexpr std::size_t file_header_size = 256;
constexpr std::size_t network_header_size = 128;
constexpr std::size_t shortest_record = 128;

constexpr std::array field_table{
    Field{{"NodeId", 63, 0}, 0, Field::key},
    Field{{"CoreID", 63, 0}, 8, Field::key},
    Field{{"NN_LAYER_ID", 15, 0}, 16, Field::label, "Npd_Operation", "", "The hardware's id for the operation"},
    Field{{"NN_LAYER_ID_OVFL", 31, 31}, 16, Field::overflow},
    Field{{"NN_INSTR_INFO", 31, 0}, 20, Field::label, "Npd_Operation", "", "Opaque"},
    Field{{"NN_TOTAL_BUSY_CYCLE", 31, 0},
          24,
          Field::amount,
          "Npd_Compute",
          "cycles",
          "Cycles that the NN engine was busy"},
    Field{{"NN_TOTAL_BUSY_CYCLE_OVFL", 31, 31}, 28, Field::overflow},
    Field{{"NN_TOTAL_READ_CYCLE_DDR", 31, 0}, 32, Field::amount, "Npd_Memory", "cycles", "Cycles reading DDR"},
    Field{{"NN_TOTAL_READ_CYCLE_DDR_OVFL", 31, 31}, 36, Field::overflow},
    Field{{"NN_TOTAL_READ_VALID_BW_DDR", 31, 0}, 40, Field::amount, "Npd_Memory", "bytes", "Read from DDR"},
    Field{{"NN_TOTAL_READ_VALID_BW_DDR_OVFL", 31, 31}, 44, Field::overflow},
    Field{{"NN_TOTAL_WRITE_CYCLE_DDR", 31, 0}, 48, Field::amount, "Npd_Memory", "cycles", "Cycles writing DDR"},
    Field{{"NN_TOTAL_WRITE_CYCLE_DDR_OVFL", 31, 31}, 52, Field::overflow},
    Field{{"NN_TOTAL_WRITE_VALID_BW_DDR", 31, 0}, 56, Field::amount, "Npd_Memory", "bytes", "Written to DDR"},
    Field{{"NN_TOTAL_WRITE_VALID_BW_DDR_OVFL", 31, 31}, 60, Field::overflow},
    Field{{"NN_TOTAL_READ_CYCLE_SRAM", 31, 0}, 64, Field::amount, "Npd_Memory", "cycles", "Cycles reading SRAM"},
    Field{{"NN_TOTAL_READ_CYCLE_SRAM_OVFL", 31, 31}, 68, Field::overflow},
    Field{{"NN_TOTAL_WRITE_CYCLE_SRAM", 31, 0}, 72, Field::amount, "Npd_Memory", "cycles", "Cycles writing SRAM"},
    Field{{"NN_TOTAL_WRITE_CYCLE_SRAM_OVFL", 31, 31}, 76, Field::overflow},
    Field{{"NN_TOTAL_MAC_CYCLE", 31, 0},
          80,
          Field::amount,
          "Npd_Compute",
          "cycles",
          "Cycles of multiply-accumulate work"},
    Field{{"NN_TOTAL_MAC_CYCLE_OVFL", 31, 31}, 84, Field::overflow},
    Field{{"NN_TOTAL_MAC_COUNT", 31, 0}, 88, Field::amount, "Npd_Compute", "MACs", "Multiply-accumulates"},
    Field{{"NN_TOTAL_MAC_COUNT_OVFL", 31, 31}, 92, Field::overflow},
    Field{{"NN_ZERO_COEF_SKIP_COUNT", 31, 0}, 96, Field::amount, "Npd_Compute", "weights", "Zero weights skipped"},
    Field{{"NN_ZERO_COEF_SKIP_COUNT_OVFL", 31, 31}, 100, Field::overflow},
    Field{{"NN_NON_ZERO_COEF_COUNT", 31, 0}, 104, Field::amount, "Npd_Compute", "weights", "Weights other than zero"},
    Field{{"NN_NON_ZERO_COEF_COUNT_OVFL", 31, 31}, 108, Field::overflow},
    Field{{"NN_TOTAL_IDLE_CYCLE_CORE_OVFL", 31, 0},
          112,
          Field::label,
          "Npd_Overflow",
          "",
          "A whole word; perhaps a flag per engine"},
    Field{
        {"WAIT_FOR_IN_EVENT_CYCLE", 31, 0}, 128, Field::amount, "Npd_Waits", "cycles", "Waiting on an incoming event"},
    Field{
        {"WAIT_FOR_OUT_EVENT_CYCLE", 31, 0}, 132, Field::amount, "Npd_Waits", "cycles", "Waiting on an outgoing event"},
    Field{{"WAIT_FOR_IN_EVENT_CYCLE_OVFL", 31, 31}, 136, Field::overflow},
    Field{{"WAIT_FOR_OUT_EVENT_CYCLE_OVFL", 30, 30}, 136, Field::overflow},
    Field{
        {"WAIT_FOR_IN0_EVENT_CYCLE", 31, 0}, 144, Field::amount, "Npd_Waits", "cycles", "Waiting on incoming event 0"},
    Field{
        {"WAIT_FOR_IN1_EVENT_CYCLE", 31, 0}, 148, Field::amount, "Npd_Waits", "cycles", "Waiting on incoming event 1"},
    Field{{"WAIT_FOR_IN0_EVENT_CYCLE_OVFL", 31, 31}, 152, Field::overflow},
    Field{{"WAIT_FOR_IN1_EVENT_CYCLE_OVFL", 30, 30}, 152, Field::overflow},
    Field{
        {"WAIT_FOR_OUT0_EVENT_CYCLE", 31, 0}, 160, Field::amount, "Npd_Waits", "cycles", "Waiting on outgoing event 0"},
    Field{
        {"WAIT_FOR_OUT1_EVENT_CYCLE", 31, 0}, 164, Field::amount, "Npd_Waits", "cycles", "Waiting on outgoing event 1"},
    Field{
        {"WAIT_FOR_OUT2_EVENT_CYCLE", 31, 0}, 168, Field::amount, "Npd_Waits", "cycles", "Waiting on outgoing event 2"},
    Field{{"WAIT_FOR_OUT0_EVENT_CYCLE_OVFL", 31, 31}, 172, Field::overflow},
    Field{{"WAIT_FOR_OUT1_EVENT_CYCLE_OVFL", 30, 30}, 172, Field::overflow},
    Field{{"WAIT_FOR_OUT2_EVENT_CYCLE_OVFL", 29, 29}, 172, Field::overflow},
    Field{{"NN_IDLE_CYCLE", 31, 0}, 176, Field::amount, "Npd_Waits", "cycles", "Cycles that the NN engine was idle"},
    Field{{"NN_IDLE_CYCLE_OVFL", 31, 31}, 180, Field::overflow},
};

std::uint32_t word(Bytes bytes, std::size_t offset) {
  return offset + 4 <= bytes.size() ? load<std::uint32_t>(&bytes[offset]) : 0;
}

/// `unclaimed` is how much of the file no network has taken yet: networks that share records must not multiply them.
Network read_network(Bytes content, std::size_t at, std::uint64_t& unclaimed, TraceLog& log) {
  const std::string_view name = protocol::as_text(content.subspan(at, 64));
  Network network{std::string(name.substr(0, name.find('\0'))),
                  word(content, at + 64),
                  word(content, at + 68),
                  word(content, at + 72),
                  word(content, at + 76),
                  word(content, at + 80),
                  {}};
  const std::uint64_t size = network.record_size;
  std::uint64_t count = network.record_count;
  if (count == 0) return network;
  if (size < shortest_record) {
    log.damage(at + 76, fmt::format("the record size is {}, and must be at least {}", size, shortest_record));
    return network;
  }
  if (count * size > network.data_size) {
    log.damage(at + 72,
               fmt::format("{} records of {} bytes do not fit in a data size of {}", count, size, network.data_size));
    count = network.data_size / size;
  }
  const std::uint64_t start = std::min<std::uint64_t>(network.data_offset, content.size());
  if (const std::uint64_t whole = (content.size() - start) / size; whole < count) {
    log.damage(start + whole * size,
               fmt::format("the file is truncated: it ends at byte {}, after {} of the {} records of network {}",
                           content.size(), whole, count, protocol::excerpt(network.name)));
    count = whole;
  }
  if (count * size > unclaimed) {
    log.damage(at + 64, "this network's records overlap those of others");
    count = unclaimed / size;
  }
  unclaimed -= count * size;
  for (std::uint64_t i = 0; i < count; ++i) network.records.push_back({content.subspan(start + i * size, size)});
  return network;
}

/// Padding may follow the records, but nothing else.
void check_rest(const File& file, std::string_view content, TraceLog& log) {
  std::uint64_t end = file_header_size + file.networks.size() * network_header_size;
  for (const Network& network : file.networks)
    end = std::max(end, std::uint64_t{network.data_offset} + network.data_size);
  const std::size_t more = content.find_first_not_of('\0', end);
  if (more == std::string_view::npos) return;
  log.damage(more,
             fmt::format("{} bytes are left over after the last network{}", content.size() - more,
                         content.substr(more).starts_with("VNPD") ? ": another NPD file was joined to this one" : ""));
}

void count_cores(File& file, Bytes content, TraceLog& log) {
  if (file.core_count > File::max_cores)
    log.damage(16, fmt::format("the core count is {}, and at most {} is believable", file.core_count, File::max_cores));
  else
    file.cores = std::max(file.core_count, 1U);
  for (const Network& network : file.networks) {
    for (const Record& record : network.records) {
      if (record.core() < File::max_cores)
        file.cores = std::max(file.cores, static_cast<std::uint32_t>(record.core()) + 1);
      if (record.core() < std::min(file.core_count, File::max_cores)) continue;
      log.damage(static_cast<std::uint64_t>(record.bytes.data() - content.data()) + 8,
                 fmt::format("CoreID is {}, but the file's core count is {}", record.core(), file.core_count));
    }
  }
}

}  // namespace

std::span<const Field> fields() { return field_table; }

const Field& field(std::string_view name) {
  return field_table.at(static_cast<std::size_t>(
      std::ranges::find(field_table, name, [](const Field& one) { return one.bits.name; }) - field_table.begin()));
}

std::uint64_t Record::operator[](const Field& field) const {
  return field.bits.of(field.bits.high < 32 ? load<std::uint32_t>(&bytes[field.offset])
                                            : load<std::uint64_t>(&bytes[field.offset]));
}

File read(const TraceInput& input) {
  if (!protocol::as_text(input.file.peek(4)).starts_with("VNPD")) input.file.refuse("an NPD file");
  File file{std::make_unique<const std::string>(input.file.read_rest(max_file_size))};
  const Bytes content = protocol::as_bytes(*file.content);
  file.version = word(content, 4);
  file.target = word(content, 8);
  file.net_count = word(content, 12);
  file.core_count = word(content, 16);
  if (content.size() < file_header_size) {
    input.log.damage(content.size(),
                     fmt::format("the file is truncated inside its header of {} bytes", file_header_size));
    return file;
  }
  if (file.version != 2)
    input.log.remark(fmt::format("the version is {}; only version 2 is known, and it is read as that", file.version));

  std::uint64_t unclaimed = content.size();
  std::size_t headers_end = content.size();
  for (std::size_t at = file_header_size; file.networks.size() < file.net_count; at += network_header_size) {
    if (at + network_header_size > headers_end) {
      input.log.damage(at, fmt::format("the file is truncated or its network count is wrong: it has room for {} of {} "
                                       "network headers in its {} bytes",
                                       file.networks.size(), file.net_count, content.size()));
      break;
    }
    const Network& network = file.networks.emplace_back(read_network(content, at, unclaimed, input.log));
    if (!network.records.empty()) headers_end = std::min<std::size_t>(headers_end, network.data_offset);
  }
  count_cores(file, content, input.log);
  if (!input.log.damaged()) check_rest(file, *file.content, input.log);
  return file;
}

}  // namespace gatord::sim::npd
