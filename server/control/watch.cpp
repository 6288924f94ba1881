#include "server/control/watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <deque>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "server/model/labels.hpp"
#include "support/terminal/signals.hpp"
#include "support/terminal/table.hpp"
#include "support/text/text.hpp"

namespace gatord::control {
namespace {

using std::to_string;
using support::Table;
using support::Terminal;

constexpr auto refresh_period = std::chrono::milliseconds(500);
constexpr std::size_t longest_trend = 60;

double seconds_between(const Client::Status& before, const Client::Status& now) {
  return std::chrono::duration<double>(now.time - before.time).count();
}

std::string compact(double value) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  std::size_t step = 0;
  for (; std::fabs(value) >= 9999.5 && step + 1 < prefixes.size(); ++step) value /= 1000;
  return fmt::format("{:.4g}{}", value, prefixes.at(step));
}

std::string sparkline(const std::deque<double>& values, std::size_t width) {
  constexpr std::array bars{"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"};
  const auto first = values.end() - static_cast<std::ptrdiff_t>(std::min(width, values.size()));
  if (first == values.end()) return {};
  const double least = std::min(0.0, *std::min_element(first, values.end()));
  const double range = *std::max_element(first, values.end()) - least;
  std::string line;
  const bool has_scale = range > 0 && std::isfinite(range);
  for (auto value = first; value != values.end(); ++value) {
    const double fraction = has_scale ? (*value - least) / range : 0;
    line += bars.at(static_cast<std::size_t>(std::lround(fraction * 7)) % bars.size());
  }
  return line;
}

/// The latest figures, and the recent trend of each counter.
class Watcher {
 public:
  Watcher(const Client& client, std::optional<mock::AgentId> agent)
      : client_(client), only_(agent), before_(client.status()), now_(before_) {
    // The server refuses an agent that it does not have, and that error must come before the screen is cleared.
    if (agent) static_cast<void>(client.series(*agent));
  }

  void look(std::size_t most_rows) {
    before_ = std::exchange(now_, client_.status());
    std::map<std::pair<mock::AgentId, std::uint64_t>, Row> rows;
    for (const Client::AgentSummary& agent : now_.agents) {
      if (rows.size() >= most_rows) break;
      if (!shows_counters_of(agent)) continue;
      for (Client::Series& series : client_.series(agent.id)) {
        Row& row = rows[{agent.id, series.key}];
        const auto earlier = rows_.find({agent.id, series.key});
        if (earlier != rows_.end()) row.trend = continued_trend(std::move(earlier->second), series);
        row.series = std::move(series);
      }
    }
    rows_ = std::move(rows);
  }

  [[nodiscard]] std::string frame(const Terminal& terminal) const {
    const std::size_t width = terminal.width == 0 ? 100 : terminal.width;
    const std::size_t trend_width = std::min({std::max<std::size_t>(width, 74) - 66, width / 3, longest_trend});
    const bool wide = width >= 74;
    Table table({{"Agent", Table::number},
                 {"Counter"},
                 {"Last", Table::number},
                 {"Per second", Table::number},
                 {"Units"},
                 {"Trend"}},
                2);
    for (const auto& [key, row] : rows_) {
      table.add({to_string(key.first), row.series.name, compact(row.series.last),
                 row.series.delta && !row.trend.empty() ? compact(row.trend.back()) : "", wide ? row.series.units : "",
                 sparkline(row.trend, trend_width)});
    }
    return status_text(before_, now_, terminal, std::max<std::size_t>(terminal.height / 5, 3)) + '\n' +
           (table.empty() ? "" : table.render(terminal));
  }

 private:
  struct Row {
    Client::Series series;
    std::deque<double> trend;
  };

  [[nodiscard]] bool shows_counters_of(const Client::AgentSummary& agent) const {
    if (only_) return agent.id == *only_;
    if (now_.connected > 0) return agent.connected;
    return agent.id == now_.agents.back().id;
  }

  [[nodiscard]] std::deque<double> continued_trend(Row earlier, const Client::Series& series) const {
    const double per_second = (series.total - earlier.series.total) / seconds_between(before_, now_);
    earlier.trend.push_back(series.delta ? per_second : series.last);
    if (earlier.trend.size() > longest_trend) earlier.trend.pop_front();
    return std::move(earlier.trend);
  }

  const Client& client_;
  std::optional<mock::AgentId> only_;
  Client::Status before_;
  Client::Status now_;
  std::map<std::pair<mock::AgentId, std::uint64_t>, Row> rows_;
};

/// The terminal's alternate screen, for as long as this lives. Other output gets one frame after another.
class Screen {
 public:
  Screen() { control("\x1b[?1049h\x1b[?25l\x1b[?7l"); }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { control("\x1b[?7h\x1b[?25h\x1b[?1049l"); }

  void draw(const std::string& frame, const Terminal& terminal) const {
    if (!interactive_) return support::print(frame + '\n');
    std::string out = "\x1b[H";
    std::vector<std::string_view> lines = support::split(frame, '\n');
    if (terminal.height > 1 && lines.size() > terminal.height) {
      lines.resize(terminal.height);
      lines.back() = "(more below: enlarge the window, or use --agent)";
    }
    for (std::size_t i = 0; i < lines.size(); ++i) out.append(i == 0 ? "" : "\n").append("\x1b[2K").append(lines[i]);
    support::print(out + "\x1b[J");
  }

 private:
  void control(std::string_view sequence) const {
    if (interactive_) support::write_all(STDOUT_FILENO, sequence);
  }

  bool interactive_ = ::isatty(STDOUT_FILENO) == 1;
};

}  // namespace

std::string status_text(const Client::Status& before, const Client::Status& now, const Terminal& terminal,
                        std::size_t most_agents) {
  std::vector<Client::AgentSummary> agents = now.agents;
  std::ranges::sort(agents, {},
                    [](const Client::AgentSummary& agent) { return agent.connected ? agent.id : ~agent.id; });
  agents.resize(std::min(agents.size(), most_agents));

  const bool wide = terminal.width == 0 || terminal.width >= 100;
  Table table({{"Agent", Table::number},
               {"Process"},
               {"Pid", Table::number},
               {"Labels"},
               {"State"},
               {"Captures", Table::number},
               {"Captures/s", Table::number},
               {"Bytes/s", Table::number},
               {"Inferences", Table::number},
               {"Findings", Table::remark}});
  for (const Client::AgentSummary& agent : agents) {
    const auto earlier = std::ranges::lower_bound(before.agents, agent.id, {}, &Client::AgentSummary::id);
    const auto rate = [&](std::uint64_t Client::AgentSummary::*figure) {
      const std::uint64_t start = earlier != before.agents.end() && earlier->id == agent.id ? (*earlier).*figure : 0;
      return agent.connected ? compact(static_cast<double>(agent.*figure - start) / seconds_between(before, now)) : "";
    };
    table.add({to_string(agent.id), agent.process, wide ? to_string(agent.pid) : "", model::labels_text(agent.labels),
               agent.has_failed  ? "FAILED"
               : agent.connected ? "connected"
                                 : "left",
               to_string(agent.captures), rate(&Client::AgentSummary::captures),
               wide ? rate(&Client::AgentSummary::bytes) : "", to_string(agent.inferences),
               agent.findings.empty() && wide ? "none" : agent.findings});
  }
  std::string out =
      terminal.paragraph(fmt::format("gatord-mock, pid {}, on {}", now.pid, now.listen), 0, support::Ink::bold) +
      terminal.paragraph(fmt::format("{} connected, {} left, {} rejected{}", support::counted(now.connected, "agent"),
                                     now.left, now.rejected,
                                     now.sessions > 0 ? ", " + support::counted(now.sessions, "open session") : ""));
  if (!table.empty()) out += '\n' + table.render(terminal);
  if (now.agents.size() > agents.size())
    out += terminal.paragraph(fmt::format("and {} more", now.agents.size() - agents.size()), 2);
  return out;
}

void watch(const Client& client, std::optional<mock::AgentId> agent) {
  Watcher watcher(client, agent);
  support::Signals signals({SIGINT, SIGTERM, SIGHUP, SIGWINCH});
  bool is_drawing = false;
  try {
    const Screen screen;
    for (int signal = 0; signal == 0 || signal == SIGWINCH; signal = signals.wait(refresh_period).number) {
      const Terminal terminal = Terminal::of(STDOUT_FILENO);
      if (signal == 0) watcher.look(std::max<std::size_t>(terminal.height, 100));
      is_drawing = true;
      screen.draw(watcher.frame(terminal), terminal);
      is_drawing = false;
    }
  } catch (const support::Error&) {
    // The reader of a pipe has gone, or the server has: either is a normal end.
    if (!is_drawing) support::write_all(STDERR_FILENO, "The server has stopped.\n");
  }
}

}  // namespace gatord::control
