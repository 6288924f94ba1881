#include "server/conform/suite.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using Start = Case::Start;

class Driver {
 public:
  Driver(const std::vector<const Case*>& cases, Link& link, const SuiteOptions& options)
      : link_(link), options_(options) {
    suite_.strict = options.strict;
    for (const Case* one : cases) suite_.results.push_back({one});
  }

  SuiteResult run() && {
    for (Result& result : suite_.results) {
      // A case that is judged on every connection can have failed already.
      if (result.outcome == Outcome::passed) run(result);
      if (result.tried->judge_stream == nullptr) tell(result);
    }
    end_connection();
    std::stable_partition(suite_.results.begin(), suite_.results.end(),
                          [](const Result& result) { return result.tried->judge_stream == nullptr; });
    for (const Result& result : suite_.results) {
      if (result.tried->judge_stream != nullptr) tell(result);
    }
    if (!suite_.failure &&
        std::ranges::count(suite_.results, Outcome::skipped, &Result::outcome) == std::ssize(suite_.results))
      suite_.failure = "every case was skipped";
    return std::move(suite_);
  }

 private:
  static constexpr const char* not_run = "the suite ended early";

  void tell(const Result& result) const {
    if (result.outcome != Outcome::skipped || result.seen != not_run) options_.on_result(result);
  }

  void run(Result& result) {
    const Case& tried = *result.tried;
    const Time began = link_.now();
    try {
      if (is_over_) throw Skipped(not_run);
      for (const std::string_view id : tried.needs) {
        const auto failed = [id](const Result& other) {
          return other.tried->id == id && other.outcome == Outcome::failed;
        };
        if (std::ranges::any_of(suite_.results, failed)) throw Skipped(fmt::format("it needs {}, which failed", id));
      }
      Probe& probe = prepare(tried);
      tried.run(probe);
      if (tried.restart_afterwards) needs_restart_ = true;
    } catch (const Failed& failure) {
      std::vector<std::string> packets = transcript_.lines();
      needs_restart_ = true;
      const bool has_ended = program_ends_by_itself();
      if (has_ended)
        result = {&tried, Outcome::skipped, {}, not_run};
      else
        fail(result, failure, std::move(packets));
    } catch (const Skipped& skip) {
      if (result.outcome == Outcome::passed) result = {&tried, Outcome::skipped, {}, skip.reason};
    }
    result.took = link_.now() - began;
  }

  /// Whether the program has exited, and does so again if it is left alone. Then that is no fault of any case.
  bool program_ends_by_itself() {
    using namespace std::chrono_literals;
    if (!link_.starts_agent() || !probe_ || !probe_->was_closed_by_agent()) return false;
    const Duration life = link_.now() - opened_at_;
    const std::optional<Link::Exit> exit = await_exit();
    if (!exit || exit->by_signal) return false;
    end_connection();
    if (const support::Failure failure = link_.open()) return false;
    const Time began = link_.now();
    Transcript unseen;
    Probe alone(link_, unseen, options_.timeout, nullptr);
    try {
      alone.acknowledge();
      alone.listen(life * 3 / 2 + 1s);
    } catch (const Failed&) {
      const Duration second_life = link_.now() - began;
      const std::optional<Link::Exit> again = alone.was_closed_by_agent() ? await_exit() : std::nullopt;
      is_over_ = again.has_value();
      if (again)
        suite_.failure = fmt::format("{} by itself after {}. It must keep running until conform ends it",
                                     again->description, support::format_duration(second_life));
    }
    return is_over_;
  }

  /// A program that ends in order first waits for the server to close.
  std::optional<Link::Exit> await_exit() {
    using namespace std::chrono_literals;
    link_.close();
    for (int i = 0; i < 100 && !link_.exit(); ++i) link_.sleep(20ms);
    return link_.exit();
  }

  static void fail(Result& result, const Failed& failure, std::vector<std::string> packets) {
    if (result.outcome != Outcome::failed)
      result = {result.tried, Outcome::failed, failure.expected, failure.seen, std::move(packets), result.took};
  }

  [[nodiscard]] bool suits(Start start) const {
    if (start == Start::uncommanded) return !probe_->was_commanded();
    return !probe_->acknowledged() ||
           (start != Start::unacknowledged && (start != Start::fresh_if_possible || !link_.starts_agent()));
  }

  Probe& prepare(const Case& tried) {
    const bool restarts = link_.starts_agent();
    if (probe_ && restarts && (needs_restart_ || !suits(tried.start))) end_connection();
    if (probe_) {
      const bool is_usable = undo_selections();
      if (!is_usable) end_connection();
    }
    if (probe_ && !suits(tried.start)) throw Skipped("it needs a new connection, and the agent is not ours to restart");
    // What came before the first command belongs to each of the handshake's cases.
    if (!probe_ || probe_->was_commanded()) transcript_.restart(link_.now());
    if (!probe_) begin_connection(tried);
    probe_->begin_case();
    if (tried.start == Start::acknowledged || tried.start == Start::uncommanded) probe_->acknowledge();
    return *probe_;
  }

  /// Undoes the last case's selections, and waits for their last echoes. False if the connection is of no more use.
  bool undo_selections() {
    try {
      probe_->listen({});
      if (!probe_->was_commanded() || probe_->model().directory() == nullptr) return true;
      const model::StreamFacts& stream = probe_->model().stream;
      if (probe_->has_job_selection()) probe_->send(protocol::PacketKind::job_selection);
      if (stream.selection && !stream.selection->stops()) select(*probe_, {0, {}});
      return true;
    } catch (const Failed&) {
      // An agent that only ignored the stop is all that we have, unless we can start another.
      return !link_.starts_agent() && probe_->is_usable();
    }
  }

  void begin_connection(const Case& tried) {
    if (!connection_failure_) connection_failure_ = link_.open();
    if (connection_failure_ && connections_ > 0 && !link_.starts_agent()) {
      if (tried.level == Level::must || suite_.strict) suite_.failure = "the agent left before all cases had run";
      throw Skipped("the agent has left, and did not connect again");
    }
    if (connection_failure_) {
      suite_.failure = "the agent did not connect";
      is_over_ = true;
      throw Failed("the agent to connect", "that " + *connection_failure_);
    }
    ++connections_;
    opened_at_ = link_.now();
    needs_restart_ = false;
    probe_ = std::make_unique<Probe>(link_, transcript_, options_.timeout,
                                     options_.record ? options_.record(tried.id) : nullptr, options_.job);
  }

  void end_connection() {
    if (!probe_) return;
    const mock::Agent agent = probe_->finish();
    for (Result& result : suite_.results) {
      try {
        if (result.tried->judge_stream != nullptr && agent.bytes > 0) result.tried->judge_stream(agent);
      } catch (const Failed& failure) {
        fail(result, failure, probe_->first_fault());
      }
    }
    probe_.reset();
  }

  Link& link_;
  const SuiteOptions& options_;
  SuiteResult suite_;
  Transcript transcript_;
  std::unique_ptr<Probe> probe_;
  support::Failure connection_failure_;  ///< Why no agent came. It is not waited for again.
  std::size_t connections_ = 0;
  Time opened_at_;
  bool needs_restart_ = false;
  bool is_over_ = false;
};

}  // namespace

std::span<const Case> all_cases() {
  static const std::vector<Case> cases = [] {
    std::vector<Case> all;
    for (const auto topic : {handshake_cases, selection_cases, timing_cases, counter_cases, timeline_cases, job_cases,
                             stream_cases, robustness_cases})
      std::ranges::move(topic(), std::back_inserter(all));
    return all;
  }();
  return cases;
}

bool SuiteResult::passed() const {
  return !failure && std::ranges::none_of(results, [this](const Result& result) { return is_fatal(result); });
}

SuiteResult run_suite(const std::vector<const Case*>& cases, Link& link, const SuiteOptions& options) {
  return Driver(cases, link, options).run();
}

}  // namespace gatord::conform
