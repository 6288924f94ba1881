#include "server/ingest/pipe/selection_check.hpp"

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
  return uids;
}

}  // namespace

void SelectionCheck::mark(Uids& marked, Uids uids, UidEntry::Flag flag) {
  for (const Uid uid : marked) uids_[uid].clear(flag);
  marked = std::move(uids);
  for (const Uid uid : marked) uids_.add(uid).flags |= flag;
}

void SelectionCheck::echoed(const protocol::PeriodicSelection& selection, const DirectoryIndex* directory,
                            Findings& findings) {
  mark(stragglers_, active_, UidEntry::straggling);
  mark(active_,
       checked(selection.stops() ? Uids{} : selection.uids, findings.packet_offset() + 12, directory, findings),
       UidEntry::selected);
  if (!selection.stops()) last_period_us_ = selection.period_us;
  has_periodic_ = true;
}

void SelectionCheck::echoed(protocol::JobSelection selection, const DirectoryIndex* directory, Findings& findings) {
  job_ = selection.object_id;
  mark(per_job_, checked(std::move(selection.uids), findings.packet_offset() + 16, directory, findings),
       UidEntry::per_job);
}

bool SelectionCheck::surely_fits_sets(const protocol::CaptureView& capture, const DirectoryIndex& directory) {
  const std::vector<protocol::CounterSet>& sets = directory.directory()->counter_sets;
  places_taken_.resize(sets.size());
  bool fits = true;
  for (std::size_t i = 0; i < capture.size(); ++i) {
    const UidEntry& entry = uids_[capture[i].uid];
    const bool next_core =
        (entry.flags & UidEntry::later_core) != 0 && i > 0 && capture[i - 1].uid + 1 == capture[i].uid;
    if ((entry.flags & UidEntry::unlimited) != 0 || next_core) continue;
    ++places_taken_[entry.set];
    if (places_taken_[entry.set] > sets[entry.set].count) fits = false;
  }
  for (std::size_t i = 0; i < capture.size() && !sets.empty(); ++i) places_taken_[uids_[capture[i].uid].set] = 0;
  return fits;
}

bool SelectionCheck::check(const protocol::CaptureView& capture, std::uint64_t samples_offset,
                           const DirectoryIndex& directory, Findings& findings) {
  const unsigned required = required_flag(capture.job);
  if (required == 0) {
    if (surely_fits_sets(capture, directory)) return true;
    Uids uids(capture.size());
    for (std::size_t i = 0; i < uids.size(); ++i) uids[i] = capture[i].uid;
    return fits_sets(uids, directory, findings);
  }

  // The parts of a job's delta come as periodic captures. Other values of that UID would be findings.
  if (capture.is_part() && (uids_[capture[0].uid].flags & (required | UidEntry::per_job)) == UidEntry::per_job)
    return false;

  std::optional<std::size_t> offender;
  bool straggles = true;
  for (std::size_t i = 0; i < capture.size() && straggles; ++i) {
    const unsigned flags = uids_[capture[i].uid].flags;
    if ((flags & required) != 0) continue;
    offender = i;
    straggles = !capture.job && (flags & UidEntry::straggling) != 0;
  }
  if (!offender) return true;
  // Captures come in order, so no later one can be from before the echo for these counters.
  for (std::size_t i = 0; i < capture.size() && !capture.job; ++i) uids_[capture[i].uid].clear(UidEntry::straggling);
  findings.add({straggles ? Code::straggling_capture : Code::unselected_counter,
                samples_offset + *offender * protocol::sample_size, "captured UID", to_string(capture[*offender].uid),
                "one of the " + to_string((capture.job ? per_job_ : active_).size()) + " in the last echo"});
  return false;
}

bool SelectionCheck::is_period(std::uint64_t timestamp) const {
  return last_period_us_ != 0 && (timestamp == last_period_us_ || timestamp == last_period_us_ * std::uint64_t{1000});
}

}  // namespace gatord::ingest
