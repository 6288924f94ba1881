#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/report/text/text.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

using std::to_string;
using Cells = std::vector<std::string>;

std::string centred(std::string_view cell, std::size_t width) {
  const std::string text = support::printable(cell);
  const std::size_t spare = width - std::min(width, text.size());
  return std::string(spare / 2, ' ') + text + std::string(spare - spare / 2, ' ');
}

/// Titles and rules are as wide as their line with its newline.
class LegacyTable {
 public:
  LegacyTable(std::string& out, std::string_view title, const Cells& headings, std::vector<std::size_t> widths)
      : out_(out), widths_(std::move(widths)) {
    const std::string head = line(headings) + '\n';
    out_ += fmt::format("\n\n{}\n{}\n{}", centred(title, head.size()), std::string(head.size(), '='), head);
  }

  void add(const Cells& cells, std::string_view end = "\n") {
    const std::string row = line(cells).append(end);
    out_.append(row.size(), '-').append("\n").append(row);
  }

 private:
  [[nodiscard]] std::string line(const Cells& cells) const {
    std::string text;
    for (std::size_t i = 0; i < cells.size(); ++i)
      text.append(i == 0 ? "" : " | ").append(centred(cells[i], widths_[i]));
    return text;
  }

  std::string& out_;
  std::vector<std::size_t> widths_;
};

}  // namespace

std::string gatordmock_directory_text(const protocol::Directory& directory) {
  std::string out;
  LegacyTable devices(out, "DEVICES", {"Device name", "UID", "Cores"}, {20, 13, 10});
  for (const protocol::Device& device : directory.devices)
    devices.add({device.name, to_string(device.uid), to_string(device.cores)});
  LegacyTable sets(out, "COUNTER SETS", {"Counter set name", "UID", "Count"}, {20, 13, 10});
  for (const protocol::CounterSet& set : directory.counter_sets)
    sets.add({set.name, to_string(set.uid), to_string(set.count)});

  for (const protocol::Category& category : directory.categories) {
    LegacyTable(out, "CATEGORY", {"Name", "Event Count"}, {20, 14})
        .add({category.name, to_string(category.counters.size())}, "");
    if (category.counters.empty()) continue;
    LegacyTable events(out, "EVENTS IN CATEGORY: " + category.name,
                       {"Counter Name", "Description", "Units", "UID", "Max UID", "Class", "Interpolation",
                        "Multiplier", "Counter set UID", "Device UID"},
                       {20, 50, 14, 6, 10, 8, 14, 20, 16, 14});
    for (const protocol::Counter& counter : category.counters) {
      events.add({counter.name, counter.description, counter.units, to_string(counter.uid), to_string(counter.max_uid),
                  to_string(static_cast<int>(counter.counter_class)),
                  to_string(static_cast<int>(counter.interpolation)), fmt::format("{:.6f}", counter.multiplier),
                  to_string(counter.counter_set_uid), to_string(counter.device_uid)});
    }
  }
  return out + '\n';
}

}  // namespace gatord::report
