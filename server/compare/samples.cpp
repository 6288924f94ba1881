#include "server/compare/samples.hpp"

#include <algorithm>

#include "support/text/text.hpp"

namespace gatord::compare {

void Series::add(double ns, bool is_warmup) {
  if (seen == 0) first = ns;
  ++seen;
  if (is_warmup) {
    warmup_total += ns;
    return;
  }
  total += ns;
  if (count % stride == 0) kept.push_back(ns);
  ++count;
  if (kept.size() < most_kept) return;
  for (std::size_t i = 0; i < most_kept / 2; ++i) kept[i] = kept[2 * i];
  kept.resize(most_kept / 2);
  stride *= 2;
}

void Samples::on_span(const model::Span& span) {
  using Kind = model::Span::Kind;
  if (span.kind >= Kind::other) {
    std::string place = span.lane != nullptr ? " on " + span.lane->title() : "";
    std::size_t order = 0;
    inside_.erase({span.thread, std::string(span.family)});
    if (!span.parent.empty()) {
      const std::string parent = support::without_numbers(span.parent);
      if (inside_.size() > most_families) inside_.clear();
      order = ++inside_[{span.thread, parent}][std::string(span.family)];
      place += " within " + parent;
    }
    // The gate reports a time that was withheld.
    if (span.own_ns) add_other(spans, span, place, order);
    return;
  }
  // A layer's time has that of its kernels, and a wait is for layers.
  if (span.kind == Kind::kernel || span.kind == Kind::wait) return;
  if (!span.has_time) return;
  const auto ns = static_cast<double>(span.end_ns - span.start_ns);
  if (span.kind == Kind::inference) {
    if (ns > 0) layers[{span.network, 0}].add(ns, span.inference <= warmup_);
    return;
  }
  auto& [inference, sum] = running_.try_emplace({span.network, span.position}, span.inference, 0).first->second;
  if (inference != span.inference)
    layers[{span.network, span.position}].add(std::exchange(sum, 0), inference <= warmup_);
  inference = span.inference;
  sum += ns;
}

void Samples::finish() {
  for (const auto& [layer, last] : std::exchange(running_, {})) layers[layer].add(last.second, last.first <= warmup_);
}

void Samples::on_marker(std::string_view name, std::uint64_t thread, std::uint64_t timestamp_ns) {
  if (last_markers_.size() > most_families) last_markers_.clear();
  const auto [entry, is_first] = last_markers_.try_emplace(thread);
  const auto [earlier, start_ns] = std::exchange(entry->second, {std::string(name), timestamp_ns});
  if (is_first || timestamp_ns < start_ns) return;
  const std::string interval = earlier + " to " + entry->second.first;
  const std::string family = support::without_numbers(interval);
  Family& added = add_other(intervals,
                            {.kind = model::Span::Kind::other,
                             .name = interval,
                             .start_ns = start_ns,
                             .end_ns = timestamp_ns,
                             .family = family,
                             .own_ns = timestamp_ns - start_ns},
                            "", 0);
  if (added.markers.empty()) added.markers = {earlier, std::string(name)};
}

Samples::Spans* Samples::part_of(std::map<std::string, Spans>& parts, const std::string& name) {
  if (const auto found = parts.find(name); found != parts.end()) return &found->second;
  if (parts.size() == most_parts || parts_ == most_parts_in_all) return nullptr;
  ++parts_;
  return &parts[name];
}

void Samples::add_time(Spans& spans, const model::Span& span, const std::string& pool) const {
  // One track's long jobs must not make a name small that is on other tracks too.
  if (spans.pool != pool) spans.pool = spans.pool.empty() ? pool : "several tracks";
  const bool is_warmup = spans.own.seen < warmup_;
  spans.own.add(static_cast<double>(span.own_ns.value_or(0)), is_warmup);
  spans.whole.add(static_cast<double>(span.end_ns - span.start_ns), is_warmup);
}

Samples::Family& Samples::add_other(Families& families, const model::Span& span, const std::string& place,
                                    std::size_t order) {
  first_ns = std::min(first_ns, span.start_ns);
  last_ns = std::max(last_ns, span.end_ns);
  const bool is_on_track = span.lane != nullptr && !span.lane->is_channel;
  const std::string pool = is_on_track ? span.lane->title() : std::string(name_of(span.kind));
  const std::string name(span.family);
  Family& family = families[families.size() < most_families || families.contains(name) ? name : "(other names)"];
  for (Spans* named : {&family.all, name == span.name ? nullptr : part_of(family.members, std::string(span.name))}) {
    if (named == nullptr) continue;
    add_time(*named, span, pool);
    Spans* placed = part_of(named->parts, place);
    if (placed == nullptr) continue;
    add_time(*placed, span, pool);
    Spans* ordered = order > 0 ? part_of(placed->parts, " [" + std::to_string(order) + ']') : nullptr;
    if (ordered != nullptr) add_time(*ordered, span, pool);
  }
  return family;
}

}  // namespace gatord::compare
