#include "server/daemon/api_listeners.hpp"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "server/control/client.hpp"
#include "server/control/control_socket.hpp"
#include "support/error.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::daemon {

void ApiListeners::open_port(const std::string& address, http::Handler handler,
                             const std::vector<std::string>& predecessors) {
  handler_of_port_ = std::move(handler);
  const std::string request =
      support::json_object([&](support::JsonWriter& json) { json.field("port", sockets::Address(address).port()); });
  for (const std::string& socket : predecessors) {
    // One that does not answer may have gone. If it still has the port, listening says so.
    static_cast<void>(support::failure_of([&] { return control::Client(socket).post("/api/v1/make-way", request); }));
  }
  // A request can come before `listen` has returned.
  const support::Lock lock(mutex_);
  port_ = server_.listen(sockets::Address(address), handler_of_port_);
}

void ApiListeners::open_socket(const std::string& path, http::Handler handler) {
  socket_ = path;
  control::take_from_stopping_server(path);
  server_.listen(sockets::Address("unix:" + path), std::move(handler));
}

std::string ApiListeners::fallback(const std::string& own_host) {
  if (own_host.empty()) return control::name_when_stopping(std::filesystem::absolute(socket_));
  const support::Lock lock(mutex_);
  if (second_port_.empty())
    second_port_ = server_.listen(sockets::Address(port_.substr(0, port_.rfind(':')) + ":0"), handler_of_port_);
  return "http://" + own_host + ':' + sockets::Address(second_port_).port();
}

void ApiListeners::make_way() {
  const support::Lock lock(mutex_);
  if (socket_.empty() || has_second_name_) return;
  const std::string second_name = control::name_when_stopping(socket_);
  has_second_name_ = ::link(socket_.c_str(), second_name.c_str()) == 0;
}

bool ApiListeners::give_up_port(const std::string& number) {
  const support::Lock lock(mutex_);
  if (!has_second_name_ || port_.empty() || sockets::Address(port_).port() != number) return false;
  server_.close(port_);
  return true;
}

void ApiListeners::close() {
  const support::Lock lock(mutex_);
  server_.stop_listening();
  if (std::exchange(has_second_name_, false)) ::unlink(control::name_when_stopping(socket_).c_str());
}

}  // namespace gatord::daemon
