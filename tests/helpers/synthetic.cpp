#include "tests/helpers/synthetic.hpp"

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "client-sim/formats/tidl/log.hpp"

namespace gatord::synthetic {

using protocol::Writer;

Buffer play(const sim::Scenario& scenario, sim::Duration duration) {
  sim::Scenario limited = scenario;
  limited.duration = duration;
  const std::vector<protocol::Uid> all = protocol::DirectoryIndex(scenario.identity.directory).all_uids();
  Buffer commands;
  Writer server(commands, scenario.identity.order);
  write_empty_packet(server, protocol::PacketKind::acknowledgement);
  encode(server, protocol::PeriodicSelection{10'000, all});
  encode(server, protocol::JobSelection{7, all});

  const auto agent = sim::make_scenario_agent(limited);
  Buffer stream;
  sim::Time now(std::chrono::seconds(1));
  agent->produce(now, stream);
  agent->receive(commands, now);
  for (std::optional<sim::Time> next = now; next;) {
    Buffer part;
    next = agent->produce(*next, part);
    Writer(stream).bytes(part);
  }
  return stream;
}

Buffer introduction(std::size_t counters, protocol::ByteOrder order) {
  protocol::Directory directory{.categories = {{"Synthetic", {}}}};
  for (std::size_t i = 0; i < counters; ++i) {
    const auto uid = static_cast<protocol::Uid>(i);
    directory.categories[0].counters.push_back({uid, uid, fmt::format("c{}", i), "synthetic"});
  }
  Buffer stream;
  Writer out(stream, order);
  encode(out, protocol::Metadata{.max_data_length = 1U << 20,
                                 .pid = 1,
                                 .info = "synthetic",
                                 .hardware_version = "none",
                                 .software_version = "none",
                                 .process_name = "synthetic",
                                 .packet_versions = protocol::standard_versions()});
  encode(out, directory);
  return stream;
}

Buffer npd_file(std::size_t records, std::uint32_t record_size) {
  std::mt19937 random(1);
  Buffer file;
  Writer out(file);
  out.bytes(protocol::as_bytes("VNPD"));
  for (const std::uint32_t word : {2U, 0x1000003bU, 1U, 2U}) out.u32(word);
  file.resize(256);
  out.bytes(protocol::as_bytes("synthetic"));
  file.resize(256 + 64);
  const auto count = static_cast<std::uint32_t>(records);
  for (const std::uint32_t word : {384U, count * record_size, count, record_size, 2U}) out.u32(word);
  file.resize(384);
  for (std::size_t i = 0; i < records; ++i) {
    out.u64(i / 2 % 140);
    out.u64(i % 2);
    for (std::size_t at = 16; at < record_size; at += 4) out.u32(static_cast<std::uint32_t>(random() % 1'000'000));
  }
  return file;
}

Buffer tidl_log(std::size_t frames) {
  constexpr std::array<std::pair<int, int>, 7> times{
      {{0, 300}, {5000, 9900}, {9700, 9850}, {5, 290}, {8000, 8100}, {8200, 8500}, {9710, 9800}}};
  std::string text;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const auto base = static_cast<std::int64_t>(1'600'000'000'000'000 + frame * 5000);
    for (std::size_t i = 0; i < times.size(); ++i) {
      const std::string device = i == 3 || i == 5 ? fmt::format(",{},{}", i == 3 ? 1 : 0, frame % 2) : "";
      text += fmt::format("{0},{1}:Start,{2}{3}\n{0},{1}:End,{4}\n", frame, sim::tidl::calls.at(i).name,
                          base + times[i].first, device, base + times[i].second);
    }
  }
  return {text.begin(), text.end()};
}

Buffer ptt_file(std::size_t entries, bool wide, bool pipe_mode) {
  std::array<std::uint32_t, 8> formats_and_types{0x00, 0x20, 0x60, 0x60, 0x4a, 0x4a, 0x04, 0x30};
  const std::uint64_t payload = entries * (wide ? 32 : 16);
  std::mt19937 random(1);
  Buffer file;
  Writer out(file);
  out.bytes(protocol::as_bytes("PERFILE2"));
  out.u64(pipe_mode ? 16 : 104);
  if (!pipe_mode) {
    for (const std::uint64_t word :
         std::initializer_list<std::uint64_t>{144, 104, 0, 104, 32 + 48 + payload, 0, 0, 0, 0, 0, 0})
      out.u64(word);
  }
  for (const std::uint64_t word :
       std::initializer_list<std::uint64_t>{70 | 32ULL << 48, 6, 23, 1, 71 | 48ULL << 48, payload, 0, 0, 0, 0})
    out.u64(word);
  for (std::size_t i = 0; i < entries; ++i) {
    const auto word = [&] { return static_cast<std::uint32_t>(random()); };
    // Shuffled anew for each round, so that kinds are unpredictable and yet have known totals.
    if (i % formats_and_types.size() == 0) std::ranges::shuffle(formats_and_types, random);
    const std::uint32_t kind = formats_and_types.at(i % formats_and_types.size());
    if (wide) out.u64(0xffffffff);
    out.u32(wide ? kind << 24 | 16 : kind << 25 | 16 << 11);
    for (int header = 0; header < 3; ++header) out.u32(word() & 0x0103ffff);
    if (wide) out.u64(std::uint64_t{word() % 1000} << 32);
  }
  return file;
}

}  // namespace gatord::synthetic
