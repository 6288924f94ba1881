#include <algorithm>

#include "cursor.hpp"
#include "directory_layout.hpp"
#include "directory_rules.hpp"

namespace gatord::protocol {
namespace {

/// Records can share strings, so a small packet could otherwise decode into gigabytes.
std::uint64_t text_budget(std::uint64_t body_size) {
  return std::min<std::uint64_t>(16 * body_size + (2U << 20), body_size + (8U << 20));
}

class DirectoryReader {
 public:
  DirectoryReader(const Packet& packet, std::size_t max_counters, DirectoryRules& rules, bool loose = false)
      : packet_(packet),
        loose_(loose),
        pooled_(is_pooled_directory(packet)),
        max_counters_(max_counters),
        rules_(rules) {}

  Directory read() {
    Cursor header(packet_);
    const Table devices = read_table(header, "device table offset");
    const Table sets = read_table(header, "counter set table offset");
    const Table categories = read_table(header, "category table offset");
    const std::size_t pool = directory_header_size + 4 * (devices.count + sets.count + categories.count);
    const auto base = [&](const Table& table) { return pooled_ ? pool : table.entries.position(); };

    Directory directory;
    for_each_record(devices, base(devices), named_record_size, "device offset",
                    [&](Cursor record) { directory.devices.push_back(read_named<Device>(record, "device name")); });
    for_each_record(sets, base(sets), named_record_size, "counter set offset", [&](Cursor record) {
      directory.counter_sets.push_back(read_named<CounterSet>(record, "counter set name"));
    });
    for_each_record(categories, base(categories), category_record_size(pooled_), "category offset",
                    [&](Cursor record) { directory.categories.push_back(read_category(record)); });
    return directory;
  }

 private:
  struct Table {
    std::size_t count;
    Cursor entries;
  };

  Table read_table(Cursor& header, std::string_view field) const {
    const std::size_t count = header.halves("table count").high;
    return {count, header.follow(pooled_ ? directory_header_size : 0, 4 * count, field)};
  }

  template <class Read>
  static void for_each_record(Table table, std::size_t base, std::size_t size, std::string_view field, Read read) {
    for (std::size_t i = 0; i < table.count; ++i) read(table.entries.follow(base, size, field));
  }

  [[nodiscard]] std::size_t base_of(const Cursor& record, std::size_t size) const {
    return record.position() + (pooled_ ? size : 0);
  }

  template <class Record>
  Record read_named(Cursor record, std::string_view field) {
    const std::uint64_t offset = record.offset();
    const std::size_t base = base_of(record, named_record_size);
    const auto [uid, amount] = record.halves("UID");
    Record named{uid, read_text(record, base, field), amount};
    rules_.check(named, offset);
    return named;
  }

  Category read_category(Cursor record) {
    const std::uint64_t offset = record.offset();
    const std::size_t base = base_of(record, category_record_size(pooled_));
    if (pooled_) record.u32("category device and set");
    const std::size_t count = record.halves("counter count").high;
    if (loose_ && count == 0) record.u32("counter table offset");
    const Table table{count, loose_ && count == 0 ? record : record.follow(base, 4 * count, "counter table offset")};
    Category category{read_text(record, base, "category name"), {}};
    rules_.check(category, offset);
    for_each_record(table, table.entries.position(), counter_record_size, "counter offset",
                    [&](Cursor counter) { add_counter(counter, category); });
    return category;
  }

  void add_counter(Cursor record, Category& category) {
    const std::uint64_t offset = record.offset();
    Counter counter = read_counter(record);
    const std::uint64_t cores = counter.max_uid < counter.uid ? 1 : counter.cores();
    if (pooled_ && copies_due_ > 0 && !category.counters.empty() && category.counters.back() == counter) {
      --copies_due_;
      return;
    }
    copies_due_ = cores - 1;
    rules_.check(counter, offset);
    counters_ += cores;
    if (counters_ > max_counters_) {
      throw Malformed({Code::directory_too_large, offset, "counters", "at least " + std::to_string(counters_),
                       "at most " + std::to_string(max_counters_)});
    }
    // Reports repeat these names for every core.
    charge(cores * (category.name.size() + counter.name.size() + counter.units.size()), offset);
    category.counters.push_back(std::move(counter));
  }

  Counter read_counter(Cursor record) {
    const std::size_t base = base_of(record, counter_record_size);
    const auto [max_uid, uid] = record.halves("counter UID");
    const auto [device, set] = record.halves("counter device and set");
    const auto [counter_class, interpolation] = record.halves("counter class");
    Counter counter{.uid = uid,
                    .max_uid = max_uid,
                    .counter_class = static_cast<CounterClass>(counter_class),
                    .interpolation = static_cast<Interpolation>(interpolation),
                    .multiplier = std::bit_cast<double>(record.u64("counter multiplier")),
                    .device_uid = device,
                    .counter_set_uid = set};
    counter.name = read_text(record, base, "counter name");
    counter.description = read_text(record, base, "counter description");
    if (!record.skip_if_zero("counter units offset")) counter.units = read_text(record, base, "counter units");
    return counter;
  }

  std::string read_text(Cursor& record, std::size_t base, std::string_view field) {
    Cursor string = record.follow(base, 4, std::string(field) + " offset");
    std::string_view text = loose_ ? as_text(string.take(string.u32(field), field)) : string.string(field);
    if (loose_ && text.ends_with('\0')) text.remove_suffix(1);
    charge(text.size(), record.offset() - 4);
    return std::string(text);
  }

  void charge(std::uint64_t size, std::uint64_t offset) {
    text_ += size;
    if (const std::uint64_t budget = text_budget(packet_.body.size()); text_ > budget) {
      throw Malformed({Code::directory_too_large, offset, "decoded text",
                       "at least " + std::to_string(text_) + " bytes",
                       "at most " + std::to_string(budget) + " for a packet of this size"});
    }
  }

  const Packet& packet_;
  bool loose_;
  bool pooled_;
  std::size_t max_counters_;
  DirectoryRules& rules_;
  std::uint64_t counters_ = 0;
  std::uint64_t copies_due_ = 0;
  std::uint64_t text_ = 0;
};

}  // namespace

bool is_pooled_directory(const Packet& packet) {
  if (packet.body.size() < directory_header_size) return false;
  const auto word = [&](std::size_t index) { return load<std::uint32_t>(&packet.body[4 * index], packet.order); };
  // A modern directory may also give 0 as the offset of an empty device table, so the other tables must agree.
  const std::uint32_t devices = word(0) >> 16;
  return word(1) == 0 && word(3) == 4 * devices && word(5) == 4 * (devices + (word(2) >> 16));
}

Decoded<Directory> decode_directory(const Packet& packet, std::size_t max_counters) {
  Decoded<Directory> decoded;
  DirectoryRules rules(decoded.problems);
  attempt(decoded.problems, [&] { decoded.value = DirectoryReader(packet, max_counters, rules).read(); });
  if (!rules.passed()) decoded.value.reset();
  return decoded;
}

Decoded<Directory> decode_directory_loosely(const Packet& packet) {
  Decoded<Directory> decoded;
  DirectoryRules rules(decoded.problems);
  attempt(decoded.problems, [&] { decoded.value = DirectoryReader(packet, uid_space, rules, true).read(); });
  return decoded;
}

}  // namespace gatord::protocol
