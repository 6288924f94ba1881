#include <stdexcept>

#include "directory_layout.hpp"
#include "gatord/protocol/directory.hpp"

namespace gatord::protocol {
namespace {

class DirectoryWriter {
 public:
  DirectoryWriter(Writer& out, bool pooled) : out_(out), pooled_(pooled) {}

  void write(const Directory& directory) {
    const std::size_t body = out_.size();
    std::size_t table = body + directory_header_size;
    std::size_t pool = table;
    for (const std::size_t count :
         {directory.devices.size(), directory.counter_sets.size(), directory.categories.size()}) {
      write_count(count);
      out_.u32(static_cast<std::uint32_t>(pool - (pooled_ ? table : body)));
      pool += 4 * count;
    }
    out_.reserve_words((pool - table) / 4);
    const auto write_table = [&](const auto& records) {
      write_records(records, table, pooled_ ? pool : table);
      table += 4 * records.size();
    };
    write_table(directory.devices);
    write_table(directory.counter_sets);
    write_table(directory.categories);
  }

 private:
  void write_count(std::size_t count) {
    if (count > UINT16_MAX) throw std::length_error("a directory's table holds at most 65535 records");
    out_.halves(static_cast<std::uint16_t>(count), 0);
  }

  template <class Record>
  void write_records(const std::vector<Record>& records, std::size_t slot, std::size_t base) {
    for (const Record& record : records) {
      out_.patch(slot, out_.size() - base);
      slot += 4;
      write_record(record);
    }
  }

  [[nodiscard]] std::size_t base_of_record(std::size_t size) const { return out_.size() + (pooled_ ? size : 0); }

  void write_text(std::size_t slot, std::size_t base, std::string_view text) {
    out_.patch(slot, out_.size() - base);
    out_.string(text);
  }

  void write_named(Uid uid, std::uint16_t amount, std::string_view name) {
    const std::size_t base = base_of_record(named_record_size);
    out_.halves(uid, amount);
    write_text(out_.reserve_words(1), base, name);
  }
  void write_record(const Device& device) { write_named(device.uid, device.cores, device.name); }
  void write_record(const CounterSet& set) { write_named(set.uid, set.count, set.name); }

  void write_record(const Category& category) {
    std::vector<Counter> records;
    for (const Counter& counter : category.counters) {
      records.insert(records.end(), pooled_ && counter.max_uid > counter.uid ? counter.cores() : 1, counter);
    }
    const std::size_t base = base_of_record(category_record_size(pooled_));
    if (pooled_) out_.u32(0);
    write_count(records.size());
    const std::size_t slots = out_.reserve_words(2);
    const std::size_t table = out_.reserve_words(records.size());
    out_.patch(slots, table - base);
    write_text(slots + 4, base, category.name);
    write_records(records, table, table);
  }

  void write_record(const Counter& counter) {
    const std::size_t base = base_of_record(counter_record_size);
    out_.halves(counter.max_uid, counter.uid);
    out_.halves(counter.device_uid, counter.counter_set_uid);
    out_.halves(static_cast<std::uint16_t>(counter.counter_class), static_cast<std::uint16_t>(counter.interpolation));
    out_.u64(std::bit_cast<std::uint64_t>(counter.multiplier));
    const std::size_t slots = out_.reserve_words(3);
    write_text(slots, base, counter.name);
    write_text(slots + 4, base, counter.description);
    if (!counter.units.empty()) write_text(slots + 8, base, counter.units);
  }

  Writer& out_;
  bool pooled_;
};

}  // namespace

void encode(Writer& out, const Directory& directory, Dialect dialect) {
  write_packet(out, PacketKind::directory,
               [&] { DirectoryWriter(out, has_pooled_directory(dialect)).write(directory); });
}

}  // namespace gatord::protocol
