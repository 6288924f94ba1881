#include "server/recording/run_record.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <span>
#include <sstream>

// It needs only headers, unlike Boost.JSON, so the users of gatord::mock need no Boost.
#include <boost/property_tree/json_parser.hpp>
#include <fmt/format.h>

#include "server/model/verdict_json.hpp"
#include "support/text/json_writer.hpp"
#include "support/text/text.hpp"

namespace gatord::recording {
namespace {

using protocol::Code;
using Tree = boost::property_tree::ptree;

constexpr std::array<std::string_view, 6> ending_names{"agent", "disconnect", "test", "stop", "reset", "unfinished"};
constexpr std::array<std::string_view, 3> state_names{"passed", "failed", "pending"};
constexpr std::size_t most_reasons = 20;
constexpr std::size_t longest_reason = 1000;

void write_program(support::JsonWriter& json, const RunRecord::Program& program) {
  json.key("program").open_object();
  json.field("name", program.name);
  json.field("status", program.status);
  json.field("duration_ns", program.duration_ns);
  json.field(program.memory.is_lower_bound ? "memory_bytes_at_least" : "memory_bytes", program.memory.bytes);
  json.close();
}

void write_end(support::JsonWriter& json, const RunRecord& record) {
  json.field("ended", record.ended);
  json.field("bytes", record.bytes);
  if (!record.threads.empty()) {
    json.objects("threads", record.threads, [&](const auto& thread) {
      json.field("id", thread.first);
      json.field("name", thread.second);
    });
  }
  json.field("inferences", record.inferences);
  if (record.median_inference_ns) json.field("median_inference_ns", *record.median_inference_ns);
}

/// The tree's own conversion makes a stream for each number.
template <class Integer>
Integer number_at(const Tree& tree, const char* key) {
  if (const auto number = support::parse_integer<Integer>(tree.get_child(key).data())) return *number;
  throw support::Error(fmt::format("\"{}\" is not a whole number in its range", key));
}

const std::string& text_at(const Tree& tree, const char* key) { return tree.get_child(key).data(); }
bool has_key(const Tree& tree, const char* key) { return tree.count(key) > 0; }

protocol::Problem problem_in(const Tree& tree) {
  const protocol::CodeInfo* info = protocol::find_code(text_at(tree, "code"));
  if (info == nullptr) throw support::Error("no finding has the code " + protocol::excerpt(text_at(tree, "code")));
  return {info->code, number_at<std::uint64_t>(tree, "offset"), text_at(tree, "field"), text_at(tree, "seen"),
          text_at(tree, "allowed")};
}

RunRecord::Program program_in(const Tree& tree) {
  const bool is_lower_bound = has_key(tree, "memory_bytes_at_least");
  return {text_at(tree, "name"),
          number_at<int>(tree, "status"),
          number_at<std::uint64_t>(tree, "duration_ns"),
          {number_at<std::uint64_t>(tree, is_lower_bound ? "memory_bytes_at_least" : "memory_bytes"), is_lower_bound}};
}

mock::State state_at(const Tree& tree, const char* key) {
  return static_cast<mock::State>(support::choose(text_at(tree, key), state_names));
}

/// The parser calls itself for each bracket that is open.
bool is_nested_deeply(std::string_view json) {
  constexpr int deepest = 100;
  int depth = 0;
  support::visit_json_syntax(json, [&](char c) {
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && depth <= deepest) --depth;
  });
  return depth > deepest;
}

RunRecord record_in(const Tree& tree) {
  if (const int format = number_at<int>(tree, "format"); format != RunRecord::format)
    throw support::Error(fmt::format("it has format {}, and this release knows only {}", format, RunRecord::format));
  RunRecord record{.started = text_at(tree, "started"),
                   .host = text_at(tree, "host"),
                   .peer = text_at(tree, "peer"),
                   .process = text_at(tree, "process"),
                   .pid = number_at<std::uint32_t>(tree, "pid"),
                   .ending = static_cast<RunRecord::Ending>(support::choose(text_at(tree, "ending"), ending_names)),
                   .verdict = {state_at(tree, "verdict")}};
  for (const auto& [key, value] : tree.get_child("labels")) record.labels[key] = value.data();
  for (const auto& [key, finding] : tree.get_child("findings")) record.findings.push_back(problem_in(finding));
  for (const auto& [key, reason] : tree.get_child("reasons"))
    record.verdict.reasons.push_back({text_at(reason, "code"), number_at<mock::AgentId>(reason, "agent"),
                                      text_at(reason, "message"), state_at(reason, "state")});
  if (record.ending != RunRecord::Ending::unfinished) {
    record.ended = text_at(tree, "ended");
    record.bytes = number_at<std::uint64_t>(tree, "bytes");
    record.inferences = number_at<std::uint64_t>(tree, "inferences");
  }
  if (has_key(tree, "threads")) {
    for (const auto& [key, thread] : tree.get_child("threads"))
      record.threads[number_at<std::uint64_t>(thread, "id")] = text_at(thread, "name");
  }
  if (has_key(tree, "session")) record.session = text_at(tree, "session");
  if (has_key(tree, "median_inference_ns"))
    record.median_inference_ns = number_at<std::uint64_t>(tree, "median_inference_ns");
  if (has_key(tree, "program")) record.program = program_in(tree.get_child("program"));
  if (has_key(tree, "failure")) record.failure = text_at(tree, "failure");
  return record;
}

}  // namespace

void RunRecord::describe(const mock::Agent& agent) {
  constexpr std::array of_the_server{Code::cut_by_server,   Code::connection_reset, Code::commands_unread,
                                     Code::recording_limit, Code::recording_failed, Code::fewer_inferences,
                                     Code::wrong_clock};
  for (const mock::Finding& fault : agent.faults) {
    if (std::ranges::count(of_the_server, fault.problem.code) > 0) findings.push_back(fault.problem);
  }
  threads = agent.thread_names;
  inferences = agent.timeline.inferences.count;
  if (inferences > 0 && agent.trust(mock::Gap::Figures::inference_times))
    median_inference_ns = agent.timeline.inferences.p50_ns;
  set_verdict(agent.verdict);
}

void RunRecord::set_verdict(const mock::Verdict& whole) {
  verdict = {whole.state};
  for (mock::Reason reason : std::span(whole.reasons).first(std::min(whole.reasons.size(), most_reasons))) {
    reason.message.resize(std::min(reason.message.size(), longest_reason));
    verdict.reasons.push_back(std::move(reason));
  }
}

std::string utc_text(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  return fmt::format("{}.{:03}Z", text.data(), time.time_since_epoch() / std::chrono::milliseconds(1) % 1000);
}

std::string json_of(const RunRecord& record) {
  std::string text;
  support::JsonWriter json([&](std::string_view part) { text += part; }, 2);
  json.open_object();
  json.field("format", RunRecord::format);
  json.field("started", record.started);
  json.field("host", record.host);
  json.field("peer", record.peer);
  if (!record.session.empty()) json.field("session", record.session);
  json.field("process", record.process);
  json.field("pid", record.pid);
  json.fields("labels", record.labels);
  json.field("ending", ending_names.at(static_cast<std::size_t>(record.ending)));
  if (record.ending != RunRecord::Ending::unfinished) write_end(json, record);
  json.objects("findings", record.findings, [&](const protocol::Problem& problem) {
    json.field("code", info_of(problem.code).name);
    json.field("offset", problem.offset);
    json.field("field", problem.field);
    json.field("seen", problem.seen);
    json.field("allowed", problem.allowed);
  });
  if (record.program) write_program(json, *record.program);
  if (record.failure) json.field("failure", *record.failure);
  model::write_verdict(json, record.verdict);
  json.close();
  return text;
}

RunRecord parse_record(const std::string& json, const std::string& origin) {
  try {
    if (is_nested_deeply(json)) throw support::Error("its brackets are nested too deeply");
    std::istringstream text(json);
    Tree tree;
    read_json(text, tree);
    return record_in(tree);
  } catch (const boost::property_tree::json_parser_error& error) {
    throw support::Error(fmt::format("cannot read the record {}: line {}: {}", origin, error.line(), error.message()));
  } catch (const boost::property_tree::ptree_bad_path& error) {
    throw support::Error(fmt::format("cannot read the record {}: it lacks the key \"{}\"", origin,
                                     error.path<Tree::path_type>().dump()));
  } catch (const std::runtime_error& error) {
    throw support::Error(fmt::format("cannot read the record {}: {}", origin, error.what()));
  }
}

}  // namespace gatord::recording
