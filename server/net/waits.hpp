#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "gatord/mock/mock_server.hpp"
#include "server/net/hub.hpp"
#include "server/script/command.hpp"
#include "server/script/protocols.hpp"

namespace gatord::net {

mock::Outcome outcome_of(const mock::Agent& agent, const script::Condition& condition);

/// Builds what a caller looks at again and again until it has an answer. Any thread may look.
class Waits {
 public:
  using Detail = model::AgentModel::Detail;
  using Wait = mock::MockServer::Wait;
  using Check = mock::MockServer::Check;

  Waits(Hub& hub, const std::atomic<bool>& stopped) : hub_(hub), stopped_(stopped) {}

  mock::Snapshot snapshot(Detail detail, const mock::Choice& choice = {});
  Wait awaiting(script::Condition condition, mock::Duration timeout, const mock::Choice& choice);
  Check checking(script::Script script, mock::Duration timeout, const mock::Choice& choice);
  Wait sending(script::Command command, mock::Duration delay, const mock::Choice& choice);
  Wait waiting(std::function<bool()> condition, mock::Duration timeout, std::string description,
               mock::Duration longest_sleep = std::chrono::hours(1));

 private:
  /// The agents that are connected, or else the one that left last, with the other half of its process.
  void tally_latest(const mock::Choice& choice, script::Tally& tally);
  mock::Outcome nobody_with_subject(const mock::Choice& choice);
  mock::Outcome set_warmup(const script::Command& command, const mock::Choice& choice);
  std::optional<mock::Outcome> deliver(const script::Command& command, const mock::Choice& choice, bool last_try);

  Hub& hub_;
  const std::atomic<bool>& stopped_;
};

}  // namespace gatord::net
