#include "server/http/server.hpp"

#include <future>
#include <list>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "server/http/connection.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::http {

class Server::Impl {
 public:
  Impl() = default;
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    sockets::asio::post(io_, [this] { stop_when_answered(); });
    thread_.join();
  }

  std::string listen(const sockets::Address& address, Handler handler) {
    const auto site = std::make_shared<Site>(backend_, std::move(handler));
    const auto serve = [this, site](sockets::Socket socket, const std::string& /*peer*/) {
      sockets::spawn(io_, serve_connection(std::move(socket), site));
    };
    std::string bound;
    on_thread([&] {
      const sockets::Listener& listener =
          listeners_.emplace_back(io_, address, sockets::Listener::Handlers{serve}, /*owner_only=*/true);
      bound = listener.address();
    });
    return bound;
  }

  void close(const std::string& address) {
    on_thread([&] { listeners_.remove_if([&](const sockets::Listener& one) { return one.address() == address; }); });
  }

  void stop_listening() {
    on_thread([this] { listeners_.clear(); });
  }

 private:
  void on_thread(const std::function<void()>& function) {
    std::packaged_task<void()> task(function);
    std::future<void> done = task.get_future();
    sockets::asio::post(io_, [task = std::move(task)]() mutable { task(); });
    done.get();
  }

  void stop_when_answered() {
    if (backend_.unanswered_requests == 0) io_.stop();
    backend_.on_all_answered = [this] { io_.stop(); };
    stop_timer_.expires_after(std::chrono::seconds(1));
    stop_timer_.async_wait([this](sockets::ErrorCode /*cancelled*/) { io_.stop(); });
  }

  sockets::asio::io_context io_{1};
  sockets::asio::executor_work_guard<sockets::asio::io_context::executor_type> work_{io_.get_executor()};
  sockets::Timer stop_timer_{io_};
  std::list<sockets::Listener> listeners_;
  Backend backend_;  ///< Its workers use the connections, so they must end before `io_` destroys those.
  std::thread thread_{[this] { io_.run(); }};
};

Server::Server() = default;
Server::~Server() = default;

std::string Server::listen(const sockets::Address& address, Handler handler) {
  if (!impl_) impl_ = std::make_unique<Impl>();
  return impl_->listen(address, std::move(handler));
}

void Server::close(const std::string& address) {
  if (impl_) impl_->close(address);
}

void Server::stop_listening() {
  if (impl_) impl_->stop_listening();
}

}  // namespace gatord::http
