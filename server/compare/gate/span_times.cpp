#include "server/compare/gate/span_times.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "server/compare/structure.hpp"

namespace gatord::compare {
namespace {

using Spans = InferenceTimes::Spans;
/// One name's spans in each run.
using SpansByRun = std::vector<const Spans*>;

const InferenceTimes::Family& family_in(const Run& run, const std::string& name) {
  static const InferenceTimes::Family none;
  const auto found = run.times.spans.find(name);
  return found == run.times.spans.end() ? none : found->second;
}

const Spans& member_in(const InferenceTimes::Family& family, const std::string& name) {
  static const Spans none;
  const auto found = family.members.find(name);
  return found == family.members.end() ? none : found->second;
}

void add_member_changes(const InferenceTimes::Family& base, const InferenceTimes::Family& fresh,
                        std::set<std::string>& changes) {
  if (fresh.all.count == 0) return;  // The loss of the whole family is reported already.
  for_each_pair(base.members, fresh.members, [&](const std::string& name, const Spans* was, const Spans* is) {
    if (was == nullptr || is == nullptr) changes.insert((was == nullptr ? "gained span " : "lost span ") + name);
  });
}

/// Whether the numbers name steps (`conv1`) rather than count (`token 7`): every golden run has the same names, often.
bool has_fixed_members(const Runs& runs, const std::string& name) {
  const auto& model = family_in(*runs.front(), name).members;
  return std::ranges::all_of(runs, [&](const Run* run) {
    const InferenceTimes::Family& family = family_in(*run, name);
    std::uint64_t covered = 0;
    for (const auto& [member, spans] : family.members) {
      if (spans.count < enough_samples || !model.contains(member)) return false;
      covered += spans.count;
    }
    return family.members.size() == model.size() && covered == family.all.count;
  });
}

std::size_t fewest_samples(const SpansByRun& item) {
  return std::ranges::min(item, {}, [](const Spans* spans) { return spans->times.size(); })->times.size();
}

std::vector<double> column_of(const Spans& spans, float Spans::Time::*part) {
  std::vector<double> column(spans.times.size());
  std::ranges::transform(spans.times, column.begin(), part);
  return column;
}

std::vector<double> sums_in(const std::vector<SpansByRun>& items, std::size_t run) {
  std::size_t samples = SIZE_MAX;
  for (const SpansByRun& item : items) samples = std::min(samples, item[run]->times.size());
  std::vector<double> sums(samples);
  for (const SpansByRun& item : items) {
    const std::vector<Spans::Time>& times = item[run]->times;
    for (std::size_t i = 0; i < samples; ++i)
      sums[i] += static_cast<double>(item.front()->count) * times[i * times.size() / samples].own_ns;
  }
  return sums;
}

}  // namespace

SpanTimes span_times_of(const Runs& base, const Runs& fresh) {
  Runs runs = base;
  runs.insert(runs.end(), fresh.begin(), fresh.end());
  SpanTimes times;
  std::vector<SpansByRun> items;
  const auto add = [&](const std::string& name, auto spans_in) {
    SpansByRun& item = items.emplace_back();
    for (const Run* run : runs) item.push_back(spans_in(*run));
    const bool has_inner = std::ranges::any_of(item, &Spans::has_inner);
    times.names.push_back(has_inner ? name + " (own time)" : name);
    if (!has_inner || fewest_samples(item) < enough_samples) return;
    SpanTimes::Outer& outer = times.outer.emplace_back(SpanTimes::Outer{name});
    for (std::size_t run = 0; run < runs.size(); ++run)
      (run < base.size() ? outer.base : outer.fresh).push_back({column_of(*item[run], &Spans::Time::whole_ns)});
  };
  for (const auto& family : base.front()->times.spans) {
    const std::string& name = family.first;
    if (!has_fixed_members(base, name)) {
      add(name, [&](const Run& run) { return &family_in(run, name).all; });
      continue;
    }
    for (const Run* run : fresh) add_member_changes(family.second, family_in(*run, name), times.changes);
    for (const auto& member : family.second.members)
      add(member.first, [&](const Run& run) { return &member_in(family_in(run, name), member.first); });
  }
  if (items.empty()) return times;

  // The sum has only as many samples as its rarest span, so spans with a single sample are left out.
  std::vector<SpansByRun> summed = items;
  std::erase_if(summed, [](const SpansByRun& item) { return fewest_samples(item) < 2; });
  if (summed.empty()) summed = items;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    auto& columns = (run < base.size() ? times.base : times.fresh).emplace_back();
    for (const SpansByRun& item : items) columns.push_back(column_of(*item[run], &Spans::Time::own_ns));
    (run < base.size() ? times.base_sum : times.fresh_sum).push_back({sums_in(summed, run)});
  }
  return times;
}

}  // namespace gatord::compare
