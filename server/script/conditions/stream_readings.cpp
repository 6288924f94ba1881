#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "server/script/conditions/readings.hpp"

namespace gatord::script {

namespace {

Readings read_preparation(const mock::Agent& agent, const Figure& figure, mock::Timing mock::Preparation::*calls) {
  if (!agent.preparation) return {{}, "no such figure, since only the preload library measures it, in Arm NN"};
  if (agent.speaks == mock::Protocol::profiler && (*agent.preparation.*calls).count == 0)
    return {{}, "a profile that has not timed it"};
  Reading reading = read_timings("", {&(*agent.preparation.*calls)}, figure, 0, "calls");
  reading.add_doubt(agent.trust(mock::Gap::Figures::spans));
  return {{reading}};
}

}  // namespace

std::string no_timeline(const mock::Agent& agent) {
  if (agent.captured != mock::Captured::no) return "no timeline in the capture";
  if (!agent.has_directory) return "no timeline, and not even a directory (the handshake was not completed)";
  return "no timeline (use the preload library, set m_TimelineEnabled in the application, or use ENABLE)";
}

std::string some_of(const std::vector<std::string_view>& names) {
  constexpr std::size_t most_shown = 8;
  std::string text;
  for (const std::string_view name : std::span(names).first(std::min(names.size(), most_shown)))
    text.append(text.empty() ? "" : ", ").append(protocol::excerpt(name));
  return names.size() > most_shown ? fmt::format("{} and {} more", text, names.size() - most_shown) : text;
}

Readings read_captures(Source& source, const Figure& /*figure*/) {
  return {{{"", real(source.agent.capture_count), source.agent.capture_count == 0 ? "0 captures" : ""}}};
}

Readings read_loading(Source& source, const Figure& figure) {
  return read_preparation(source.agent, figure, &mock::Preparation::loading);
}

Readings read_optimizing(Source& source, const Figure& figure) {
  return read_preparation(source.agent, figure, &mock::Preparation::optimizing);
}

Readings read_jobs(Source& source, const Figure& figure) {
  Reading reading = read_timings("", {&source.agent.jobs.durations}, figure, 0, "jobs");
  reading.add_doubt(source.agent.trust(mock::Gap::Figures::jobs));
  if (figure.kind == Kind::time) reading.add_doubt(source.agent.trust(mock::Gap::Figures::job_times));
  return {{reading}};
}

Readings read_warnings(Source& source, const Figure& /*figure*/) {
  std::vector<std::string_view> codes;
  for (const auto& [code, count] : source.agent.finding_counts) {
    if (info_of(code).severity == protocol::Severity::warning) codes.emplace_back(info_of(code).name);
  }
  return {{{.value = real(source.agent.warnings), .details = some_of(codes)}}};
}

Readings read_finding(Source& source, const Figure& figure) {
  const mock::Finding* first = source.agent.find_finding(figure.name);
  return {{{.name = figure.name,
            .value = real(source.agent.count_finding(figure.name)),
            .details = first != nullptr ? first->message() : ""}}};
}

Readings read_gatord(Source& source, const Figure& figure) {
  const mock::GatordVerdict& verdict = source.agent.gatord;
  if (!verdict.accepts)
    return {{}, fmt::format("that gatord would drop it at byte {}: {}", verdict.offset, verdict.reason)};
  if (figure.measure == Measure::accepts) return {{{.text = "that it does"}}};
  std::vector<std::string_view> codes;
  codes.reserve(verdict.losses.size());
  for (const auto& loss : verdict.losses) codes.emplace_back(loss.code);
  return {{{.value = real(codes.size()), .details = some_of(codes)}}};
}

}  // namespace gatord::script
