#include "server/ingest/pipe/gatord_rules.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/detail/apc.hpp"
#include "gatord/protocol/selection.hpp"

namespace gatord::ingest {
namespace {

using protocol::excerpt;
using protocol::Packet;
using protocol::PacketKind;

/// The packets whose versions gatord looks for in the table: it needs one of each group.
constexpr std::array kinds_that_it_sends{PacketKind::acknowledgement, PacketKind::directory_request,
                                         PacketKind::periodic_selection, PacketKind::job_selection};
constexpr std::array kinds_that_it_reads{PacketKind::metadata,           PacketKind::directory,
                                         PacketKind::periodic_selection, PacketKind::job_selection,
                                         PacketKind::periodic_capture,   PacketKind::capture_before_job,
                                         PacketKind::capture_after_job,  PacketKind::timeline_declarations,
                                         PacketKind::timeline_messages};

bool is_among(protocol::Header header, std::span<const PacketKind> kinds) {
  return std::ranges::find(kinds, header.kind()) != kinds.end();
}

std::string in_words(const protocol::Problem& problem) { return mock::Finding{problem}.message(); }

bool is_fatal(const protocol::Problem& problem) {
  using enum protocol::Code;
  constexpr std::array unchecked{bad_multiplier, bad_class, bad_interpolation, bad_uid_range};
  return info_of(problem.code).severity == protocol::Severity::error &&
         std::ranges::count(unchecked, problem.code) == 0;
}

std::optional<std::string> fault_in_versions(const std::vector<protocol::PacketVersion>& table) {
  if (table.empty()) return "the version table is empty";
  bool can_send = false;
  bool can_read = false;
  for (const auto& [header, version] : table) {
    const bool sends = is_among(header, kinds_that_it_sends);
    const bool reads = is_among(header, kinds_that_it_reads);
    if ((sends || reads) && version.major_number() != 1)
      return fmt::format("the version of the {} is {}, and not 1.x.x", name_of(header.kind()), version.text());
    can_send |= sends;
    can_read |= reads;
  }
  if (!can_send) return "the version table has none of the packets that gatord sends (family 0, ids 1, 3, 4 and 5)";
  if (!can_read) return "the version table has none of the packets that an agent sends";
  return std::nullopt;
}

std::optional<std::string> fault_in_metadata(const Packet& packet,
                                             const protocol::Decoded<protocol::Metadata>& decoded) {
  constexpr std::size_t fixed_size = 40;
  constexpr std::size_t first_offset = 16;
  constexpr std::array fields{"info", "hardware version", "software version", "process name", "version table"};
  for (const protocol::Problem& problem : decoded.problems) {
    // It looks at only some of the table's versions.
    if (problem.code != protocol::Code::unsupported_version || problem.offset < packet.body_offset() + fixed_size)
      return in_words(problem);
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto offset = protocol::load<std::uint32_t>(&packet.body[first_offset + 4 * i], packet.order);
        offset < fixed_size)
      return fmt::format("the metadata's {} has the offset {}, and gatord needs {} or more", fields.at(i), offset,
                         fixed_size);
  }
  return fault_in_versions(decoded.value->packet_versions);
}

template <class Record>
std::map<protocol::Uid, std::string_view> names_by_uid(const std::vector<Record>& records) {
  std::map<protocol::Uid, std::string_view> names;
  for (const Record& record : records) {
    if (record.uid != 0) names.emplace(record.uid, record.name);
  }
  return names;
}

}  // namespace

void GatordRules::check_first_metadata(const Packet& packet, const protocol::Decoded<protocol::Metadata>& decoded) {
  verdict_ = {.accepts = true, .reason = {}};
  if (auto fault = fault_in_metadata(packet, decoded)) drop(packet.offset, std::move(*fault));
}

void GatordRules::check_packet(const Packet& packet) {
  if (!accepts()) return;
  const protocol::Header header = packet.header;
  if ((header.word & forbidden_header_bits) != 0)
    return drop(packet.offset,
                fmt::format("the header is {}, and gatord needs its bits 15:0 to be 0", protocol::hex(header.word)));
  if (!is_among(header, kinds_that_it_reads))
    return drop(packet.offset,
                fmt::format("gatord takes no packet of family {} and id {}", header.family(), header.id()));
  if (packet.sequenced)
    return drop(packet.offset, "gatord takes the sequence flag for a part of the length, and waits for 16 MiB");

  std::vector<protocol::Problem> problems;
  if (header.kind() == PacketKind::periodic_selection) problems = decode_periodic_selection(packet).problems;
  if (header.kind() == PacketKind::job_selection) problems = decode_job_selection(packet).problems;
  if (header.family() == protocol::Header::of(PacketKind::periodic_capture).family())
    problems = decode_capture(packet).problems;
  if (!problems.empty()) drop(packet.offset, in_words(problems.front()));
}

void GatordRules::check_directory(const Packet& packet, const protocol::Directory* directory) {
  if (!accepts()) return;
  if (is_pooled_directory(packet) && (directory == nullptr || *directory != protocol::Directory{}))
    return drop(packet.offset, "the directory has the layout of Arm NN 20.02 and earlier");
  if (directory != nullptr) return check_names(packet.offset, *directory);
  const auto loose = decode_directory_loosely(packet);
  if (const auto fatal = std::ranges::find_if(loose.problems, is_fatal); fatal != loose.problems.end())
    drop(packet.offset, in_words(*fatal));
  else if (loose.value)
    check_names(packet.offset, *loose.value);
}

void GatordRules::check_names(std::uint64_t offset, const protocol::Directory& directory) {
  const auto devices = names_by_uid(directory.devices);
  const auto sets = names_by_uid(directory.counter_sets);
  const auto name_in = [](const auto& names, protocol::Uid uid) {
    return uid == 0 ? std::nullopt : std::optional(names.at(uid));
  };
  std::set<protocol::Uid> sets_without_slots;
  for (const protocol::CounterSet& set : directory.counter_sets) {
    if (set.count == 0) sets_without_slots.insert(set.uid);
  }

  using Name = std::optional<std::string_view>;
  std::set<std::tuple<std::string_view, std::string_view, Name, Name>> identities;
  std::unordered_map<std::string, std::string_view> keys;
  for (const protocol::Category& category : directory.categories) {
    std::set<protocol::Uid> first_uids;
    for (const protocol::Counter& counter : category.counters) {
      // Only a range that runs backwards gets this far with a UID that is taken.
      if (!first_uids.insert(counter.uid).second)
        return drop(offset, fmt::format("two counters have the UID {}", counter.uid));
      const Name device = name_in(devices, counter.device_uid);
      const Name set = name_in(sets, counter.counter_set_uid);
      if (!identities.emplace(counter.name, category.name, device, set).second)
        return drop(
            offset,
            fmt::format("two counters are called {}, and the names of their categories, devices and sets are equal too",
                        excerpt(counter.name)));
      if (set && sets_without_slots.contains(counter.counter_set_uid))
        verdict_.add_loss(
            "set-count-zero",
            fmt::format("the counter set {} has a count of 0, so its counters can never be selected", excerpt(*set)));
      if (set) continue;
      // A long name of a device would be copied for each of its counters.
      constexpr std::size_t longest_device = 256;
      const std::string short_device(device.value_or("").substr(0, longest_device));
      std::string key = protocol::apc::CounterName{category.name, short_device, "", counter.name}.type();
      if (const auto [other, is_new] = keys.emplace(std::move(key), counter.name); !is_new)
        verdict_.add_loss("counter-key-shared",
                          fmt::format("the counters {} and {} get the same key, so only one of them can be selected",
                                      excerpt(other->second), excerpt(counter.name)));
    }
  }
}

void GatordRules::check_clock(std::uint64_t timestamp_ns) {
  // No machine runs gatord in its first second, or has been up for thirty years.
  constexpr std::uint64_t second = 1'000'000'000;
  const bool too_early = timestamp_ns < second || (connected_ns_ > second && timestamp_ns < connected_ns_ - second);
  if (too_early || timestamp_ns > second * second) {
    verdict_.add_loss(
        "foreign-clock",
        fmt::format("the timestamp {} is not on CLOCK_MONOTONIC_RAW, so its samples fall {}", timestamp_ns,
                    too_early ? "before the capture, and are dropped" : "long after the capture's end"));
  }
}

void GatordRules::note_repeated_uid(std::uint64_t offset) {
  constexpr std::string_view code = "uid-repeated";
  if (!verdict_.has_loss(code))
    verdict_.add_loss(code,
                      fmt::format("the capture at byte {} has a UID twice, and only its first value is kept", offset));
}

void GatordRules::note_broken_stream(std::uint64_t offset, const protocol::Problem& problem) {
  if (info_of(problem.code).severity == protocol::Severity::error) drop(offset, in_words(problem));
}

void GatordRules::drop(std::uint64_t offset, std::string reason) {
  if (!verdict_.accepts) return;
  verdict_.accepts = false;
  verdict_.offset = offset;
  verdict_.reason = std::move(reason);
}

}  // namespace gatord::ingest
