#include "client-sim/formats/tidl/log.hpp"

#include <algorithm>
#include <bitset>
#include <map>

#include <fmt/format.h>

#include "support/files/file_kind.hpp"
#include "support/text/text.hpp"

namespace gatord::sim::tidl {
namespace {

using support::parse_integer;

constexpr std::uint64_t max_file_size = 256U << 20;
/// Nanoseconds must fit in 63 bits.
constexpr std::int64_t latest_time = INT64_MAX / 1000;
constexpr std::size_t run_next = 2;

struct Line {
  std::uint64_t frame = 0;
  std::size_t call = 0;
  bool is_start = false;
  std::int64_t time = 0;
  std::optional<Device> device;
  std::string problem;

  [[nodiscard]] bool needs_device() const { return is_start && (call == first_call[eo1] || call == first_call[eo2]); }
};

/// A log that went through a spreadsheet has other separators, quotes, and empty cells at the ends of rows.
std::vector<std::string_view> cells_of(std::string_view line) {
  const std::size_t separator =
      line.find_first_of(",;") != std::string_view::npos ? line.find_first_of(",;") : line.find('\t');
  std::vector<std::string_view> cells =
      support::split(line, separator == std::string_view::npos ? ',' : line[separator]);
  for (std::string_view& cell : cells) {
    cell = support::trim(cell);
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') cell = cell.substr(1, cell.size() - 2);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A spreadsheet's errors, such as #DIV/0! and #N/A, begin like a comment. So does a cell that is too narrow.
bool is_comment(std::string_view line, const std::vector<std::string_view>& cells) {
  if (!line.starts_with('#')) return false;
  const std::string_view first = cells.front();
  const bool is_error =
      first.find(' ') == std::string_view::npos && (first.ends_with('!') || first.ends_with('?') || first == "#N/A");
  const bool has_event = cells.size() > 1 && support::lower(cells[1]).starts_with("eo");
  return !is_error && (!has_event || parse_integer<std::uint64_t>(support::trim(first.substr(1))));
}

/// For each of the first columns, whether any line has something in it. A spreadsheet can have empty ones.
using Columns = std::bitset<16>;

Columns used_columns(const std::vector<std::string_view>& lines) {
  Columns used;
  for (const std::string_view line : lines) {
    const std::vector<std::string_view> cells = cells_of(line);
    if (is_comment(line, cells)) continue;
    for (std::size_t i = 0; i < std::min(cells.size(), used.size()); ++i) used[i] = used[i] || !cells[i].empty();
  }
  return used;
}

/// Leaves the cells as they are unless that makes an event of them, so that a message can name the empty one.
void drop_empty_columns(std::vector<std::string_view>& cells, const Columns& used) {
  std::vector<std::string_view> kept;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i >= used.size() || used[i]) kept.push_back(cells[i]);
  }
  if (kept.size() == 3 || kept.size() == 5) cells = std::move(kept);
}

/// Whether a line has an event, or the numbers of one around an empty cell.
bool resembles_event(const std::vector<std::string_view>& cells) {
  const auto names_call = [](std::string_view cell) { return support::lower(cell).find(":pf") == 3; };
  return std::ranges::any_of(cells, names_call) || (cells.size() >= 3 && parse_integer<std::uint64_t>(cells[0]) &&
                                                    cells[1].empty() && parse_integer<std::uint64_t>(cells[2]));
}

Line parse_line(const std::vector<std::string_view>& cells) {
  const auto wrong = [](std::string_view what, std::string_view seen) {
    return Line{.problem = fmt::format("{} is not {}", protocol::excerpt(seen), what)};
  };
  if (cells.size() != 3 && cells.size() != 5)
    return {.problem = fmt::format("it has {}, and should have 3 or 5", support::counted(cells.size(), "field"))};
  if (const auto empty = std::ranges::find(cells, ""); empty != cells.end())
    return {.problem = fmt::format("its column {} is empty", empty - cells.begin() + 1)};
  const auto frame = parse_integer<std::uint64_t>(cells[0]);
  if (!frame) return wrong("a frame number", cells[0]);
  const std::string key = support::lower(cells[1]);
  const std::string_view call_name = std::string_view(key).substr(0, key.rfind(':'));
  const auto* call =
      std::ranges::find_if(calls, [&](const Call& one) { return support::lower(one.name) == call_name; });
  if (call == calls.end() || !(key.ends_with(":start") || key.ends_with(":end")))
    return wrong("one of the 14 events", cells[1]);
  const auto time = parse_integer<std::int64_t>(cells[2]);
  if (!time || *time < 0 || *time > latest_time) return wrong("a time in whole microseconds", cells[2]);

  Line line{*frame, static_cast<std::size_t>(call - calls.begin()), key.ends_with(":start"), *time};
  if (cells.size() == 3) return line;
  const auto type = parse_integer<std::uint32_t>(cells[3]);
  const auto id = parse_integer<std::uint32_t>(cells[4]);
  if (!type || !id) return wrong("a device type or id", type ? cells[4] : cells[3]);
  line.device = {*type, *id};
  return line;
}

std::string flaw_of_stamps(const Frame& frame) {
  if (!frame.has(eo1) && !frame.has(eo2)) return "its stage's stamps are missing";
  std::int64_t begin = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto& [name, component] = calls[i];
    const Interval& stamp = frame.stamps[i];
    if (!frame.has(component) || (i == run_next && !stamp.any())) continue;
    if (!stamp.whole()) return fmt::format("{}:{} is missing", name, stamp.start == 0 ? "Start" : "End");
    // The writer reuses its slots without clearing them, so a stamp from before the frame began is an older frame's.
    if (stamp.start < begin || stamp.end < stamp.start) return fmt::format("{} is stale", name);
    if (i == first_call.at(component)) begin = stamp.start;
  }
  return {};
}

/// A call or a stage can also be missing as a whole, which only the other frames show.
void find_flaws(std::vector<Frame>& frames) {
  const auto count = [&](const auto& test) {
    return std::ranges::count_if(frames, [&](const Frame& frame) { return frame.has(eop) && test(frame); });
  };
  const auto pipelines = count([](const Frame& /*frame*/) { return true; });
  const bool usually_ran = 2 * count([](const Frame& frame) { return frame.stamps[run_next].any(); }) > pipelines;
  const bool usually_two = 2 * count([](const Frame& frame) { return frame.has(eo2); }) > pipelines;
  for (Frame& frame : frames) {
    frame.flaw = flaw_of_stamps(frame);
    if (!frame.flaw.empty() || !frame.has(eop)) continue;
    const Interval& ran = frame.stamps[run_next];
    if (usually_ran && !ran.any()) frame.flaw = "EOP:RAN is missing";
    // The last RAN collects the last stage, so one that begins after EO1 has ended belongs to a second stage.
    else if (usually_two && !frame.has(eo2) && ran.start > frame.span(eo1).end)
      frame.flaw = "EO2 is missing";
  }
}

}  // namespace

bool Frame::has(Component component) const {
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].component == component && stamps[i].any()) return true;
  }
  return false;
}

Interval Frame::extent() const {
  Interval all;
  for (const Interval& stamp : stamps) {
    if (stamp.start != 0 && (all.start == 0 || stamp.start < all.start)) all.start = stamp.start;
    all.end = std::max(all.end, stamp.end);
  }
  return all;
}

std::string Frame::device_names() const {
  std::string names;
  for (const std::optional<Device>& device : devices) {
    if (device) names.append(names.empty() ? "" : "+").append(device->name());
  }
  return names;
}

std::vector<Frame> read(const TraceInput& input) {
  const std::string text = input.file.read_rest(max_file_size);

  std::map<std::uint64_t, Frame> by_number;
  std::size_t number = 0;
  std::size_t fewest_digits = SIZE_MAX;
  bool resembles_log = false;
  const std::vector<std::string_view> lines = support::lines_of(text);
  const Columns used = used_columns(lines);
  for (const std::string_view line_text : lines) {
    ++number;
    std::vector<std::string_view> cells = cells_of(line_text);
    if (cells.empty() || is_comment(line_text, cells)) continue;
    resembles_log = resembles_log || resembles_event(cells);
    drop_empty_columns(cells, used);
    const auto offset = static_cast<std::uint64_t>(line_text.data() - text.data());
    const Line line = parse_line(cells);
    // A last line may lack its newline. It was cut only if something else is missing too, such as digits of its time.
    const bool unterminated = offset + line_text.size() == text.size();
    if (unterminated && (!line.problem.empty() || (line.needs_device() && !line.device) ||
                         (!by_number.empty() && cells[2].size() < fewest_digits))) {
      input.log.damage(offset, fmt::format("the file is truncated inside line {}, at byte {}", number, text.size()));
    } else if (!line.problem.empty()) {
      input.log.damage(offset, fmt::format("line {} is passed over: {}", number, line.problem));
    } else {
      fewest_digits = std::min(fewest_digits, cells[2].size());
      Frame& frame = by_number.try_emplace(line.frame, Frame{line.frame}).first->second;
      std::int64_t& stamp = line.is_start ? frame.stamps.at(line.call).start : frame.stamps.at(line.call).end;
      if (stamp != 0) {
        input.log.damage(
            offset,
            fmt::format(
                "line {} is passed over: it repeats an event of frame {}, as when the logs of two runs are joined",
                number, line.frame));
        continue;
      }
      stamp = line.time;
      if (line.device && line.needs_device()) frame.devices.at(calls.at(line.call).component) = line.device;
    }
  }
  const bool names_an_event = support::lower(std::string_view(text).substr(0, 64)).find(",eo") != std::string::npos;
  if (by_number.empty() && input.log.damaged() && !names_an_event) {
    if (!resembles_log) support::refuse_file(input.file.name(), "a TIDL timestamp log in UTF-8", text);
    throw support::Error(
        fmt::format("{} has no line that can be used: {}", input.file.name(), input.log.messages().front()));
  }

  std::vector<Frame> frames;
  frames.reserve(by_number.size());
  for (auto& [frame_number, frame] : by_number) frames.push_back(std::move(frame));
  find_flaws(frames);
  return frames;
}

}  // namespace gatord::sim::tidl
