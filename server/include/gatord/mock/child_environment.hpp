#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"

namespace gatord::mock {

/// While it lives, this process's environment gives its children what `gatord-mock run` gives a program.
class ChildEnvironment {
 public:
  /// The server needs `Options::private_sockets`. Without the file `preload_library`, children get only its address.
  ChildEnvironment(const MockServer& server, const std::string& preload_library);
  ChildEnvironment(const ChildEnvironment&) = delete;
  ChildEnvironment& operator=(const ChildEnvironment&) = delete;
  ~ChildEnvironment();

  /// For when the server has stopped: why the children's data is not whole, if the preload library says so.
  [[nodiscard]] std::optional<std::string> failure(const Snapshot& last);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gatord::mock
