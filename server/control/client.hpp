#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/http/client.hpp"
#include "server/preloading/environment.hpp"
#include "support/text/units.hpp"

namespace gatord::control {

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
    std::string allowed;
    bool is_armnn;
    std::string source;
  };
  struct Status {
    support::Clock::time_point time;
    std::uint64_t pid;
    std::string listen;
    std::uint64_t connected;
    std::uint64_t left;
    std::uint64_t rejected;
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
  explicit Client(const std::string& server, mock::Choice choice = {});

  /// Throws with the server's message unless the request succeeds.
  [[nodiscard]] std::string get(const std::string& target) const;

  struct Answer {
    unsigned status;
    std::string message;
    std::string junit;
  };
  [[nodiscard]] Answer post(const std::string& target, const std::string& body) const;

  [[nodiscard]] mock::AgentId mark() const;
  [[nodiscard]] Status status() const;
  [[nodiscard]] preloading::Destination destination(const std::string& program) const;
  void note_program_memory(const mock::ProgramMemory& memory) const;
  /// How many times a chosen agent has come or gone. It waits until that differs from `known`, or for `timeout`.
  [[nodiscard]] std::uint64_t await_turnover(std::uint64_t known, support::Duration timeout) const;
  [[nodiscard]] std::vector<Series> series(mock::AgentId agent) const;

 private:
  http::Remote remote_;
  mock::Choice choice_;
};

}  // namespace gatord::control
