#include "gatord/mock/child_environment.hpp"

#include <cstdlib>

#include "server/net/server.hpp"
#include "server/preloading/preload.hpp"

namespace gatord::mock {
namespace {

/// Gives the values that the variables had.
preloading::Variables exchange_variables(const preloading::Variables& variables) {
  preloading::Variables before;
  for (const auto& [name, value] : variables) {
    before[name] = support::environment(name.c_str());
    if (value.empty())
      ::unsetenv(name.c_str());
    else
      ::setenv(name.c_str(), value.c_str(), 1);
  }
  return before;
}

}  // namespace

struct ChildEnvironment::State {
  explicit State(const std::string& library) : preload(preloading::Use::automatic, library) {}

  preloading::Preload preload;
  preloading::Variables before;
};

ChildEnvironment::ChildEnvironment(const MockServer& server, const std::string& preload_library)
    : state_(std::make_unique<State>(preload_library)) {
  state_->before = exchange_variables(state_->preload.variables(server.server_->session()->destination(0, {})));
}

ChildEnvironment::~ChildEnvironment() { exchange_variables(state_->before); }

std::optional<std::string> ChildEnvironment::failure(const Snapshot& last) {
  preloading::Result result = judge(state_->preload.account(), last);
  if (!result.failure) return std::nullopt;
  for (const std::string& paragraph : result.advice) *result.failure += '\n' + paragraph;
  return result.failure;
}

}  // namespace gatord::mock
