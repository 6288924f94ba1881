#include "client-sim/formats/ptt/report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "support/terminal/table.hpp"
#include "support/text/text.hpp"

namespace gatord::sim::ptt {
namespace {

using protocol::Bytes;
using std::to_string;
using support::JsonWriter;
using support::Table;

constexpr std::array<std::string_view, 4> word_names{"dw0", "dw1", "dw2", "dw3"};

template <bool Wide>
void add_entries(Tally& tally, Bytes entries) {
  for (std::size_t at = 0; at < entries.size(); at += Entry::size_of(Wide)) {
    const Entry entry(&entries[at], Wide);
    const Kind kind = entry.kind();
    const std::uint64_t bytes = entry.payload_bytes();
    const std::uint64_t requester = entry.requester();
    ++tally.by_kind[kind].packets;
    if (kind == unknown) continue;
    tally.by_kind[kind].bytes += bytes;
    ++tally.by_requester[requester].packets;
    tally.by_requester[requester].bytes += bytes;
    if (kind == mrd && entry.is_zero()) ++tally.zero_entries;
    if (kind == cpl) ++tally.statuses[bits::status.of(entry.word(1))];
    if (kind != msg) continue;
    const std::uint64_t code = bits::message_code.of(entry.word(1));
    ++tally.messages[code];
    if (code == 0x30 || code == 0x31 || code == 0x33) ++tally.errors[{requester, code}];
  }
}

/// Calls `visit` with each entry of the current payload and its offset in the file.
template <class Visit>
void for_each_entry(Reader& reader, bool wide, Tally& tally, Visit visit) {
  for (Bytes entries = reader.next_entries(); !entries.empty(); entries = reader.next_entries()) {
    tally.add(entries, wide);
    for (std::size_t at = 0; at < entries.size(); at += Entry::size_of(wide))
      visit(Entry(&entries[at], wide), reader.entries_offset() + at);
  }
}

std::vector<std::uint64_t> requesters_by_packets(const Tally& tally) {
  std::vector<std::uint64_t> ids;
  for (std::uint64_t id = 0; id < tally.by_requester.size(); ++id) {
    if (tally.by_requester[id].packets > 0) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, std::greater(), [&](std::uint64_t id) { return tally.by_requester[id].packets; });
  return ids;
}

std::string hex_word(std::uint32_t word) { return fmt::format("{:08x}", word); }

void write_entry(JsonWriter& json, const Entry& entry, bool new_pattern) {
  json.open_object();
  json.field("kind", kind_names.at(entry.kind()));
  json.field("header_dwords", entry.has_long_header() ? 4 : 3);
  json.field("time", entry.time());
  if (entry.wide()) json.field("prefix", hex_word(entry.prefix()));
  json.values("words", std::array{hex_word(entry.word(0)), hex_word(entry.word(1)), hex_word(entry.word(2)),
                                  hex_word(entry.word(3))});
  for (std::size_t index = 0; index < word_names.size(); ++index) {
    const std::span<const BitField> fields = entry.fields(index, new_pattern);
    if (fields.empty()) {
      json.field(word_names[index], nullptr);
      continue;
    }
    json.key(word_names[index]).open_object();
    for (const BitField& field : fields) json.field(field.name, field.of(entry.word(index)));
    json.close();
  }
  json.field("payload_bytes", entry.payload_bytes());
  for (const auto& [name, value] : entry.meanings(new_pattern)) json.field(name, value);
  json.close();
}

void write_tally(JsonWriter& json, const Tally& tally) {
  json.field("entry_count", tally.total().packets);
  json.field("zero_entries", tally.zero_entries);
  for (const auto& [key, figure] :
       {std::pair("count_by_kind", &Traffic::packets), std::pair("bytes_by_kind", &Traffic::bytes)}) {
    json.key(key).open_object();
    for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
      if (tally.by_kind[kind].packets > 0) json.field(kind_names[kind], tally.by_kind[kind].*figure);
    }
    json.close();
  }
  json.objects("requesters", requesters_by_packets(tally), [&](std::uint64_t id) {
    json.field("requester", pci_id(id));
    json.field("packets", tally.by_requester[id].packets);
    json.field("payload_bytes", tally.by_requester[id].bytes);
  });
  const auto write_counts = [&](std::string_view key, std::span<const std::uint64_t> counts,
                                std::string (*name_of)(std::uint64_t)) {
    json.key(key).open_object();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] > 0) json.field(name_of(i), counts[i]);
    }
    json.close();
  };
  write_counts("completion_statuses", tally.statuses, status_name);
  write_counts("messages", tally.messages, message_name);
}

std::string titled(std::string_view title, const Table& table, const support::Terminal& terminal) {
  return '\n' + terminal.paragraph(table.empty() ? std::string(title) + ": none" : title, 0, support::Ink::bold) +
         (table.empty() ? "" : table.render(terminal));
}

Table counts_table(std::string title, std::span<const std::uint64_t> counts, std::string (*name_of)(std::uint64_t)) {
  Table table({{std::move(title)}, {"Packets", Table::number}});
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) table.add({name_of(i), to_string(counts[i])});
  }
  return table;
}

std::string tally_text(Tally tally, const support::Terminal& terminal) {
  // Unwritten space is no traffic.
  tally.by_kind[mrd].packets -= tally.zero_entries;
  tally.by_requester[0].packets -= tally.zero_entries;
  constexpr std::size_t most_rows = 64;
  const auto traffic_table = [](std::string title) {
    return Table(
        {{std::move(title)}, {"Packets", Table::number}, {"Share", Table::number}, {"Payload bytes", Table::number}});
  };
  const auto add_traffic = [total = tally.total()](Table& table, std::string_view name, const Traffic& traffic) {
    table.add({std::string(name), to_string(traffic.packets),
               support::format_percent(static_cast<double>(traffic.packets), static_cast<double>(total.packets)),
               to_string(traffic.bytes)});
  };
  Table kinds = traffic_table("Kind");
  for (std::size_t kind = 0; kind < kind_names.size(); ++kind)
    add_traffic(kinds, kind_names[kind], tally.by_kind[kind]);
  add_traffic(kinds, "total", tally.total());

  Table requesters = traffic_table("Requester");
  const std::vector<std::uint64_t> ids = requesters_by_packets(tally);
  Traffic others;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const Traffic& traffic = tally.by_requester[ids[i]];
    if (i < most_rows)
      add_traffic(requesters, pci_id(ids[i]), traffic);
    else
      others = {others.packets + traffic.packets, others.bytes + traffic.bytes};
  }
  if (ids.size() > most_rows) add_traffic(requesters, fmt::format("{} others", ids.size() - most_rows), others);

  Table errors({{"From"}, {"Message"}, {"Packets", Table::number}});
  std::size_t rows = 0;
  for (const auto& [key, count] : tally.errors) {
    if (rows++ < most_rows) errors.add({pci_id(key.first), message_name(key.second), to_string(count)});
  }
  if (rows > most_rows) errors.add({fmt::format("and {} more", rows - most_rows)});
  return titled("By kind", kinds, terminal) + titled("By requester (bus:device.function)", requesters, terminal) +
         titled("Completions", counts_table("Status", tally.statuses, status_name), terminal) +
         titled("Messages", counts_table("Message", tally.messages, message_name), terminal) +
         titled("Error messages", errors, terminal);
}

}  // namespace

void Tally::add(Bytes entries, bool wide) {
  wide ? add_entries<true>(*this, entries) : add_entries<false>(*this, entries);
}

Traffic Tally::total() const {
  Traffic sum;
  for (const Traffic& traffic : by_kind) sum = {sum.packets + traffic.packets, sum.bytes + traffic.bytes};
  return sum;
}

void print_report(Reader& reader, const support::Sink& out, const support::Terminal& terminal) {
  Tally tally;
  std::uint64_t buffers = 0;
  for (const Reader::Buffer* buffer = nullptr; (buffer = reader.next_buffer()) != nullptr; ++buffers) {
    for (Bytes entries = reader.next_entries(); !entries.empty(); entries = reader.next_entries())
      tally.add(entries, buffer->wide);
  }
  const Reader::Container& container = reader.container();
  out(terminal.paragraph(fmt::format("HiSilicon PTT trace ({}, pattern {}): {} in {}",
                                     container.raw         ? "raw"
                                     : container.pipe_mode ? "perf.data, pipe mode"
                                                           : "perf.data",
                                     container.pattern, support::counted(tally.total().packets, "packet"),
                                     support::counted(buffers, "buffer")),
                         0, support::Ink::bold));
  out(terminal.paragraph(
      "The entries' Time field has no known unit or origin, so the trace has no real time and no rates are given."));
  if (tally.zero_entries > 0) {
    out(terminal.paragraph(
        fmt::format("{} entries are all zeros. They are probably space that was never written, and are left out below.",
                    tally.zero_entries),
        0, support::Ink::yellow));
  }
  out(tally_text(std::move(tally), terminal));
}

void print_fields(Reader& reader, const support::Sink& out) {
  Tally tally;
  std::string text;
  while (const Reader::Buffer* buffer = reader.next_buffer()) {
    out(fmt::format("buffer size={} offset={} reference={} idx={} tid={} cpu={} format={} pattern={}\n", buffer->size,
                    buffer->aux_offset, buffer->reference, buffer->index, buffer->tid, buffer->cpu,
                    buffer->wide ? "8DW" : "4DW", reader.container().pattern));
    for_each_entry(reader, buffer->wide, tally, [&](const Entry& entry, std::uint64_t offset) {
      text = fmt::format("  {} at offset {}: time={}{}", kind_names.at(entry.kind()), offset, entry.time(),
                         entry.wide() ? " prefix=" + hex_word(entry.prefix()) : "");
      for (const auto& [name, value] : entry.meanings(reader.new_pattern()))
        fmt::format_to(std::back_inserter(text), " {}={}", name, value);
      for (std::size_t index = 0; index < word_names.size(); ++index) {
        fmt::format_to(std::back_inserter(text), "\n    DW{} {:08x}", index, entry.word(index));
        for (const BitField& field : entry.fields(index, reader.new_pattern()))
          fmt::format_to(std::back_inserter(text), "  {}={}", field.name, field.of(entry.word(index)));
      }
      out(text += '\n');
    });
  }
}

void print_json(Reader& reader, JsonWriter& json) {
  const Reader::Container& container = reader.container();
  json.field("raw", container.raw);
  json.field("pipe_mode", container.pipe_mode);
  if (container.pmu_type) {
    json.field("auxtrace_type", 6);
    json.field("pmu_type", *container.pmu_type);
  }
  if (container.config) json.field("config", fmt::format("{:#x}", *container.config));
  json.field("pattern", container.pattern);
  Tally tally;
  json.key("buffers").open_array();
  while (const Reader::Buffer* buffer = reader.next_buffer()) {
    json.open_object();
    json.field("size", buffer->size);
    json.field("offset", buffer->aux_offset);
    json.field("reference", buffer->reference);
    json.field("idx", buffer->index);
    json.field("tid", buffer->tid);
    json.field("cpu", buffer->cpu);
    json.field("format", buffer->wide ? "8DW" : "4DW");
    json.key("entries").open_array();
    for_each_entry(reader, buffer->wide, tally, [&](const Entry& entry, std::uint64_t /*offset*/) {
      write_entry(json, entry, reader.new_pattern());
    });
    json.close();
    json.close();
  }
  json.close();
  write_tally(json, tally);
}

}  // namespace gatord::sim::ptt
