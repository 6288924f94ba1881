#include "gatord/protocol/metadata.hpp"

#include <algorithm>
#include <array>

#include "cursor.hpp"

namespace gatord::protocol {
namespace {

constexpr std::size_t fixed_size = 40;

struct TextField {
  std::string Metadata::*member;
  std::string_view name;
  std::string_view offset_name;
};
constexpr std::array text_fields{
    TextField{&Metadata::info, "info", "info offset"},
    TextField{&Metadata::hardware_version, "hardware version", "hardware version offset"},
    TextField{&Metadata::software_version, "software version", "software version offset"},
    TextField{&Metadata::process_name, "process name", "process name offset"},
};

void read_version_table(Cursor& fixed, Metadata& metadata, std::vector<Problem>& problems) {
  if (fixed.skip_if_zero("version table offset")) return;
  Cursor table = fixed.follow(0, 4, "version table offset");
  const std::uint64_t count_offset = table.offset();
  const std::size_t count = table.halves("version table count").high;
  if (count * 8 > table.remaining()) {
    throw Malformed({Code::offset_out_of_range, count_offset, "version table count", std::to_string(count),
                     "at most " + std::to_string(table.remaining() / 8)});
  }
  for (std::size_t i = 0; i < count; ++i) {
    const PacketVersion entry{{table.u32("packet header")}, {table.u32("packet version")}};
    metadata.packet_versions.push_back(entry);
    const std::string_view name = name_of(entry.header.kind());
    const bool is_known = std::ranges::count(all_packet_kinds(), entry.header.kind()) > 0;
    if (entry.version.major_number() != 1 && is_known) {
      problems.push_back({Code::unsupported_version, table.offset() - 4, std::string(name) + " version",
                          entry.version.text(), "1.x.x"});
    }
  }
}

}  // namespace

std::string Version::text() const {
  return std::to_string(major_number()) + '.' + std::to_string(word >> 12 & 0x3ff) + '.' + std::to_string(word & 0xfff);
}

std::vector<PacketVersion> standard_versions(Dialect dialect) {
  std::vector<PacketVersion> table;
  for (const PacketKind kind : all_packet_kinds()) {
    const bool always_listed = kind <= PacketKind::periodic_selection || kind == PacketKind::timeline_declarations;
    if (always_listed || dialect == Dialect::current) table.push_back({Header::of(kind), {}});
  }
  return table;
}

Decoded<Metadata> decode_metadata(const Packet& packet) {
  if (packet.body.size() < fixed_size) {
    return {{},
            {{Code::ragged_body, packet.offset + 4, "stream metadata length", std::to_string(packet.body.size()),
              "at least " + std::to_string(fixed_size)}}};
  }
  Cursor fixed(packet);
  if (const std::uint32_t magic = fixed.u32("magic"); magic != stream_magic) {
    return {{}, {{Code::bad_magic, packet.body_offset(), "magic", hex(magic), hex(stream_magic)}}};
  }
  Metadata metadata{.packet_versions = {}};
  std::vector<Problem> problems;
  metadata.version.word = fixed.u32("version");
  if (metadata.version.major_number() != 1) {
    problems.push_back(
        {Code::unsupported_version, fixed.offset() - 4, "stream version", metadata.version.text(), "1.x.x"});
  }
  metadata.max_data_length = fixed.u32("largest data length");
  metadata.pid = fixed.u32("pid");
  for (const TextField& field : text_fields) {
    if (fixed.skip_if_zero(field.offset_name)) continue;
    attempt(problems, [&] { metadata.*field.member = fixed.follow(0, 1, field.offset_name).c_string(field.name); });
  }
  attempt(problems, [&] { read_version_table(fixed, metadata, problems); });
  return {std::move(metadata), std::move(problems)};
}

void encode(Writer& out, const Metadata& metadata, Dialect dialect) {
  write_packet(out, PacketKind::metadata, [&] {
    const std::size_t start = out.size();
    out.u32(stream_magic);
    out.u32(metadata.version.word);
    out.u32(metadata.max_data_length);
    out.u32(metadata.pid);
    std::size_t slot = out.reserve_words(text_fields.size() + 2);
    for (const TextField& field : text_fields) {
      const std::string& text = metadata.*field.member;
      if (!text.empty() || dialect > Dialect::v20_02) {
        out.patch(slot, out.size() - start);
        out.bytes(as_bytes(text));
        out.u8(0);
      }
      slot += 4;
    }
    out.patch(slot, out.size() - start);
    out.halves(static_cast<std::uint16_t>(metadata.packet_versions.size()), 0);
    for (const PacketVersion& entry : metadata.packet_versions) {
      out.u32(entry.header.word);
      out.u32(entry.version.word);
    }
  });
}

}  // namespace gatord::protocol
