#include "server/report/machine/metrics.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "server/model/labels.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

struct Family {
  std::string_view name;
  std::string_view type;
  std::string_view help;
  std::string lines;

  [[nodiscard]] std::string text() const {
    return lines.empty() ? "" : fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n{3}", name, help, type, lines);
  }
};

std::string label(std::string_view name, std::string_view value) {
  constexpr std::size_t longest = 256;
  std::string text = fmt::format(",{}=\"", name);
  for (const char c : support::printable(value.substr(0, longest)))
    text.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return text + '"';
}

double seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

/// All of an agent's labels, or all but the peer's address.
std::string labels_of(const mock::Agent& agent, bool with_peer) {
  static const std::set<std::string> taken{
      "agent", "process", "category", "counter", "core",     "uid",       "units", "device", "layer",   "span",
      "kind",  "marker",  "severity", "figures", "quantile", "duplicate", "le",    "job",    "instance"};
  if (agent.labels.empty()) return {};
  std::set<std::string> keys;
  for (const auto& [key, value] : agent.labels) keys.insert(key);
  std::string text;
  for (const auto& [key, name] : model::plain_names(keys, taken)) {
    if (with_peer || key != model::peer_label) text += label(name, agent.labels.at(key));
  }
  return text;
}

std::string name_labels(const mock::Agent& agent) {
  return fmt::format("agent=\"{}\"{}", agent.id, label("process", agent.metadata.process_name));
}

class Page {
 public:
  explicit Page(std::size_t max_series) : room_(max_series) {}

  void add_totals(const mock::Agent& agent) {
    const bool has_inferences = agent.speaks != mock::Protocol::annotate;
    if (room_ == 0) {
      omitted_ += 4 + agent.series.size() + (has_inferences ? per_timing : 0);
      return;
    }
    const std::string name = name_labels(agent);
    const std::string who = name + labels_of(agent, false);
    add(agents_, "", name + labels_of(agent, true), 1);
    add(captures_, "", who, agent.capture_count);
    add(findings_, "", who + label("severity", "error"), agent.errors);
    add(findings_, "", who + label("severity", "warning"), agent.warnings);
    std::set<mock::Gap::Figures> untrusted;
    for (const mock::Gap& gap : agent.gaps) untrusted.insert(gap.figures);
    for (const mock::Gap::Figures figures : untrusted) add(untrusted_, "", who + label("figures", name_of(figures)), 1);
    if (has_inferences && agent.trust(mock::Gap::Figures::inference_times))
      add(inferences_, who, agent.timeline.inferences);
    else if (has_inferences)
      add(inferences_, "_count", who, agent.timeline.inferences.count);
    for (const mock::Series& series : agent.series) {
      if (series.replaced) continue;
      const std::string labels =
          fmt::format(R"({}{}{},core="{}",uid="{}"{})", who, label("category", series.category),
                      label("counter", series.name), series.core, series.id, label("units", series.units)) +
          (series.qualifier.empty() || series.device.empty() ? "" : label("device", series.device));
      if (series.counter_class == protocol::CounterClass::delta)
        add(deltas_, "", labels, series.total());
      else
        add(absolutes_, "", labels, series.last());
    }
  }

  /// Layers, spans and markers.
  void add_parts(const mock::Agent& agent) {
    const bool annotates = agent.speaks == mock::Protocol::annotate;
    if (room_ == 0) {
      omitted_ += agent.annotations.markers.size() +
                  per_timing * (annotates ? agent.timeline.other_spans : agent.timeline.layers_by_name).size();
      return;
    }
    const std::string who = name_labels(agent) + labels_of(agent, false);
    if (annotates) add_annotations(agent, who);
    for (const mock::NamedTiming& layer : agent.timeline.layers_by_name) {
      const std::string labels = unique(who + label("layer", layer.name));
      if (agent.trust(mock::Gap::Figures::layer_times))
        add(layers_, labels, layer.timing);
      else
        add(layers_, "_count", labels, layer.timing.count);
    }
  }

  [[nodiscard]] std::string text() const {
    return agents_.text() + deltas_.text() + absolutes_.text() + captures_.text() + inferences_.text() +
           layers_.text() + spans_.text() + markers_.text() + findings_.text() + untrusted_.text() +
           metric_text("gatord_series_omitted", "gauge", "Series of agents that did not fit on this page.",
                       static_cast<double>(omitted_));
  }

 private:
  static constexpr std::size_t per_timing = 5;

  /// Two names can become one when they are shortened and made printable, and Prometheus refuses a repeated series.
  std::string unique(const std::string& labels) {
    return room_ == 0 || used_.insert(labels).second ? labels
                                                     : labels + label("duplicate", std::to_string(++duplicates_));
  }

  void add_annotations(const mock::Agent& agent, const std::string& who) {
    for (const mock::NamedTiming& span : agent.timeline.other_spans) {
      const std::string labels = unique(who + label("span", span.name) + label("kind", span.kind));
      if (agent.trust(mock::Gap::Figures::span_times, span.name))
        add(spans_, labels, span.timing);
      else
        add(spans_, "_count", labels, span.timing.count);
    }
    for (const mock::Marker& marker : agent.annotations.markers)
      add(markers_, "", unique(who + label("marker", marker.name)), marker.count);
  }

  template <class Number>
  void add(Family& family, std::string_view suffix, const std::string& labels, Number value) {
    if (room_ == 0) {
      ++omitted_;
      return;
    }
    --room_;
    family.lines += fmt::format("{}{}{{{}}} {}\n", family.name, suffix, labels, value);
  }

  void add(Family& family, const std::string& labels, const mock::Timing& timing) {
    add(family, "_count", labels, timing.count);
    add(family, "_sum", labels, seconds(timing.total_ns));
    if (timing.count == 0) return;
    add(family, "", labels + label("quantile", "0.5"), seconds(timing.p50_ns));
    add(family, "", labels + label("quantile", "0.95"), seconds(timing.p95_ns));
    add(family, "", labels + label("quantile", "0.99"), seconds(timing.p99_ns));
  }

  std::size_t room_;
  std::size_t omitted_ = 0;
  std::size_t duplicates_ = 0;
  std::set<std::string> used_;
  Family agents_{"gatord_agent_info", "gauge", "1, with all labels of an agent."};
  Family deltas_{"gatord_delta_total", "counter", "Total of an agent's delta counter, with its multiplier applied."};
  Family absolutes_{"gatord_absolute_value", "gauge",
                    "Last value of an agent's absolute counter, with its multiplier applied."};
  Family captures_{"gatord_captures_total", "counter", "Captures received from an agent."};
  Family inferences_{"gatord_inference_duration_seconds", "summary", "Inferences of an agent, since it connected."};
  Family layers_{"gatord_layer_duration_seconds", "summary",
                 "Executions of an agent's layers of one name, since it connected."};
  Family spans_{"gatord_span_duration_seconds", "summary", "Spans of an annotating process, by name."};
  Family markers_{"gatord_markers_total", "counter", "Markers of an annotating process, by name."};
  Family untrusted_{"gatord_untrusted_figures", "gauge",
                    "1 if some of an agent's figures of this kind are incomplete or meaningless."};
  Family findings_{"gatord_findings_total", "counter", "Errors and warnings in an agent's stream."};
};

}  // namespace

std::string metric_text(std::string_view name, std::string_view type, std::string_view help, double value) {
  return Family{name, type, help, fmt::format("{} {}\n", name, value)}.text();
}

std::string metrics_text(const mock::Snapshot& snapshot, std::size_t max_series) {
  auto agents = snapshot.agents;
  // Among the connected, the oldest keep their place, so that series do not come and go.
  std::ranges::sort(agents, {}, [](const auto& agent) { return agent->connected ? agent->id : ~agent->id; });
  Page page(max_series);
  // Totals are what queries add up over agents, so the many series of layers must not crowd them out.
  for (const auto& agent : agents) page.add_totals(*agent);
  for (const auto& agent : agents) page.add_parts(*agent);
  const auto real = [](std::uint64_t number) { return static_cast<double>(number); };
  return page.text() +
         metric_text("gatord_agents_connected", "gauge", "Agents that are connected.", real(snapshot.connected())) +
         metric_text("gatord_agents_left_total", "counter", "Agents that have left.", real(snapshot.left())) +
         metric_text("gatord_peers_rejected_total", "counter", "Peers that never became agents.",
                     real(snapshot.rejected)) +
         metric_text("gatord_received_bytes_total", "counter", "Bytes read from all peers.", real(snapshot.bytes)) +
         metric_text("gatord_recordings_failed_total", "counter", "Recordings that could not be written.",
                     real(snapshot.failed_recordings));
}

}  // namespace gatord::report
