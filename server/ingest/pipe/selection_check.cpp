#include "server/ingest/pipe/selection_check.hpp"

#include <algorithm>
#include <utility>

namespace gatord::ingest {
namespace {

using protocol::Code;
using protocol::DirectoryIndex;
using protocol::Uid;
using std::to_string;

bool fits_sets(const std::vector<Uid>& uids, const DirectoryIndex& directory, Findings& findings) {
  const DirectoryIndex::Admission admission = directory.admit(uids);
  if (admission.full_set == nullptr) return true;
  findings.add({Code::set_exceeded, findings.packet_offset(), "active counters",
                to_string(admission.wanted_of_full_set) + " of " + protocol::excerpt(admission.full_set->name),
                "at most " + to_string(admission.full_set->count)});
  return false;
}

std::vector<Uid> checked(std::vector<Uid> uids, std::uint64_t uids_offset, const DirectoryIndex* directory,
                         Findings& findings) {
  if (directory != nullptr) {
    for (std::size_t i = 0; i < uids.size(); ++i) {
      if (directory->counter(uids[i]) != nullptr) continue;
      findings.add(
          {Code::undeclared_selection, uids_offset + 2 * i, "selected UID", to_string(uids[i]), "a declared UID"});
      break;
    }
    fits_sets(uids, *directory, findings);
  }
  std::ranges::sort(uids);
  return uids;
}

}  // namespace

void SelectionCheck::echoed(const protocol::PeriodicSelection& selection, const DirectoryIndex* directory,
                            Findings& findings) {
  stragglers_ = std::move(active_);
  active_ = checked(selection.stops() ? Uids{} : selection.uids, findings.packet_offset() + 12, directory, findings);
  if (!selection.stops()) last_period_us_ = selection.period_us;
  has_periodic_ = true;
}

void SelectionCheck::echoed(protocol::JobSelection selection, const DirectoryIndex* directory, Findings& findings) {
  job_ = selection.object_id;
  per_job_ = checked(std::move(selection.uids), findings.packet_offset() + 16, directory, findings);
}

bool SelectionCheck::check(const protocol::CaptureView& capture, std::uint64_t samples_offset,
                           const DirectoryIndex& directory, Findings& findings) {
  // Several jobs can be selected at once, and we remember only the last.
  const bool has_echo = capture.job ? capture.job->object_id == job_ : has_periodic_;
  Uids uids(capture.size());
  for (std::size_t i = 0; i < uids.size(); ++i) uids[i] = capture[i].uid;
  if (!has_echo) return fits_sets(uids, directory, findings);

  const Uids& selected = capture.job ? per_job_ : active_;
  std::optional<protocol::Problem> problem;
  for (std::size_t i = 0; i < uids.size(); ++i) {
    if (std::ranges::binary_search(selected, uids[i])) continue;
    const bool straggles = !capture.job && std::ranges::binary_search(stragglers_, uids[i]);
    problem = {straggles ? Code::straggling_capture : Code::unselected_counter,
               samples_offset + i * protocol::sample_size, "captured UID", to_string(uids[i]),
               "one of the " + to_string(selected.size()) + " in the last echo"};
    if (!straggles) break;
  }
  if (!capture.job) {
    // Captures come in order, so no later one can be from before the echo for these counters.
    std::ranges::sort(uids);
    std::erase_if(stragglers_, [&](Uid uid) { return std::ranges::binary_search(uids, uid); });
  }
  if (problem) findings.add(*problem);
  return !problem;
}

bool SelectionCheck::is_period(std::uint64_t timestamp) const {
  return last_period_us_ != 0 && (timestamp == last_period_us_ || timestamp == last_period_us_ * std::uint64_t{1000});
}

}  // namespace gatord::ingest
