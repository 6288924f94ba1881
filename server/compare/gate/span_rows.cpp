#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "server/compare/gate/rows.hpp"
#include "server/compare/pairs.hpp"

namespace gatord::compare {
namespace {

using Spans = Samples::Spans;
using Parts = std::map<std::string, Spans>;
using SpansByRun = std::vector<const Spans*>;

/// Whether the parts are all of the whole, have the model's names, and each come that often.
bool is_made_like(const Spans& whole, const Parts& parts, const Parts& model, std::uint64_t least) {
  std::uint64_t covered = 0;
  for (const auto& [name, part] : parts) {
    if (part.own.seen < least || !model.contains(name)) return false;
    covered += part.own.seen;
  }
  return parts.size() == model.size() && covered == whole.own.seen;
}

/// Lays out the spans, or the intervals between markers.
class SpanRows {
 public:
  SpanRows(const Sides& sides, Samples::Families Samples::*families, std::string noun, std::vector<Change>& changes)
      : sides_(sides), noun_(std::move(noun)), changes_(changes) {
    for (const auto& entry : sides.runs.front()->samples.*families) {
      std::vector<const Samples::Family*> family;
      for (const Run* run : sides.runs) {
        const auto found = (run->samples.*families).find(entry.first);
        if (found != (run->samples.*families).end()) family.push_back(&found->second);
      }
      if (family.size() == sides.runs.size()) add_family(entry.first, family);
    }
  }

  void add_to(std::vector<Group>& groups) {
    if (rows_.empty()) return;
    const Samples& first = sides_.runs.front()->samples;
    weigh(rows_, static_cast<double>(first.last_ns - first.first_ns));
    groups.push_back({noun_ + 's', noun_, rows_, sum_of(rows_, !sides_.is_paired)});
    groups.insert(groups.end(), outer_.begin(), outer_.end());
  }

 private:
  /// Numbers name steps (`conv1`), and do not count (`token 7`), if every base run has the same names, often.
  void add_family(const std::string& name, const std::vector<const Samples::Family*>& family) {
    const Samples::Family& model = *family.front();
    SpansByRun all;
    bool has_steps = true;
    for (const Samples::Family* run : family) {
      if (all.size() < sides_.base_count)
        has_steps &= is_made_like(run->all, run->members, model.members, enough_samples);
      all.push_back(&run->all);
    }
    if (!has_steps) return add_places(name, all);
    std::map<std::string, SpansByRun> steps;
    for (const Samples::Family* run : family) {
      for_each_pair(model.members, run->members, [&](const std::string& step, const Spans* was, const Spans* is) {
        if (was != nullptr && is != nullptr) return steps[step].push_back(is);
        if (is_ignored(step, sides_.ignored)) return;
        changes_.push_back({Change::Kind::structure, (was == nullptr ? "gained " : "lost ") + noun_ + ' ' + step});
      });
    }
    for (const auto& [step, spans] : steps) {
      if (spans.size() == family.size()) add_places(step, spans);
    }
  }

  /// Empty unless every run has the same parts. A single one has no name.
  static std::map<std::string, SpansByRun> split(const SpansByRun& spans, std::uint64_t least) {
    std::map<std::string, SpansByRun> parts;
    for (const Spans* run : spans) {
      if (!is_made_like(*run, run->parts, spans.front()->parts, least)) return {};
      for (const auto& [name, part] : run->parts) parts[run->parts.size() > 1 ? name : ""].push_back(&part);
    }
    return parts;
  }

  void add_places(const std::string& name, const SpansByRun& spans) {
    const auto places = split(spans, 1);
    if (places.empty()) add_row(name, spans);
    for (const auto& [place, placed] : places) {
      const auto orders = split(placed, enough_samples);
      if (orders.empty()) add_row(name + place, placed);
      for (const auto& [order, ordered] : orders) add_row(fmt::format("{}{}{}", name, order, place), ordered);
    }
  }

  void add_row(const std::string& name, const SpansByRun& spans) {
    std::vector<const Series*> own;
    std::vector<const Series*> whole;
    bool has_inner = false;
    for (const Spans* run : spans) {
      own.push_back(&run->own);
      whole.push_back(&run->whole);
      has_inner |= run->own.first < run->whole.first || run->own.total < run->whole.total;
    }
    rows_.push_back(row_of(has_inner ? name + " (own time)" : name, own, sides_, true));
    rows_.back().pool = spans.front()->pool;
    // Own times stay as they were if a span only holds more. But one around a stored run tells only its length.
    if (has_inner && (sides_.is_paired || whole.front()->seen >= enough_samples))
      outer_.push_back({"span " + name, noun_, {}, row_of(name, whole, sides_, true)});
  }

  const Sides& sides_;
  std::string noun_;
  std::vector<Change>& changes_;
  std::vector<Row> rows_;
  std::vector<Group> outer_;
};

/// Markers that change their order keep their names, so only their intervals show it.
void add_lost_intervals(const Sides& sides, std::vector<Change>& changes) {
  const std::span<const Run* const> runs(sides.runs);
  for (const auto& entry : runs.front()->samples.intervals) {
    const std::string& name = entry.first;
    const auto count_in = [&](const Run* run) -> std::uint64_t {
      const auto found = run->samples.intervals.find(name);
      return found == run->samples.intervals.end() ? 0 : found->second.all.own.seen;
    };
    const bool is_usual = std::ranges::all_of(runs.first(sides.base_count),
                                              [&](const Run* run) { return count_in(run) >= enough_samples; });
    const bool is_lost = std::ranges::count(runs, 0U, count_in) > 0;
    const auto is_excused = [&](const std::string& part) { return is_ignored(part, sides.ignored); };
    if (is_usual && is_lost && !is_excused(name) && std::ranges::none_of(entry.second.markers, is_excused))
      changes.push_back({Change::Kind::structure, "lost interval " + name});
  }
}

}  // namespace

std::vector<Group> span_groups(const Sides& sides, std::vector<Change>& changes) {
  std::vector<Group> groups;
  SpanRows(sides, &Samples::spans, "span", changes).add_to(groups);
  SpanRows(sides, &Samples::intervals, "interval", changes).add_to(groups);
  add_lost_intervals(sides, changes);
  return groups;
}

}  // namespace gatord::compare
