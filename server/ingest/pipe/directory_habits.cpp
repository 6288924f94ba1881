#include "server/ingest/pipe/directory_habits.hpp"

#include <algorithm>
#include <string>
#include <type_traits>
#include <unordered_set>

namespace gatord::ingest {
namespace {

using model::Findings;
using protocol::Code;

void note_refusal(Findings& findings, std::string field, std::string seen, std::string allowed) {
  findings.add(
      {Code::armnn_would_refuse, findings.packet_offset(), std::move(field), std::move(seen), std::move(allowed)});
}

template <class Record>
void check_records(const std::vector<Record>& records, const std::string& noun, Findings& findings) {
  std::unordered_set<std::string_view> names(records.size());
  for (const Record& record : records) {
    if (record.name.empty() || !names.insert(record.name).second)
      note_refusal(findings, noun + " name", protocol::excerpt(record.name), "a name that is not empty or repeated");
    if constexpr (std::is_same_v<Record, protocol::Device> || std::is_same_v<Record, protocol::CounterSet>) {
      if (record.uid == 0) note_refusal(findings, noun + " UID", "0, which stands for none", "1 or more");
    }
  }
}

}  // namespace

void note_habits(const protocol::Directory& directory, std::string_view release, Findings& findings) {
  check_records(directory.devices, "device", findings);
  check_records(directory.counter_sets, "counter set", findings);
  check_records(directory.categories, "category", findings);
  for (const protocol::Category& category : directory.categories) {
    check_records(category.counters, "counter", findings);
    // Other agents often leave descriptions out, which harms nothing.
    if (const auto bare = std::ranges::find(category.counters, "", &protocol::Counter::description);
        bare != category.counters.end() && !release.empty() && release > "20.02")
      note_refusal(findings, "counter description", "none for " + protocol::excerpt(bare->name), "some text");
  }
  doubt_totals(directory, sends_running_totals(release), findings);
}

void doubt_totals(const protocol::Directory& directory, bool has_running_totals, Findings& findings) {
  for (const protocol::Category& category : directory.categories) {
    const bool ethos_n = category.name == "DriverLibraryCounters" || category.name == "KernelDriverCounters";
    if (ethos_n &&
        std::ranges::count(category.counters, protocol::CounterClass::delta, &protocol::Counter::counter_class) > 0) {
      findings.add({Code::gauges_as_deltas, findings.packet_offset(), "category", protocol::excerpt(category.name),
                    "absolute counters"});
      findings.add_gap({Findings::Figures::counter_totals,
                        "this is a gauge that is declared as a delta; use last (gauges-as-deltas)",
                        {{"", category.name}}});
    }
    if (has_running_totals && category.name == "ArmNN_Runtime")
      findings.add_gap({Findings::Figures::counter_totals,
                        "this release sends running totals; use last (running-totals)",
                        {{"", category.name}}});
  }
}

}  // namespace gatord::ingest
