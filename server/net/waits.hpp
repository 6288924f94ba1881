#pragma once

// Every wait is a `watch`. HTTP looks at one from its workers, and a call that blocks `complete`s it.
// Text with bad syntax throws std::invalid_argument.

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "server/net/server.hpp"
#include "server/script/conditions/condition.hpp"
#include "support/text/units.hpp"

namespace gatord::net {

struct Times {
  support::Clock::time_point deadline;
  /// Earlier times at which the answer can change by itself.
  std::set<support::Clock::time_point> turning_points{};
  /// Shorter only for an answer that depends on more than the server.
  support::Duration longest_sleep = std::chrono::hours(1);

  [[nodiscard]] support::Clock::time_point next_look() const;
};

/// `predicate` sees every peer that had connected when the look began. It has to give a result on its last look, which
/// comes at the deadline or when the chosen session or the server has ended. The session is in use meanwhile.
template <class Result>
mock::Watch<Result> watch(Server& server, const mock::Choice& choice,
                          std::function<std::optional<Result>(bool is_last)> predicate, const Times& times) {
  const auto look = [&server, choice, session = server.session(choice), predicate = std::move(predicate),
                     deadline = times.deadline] {
    const bool is_last = session->has_ended() || support::Clock::now() >= deadline;
    server.catch_up(choice);
    return predicate(is_last);
  };
  return {look, [times] { return times.next_look(); }};
}

/// Calls `look` whenever something has changed, until it gives true. It leaves most of the time to the agents.
void look_until_done(Server& server, const std::function<bool()>& look,
                     const std::function<support::Clock::time_point()>& wake_time);

template <class Result>
Result complete(Server& server, const mock::Watch<Result>& watched) {
  std::optional<Result> result;
  const auto look = [&] {
    result = watched.look();
    return result.has_value();
  };
  look_until_done(server, look, watched.wake_time);
  return std::move(*result);
}

script::Condition condition_argument(std::string_view text);

mock::Watch<mock::Outcome> watch_condition(Server& server, const mock::Choice& choice, std::string_view condition,
                                           support::Duration timeout);
/// Carries out any line of a command file.
mock::Watch<mock::Outcome> watch_line(Server& server, const mock::Choice& choice, std::string_view line);

struct CheckFile {
  std::string text;
  std::string name = "commands";
  std::vector<std::string> allow{};
};
mock::Watch<mock::Snapshot> watch_check(Server& server, const mock::Choice& choice, const CheckFile& file,
                                        support::Duration timeout);

/// Gives the session's agents that long to come and to leave, closes it, and gives its verdict.
mock::Watch<mock::Snapshot> watch_close(Server& server, const std::string& token, support::Duration timeout);

/// Reads the rest of what the program's agents have sent, and tells its session of its end.
mock::Watch<session::Session::ProgramResult> watch_program_end(Server& server, const std::string& token,
                                                               session::PartNumber part, session::ProgramEnd end);

}  // namespace gatord::net
