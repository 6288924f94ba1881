#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/mock_server.hpp"
#include "server/control/client.hpp"
#include "server/preloading/environment.hpp"
#include "server/session/program_end.hpp"
#include "support/files/processes.hpp"

namespace gatord::control {

/// A session of a running server, seen through its API. Each function throws if the server refuses, or has gone.
class RemoteSession {
 public:
  struct Request {
    mock::SessionOptions options{.listen = {}};  ///< Without an address, the server picks one.
    bool runs_program = false;
    std::uint64_t agents_wanted = 0;
  };
  /// Opens one. `server` is as for Client.
  RemoteSession(const std::string& server, const Request& request);
  /// For one that is open: the client's choice names it. `part` is that of its program.
  explicit RemoteSession(Client client, std::uint64_t part = 0) : client_(std::move(client)), part_(part) {}

  [[nodiscard]] const std::string& token() const { return client_.choice().session.value(); }
  [[nodiscard]] std::string address() const;
  /// It also counts as a use.
  [[nodiscard]] bool is_open() const;

  [[nodiscard]] preloading::Destination destination(const std::string& program) const;
  /// Gives the server's fixed sockets on which that process and its descendants are now this session's.
  [[nodiscard]] std::vector<std::string> claim(support::ProcessId process) const;

  struct Turnover {
    std::uint64_t count = 0;  ///< How many times an agent has come or gone.
    std::uint64_t connected = 0;
    std::uint64_t left = 0;
  };
  /// Waits until the count differs from `known`, or for `timeout`.
  [[nodiscard]] Turnover await_turnover(std::uint64_t known, support::Duration timeout) const;

  struct ProgramResult {
    std::string lost_data;  ///< Empty if none is.
    std::uint64_t agents = 0;
  };
  [[nodiscard]] ProgramResult end_program(const session::ProgramEnd& end) const;

  /// The answer is a verdict. `query` chooses the form of its text.
  [[nodiscard]] Client::Answer close(std::optional<support::Duration> wait, const std::string& query) const;
  [[nodiscard]] std::string report() const;

 private:
  [[nodiscard]] std::string route(std::string_view action = {}) const;

  Client client_;
  std::uint64_t part_ = 0;
};

}  // namespace gatord::control
