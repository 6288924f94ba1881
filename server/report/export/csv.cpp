#include <map>

#include <fmt/format.h>

#include "gatord/mock/snapshot.hpp"
#include "server/model/labels.hpp"
#include "server/report/export/exporter.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

std::string cell(std::string_view raw) {
  std::string text = support::printable(raw, "\n");
  // A spreadsheet would run these as formulas, some of them even after blanks.
  const std::string_view start = support::trim(raw).substr(0, 1);
  if (start.find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"\n") == std::string::npos) return text;
  std::string quoted(1, '"');
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

class CsvExporter : public Exporter {
 public:
  CsvExporter(support::Sink sink, std::string_view header, const std::set<std::string>& labels)
      : sink_(std::move(sink)), labels_(labels) {
    const std::vector<std::string_view> columns = support::split(header, ',');
    for (const auto& [key, name] : model::plain_names(labels, {columns.begin(), columns.end()}))
      label_cells_ += ',' + name;
    row("{}", header);
  }

  void begin_agent(const AgentFacts& agent) override {
    const mock::Labels& labels = agent.labels;
    agent_ = agent;
    label_cells_.clear();
    for (const std::string& key : labels_) label_cells_ += ',' + (labels.contains(key) ? cell(labels.at(key)) : "");
  }

  void on_thread_names(const mock::ThreadNames& names) override { agent_.threads = names; }

 protected:
  template <class... Cells>
  void row(fmt::format_string<Cells...> format, Cells&&... cells) {
    line_.clear();
    fmt::format_to(fmt::appender(line_), format, std::forward<Cells>(cells)...);
    line_.append(label_cells_);
    line_.append(std::string_view("\r\n"));
    sink_({line_.data(), line_.size()});
  }
  [[nodiscard]] mock::AgentId agent() const { return agent_.id; }
  [[nodiscard]] std::string thread_name(std::uint64_t thread) const {
    const auto named = agent_.threads.find(thread);
    return named == agent_.threads.end() ? "" : cell(named->second);
  }

 private:
  support::Sink sink_;
  std::set<std::string> labels_;
  std::string label_cells_;
  fmt::memory_buffer line_;
  AgentFacts agent_;
};

class SampleExporter : public CsvExporter {
 public:
  SampleExporter(support::Sink sink, const std::set<std::string>& labels)
      : CsvExporter(std::move(sink), "agent,timestamp_ns,uid,category,name,core,raw,value,units,job,phase", labels) {}

  void on_directory(const model::CounterDescriptions& descriptions) override {
    descriptions_ = &descriptions;
    counters_.clear();
  }

  void on_capture(const model::Capture& capture) override {
    const std::string job = !capture.job
                                ? ","
                                : fmt::format("{},{}", capture.job->object_id,
                                              capture.job->phase == protocol::JobPhase::before ? "before" : "after");
    for (const protocol::Sample sample : capture.samples) {
      const auto [entry, is_new] = counters_.try_emplace(sample.uid);
      Counter& counter = entry->second;
      if (is_new) {
        const mock::Series series = descriptions_->of(sample.uid);
        // The category has a column of its own.
        counter = {fmt::format("{},{},{}", cell(series.category),
                               cell(series.qualifier == series.category ? series.name : series.label()), series.core),
                   cell(series.units), series.multiplier};
      }
      row("{},{},{},{},{},{:.15g},{},{}", agent(), capture.timestamp_ns, sample.uid, counter.names, sample.value,
          sample.value * counter.multiplier + 0.0, counter.units, job);
    }
  }

  void on_value(model::CounterId counter, std::uint64_t timestamp_ns, std::int64_t raw) override {
    const mock::Series series = descriptions_->of(counter);
    row("{},{},{},{},{},{},{},{},{},,", agent(), timestamp_ns, series.id, cell(series.category), cell(series.name),
        series.core, raw,
        series.divisor == 1 ? fmt::to_string(raw) : fmt::format("{:.15g}", static_cast<double>(series.scale(raw))),
        cell(series.units));
  }

 private:
  struct Counter {
    std::string names;
    std::string units;
    double multiplier = 1;
  };
  const model::CounterDescriptions* descriptions_ = nullptr;
  std::map<protocol::Uid, Counter> counters_;
};

class SpanExporter : public CsvExporter {
 public:
  SpanExporter(support::Sink sink, const std::set<std::string>& labels)
      : CsvExporter(std::move(sink),
                    "agent,kind,network,name,backend,thread,start_ns,end_ns,duration_ns,own_ns,parent,channel,track,"
                    "thread_name",
                    labels) {}

  void on_span(const model::Span& span) override {
    const std::string end = span.has_time ? fmt::format("{},{}", span.end_ns, span.end_ns - span.start_ns) : ",";
    std::string lane = ",";
    if (span.lane != nullptr && span.lane->is_channel)
      lane.insert(0, span.lane->name.empty() ? std::to_string(span.lane->number) : cell(span.lane->name));
    else if (span.lane != nullptr)
      lane += cell(span.lane->title());
    row("{},{},{},{},{},{},{},{},{},{},{},{}", agent(), name_of(span.kind), span.network, cell(span.name),
        cell(span.backend), span.thread, span.start_ns, end, span.own_ns ? std::to_string(*span.own_ns) : "",
        cell(span.parent), lane, thread_name(span.thread));
  }

  void on_marker(std::string_view name, std::uint64_t thread, std::uint64_t timestamp_ns) override {
    row("{},marker,0,{},,{},{},{},0,,,,,{}", agent(), cell(name), thread, timestamp_ns, timestamp_ns,
        thread_name(thread));
  }
};

}  // namespace

std::unique_ptr<Exporter> make_sample_csv_exporter(support::Sink sink, const std::set<std::string>& labels) {
  return std::make_unique<SampleExporter>(std::move(sink), labels);
}
std::unique_ptr<Exporter> make_span_csv_exporter(support::Sink sink, const std::set<std::string>& labels) {
  return std::make_unique<SpanExporter>(std::move(sink), labels);
}

}  // namespace gatord::report
