#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/value.hpp>

#include "gatord/mock/snapshot.hpp"
#include "server/http/client.hpp"
#include "server/report/layer_rows.hpp"
#include "support/error.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/units.hpp"

namespace gatord::control {

/// The server has answered, with this message.
struct Refusal : support::Error {
  using Error::Error;
};

/// A running server, seen through its API.
class Client {
 public:
  struct AgentSummary {
    mock::AgentId id;
    std::string process;
    std::uint64_t pid;
    bool connected;
    bool has_failed;
    std::uint64_t bytes;
    std::uint64_t captures;
    std::uint64_t inferences;
    std::string findings;
    bool is_armnn;
    mock::Labels labels;
  };
  struct Status {
    support::Clock::time_point time;
    std::uint64_t pid;
    std::string listen;
    std::uint64_t connected;
    std::uint64_t left;
    std::uint64_t rejected;
    std::uint64_t sessions;
    std::vector<AgentSummary> agents;
  };
  struct Series {
    std::uint64_t key;  ///< Its UID and core.
    std::string name;   ///< With its core, if it has several.
    std::string units;
    bool delta;
    double total;
    double last;
  };

  /// `server` is the path of a control socket, or `http://HOST:PORT`. Its status has only the chosen agents.
  /// If the chosen session is not there, it is looked for at the `fallbacks`, where its server goes on while it stops.
  explicit Client(const std::string& server, mock::Choice choice = {}, std::vector<std::string> fallbacks = {});

  [[nodiscard]] const mock::Choice& choice() const { return choice_; }

  /// Throws a Refusal unless the request succeeds.
  [[nodiscard]] std::string get(const std::string& target) const;

  struct Answer {
    unsigned status;
    std::string message;
    std::string junit;
    bool has_failed_recordings;
  };
  [[nodiscard]] Answer post(const std::string& target, const std::string& body) const;
  /// A GET if there is no body. Throws a Refusal unless the request succeeds.
  [[nodiscard]] boost::json::value ask(const std::string& target, const std::string& body = {}) const;

  [[nodiscard]] mock::AgentId mark() const;
  [[nodiscard]] Status status() const;
  [[nodiscard]] std::vector<Series> series(mock::AgentId agent) const;

 private:
  [[nodiscard]] http::Response fetch(const std::string& target, const std::string& body) const;

  http::Remote remote_;
  mock::Choice choice_;
  std::vector<std::string> fallbacks_;
};

/// The query that asks for a text with these tables, fit for that terminal.
std::string text_query(const support::Terminal& terminal, const report::LayerView& view);

}  // namespace gatord::control
