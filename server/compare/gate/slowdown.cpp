#include "server/compare/gate/slowdown.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gatord::compare {
namespace {

/// The part of the threshold that a slowdown must surely have. It keeps out the bias that preemption gives a median.
constexpr double sure_part = 0.4;
/// A time that moved by less than this, about 4%, is steady.
constexpr double steady_margin = 0.04;

void decide(const Median& base, const Median& fresh, double threshold, Comparison& result) {
  result.samples = std::min(base.values.size(), fresh.values.size());
  result.verdict = Verdict::too_few;
  if (result.samples < 2) return;
  const double step = fresh.middle - base.middle;
  const double low = step - std::hypot(fresh.below, base.above);
  const double high = step + std::hypot(fresh.above, base.below);
  result.change = {std::exp(step), std::exp(low), std::exp(high)};
  // The slack keeps a change of exactly the threshold inside it.
  const double limit = std::log(threshold) + 1e-6;
  if (step > limit && low > sure_part * limit)
    result.verdict = Verdict::slower;
  else if (high > limit)
    result.verdict = result.samples < enough_samples ? Verdict::too_few : Verdict::too_noisy;
  else
    result.verdict = step < -limit && high < 0 ? Verdict::faster : Verdict::unchanged;
}

/// The time of the largest item that is as fast as it was, or 0. Its median is within `margin`, and surely within
/// `most`.
double largest_steady_ns(const std::vector<Times>& base, const std::vector<Times>& fresh,
                         const std::vector<std::size_t>& items, double margin, double most) {
  double largest = 0;
  for (const std::size_t item : items) {
    const Median& was = base[item].median;
    const Median& is = fresh[item].median;
    const double step = std::fabs(is.middle - was.middle);
    if (step < margin && step + std::hypot(is.above, was.below) < most)
      largest = std::max(largest, base[item].typical_ns());
  }
  return largest;
}

/// Whether `slow` took longer than `quick` every time, while an item of like size was steady.
bool stands_out(const Times& slow, const Times& quick, double steady_ns, double margin) {
  return slow.median.values.front() > quick.median.values.back() + margin && steady_ns > quick.typical_ns() / 4;
}

bool others_were_faster(const Times& was, const Times& is, double margin) {
  return Median(is.speed).middle < was.top_speed - margin;
}

void compare_with_others(const Times& was, const Times& is, const Comparison& own, double threshold,
                         Comparison& result) {
  decide(Median(was.relative), Median(is.relative), threshold, result);
  if (!result.change) return;
  result.is_relative = true;
  // The others may have been optimized, and getting faster must not fail the one that was not.
  const double margin = std::min(steady_margin, sure_part * std::log(threshold));
  if (others_were_faster(was, is, margin) || is.median.middle <= was.median.values.front()) {
    Median slow_base = was.median;
    slow_base.middle = std::max(slow_base.middle, slow_base.values[slow_base.values.size() * 3 / 4]);
    Comparison absolute = result;
    decide(slow_base, is.median, threshold, absolute);
    if (absolute.change && absolute.change->estimate < result.change->estimate &&
        result.verdict <= Verdict::too_noisy) {
      result = own;
      result.verdict = absolute.verdict;
    }
  }
  // Beside layers that became slower, one that stayed as it was only seems faster.
  if (result.verdict == Verdict::faster && result.new_ns * threshold > result.base_ns)
    result.verdict = Verdict::unchanged;
}

/// A busy machine interrupts a layer once more in some inferences than in others, and the median can land on either
/// side. So in a noisy run, a slowdown must also show beside the layers that are interrupted as often or more: in the
/// median, and in the fastest time.
void doubt_slowdowns(const std::vector<Times>& base, const std::vector<Times>& fresh, std::vector<std::size_t> items,
                     double threshold, std::vector<Comparison>& results) {
  const auto median_over = [](const std::vector<std::size_t>& some, const auto& value_of) {
    Values values(some.size());
    std::ranges::transform(some, values.begin(), value_of);
    return median_of(sorted_values({values}));
  };
  const auto change_of = [&](std::size_t item) { return results[item].change.value_or(Change()); };
  const auto width = [&](std::size_t item) { return std::log(change_of(item).high / change_of(item).low); };
  const auto step = [&](std::size_t item) { return std::log(change_of(item).estimate); };
  const auto fastest = [&](std::size_t item) {
    return fresh[item].median.values.front() - base[item].median.values.front();
  };
  const double limit = std::log(threshold);
  if (median_over(items, width) <= 1.5 * limit) return;

  std::ranges::sort(items, {}, [&](std::size_t item) { return base[item].typical_ns(); });
  constexpr std::size_t reach = 8;
  for (std::size_t at = 0; at < items.size(); ++at) {
    const std::size_t item = items[at];
    if (results[item].verdict != Verdict::slower) continue;
    std::vector<std::size_t> near;
    for (std::size_t i = at - std::min(at, reach); i < std::min(items.size(), at + reach + 1); ++i) {
      if (i != at) near.push_back(items[i]);
    }
    const auto is_shorter = [&](std::size_t other) { return base[other].typical_ns() < base[item].typical_ns() / 1.5; };
    if (!is_shorter(near.back())) std::erase_if(near, is_shorter);
    if (step(item) - median_over(near, step) <= limit || fastest(item) <= median_over(near, fastest))
      results[item].verdict = Verdict::too_noisy;
  }
}

/// Whether it is surely slower by a part of the threshold, and perhaps by more than all of it.
bool may_be_slower(const Comparison& comparison, double threshold) {
  const std::optional<Change>& change = comparison.change;
  return change && comparison.verdict <= Verdict::too_noisy && change->low > std::pow(threshold, sure_part);
}

/// Compares the first of two items with the second alone.
Comparison compare_pair(std::vector<Times> base, std::vector<Times> fresh, double threshold, bool paired) {
  take_out_speed(base, base, {0, 1}, paired);
  take_out_speed(fresh, base, {0, 1}, paired);
  Comparison result;
  decide(Median(base.front().relative), Median(fresh.front().relative), threshold, result);
  return result;
}

/// If most items changed, their median takes that for the machine. Those that did not change show it up.
void correct_by_own_times(const std::vector<Times>& base, const std::vector<Times>& fresh,
                          const std::vector<std::size_t>& items, const std::vector<Comparison>& own, double threshold,
                          bool paired, std::vector<Comparison>& results) {
  const double steady_ns = largest_steady_ns(base, fresh, items, steady_margin, 2 * steady_margin);
  const bool is_no_slower_machine = std::ranges::any_of(items, [&](std::size_t item) {
    return stands_out(fresh[item], base[item], steady_ns, steady_margin) ||
           stands_out(base[item], fresh[item], steady_ns, steady_margin) ||
           others_were_faster(base[item], fresh[item], steady_margin);
  });
  const double margin = sure_part * std::log(threshold);
  const double reference_ns = largest_steady_ns(base, fresh, items, margin, margin);
  const std::size_t least_slowed = std::ranges::min(items, {}, [&](std::size_t item) {
    const std::optional<Change>& change = results[item].change;
    return change ? change->high : HUGE_VAL;
  });
  const auto may_be_slower_than_least = [&](std::size_t item) {
    return may_be_slower(own[item], threshold) &&
           may_be_slower(
               compare_pair({base[item], base[least_slowed]}, {fresh[item], fresh[least_slowed]}, threshold, paired),
               threshold);
  };
  for (const std::size_t item : items) {
    Comparison& result = results[item];
    const bool grew = own[item].verdict == Verdict::slower;
    if (result.verdict == Verdict::slower) {
      if (grew && is_no_slower_machine) result = own[item];
    } else if (grew && stands_out(fresh[item], base[item], reference_ns, margin)) {
      result = own[item];
    } else if (is_undecided(result.verdict) ? is_no_slower_machine && own[item].verdict <= Verdict::too_noisy
                                            : is_no_slower_machine || may_be_slower_than_least(item)) {
      // An undecided item stays undecided, since a faster machine can hide a slowdown in the own times.
      result = own[item];
      if (grew) result.verdict = Verdict::no_reference;
    }
  }
}

}  // namespace

std::vector<Comparison> compare_items(const Side& base_side, const Side& fresh_side, double threshold, bool paired) {
  const std::size_t count = base_side.front().size();
  std::vector<Times> base;
  std::vector<Times> fresh;
  for (std::size_t item = 0; item < count; ++item) {
    base.emplace_back(base_side, item);
    fresh.emplace_back(fresh_side, item);
  }
  const auto total = [](const std::vector<Times>& side) {
    return std::accumulate(side.begin(), side.end(), 1e-9,
                           [](double sum, const Times& one) { return sum + one.weight(); });
  };
  const double base_total = total(base);
  const double fresh_total = total(fresh);
  // Among hundreds of like layers, none has 1%.
  const double least_share = std::min(0.01, 0.5 / static_cast<double>(count));
  std::vector<Comparison> results(count);
  std::vector<std::size_t> items;
  for (std::size_t item = 0; item < count; ++item) {
    const double share = std::max(base[item].weight() / base_total, fresh[item].weight() / fresh_total);
    const std::size_t samples = std::min(base[item].median.values.size(), fresh[item].median.values.size());
    results[item] = {share < least_share ? Verdict::too_small : Verdict::too_few, base[item].typical_ns(),
                     fresh[item].typical_ns(), share, samples};
    if (share >= least_share && samples >= 2) items.push_back(item);
  }
  std::vector<Comparison> own = results;
  for (const std::size_t item : items) decide(base[item].median, fresh[item].median, threshold, own[item]);
  if (items.size() < 2) {
    for (Comparison& only : own) {
      if (only.verdict == Verdict::slower) only.verdict = Verdict::no_reference;
    }
    return own;
  }

  take_out_speed(base, base, items, paired);
  take_out_speed(fresh, base, items, paired);
  find_top_speeds(base, items);
  for (const std::size_t item : items)
    compare_with_others(base[item], fresh[item], own[item], threshold, results[item]);
  if (paired) doubt_slowdowns(base, fresh, items, threshold, results);
  correct_by_own_times(base, fresh, items, own, threshold, paired, results);
  return results;
}

Comparison compare_plainly(const Side& base_side, const Side& fresh_side, double threshold) {
  const Times base(base_side, 0);
  const Times fresh(fresh_side, 0);
  Comparison result{.base_ns = base.typical_ns(), .new_ns = fresh.typical_ns(), .share = 1};
  decide(base.median, fresh.median, threshold, result);
  return result;
}

}  // namespace gatord::compare
