#pragma once

// The values of figures. Each function here serves one subject of the table in subjects.cpp.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/conditions/cache.hpp"
#include "server/script/conditions/condition.hpp"
#include "server/script/conditions/counter_index.hpp"
#include "server/script/conditions/layer_index.hpp"
#include "server/script/conditions/span_index.hpp"
#include "server/script/names.hpp"
#include "support/error.hpp"

namespace gatord::script {

/// The value for one match of a name, or for the sum of all.
struct Reading {
  std::string name;
  long double value = 0;
  std::string lack{};         ///< Why there is no data, if there is none.
  std::string doubt{};        ///< Why the value is known to be incomplete or meaningless, if it is.
  std::string text{};         ///< In place of the value, for a figure of that kind.
  std::string details{};      ///< Such as the members of a sum.
  std::uint32_t network = 0;  ///< If it is the figure of one network among several.
  std::string place{};        ///< Of spans, such as ` on thread 7`.
  bool may_be_too_high = false;

  /// Keeps the first doubt.
  void add_doubt(std::string_view reason) {
    if (doubt.empty()) doubt = reason;
  }
  void add_doubt(mock::Trust trust) { add_doubt(trust.doubt); }
  /// For a doubt that is not about missing data: it may count what was not asked for. An empty reason is none.
  void add_excess(std::string_view reason) {
    add_doubt(reason);
    if (!reason.empty()) may_be_too_high = true;
  }
};

struct Readings {
  std::vector<Reading> all;
  support::Failure failure{};  ///< Why there is nothing to compare.
  bool is_absent = false;      ///< The agent has nothing of that name.
};

/// For a pipe agent that has sent none, with the likely cause.
std::string no_timeline(const mock::Agent& agent);

inline Readings absent(std::string why) { return {{}, std::move(why), true}; }
/// For an agent that has sent neither.
Readings no_annotations_or_timeline(const mock::Agent& agent);

/// One agent, with what many conditions need worked out once. A condition then costs as much as what it matches.
class Source {
 public:
  explicit Source(const mock::Agent& agent) : agent(agent), layer_totals(1024 + 4 * agent.timeline.networks.size()) {}

  CounterIndex& counters() {
    if (!counters_) counters_.emplace(agent);
    return *counters_;
  }
  LayerIndex& layers() {
    if (!layers_) layers_.emplace(agent.timeline);
    return *layers_;
  }

  SpanIndex& spans() {
    if (!spans_) spans_.emplace(agent);
    return *spans_;
  }

  std::string no_match(std::string_view noun, std::string_view pattern, const Names& names) {
    return suggester_.no_match(noun, pattern, names, explains);
  }

  const mock::Agent& agent;
  // These hold for the condition at hand.
  std::uint32_t warmup = 0;
  bool is_bound = false;     ///< It compares with a value, and not with another figure.
  bool is_equation = false;  ///< With == or !=.
  bool explains = false;

  // The readers fill these when they first need them.
  std::optional<NameIndex> devices;
  std::optional<NameIndex> counter_sets;
  std::optional<NameIndex> categories;
  std::optional<NameIndex> kernels;
  std::optional<FoldingNames> markers;
  /// Sums of all layers: by the networks, whether inputs and outputs are left out, the measure and the warm-up.
  Cache<std::tuple<NetworkFilter, bool, Measure, std::uint32_t>, Reading> layer_totals;

 private:
  std::optional<CounterIndex> counters_;
  std::optional<LayerIndex> layers_;
  std::optional<SpanIndex> spans_;
  Suggester suggester_;
};

/// A count or a time of these together, after `warmup` inferences. `noun` is what is counted, in the plural.
Reading read_timings(std::string name, const std::vector<const mock::Timing*>& timings, const Figure& figure,
                     std::uint32_t warmup, std::string_view noun);

Readings read_counter(Source& source, const Figure& figure);
Readings read_device(Source& source, const Figure& figure);
Readings read_set(Source& source, const Figure& figure);
Readings read_category(Source& source, const Figure& figure);

Readings read_layer(Source& source, const Figure& figure);
Readings read_layers(Source& source, const Figure& figure);
Readings read_backend(Source& source, const Figure& figure);
Readings read_kernel(Source& source, const Figure& figure);
Readings read_kernels(Source& source, const Figure& figure);
Readings read_networks(Source& source, const Figure& figure);
Readings read_inferences(Source& source, const Figure& figure);
Readings read_span(Source& source, const Figure& figure);
Readings read_spans(Source& source, const Figure& figure);
Readings read_marker(Source& source, const Figure& figure);
Readings read_markers(Source& source, const Figure& figure);
Readings read_unfinished(Source& source, const Figure& figure);

Readings read_captures(Source& source, const Figure& figure);
Readings read_loading(Source& source, const Figure& figure);
Readings read_optimizing(Source& source, const Figure& figure);
Readings read_jobs(Source& source, const Figure& figure);
Readings read_warnings(Source& source, const Figure& figure);
Readings read_finding(Source& source, const Figure& figure);
Readings read_gatord(Source& source, const Figure& figure);

/// The networks that a figure is about, or why there are none.
struct Scoped {
  std::shared_ptr<Scope> scope;
  support::Failure failure{};
};
Scoped scope_of(Source& source, const Figure& figure);
/// A network with no inference after the warm-up would silently drop out of a sum.
void doubt_warmup(const Source& source, std::uint32_t network, const Figure& figure, Reading& reading);

/// Why that name of a backend is likely to be misspelt, if it is.
support::Failure misspelt_backend(Source& source, std::string_view name);

/// `"a", "b" and 3 more`.
std::string some_of(const std::vector<std::string_view>& names);

inline long double real(std::uint64_t number) { return static_cast<long double>(number); }

}  // namespace gatord::script
