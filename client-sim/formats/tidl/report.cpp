#include "client-sim/formats/tidl/report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "support/terminal/table.hpp"
#include "support/text/text.hpp"

namespace gatord::sim::tidl {
namespace {

using support::JsonWriter;
using support::lower;
using support::Table;

/// Of the consistent frames, in microseconds.
struct Figures {
  std::vector<std::int64_t> latencies;
  double mean = 0;
  double per_frame = 0;

  explicit Figures(const std::vector<Frame>& frames) {
    Interval run;
    for (const Frame& frame : frames) {
      if (!frame.flaw.empty()) continue;
      const Interval own = frame.extent();
      run = latencies.empty() ? own : Interval{std::min(run.start, own.start), std::max(run.end, own.end)};
      mean += static_cast<double>(latencies.emplace_back(own.length()));
    }
    std::ranges::sort(latencies);
    const auto count = static_cast<double>(std::max<std::size_t>(latencies.size(), 1));
    mean /= count;
    per_frame = static_cast<double>(run.length()) / count;
  }

  [[nodiscard]] std::int64_t percentile(std::size_t percent) const {
    return latencies[(latencies.size() * percent + 99) / 100 - 1];
  }
};

std::string time_text(double microseconds) { return support::format_ns(microseconds * 1000); }
std::string time_text(std::int64_t microseconds) { return time_text(static_cast<double>(microseconds)); }

void write_relative(JsonWriter& json, std::string_view name, const Interval& interval, std::int64_t origin) {
  if (interval.whole()) json.values(lower(name), std::array{interval.start - origin, interval.length()});
}

void write_stamp(JsonWriter& json, std::int64_t stamp, std::int64_t origin = 0) {
  if (stamp == 0)
    json.value(nullptr);
  else
    json.value(stamp - origin);
}

void write_frame(JsonWriter& json, const Frame& frame, std::int64_t origin) {
  const Interval extent = frame.extent();
  json.field("frame", frame.number);
  json.field("devices", frame.device_names());
  write_stamp(json.key("start"), extent.start, origin);
  write_stamp(json.key("end"), extent.end, origin);
  if (extent.whole())
    json.field("total", extent.length());
  else
    json.field("total", nullptr);
  json.field("consistent", frame.flaw.empty());
  if (!frame.flaw.empty()) json.field("flaw", frame.flaw);
  json.key("components").open_object();
  for (const Component component : {eop, eo1, eo2})
    write_relative(json, component_names.at(component), frame.span(component), origin);
  json.close();
  json.key("calls").open_object();
  for (std::size_t i = 0; i < calls.size(); ++i) write_relative(json, calls[i].name, frame.stamps[i], origin);
  json.close();
  json.key("stamps").open_object();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (!frame.stamps[i].any()) continue;
    json.key(lower(calls[i].name)).open_array();
    write_stamp(json, frame.stamps[i].start);
    write_stamp(json, frame.stamps[i].end);
    json.close();
  }
  json.close();
}

}  // namespace

void print_report(const std::vector<Frame>& frames, const support::Sink& out, const support::Terminal& terminal) {
  std::vector<Table::Column> columns{{"Frame", Table::number}, {"Devices"}, {"Total", Table::number}};
  for (const std::string_view name : component_names) columns.push_back({std::string(name), Table::number});
  for (const Call& call : calls) columns.push_back({std::string(call.name), Table::number});
  columns.push_back({"Flag", Table::remark});
  Table table(columns);
  for (const Frame& frame : frames) {
    const auto cell = [&](const Interval& interval) {
      return frame.flaw.empty() && interval.whole() ? std::to_string(interval.length()) : "";
    };
    std::vector<std::string> cells{std::to_string(frame.number), frame.device_names(), cell(frame.extent())};
    for (const Component component : {eop, eo1, eo2}) cells.push_back(cell(frame.span(component)));
    for (const Interval& stamp : frame.stamps) cells.push_back(cell(stamp));
    cells.push_back(frame.flaw.empty() ? "" : "inconsistent: " + frame.flaw);
    table.add(std::move(cells));
  }

  const Figures figures(frames);
  out(terminal.paragraph("TI TIDL timestamp log: " + support::counted(frames.size(), "frame"), 0, support::Ink::bold));
  if (frames.empty()) return;
  out(terminal.paragraph("Times are microseconds on the host, so a stage's time includes queueing.") + '\n' +
      table.render(terminal) + '\n');
  if (const std::size_t flagged = frames.size() - figures.latencies.size(); flagged > 0) {
    out(terminal.paragraph(
        fmt::format("Left out of the figures: {} with stale or missing stamps.", support::counted(flagged, "frame")), 0,
        support::Ink::yellow));
  }
  if (figures.latencies.empty()) return;
  out(terminal.paragraph(fmt::format("Latency: mean {}, p50 {}, p95 {}, p99 {}, max {}", time_text(figures.mean),
                                     time_text(figures.percentile(50)), time_text(figures.percentile(95)),
                                     time_text(figures.percentile(99)), time_text(figures.latencies.back()))));
  if (figures.per_frame > 0)
    out(terminal.paragraph(fmt::format("Throughput: {:.2f} frames a second, or {} a frame", 1e6 / figures.per_frame,
                                       time_text(figures.per_frame))));
}

void print_fields(const std::vector<Frame>& frames, const support::Sink& out) {
  for (const Frame& frame : frames) {
    out(fmt::format("frame={} consistent={}{}\n", frame.number, frame.flaw.empty(),
                    frame.flaw.empty() ? "" : " (" + frame.flaw + ')'));
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const std::optional<Device>& device = frame.devices.at(calls[i].component);
      const std::string where =
          device && i == first_call.at(calls[i].component)
              ? fmt::format(" device_type={} device_id={} ({})", device->type, device->id, device->name())
              : "";
      if (frame.stamps[i].start != 0)
        out(fmt::format("  {}:Start={}{}\n", calls[i].name, frame.stamps[i].start, where));
      if (frame.stamps[i].end != 0) out(fmt::format("  {}:End={}\n", calls[i].name, frame.stamps[i].end));
    }
  }
}

void print_json(const std::vector<Frame>& frames, JsonWriter& json) {
  const Figures figures(frames);
  const std::int64_t origin = frames.empty() ? 0 : frames.front().extent().start;
  json.field("frame_count", frames.size());
  json.field("consistent_frames", figures.latencies.size());
  if (!frames.empty()) {
    json.field("first_frame", frames.front().number);
    json.field("last_frame", frames.back().number);
    json.field("origin_us", origin);
  }
  if (!figures.latencies.empty()) {
    json.field("microseconds_per_frame", figures.per_frame);
    json.key("latency_us").open_object();
    json.field("mean", figures.mean);
    for (const std::size_t percent : {50U, 95U, 99U})
      json.field(fmt::format("p{}", percent), figures.percentile(percent));
    json.field("max", figures.latencies.back());
    json.close();
  }
  json.objects("frames", frames, [&](const Frame& frame) { write_frame(json, frame, origin); });
}

}  // namespace gatord::sim::tidl
