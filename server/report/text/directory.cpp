#include <fmt/format.h>

#include "gatord/protocol/directory_index.hpp"
#include "server/model/labels.hpp"
#include "server/report/text/text.hpp"
#include "support/terminal/table.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

using std::to_string;
using support::Table;

/// A name that many rows repeat is shortened there; its own table has all of it.
template <class Record>
std::string short_name(const Record* record) {
  constexpr std::size_t longest = 48;
  if (record == nullptr) return {};
  return record->name.size() <= longest ? record->name : record->name.substr(0, longest) + "...";
}

std::string category_text(const protocol::Category& category, const protocol::DirectoryIndex& index,
                          const Terminal& terminal) {
  Table table({{"UID", Table::number},
               {"Counter"},
               {"Units"},
               {"Class"},
               {"Interp."},
               {"Multiplier", Table::number},
               {"Device"},
               {"Set"},
               {"Description", Table::remark}},
              2);
  for (const protocol::Counter& counter : category.counters) {
    table.add({counter.annotation_id  ? to_string(*counter.annotation_id)
               : counter.cores() == 1 ? to_string(counter.uid)
                                      : fmt::format("{}-{}", counter.uid, counter.max_uid),
               counter.name, counter.units, std::string(name_of(counter.counter_class)),
               std::string(name_of(counter.interpolation)), fmt::format("{}", counter.multiplier),
               short_name(index.device(counter.device_uid)), short_name(index.counter_set(counter.counter_set_uid)),
               counter.description});
  }
  return terminal.title("Category " + category.name) + (table.empty() ? "  no counters\n" : table.render(terminal));
}

}  // namespace

std::string heading_text(const mock::Agent& agent, const Terminal& terminal) {
  const protocol::Metadata& metadata = agent.metadata;
  std::string details;
  for (const std::string& part :
       {metadata.info, metadata.software_version, agent.release.empty() ? "" : "Arm NN release " + agent.release,
        metadata.hardware_version}) {
    if (!part.empty()) details += part + ", ";
  }
  const bool is_process = agent.speaks == mock::Protocol::pipe || agent.speaks == mock::Protocol::annotate;
  if (agent.speaks == mock::Protocol::pipe) details += fmt::format("{}-endian, ", name_of(agent.byte_order));
  if (agent.speaks == mock::Protocol::annotate) details += support::counted(agent.annotations.threads, "thread") + ", ";
  return terminal.paragraph(fmt::format("Agent {}: {}{}", agent.id, metadata.process_name,
                                        is_process ? fmt::format(" (pid {})", metadata.pid) : ""),
                            0, support::Ink::bold) +
         terminal.paragraph(details + "from " + agent.source, 2) +
         (agent.labels.empty() ? "" : terminal.paragraph("Labels: " + model::labels_text(agent.labels), 2));
}

std::string directory_text(const mock::Agent& agent, const Terminal& terminal, DirectoryStyle style) {
  if (!agent.has_own_counters()) return {};
  if (!agent.has_directory) return '\n' + terminal.paragraph("No valid counter directory.");
  if (style == DirectoryStyle::gatordmock) return gatordmock_directory_text(*agent.directory);

  const protocol::DirectoryIndex index(std::make_shared<const protocol::Directory>(sorted(*agent.directory)));
  const protocol::Directory& directory = *index.directory();
  Table devices({{"UID", Table::number}, {"Device"}, {"Cores", Table::number}});
  for (const protocol::Device& device : directory.devices)
    devices.add({to_string(device.uid), device.name, to_string(device.cores)});
  Table sets({{"UID", Table::number}, {"Set"}, {"Active at once", Table::number}});
  for (const protocol::CounterSet& set : directory.counter_sets)
    sets.add({to_string(set.uid), set.name, to_string(set.count)});

  std::string out;
  if (!devices.empty()) out += terminal.title("Devices") + devices.render(terminal);
  if (!sets.empty()) out += terminal.title("Counter sets") + sets.render(terminal);
  for (const protocol::Category& category : directory.categories) out += category_text(category, index, terminal);
  return out.empty() ? '\n' + terminal.paragraph("The counter directory is empty.") : out;
}

}  // namespace gatord::report
