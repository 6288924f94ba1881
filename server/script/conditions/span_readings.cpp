#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/readings.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using mock::Gap;

constexpr std::array facet_figures{Gap::Figures::span_lanes, Gap::Figures::span_lanes, Gap::Figures::span_threads,
                                   Gap::Figures::span_parents};

/// Spans that are judged together.
struct Spans {
  std::vector<const mock::Timing*> timings;
  std::set<std::string_view> names;
};

/// The spans that a figure is about.
class SpanChoice {
 public:
  SpanChoice(Source& source, const Figure& figure) : source_(source), figure_(figure), index_(source.spans()) {
    for (const Facet facet : {of_channel, of_track, of_thread, of_parent}) {
      if (figure.spans.at(facet) && !failure) add_filter(facet, *figure.spans.at(facet));
    }
    if (failure) return;
    for (const std::size_t span : index_.spans.all.find(figure.name)) add(span);
    if (excess.empty()) excess = index_.spans.doubt_of(figure.name);
  }

  [[nodiscard]] Reading read(std::string name, const Spans& spans) const {
    const mock::Agent& agent = source_.agent;
    Reading reading = read_timings(std::move(name), spans.timings, figure_, 0, "spans");
    reading.add_doubt(agent.trust(Gap::Figures::spans));
    for (const std::string_view span : figure_.kind == Kind::time ? spans.names : std::set<std::string_view>()) {
      const mock::Trust trust = agent.trust(Gap::Figures::span_times, span);
      if (!trust && reading.doubt.empty()) reading.lack = "no time";
      reading.add_doubt(trust);
    }
    reading.add_excess(excess);
    reading.add_doubt(doubt);
    return reading;
  }

  [[nodiscard]] const std::string& any_doubt() const { return excess.empty() ? doubt : excess; }

  std::optional<Readings> failure;
  std::string doubt;
  std::string excess;         ///< Why merged names may bring in spans that were not asked for.
  std::string merged_parent;  ///< One that stands for several matches.
  bool has_name = false;
  Spans all;
  std::map<std::pair<std::string_view, std::string>, Spans> each;  ///< By name, and the words for the place.

 private:
  void add_filter(Facet facet, const std::string& pattern) {
    const mock::Agent& agent = source_.agent;
    if (const mock::Trust trust = agent.trust(facet_figures.at(facet)); !trust) {
      failure = {{}, fmt::format("that {} are not known: {}", name_of(facet_figures.at(facet)), trust.doubt)};
      return;
    }
    const SpanIndex::Matches& matches = filters_[facet] = index_.find(facet, pattern);
    if (facet == of_parent) doubt_parents(pattern, matches);
    if (!matches.empty()) return;
    const std::string_view noun = facet == of_parent ? "span" : facet_words.at(facet);
    failure = any_doubt().empty() ? absent(source_.no_match(noun, pattern, index_.names_of(facet)))
                                  : Readings{{}, "no such name, but " + any_doubt()};
    if (facet == of_thread && agent.thread_names.empty() && !support::parse_integer<std::uint64_t>(pattern))
      failure->failure->append(" (no thread's name is known)");
  }

  void doubt_parents(const std::string& pattern, const SpanIndex::Matches& matches) {
    excess = index_.parents.doubt_of(pattern);
    for (const auto& [parent, words] : matches) {
      const auto& [name, is_folded] = source_.agent.timeline.span_names[parent];
      if (is_folded && name != pattern) merged_parent = name;
      const mock::Trust trust = source_.agent.trust(Gap::Figures::span_times, name);
      if (doubt.empty() && !trust) doubt = fmt::format("it is not known what lies{}: {}", words, trust.doubt);
    }
  }

  /// A thread that ended before its name was read may be one of those that the pattern means.
  void doubt_thread(const mock::SpanGroup& group) {
    const std::optional<std::string>& pattern = figure_.spans[of_thread];
    if (!pattern || !group.thread || filters_[of_thread].contains(*group.thread) || !doubt.empty()) return;
    if (!source_.agent.thread_names.contains(*group.thread) && !support::parse_integer<std::uint64_t>(*pattern))
      doubt = "thread " + std::to_string(*group.thread) + " has such spans too, and its name is not known";
  }

  /// The words for each match that the group belongs to.
  [[nodiscard]] std::set<std::string> places_of(const mock::SpanGroup& group) const {
    std::set<std::string> places{""};
    for (const auto& [facet, matches] : filters_) {
      std::set<std::string> longer;
      for (const SpanIndex::Value value : SpanIndex::values_of(group, facet)) {
        const auto match = matches.find(value);
        if (match == matches.end()) continue;
        for (const std::string& place : places) longer.insert(place + match->second);
      }
      places = std::move(longer);
    }
    return places;
  }

  void add(std::size_t span) {
    const mock::NamedTiming& named = source_.agent.timeline.other_spans[span];
    has_name = true;
    const auto add_to = [&](const std::set<std::string>& places, const mock::Timing& timing) {
      if (places.empty()) return;
      all.timings.push_back(&timing);
      all.names.insert(named.name);
      for (const std::string& place : places) {
        Spans& spans = each[{named.name, place}];
        spans.timings.push_back(&timing);
        spans.names.insert(named.name);
      }
    };
    if (filters_.empty()) return add_to({""}, named.timing);
    for (const mock::SpanGroup* group : index_.groups_of(span)) {
      doubt_thread(*group);
      add_to(places_of(*group), group->timing);
    }
  }

  Source& source_;
  const Figure& figure_;
  SpanIndex& index_;
  std::map<Facet, SpanIndex::Matches> filters_;
};

/// Whether a count of 0 says anything.
bool has_run(const mock::Agent& agent) {
  return agent.timeline.other_spans.size() + agent.timeline.inferences.count + agent.annotations.markers.size() > 0;
}

Readings no_spans(Source& source, const Figure& figure, const SpanChoice& choice) {
  const std::string none = choice.has_name ? "no such span there" : "no such name";
  if (!choice.any_doubt().empty()) return {{}, none + ", but " + choice.any_doubt()};
  if (choice.has_name) return {{}, none};
  return absent(source.no_match("span", figure.name, source.spans().spans.all.names()));
}

}  // namespace

Readings no_annotations_or_timeline(const mock::Agent& agent) {
  return absent(agent.speaks != mock::Protocol::annotate ? no_timeline(agent) : "a process that sent no annotation");
}

Readings read_span(Source& source, const Figure& figure) {
  if (source.agent.timeline.packets == 0) return no_annotations_or_timeline(source.agent);
  SpanChoice choice(source, figure);
  if (choice.failure) return *choice.failure;
  if (choice.each.empty()) return no_spans(source, figure, choice);
  // A span of exactly that name is all that the name means.
  if (choice.each.begin()->first.first == figure.name && figure.spans == SpanFilter()) choice.excess.clear();
  if (!choice.merged_parent.empty() && figure.measure != Measure::max && choice.excess.empty())
    choice.excess = "the parents are counted together, as " + protocol::excerpt(choice.merged_parent);
  Readings readings;
  for (const auto& [key, spans] : choice.each) {
    readings.all.push_back(choice.read(std::string(key.first), spans));
    readings.all.back().place = key.second;
  }
  return readings;
}

Readings read_spans(Source& source, const Figure& figure) {
  if (source.agent.timeline.packets == 0) return no_annotations_or_timeline(source.agent);
  const SpanChoice choice(source, figure);
  if (choice.failure) return *choice.failure;
  // A bound on time would hold for any misspelt name, so only a count can be 0.
  if (choice.each.empty() && figure.kind == Kind::time) return no_spans(source, figure, choice);
  Reading reading = choice.read(figure.name, choice.all);
  if (figure.measure == Measure::count && has_run(source.agent)) reading.lack.clear();
  reading.details = some_of({choice.all.names.begin(), choice.all.names.end()});
  return {{reading}, {}, !choice.has_name && reading.doubt.empty()};
}

Readings read_unfinished(Source& source, const Figure& /*figure*/) {
  const mock::Agent& agent = source.agent;
  if (agent.timeline.packets == 0) return no_annotations_or_timeline(agent);
  Reading reading{"", real(agent.timeline.unfinished_spans + agent.timeline.open_spans)};
  for (const Gap::Figures figures : {Gap::Figures::layers, Gap::Figures::inferences, Gap::Figures::spans})
    reading.add_doubt(agent.trust(figures));
  // A span whose end cannot be told may have none.
  for (const mock::SpanName& span : agent.timeline.span_names)
    reading.add_doubt(agent.trust(Gap::Figures::span_times, span.name));
  if (const mock::Finding* first = agent.find_finding("unfinished-span")) reading.details = first->message();
  return {{reading}};
}

}  // namespace gatord::script
