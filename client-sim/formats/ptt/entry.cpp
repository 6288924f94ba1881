#include "client-sim/formats/ptt/entry.hpp"

#include <map>

#include <fmt/format.h>

namespace gatord::sim::ptt {
namespace {

// With HiSilicon's names. In the legacy pattern, a header of three words has no fourth.
constexpr auto short_dw0 = std::to_array<BitField>({bits::short_format,
                                                    bits::short_type,
                                                    {"T9", 24, 24},
                                                    {"T8", 23, 23},
                                                    {"TH", 22, 22},
                                                    {"SO", 21, 21},
                                                    bits::short_length,
                                                    bits::short_time});
constexpr auto dw0 = std::to_array<BitField>({bits::format,
                                              bits::type,
                                              {"T9", 23, 23},
                                              {"TC", 22, 20},
                                              {"T8", 19, 19},
                                              {"A2", 18, 18},
                                              {"LN", 17, 17},
                                              {"TH", 16, 16},
                                              {"TD", 15, 15},
                                              {"EP", 14, 14},
                                              {"Attr<1:0>", 13, 12},
                                              {"AT", 11, 10},
                                              bits::length});
constexpr auto request_dw1 =
    std::to_array<BitField>({bits::requester, {"Tag<7:0>", 15, 8}, {"Last DW BE", 7, 4}, {"First DW BE", 3, 0}});
constexpr auto address = std::to_array<BitField>({{"Addr<31:2>", 31, 2}, {"PH<1:0>", 1, 0}});
constexpr auto legacy_high_address = std::to_array<BitField>({{"Addr<63:32>", 31, 0}});
constexpr auto high_address = std::to_array<BitField>({{"RSV2", 31, 31},
                                                       {"Request Segment", 30, 23},
                                                       {"RSV1", 22, 22},
                                                       {"TV", 21, 21},
                                                       {"T", 20, 20},
                                                       {"Tag<13:10>", 19, 16},
                                                       {"Addr<47:32>", 15, 0}});
constexpr auto memory_dw3 = std::to_array<BitField>({{"Request Segment", 31, 24},
                                                     {"ST<15:8>", 23, 16},
                                                     {"RSV2", 15, 14},
                                                     {"HV", 13, 12},
                                                     {"AMA", 11, 9},
                                                     {"AV", 8, 8},
                                                     {"FM", 7, 7},
                                                     {"RSV1", 6, 6},
                                                     {"TV", 5, 5},
                                                     {"T", 4, 4},
                                                     {"Tag<13:10>", 3, 0}});
constexpr auto io_dw2 = std::to_array<BitField>({{"Addr<31:2>", 31, 2}, {"Reserved", 1, 0}});
constexpr auto io_dw3 = std::to_array<BitField>({{"Request Segment", 31, 24},
                                                 {"RSV2", 23, 8},
                                                 {"FM", 7, 7},
                                                 {"RSV1", 6, 6},
                                                 {"TV", 5, 5},
                                                 {"T", 4, 4},
                                                 {"Tag<13:10>", 3, 0}});
constexpr auto cfg_dw2 = std::to_array<BitField>(
    {{"Destination ID", 31, 16}, {"RSV2", 15, 12}, {"Ext Reg Num", 11, 8}, {"Register Number", 7, 2}, {"RSV1", 1, 0}});
constexpr auto cfg_dw3 = std::to_array<BitField>({{"RSV2", 31, 31},
                                                  {"Destination Segment", 30, 23},
                                                  {"DSV", 22, 22},
                                                  {"TV", 21, 21},
                                                  {"T", 20, 20},
                                                  {"Tag<13:10>", 19, 16},
                                                  {"RSV1", 15, 0}});
constexpr auto cpl_dw1 =
    std::to_array<BitField>({{"Completer ID", 31, 16}, bits::status, {"BCM", 12, 12}, {"Byte Count", 11, 0}});
constexpr auto cpl_dw2 =
    std::to_array<BitField>({bits::requester, {"Tag<7:0>", 15, 8}, {"Reserved", 7, 7}, {"Lower Address", 6, 0}});
constexpr auto cpl_dw3 = std::to_array<BitField>({{"Destination Segment", 31, 24},
                                                  {"Completer Segment", 23, 16},
                                                  {"DSV", 15, 15},
                                                  {"Reserved", 14, 6},
                                                  {"TV", 5, 5},
                                                  {"T", 4, 4},
                                                  {"Tag<13:10>", 3, 0}});
constexpr auto msg_dw1 = std::to_array<BitField>({bits::requester, {"Tag<7:0>", 15, 8}, bits::message_code});

using Fields = std::span<const BitField>;
using Layout = std::array<Fields, 3>;

Layout layout_of(Kind kind, bool long_header, bool new_pattern) {
  const auto if_new = [new_pattern](Fields fields) { return new_pattern ? fields : Fields(); };
  switch (kind) {
    case io:
      return {request_dw1, io_dw2, if_new(io_dw3)};
    case cfg:
      return {request_dw1, cfg_dw2, if_new(cfg_dw3)};
    case cpl:
      return {cpl_dw1, cpl_dw2, if_new(cpl_dw3)};
    case msg:
      return {msg_dw1};
    case unknown:
      return {};
    default:
      if (!long_header) return {request_dw1, address, if_new(memory_dw3)};
      return {request_dw1, new_pattern ? Fields(high_address) : Fields(legacy_high_address), address};
  }
}

constexpr Kind kind_of(std::size_t format, std::size_t type) {
  const bool data = (format & 2) != 0;
  const bool long_header = (format & 1) != 0;
  if (format > 3) return unknown;
  if (type == 0x00) return data ? mwr : mrd;
  if (data && type == 0x1b) return dmwr;
  if (data && type >= 0x0c && type <= 0x0e) return atomic;
  if (long_header) return type >= 0x10 && type <= 0x17 ? msg : unknown;
  if (type == 0x02) return io;
  if (type == 0x04 || type == 0x05) return cfg;
  return type == 0x0a || type == 0x0b ? cpl : unknown;
}

}  // namespace

constexpr std::array<Kind, 256> kind_table = [] {
  std::array<Kind, 256> table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = kind_of(i / 32, i % 32);
  return table;
}();

Fields Entry::fields(std::size_t index, bool new_pattern) const {
  if (index == 0) return wide_ ? Fields(dw0) : Fields(short_dw0);
  return layout_of(kind(), has_long_header(), new_pattern).at(index - 1);
}

std::vector<std::pair<std::string_view, std::string>> Entry::meanings(bool new_pattern) const {
  if (kind() == unknown) return {};
  const auto value = [&](std::string_view name) -> std::uint64_t {
    for (std::size_t index = 0; index < 4; ++index) {
      for (const BitField& field : fields(index, new_pattern)) {
        if (field.name == name) return field.of(word(index));
      }
    }
    return 0;
  };
  std::vector<std::pair<std::string_view, std::string>> all{
      {"requester", pci_id(requester())},
      {"tag",
       fmt::format("{:#x}", value("Tag<7:0>") | value("T8") << 8 | value("T9") << 9 | value("Tag<13:10>") << 10)}};
  if (kind() == cfg) {
    all.emplace_back("destination", pci_id(value("Destination ID")));
    all.emplace_back("register", fmt::format("{:#x}", value("Ext Reg Num") << 8 | value("Register Number") << 2));
  } else if (kind() == cpl) {
    all.emplace_back("completer", pci_id(value("Completer ID")));
    all.emplace_back("status", status_name(bits::status.of(word(1))));
  } else if (kind() == msg) {
    all.emplace_back("message", message_name(bits::message_code.of(word(1))));
  } else {
    all.emplace_back("address", fmt::format("{:#x}", (value("Addr<63:32>") | value("Addr<47:32>")) << 32 |
                                                         value("Addr<31:2>") << 2));
  }
  return all;
}

std::string pci_id(std::uint64_t id) { return fmt::format("{:02x}:{:02x}.{}", id >> 8, id >> 3 & 31, id & 7); }

std::string status_name(std::uint64_t status) {
  constexpr std::array<std::string_view, 5> names{"success", "unsupported request", "retry", "", "completer abort"};
  return status < names.size() && !names.at(status).empty() ? std::string(names.at(status))
                                                            : fmt::format("reserved status {}", status);
}

std::string message_name(std::uint64_t code) {
  static const std::map<std::uint64_t, std::string> names{
      {0x10, "LTR"},         {0x18, "PM_PME"},           {0x30, "correctable error"}, {0x31, "non-fatal error"},
      {0x33, "fatal error"}, {0x7e, "vendor-defined 0"}, {0x7f, "vendor-defined 1"}};
  if (code >= 0x20 && code <= 0x27)
    return fmt::format("{} INT{}", code < 0x24 ? "assert" : "deassert", "ABCD"[code % 4]);
  return names.contains(code) ? names.at(code) : fmt::format("code {:#04x}", code);
}

}  // namespace gatord::sim::ptt
