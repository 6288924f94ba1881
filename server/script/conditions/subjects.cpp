#include "server/script/conditions/subjects.hpp"

#include <array>

#include <fmt/format.h>

namespace gatord::script {
namespace {

std::vector<Subject> make_subjects() {
  using enum Measure;
  using Measures = std::vector<MeasureName>;
  const auto counting = [](std::string_view word) { return MeasureName{word, count, Kind::number}; };
  const auto with_times = [](Measures measures) {
    measures.insert(measures.end(), {{"total", total, Kind::time},
                                     {"mean", mean, Kind::time},
                                     {"min", min, Kind::time},
                                     {"max", max, Kind::time},
                                     {"pN", percentile, Kind::time}});
    return measures;
  };
  const auto summing = [&](std::string_view members_word) {
    return Measures{{members_word, members, Kind::number},
                    counting("executions"),
                    {"total", total, Kind::time},
                    {"share", share, Kind::share}};
  };
  const Measures only_count{counting("count")};
  const Measures of_counter{counting("samples"),           {"total", total, Kind::number},
                            {"mean", mean, Kind::number},  {"min", min, Kind::number},
                            {"max", max, Kind::number},    {"last", last, Kind::number},
                            {"rate", rate, Kind::number},  {"period", period, Kind::time},
                            {"units", units, Kind::text},  {"class", counter_class, Kind::text},
                            {"cores", cores, Kind::number}};
  const Measures of_layer =
      with_times({counting("executions"), {"backend", backend, Kind::text}, {"share", share, Kind::share}});
  const Measures of_marker{counting("count"),
                           {"period", period, Kind::time},
                           {"rate", rate, Kind::number},
                           {"first", first_gap, Kind::time},
                           {"min", min, Kind::time},
                           {"max", max, Kind::time},
                           {"pN", percentile, Kind::time}};
  constexpr Role::Set pipe = Role::pipe;
  constexpr Role::Set annotate = Role::annotate;
  constexpr Role::Set with_layers = pipe | Role::profiler | Role::captured | Role::captured_alone;
  constexpr Role::Set with_spans = with_layers | annotate;
  constexpr Role::Set with_counters = pipe | annotate | Role::apc | Role::captured_alone;
  return {
      {"counter", "NAME", Subject::device_and_core, of_counter, read_counter,
       "each counter that matches: scaled, and over all cores unless one is named", with_counters},
      {"layer", "NAME", Subject::network, of_layer, read_layer, "each layer that matches", with_layers},
      {"layers", "GLOB", Subject::network, summing("count"), read_layers, "the sum of the layers that match",
       with_layers},
      {"kernel", "NAME", Subject::network, with_times({counting("executions")}), read_kernel,
       "each kernel of [a profile](profiling.md#a-profile-that-you-already-have) that matches", Role::profiler},
      {"kernels",
       "GLOB",
       Subject::network,
       {{"count", members, Kind::number}, counting("executions"), {"total", total, Kind::time}},
       read_kernels,
       "the sum of the kernels that match",
       Role::profiler},
      {"backend", "NAME", Subject::network, summing("layers"), read_backend,
       "the sum of its layers, without inputs and outputs", with_layers},
      {"networks", "", Subject::none, only_count, read_networks, "reloads of one network count once", with_layers},
      {"inferences", "", Subject::network, with_times(only_count), read_inferences, "those that ended", with_layers},
      {"loading", "", Subject::none, with_times(only_count), read_loading,
       "calls of `LoadNetwork`, as [the preload library](preload.md#loading-optimizing-and-memory) or a profile times "
       "them",
       with_layers},
      {"optimizing", "", Subject::none, with_times(only_count), read_optimizing, "the same for `Optimize`",
       with_layers},
      {"span", "NAME", Subject::facets, with_times(only_count), read_span,
       "each name that matches, of annotations or of a timeline's other spans; see [filters](#filters-of-spans)",
       with_spans},
      {"spans", "GLOB", Subject::facets, with_times(only_count), read_spans, "the spans that match, together",
       with_spans},
      {"marker", "NAME", Subject::none, of_marker, read_marker, "each [annotation marker](annotations.md) that matches",
       annotate},
      {"markers", "GLOB", Subject::none, of_marker, read_markers, "the markers that match, together", annotate},
      {"unfinished", "", Subject::none, only_count, read_unfinished,
       "inferences, executions and spans that began and have not ended", with_spans},
      {"captures", "", Subject::none, only_count, read_captures, "periodic and per-job", pipe},
      {"jobs", "", Subject::none, with_times(only_count), read_jobs, "pairs of per-job captures", pipe},
      {"warnings", "", Subject::none, only_count, read_warnings, "each repeat counts"},
      {"finding", "CODE", Subject::none, only_count, read_finding, "how often [that finding](findings.md) came"},
      {"gatord",
       "",
       Subject::none,
       {{"accepts", accepts, Kind::claim}, counting("losses")},
       read_gatord,
       "[what real gatord would do](conformance.md#would-gatord-keep-it); `accepts` takes no comparison",
       pipe},
      {"device", "NAME", Subject::none, {counting("cores")}, read_device, "each device that matches", pipe},
      {"set", "NAME", Subject::none, only_count, read_set, "how many of each set's counters can be active",
       pipe | Role::apc},
      {"category",
       "NAME",
       Subject::none,
       {counting("counters")},
       read_category,
       "each category that matches",
       with_counters},
      {"agents", "", Subject::none, only_count, nullptr,
       "those that came; in a [section](#sections), those of the section"},
      {"program",
       "",
       Subject::none,
       {{"memory", memory, Kind::size}},
       nullptr,
       "the [peak](preload.md#loading-optimizing-and-memory) of the program under `run`, such as `200MiB`"},
  };
}

}  // namespace

const std::vector<Subject>& subjects() {
  static const std::vector<Subject> table = make_subjects();
  return table;
}

std::string subjects_in_markdown() {
  constexpr std::array filters{"", " [network N]", " [device NAME] [core N]", " [FILTER]..."};
  std::string text = "| subject | measures | meaning |\n|---|---|---|\n";
  for (const Subject& subject : subjects()) {
    text += fmt::format("| `{}{}{}{}` |", subject.word, subject.name.empty() ? "" : " ", subject.name,
                        filters.at(subject.filters));
    for (const MeasureName& measure : subject.measures) text += fmt::format(" `{}`", measure.word);
    text += fmt::format(" | {} |\n", subject.meaning);
  }
  return text;
}

}  // namespace gatord::script
