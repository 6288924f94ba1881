#include "server/compare/learn.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/compare/kinds.hpp"
#include "server/compare/span_subjects.hpp"
#include "server/script/conditions/counter_figures.hpp"
#include "server/script/conditions/grammar.hpp"
#include "server/script/judge.hpp"
#include "server/script/parser.hpp"
#include "server/verdict/answer.hpp"
#include "support/text/text.hpp"

namespace gatord::compare {
namespace {

using script::Reading;
using Names = std::set<std::string>;

/// Lists that are longer than this are summed up by kind.
constexpr std::size_t most_listed = 24;

std::string quote(std::string_view name) { return script::Words::quoted(name); }

/// Globs for the commonest kinds among names: "Conv2D:0:2" gives "Conv2D:*", and "conv_3" gives "conv_*".
Names globs_of(const Names& names) {
  std::map<std::string, std::size_t> uses;
  for (const std::string& name : names) {
    const std::size_t separator = name.find_first_of(":/");
    const std::size_t end = separator != std::string::npos ? separator + 1 : name.find_first_of("0123456789");
    if (end != 0) ++uses[end == std::string::npos ? name : name.substr(0, end) + '*'];
  }
  std::vector<std::pair<std::string, std::size_t>> kinds(uses.begin(), uses.end());
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
  Names globs;
  for (std::size_t i = 0; i < std::min(kinds.size(), most_listed / 2); ++i) globs.insert(kinds[i].first);
  return globs;
}

/// The next of 1, 2, 5, 10, 20 and so on.
std::string round_time_up(long double ns) {
  std::uint64_t us = 100;
  while (static_cast<long double>(us) * 1000 < ns) us = fmt::to_string(us).front() == '2' ? us / 2 * 5 : us * 2;
  return us % 1'000'000 == 0 ? fmt::format("{}s", us / 1'000'000)
         : us % 1000 == 0    ? fmt::format("{}ms", us / 1000)
                             : fmt::format("{}us", us);
}

/// Proposes lines, and keeps those that the judge passes on every run.
class Learner {
 public:
  /// It learns from the kind's own agents. Its lines hold for all that its name means.
  Learner(const AgentKind& kind, std::uint32_t warmup, Learnt& learnt)
      : runs_(kind.own), first_(*kind.own.front()), warmup_(warmup), learnt_(learnt) {
    for (const auto& run : kind.matches) all_.records.push_back({.speaks = run->speaks, .id = run->id, .agent = run});
  }

  void learn(bool with_times) {
    learn_stream();
    learn_directory();
    learn_totals();
    learn_networks();
    learn_spans();
    if (with_times) learn_times();
  }

 private:
  void begin(std::string heading) { heading_ = std::move(heading); }
  void write(const std::string& line) {
    if (!heading_.empty()) learnt_.text += "\n# " + support::printable(std::exchange(heading_, {})) + '\n';
    learnt_.text += line + '\n';
  }
  void leave_out(std::string_view what, std::string_view why) {
    ++learnt_.checks_left_out;
    write(support::printable(fmt::format("# Not learnt: {} ({})", what, why)));
  }

  /// Writes the line if it holds, and otherwise why it does not.
  bool expect(const std::string& condition) {
    const auto [known, is_new] = tried_.try_emplace(condition);
    if (!is_new) return known->second;
    script::Condition parsed = script::parse_condition(condition);
    parsed.warmup = warmup_;
    const mock::Outcome outcome = verdict::answer(all_, parsed, judges_).outcome;
    if (outcome.passed)
      write("EXPECT " + condition);
    else
      leave_out(condition, outcome.explanation);
    known->second = outcome.passed;
    return outcome.passed;
  }

  script::Readings read(const std::string& figure, const mock::Agent& run) {
    script::Words words(figure);
    return judges_.of(run).read(script::read_figure(words), warmup_);
  }

  /// Whether all that a glob matches in the first run have one value.
  bool is_uniform(const std::string& figure) {
    const std::vector<Reading> readings = read(figure, first_).all;
    return std::ranges::all_of(readings, [&](const Reading& reading) {
      return reading.value == readings.front().value && reading.text == readings.front().text;
    });
  }
  bool has_backend(const std::string& layer) {
    return std::ranges::any_of(read(layer + " backend", first_).all,
                               [](const Reading& reading) { return !reading.text.empty(); });
  }

  /// Expects the value that the first run has.
  bool expect_same(const std::string& figure) {
    const auto [readings, failure, is_absent] = read(figure, first_);
    if (readings.empty()) {
      leave_out(figure, failure.value_or("nothing to read"));
      return false;
    }
    const long double value = readings.front().value;
    const std::string& text = readings.front().text;
    const bool is_backend = figure.ends_with(" backend");
    if (is_backend && text.empty()) return false;
    if (is_backend || figure.ends_with(" units") || figure.ends_with(" class"))
      return expect(figure + " == " + quote(text));
    const bool is_whole = value == std::floor(value) && value >= 0 && value <= UINT64_MAX;
    if (is_whole) return expect(fmt::format("{} == {:.0f}", figure, value));
    return expect(fmt::format("{} == {}", figure, static_cast<double>(value)));
  }
  /// Expects the first run's count, or else that there are some.
  void expect_count(const std::string& figure) {
    const bool is_same_in_all = expect_same(figure);
    if (!is_same_in_all) expect(figure + " > 0");
  }

  void learn_stream() {
    begin("The stream");
    if (script::Role::of(first_) == script::Role::pipe) {
      const bool is_accepted = expect("gatord accepts");
      if (is_accepted) expect("gatord losses == 0");
    }
    expect("warnings == 0");
    if (first_.timeline.packets > 0) expect("unfinished == 0");
    if (first_.jobs.paired > 0) leave_out("jobs > 0", "it needs the JOB line of the runs");
  }

  static std::string counter_of(const mock::Series& names) {
    if (names.qualifier.empty()) return "counter " + quote(names.name);
    return "counter " + quote(names.category + '/' + names.name) +
           (names.device.empty() ? "" : " device " + quote(names.device));
  }

  void learn_directory() {
    const protocol::Directory& directory = *first_.directory;
    begin("The counter directory");
    if (first_.speaks == mock::Protocol::pipe) {
      for (const auto& device : directory.devices) expect_same("device " + quote(device.name) + " cores");
    }
    for (const auto& set : directory.counter_sets) expect_same("set " + quote(set.name) + " count");
    for (const auto& category : directory.categories) expect_same("category " + quote(category.name) + " counters");
    Names counters;
    for (const script::CounterFigures& counter : counters_) {
      counters.insert(counters_.size() <= 2 * most_listed ? counter_of(counter.names)
                                                          : "counter " + quote(counter.names.category + "/*"));
    }
    for (const std::string& counter : counters) {
      expect_same(counter + " class");
      expect_same(counter + " units");
      if (!directory.devices.empty()) expect_same(counter + " cores");
    }
  }

  /// One run cannot show whether a total grows with time. A counter that is never 0 is assumed to.
  [[nodiscard]] bool may_grow_with_time(const script::CounterFigures& counter) const {
    return runs_.size() == 1 && first_.speaks != mock::Protocol::annotate && counter.min != 0 &&
           counter.names.category != "ArmNN_Runtime" &&
           counter.total != static_cast<long double>(first_.timeline.inferences.count);
  }

  void learn_totals() {
    begin("Totals that all runs agree on");
    std::size_t lines = 0;
    for (const script::CounterFigures& counter : counters_) {
      if (counter.samples == 0 || counter.names.counter_class != protocol::CounterClass::delta) continue;
      ++lines;
      if (lines > 2 * most_listed) continue;
      if (lines == 1) learn_selection();
      const std::string figure = counter_of(counter.names) + " total";
      if (may_grow_with_time(counter))
        expect(figure + (counter.total > 0 ? " > 0" : " < 0"));
      else
        expect_count(figure);
    }
    if (lines > 2 * most_listed)
      leave_out("the totals of " + support::counted(lines - 2 * most_listed, "more counter"), "too many to list");
  }

  /// The default selection leaves out counters past the limit of their set.
  void learn_selection() {
    const protocol::DirectoryIndex directory(first_.directory);
    const std::vector<protocol::Uid> usual = directory.admit(directory.all_uids()).uids;
    const auto is_usual = [&](protocol::Uid uid) { return std::ranges::binary_search(usual, uid); };
    if (!first_.selection || std::ranges::all_of(first_.selection->uids, is_usual)) return;
    Names names;
    for (const protocol::Uid uid : first_.selection->uids) {
      if (const auto* entry = directory.counter(uid))
        names.insert(quote(entry->category->name + '/' + entry->counter->name));
    }
    std::string line = fmt::format("SET {}us", first_.selection->period_us);
    for (const std::string& name : names) line += ' ' + name;
    write(line);
  }

  void learn_networks() {
    const mock::Timeline& timeline = first_.timeline;
    if (timeline.networks.empty() && timeline.inferences.count == 0) return;
    begin("Networks");
    expect_same("networks");
    expect_count("inferences");
    if (!timeline.kernels.empty()) expect_same("kernels \"*\" count");
    if (timeline.networks.size() > most_listed / 2) leave_out("each network by itself", "too many to list");
    if (timeline.networks.size() == 1 || timeline.networks.size() > most_listed / 2) return learn_layers(0);
    for (const mock::Network& network : timeline.networks) learn_layers(network.number);
  }

  static std::string in_network(std::uint32_t number) { return number == 0 ? "" : fmt::format(" network {}", number); }

  /// Layers of one name can be on several backends. Then it expects their number, and that each has a backend.
  void learn_backend(const std::string& name_and_network) {
    const std::string layer = "layer " + name_and_network;
    const bool has_one_backend = expect_same(layer + " backend");
    if (has_one_backend) return;
    const bool has_fixed_count = expect_same("layers " + name_and_network + " count");
    if (has_fixed_count && has_backend(layer)) expect(layer + " backend != \"\"");
  }

  /// For one network, or with 0 for all.
  void learn_layers(std::uint32_t network) {
    const std::string where = in_network(network);
    std::map<std::string, Names> by_backend;
    Names names;
    for (const mock::Layer& layer : first_.timeline.layers) {
      if (network != 0 && layer.network != network) continue;
      names.insert(layer.name);
      if (layer.backends.size() == 1 && !layer.input_or_output) by_backend[layer.backends.front()].insert(layer.name);
    }
    begin(network == 0 ? "Layers and their backends" : fmt::format("Network {}", network));
    expect_count("inferences" + where);
    expect_same("layers \"*\"" + where + " count");
    for (const auto& [backend, layers] : by_backend) expect_same("backend " + quote(backend) + where + " layers");
    const std::string executions = "layer \"*\"" + where + " executions";
    bool all_alike = is_uniform(executions);
    if (all_alike) all_alike = expect_same(executions);
    if (!all_alike) expect_count("layers \"*\"" + where + " executions");
    if (names.size() <= most_listed) {
      for (const std::string& name : names) {
        learn_backend(quote(name) + where);
        if (!all_alike) expect_same("layer " + quote(name) + where + " executions");
      }
      return;
    }
    write(fmt::format("# These {} layers are too many to list, so they are checked by kind.", names.size()));
    for (const std::string& glob : globs_of(names)) {
      expect_same("layers " + quote(glob) + where + " count");
      if (const std::string figure = "layer " + quote(glob) + where + " backend"; is_uniform(figure))
        expect_same(figure);
    }
    // Two layers that change places between backends leave every count as it was.
    for (const auto& [backend, layers] : by_backend) {
      if (layers.size() > most_listed || by_backend.size() == 1) continue;
      for (const std::string& name : layers) expect_same("layer " + quote(name) + where + " backend");
    }
  }

  void learn_counts(const std::string& subject, const Names& names) {
    if (names.size() > most_listed) {
      write(fmt::format("# These {} names are too many to list, so they are checked by kind.", names.size()));
      expect_count(subject + "s \"*\" count");
    }
    for (const std::string& name : names.size() > most_listed ? globs_of(names) : names)
      expect_count(subject + (names.size() > most_listed ? "s " : " ") + quote(name) + " count");
  }

  /// The first few.
  Names some_of(const Names& subjects, std::string_view what) {
    constexpr std::size_t most = 2 * most_listed;
    if (subjects.size() <= most) return subjects;
    leave_out(fmt::format("{} more {}", subjects.size() - most, what), "too many to list");
    return {subjects.begin(), std::next(subjects.begin(), most)};
  }

  void learn_spans() {
    Names spans;
    for (const mock::NamedTiming& span : first_.timeline.other_spans) spans.insert(span.name);
    begin("Spans");
    learn_counts("span", spans);
    const bool has_scopes =
        std::ranges::count(first_.timeline.other_spans, std::string_view("channel"), &mock::NamedTiming::kind) > 0 &&
        first_.count_finding("replaced-span") == 0;
    if (has_scopes) expect("finding replaced-span == 0");
    begin("Where the spans are");
    for (const std::string& subject : some_of(span_subjects_.places, "places of spans"))
      expect_count(subject + " count");
    Names markers;
    for (const mock::Marker& marker : first_.annotations.markers) markers.insert(marker.name);
    begin("Markers");
    learn_counts("marker", markers);
  }

  void bound(const std::string& subject, const std::string& measure = "p50") {
    const std::string figure = subject + ' ' + measure;
    constexpr long double headroom = 3;
    long double slowest = 0;
    for (const auto& run : runs_) {
      for (const Reading& reading : read(figure, *run).all) slowest = std::max(slowest, reading.value);
    }
    if (slowest > 0 && slowest < 1e15L)
      expect(figure + " < " + round_time_up(headroom * slowest));
    else
      leave_out("a bound on " + figure, "the runs have no such time");
  }

  void learn_times() {
    constexpr double least_share = 0.05;
    begin("Times: at least three times the slowest median that was seen. To find small slowdowns, use diff --slower.");
    const mock::Timeline& timeline = first_.timeline;
    const bool by_network = timeline.networks.size() > 1 && timeline.networks.size() <= most_listed / 2;
    if (!by_network && timeline.inferences.count > 0) bound("inferences");
    for (std::uint32_t network = 1; by_network && network <= timeline.networks.size(); ++network)
      bound("inferences" + in_network(network));
    if (timeline.networks.size() > most_listed / 2) leave_out("bounds on the layers' times", "too many networks");
    for (const mock::Layer& layer : timeline.layers) {
      if (layer.share >= least_share && timeline.networks.size() <= most_listed / 2)
        bound("layer " + quote(layer.name) + in_network(by_network ? layer.network : 0));
    }
    Names names;
    for (const mock::NamedTiming& span : timeline.other_spans) names.insert(span.name);
    for (const std::string& name : names.size() > most_listed ? globs_of(names) : names)
      bound((names.size() > most_listed ? "spans " : "span ") + quote(name));
    learn_times_of_places(names.size() > most_listed ? Names() : names);
  }

  void learn_times_of_places(const Names& names) {
    for (const std::string& name : names) {
      const std::string on_each_thread = "span " + quote(name) + " thread \"*\"";
      if (read(on_each_thread + " count", first_).all.size() > 1) bound(on_each_thread);
    }
    for (const std::string& subject : some_of(span_subjects_.apart, "bounds on spans in their places")) bound(subject);
    for (const std::string& subject : some_of(span_subjects_.paces, "bounds on the gaps of markers")) {
      bound(subject);
      bound(subject, "period");
      if (span_subjects_.slow_starts.contains(subject)) bound(subject, "first");
    }
  }

  ledger::Selection all_;
  const Agents& runs_;
  const mock::Agent& first_;
  std::vector<script::CounterFigures> counters_ = script::counter_figures(first_);
  SpanSubjects span_subjects_ = span_subjects(first_);
  verdict::Judges judges_;
  std::uint32_t warmup_;
  Learnt& learnt_;
  std::map<std::string, bool> tried_;
  std::string heading_;
};

bool has_several_inferences(const std::shared_ptr<const mock::Agent>& run) {
  const mock::Timeline& timeline = run->timeline;
  return timeline.inferences.count > 1 && std::ranges::all_of(timeline.networks, [](const mock::Network& network) {
           return network.inferences.count != 1;
         });
}

}  // namespace

Learnt learn(const Agents& runs, bool with_times) {
  Names programs;
  for (const auto& run : runs) programs.insert(quote(run->metadata.process_name));
  Learnt learnt{fmt::format("# Learnt by gatord-mock from {} of {}. Delete what is not meant to stay the same.\n",
                            support::counted(runs.size(), "run"), fmt::join(programs, " and "))};
  const std::vector<AgentKind> kinds = kinds_of(runs);
  for (const AgentKind& kind : kinds) {
    // A file for one kind has no section, so that the program may be renamed.
    if (kinds.size() > 1) learnt.text += "\nAGENT " + quote(kind.name) + '\n';
    Names allowed;
    for (const auto& run : kind.own) allowed.insert(run->allowed.begin(), run->allowed.end());
    for (const std::string& code : allowed) learnt.text += "ALLOW " + code + '\n';
    const bool has_warmup = with_times && std::ranges::all_of(kind.own, has_several_inferences);
    if (has_warmup) learnt.text += "\nWARMUP 1\n";
    Learner(kind, has_warmup ? 1 : 0, learnt).learn(with_times);
  }
  return learnt;
}

}  // namespace gatord::compare
