#include "server/http/server.hpp"

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/beast/core/basic_stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/format.h>

#include "support/sockets/listener.hpp"

namespace gatord::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast::http;
using namespace std::chrono_literals;
using sockets::ErrorCode;
using sockets::with_error;
using support::Clock;

constexpr std::uint32_t max_header = 16U << 10;
constexpr std::uint64_t max_body = 64U << 10;
constexpr std::uint64_t max_command_file = 1U << 20;
constexpr std::size_t max_clients = 256;
constexpr std::size_t max_unsent_bytes = 128U << 20;
constexpr std::size_t max_streams = 32;
constexpr std::size_t part_size = 256U << 10;
constexpr auto request_timeout = 10s;
constexpr auto response_timeout = 30s;
constexpr auto longest_wait = 1h;

/// What the clients of one listener share.
struct Site {
  Handler handler;
  std::atomic<int>& answering;
  support::Workers& workers;
  std::size_t streams = 0;
  std::size_t clients = 0;
  std::size_t unsent_bytes = 0;
};

Request request_of(const beast::request<beast::string_body>& message) {
  Request request{.method = message.method() == beast::verb::head ? "GET" : std::string(message.method_string()),
                  .body = message.body(),
                  .authorization = std::string(message[beast::field::authorization])};
  if (message.count(beast::field::host) > 0) request.host = std::string(message[beast::field::host]);
  if (message.count(beast::field::origin) > 0) request.origin = std::string(message[beast::field::origin]);
  std::string_view target = message.target();
  // In the absolute form, which proxies send, the target names the host.
  if (const std::size_t scheme = target.find("://"); scheme != std::string_view::npos && !target.starts_with('/')) {
    target.remove_prefix(scheme + 3);
    request.host = target.substr(0, target.find_first_of("/?"));
    target.remove_prefix(request.host->size());
  }
  const std::size_t mark = std::min(target.find('?'), target.size());
  request.path = mark == 0 ? "/" : target.substr(0, mark);
  request.query = target.substr(std::min(mark + 1, target.size()));
  return request;
}

Response refusal_of(ErrorCode error) {
  if (error == beast::error::body_limit)
    return error_response(
        413, fmt::format("a body has at most {} bytes, and that of a check {}", max_body, max_command_file));
  if (error == beast::error::header_limit)
    return error_response(431, fmt::format("a header has at most {} bytes", max_header));
  if (error == asio::error::operation_aborted) return error_response(408, "the request took too long");
  return error_response(400, "not an HTTP request: " + error.message());
}

void fill(Response& response) {
  while (response.more && response.body.size() < part_size) {
    if (!response.more(response.body)) response.more = nullptr;
  }
}

/// One client's requests, one after another.
class Client : public std::enable_shared_from_this<Client> {
 public:
  Client(sockets::Socket socket, std::shared_ptr<Site> site)
      : stream_(std::move(socket)), timer_(stream_.get_executor()), site_(std::move(site)) {
    ++site_->clients;
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { --site_->clients; }

  static sockets::Task serve(std::shared_ptr<Client> self) {
    Client& c = *self;
    for (bool first = true; c.keep_alive_; first = false) {
      Parser parser;
      const bool refused = c.site_->clients > max_clients && first;
      if (!refused) co_await c.read(parser);
      // A client that just leaves, or keeps its connection idle, has asked nothing.
      if (c.error_ && !parser.got_some() && (!first || c.error_ == asio::error::eof)) co_return;

      c.keep_alive_ = !refused && !c.error_ && parser.get().keep_alive();
      ++c.site_->answering;
      Response response = refused ? error_response(503, "too many clients") : refusal_of(c.error_);
      if (!refused && !c.error_) co_await c.answer(request_of(parser.get()), response);
      co_await c.write(response, parser.get());
      --c.site_->answering;
    }
    // Closing with unread input would reset the connection, and the client could lose the response.
    c.stream_.socket().shutdown(sockets::Socket::shutdown_send, c.error_);
    c.stream_.expires_after(1s);
    for (c.input_.clear(); !c.error_;)
      c.error_ = std::get<0>(co_await c.stream_.async_read_some(c.input_.prepare(max_header), with_error));
  }

 private:
  using Parser = beast::request_parser<beast::string_body>;

  /// The stream's own timeout would close it, and leave no way to answer 408.
  void limit_reading() {
    stream_.expires_never();
    timer_.expires_after(request_timeout);
    timer_.async_wait([self = shared_from_this()](ErrorCode cancelled) {
      if (!cancelled && Clock::now() >= self->timer_.expiry()) self->stream_.cancel();
    });
  }

  /// Until a request begins. Some clients send an empty line after a body.
  sockets::Task idle() {
    limit_reading();
    while (!error_) {
      const std::string_view input(static_cast<const char*>(input_.data().data()), input_.size());
      input_.consume(std::min(input.find_first_not_of("\r\n"), input.size()));
      if (input_.size() > 0) co_return;
      const auto [error, size] = co_await stream_.async_read_some(input_.prepare(max_header), with_error);
      input_.commit(size);
      error_ = !error && Clock::now() >= timer_.expiry() ? asio::error::operation_aborted : error;
    }
  }

  sockets::Task read(Parser& parser) {
    parser.header_limit(max_header);
    co_await idle();
    const std::string_view start(static_cast<const char*>(input_.data().data()), input_.size());
    parser.body_limit(start.starts_with("POST /api/v1/check") ? max_command_file : max_body);
    limit_reading();
    for (bool invited = false; !error_ && !parser.is_done();) {
      if (parser.is_header_done() && !std::exchange(invited, true) &&
          boost::beast::iequals(parser.get()[beast::field::expect], "100-continue")) {
        const beast::response<beast::string_body> go_on(beast::status::continue_, parser.get().version());
        co_await beast::async_write(stream_, go_on, with_error);
      }
      error_ = std::get<0>(co_await beast::async_read_some(stream_, input_, parser, with_error));
      if (!error_ && !parser.is_done() && Clock::now() >= timer_.expiry()) error_ = asio::error::operation_aborted;
    }
    timer_.expires_at(Clock::time_point::max());
  }

  /// What the work throws comes out here.
  sockets::Task on_worker(support::Workers::Pace pace, std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    std::future<void> done = task.get_future();
    bool is_back = false;
    site_->workers.submit(pace, [&task, &is_back, self = shared_from_this()]() mutable {
      task();
      const auto executor = self->timer_.get_executor();
      asio::post(executor, [&is_back, self = std::move(self)] {
        is_back = true;
        self->timer_.cancel();
      });
    });
    while (!is_back) co_await sockets::sleep_until(timer_, Clock::time_point::max());
    done.get();
  }

  /// Any thread may call it, for as long as the server's context exists.
  std::shared_ptr<const support::Changes::Wake> make_wake() {
    return std::make_shared<const support::Changes::Wake>([weak = weak_from_this(), executor = timer_.get_executor()] {
      asio::post(executor, [weak] {
        if (const auto self = weak.lock()) self->wake();
      });
    });
  }
  void wake() {
    if (is_waiting_ && !std::exchange(woken_, true)) timer_.cancel();
  }

  sockets::Task answer(Request request, Response& response) {
    response = error_response(503, "too many responses are unread");
    if (site_->unsent_bytes > max_unsent_bytes) co_return;
    try {
      Reply reply = site_->handler(request);
      is_waiting_ = true;
      if (!reply.ready) co_await wait_for(reply);
      if (reply.ready && (!reply.ready->more || site_->streams < max_streams)) response = std::move(*reply.ready);
    } catch (const std::exception& error) {
      response = error_response(500, error.what());
    }
    is_waiting_ = false;
    stream_.socket().cancel();
  }

  sockets::Task wait_for(Reply& reply) {
    const auto wake = make_wake();
    const std::function<void()> look = [&reply] {
      reply.ready = reply.look();
      if (reply.ready) fill(*reply.ready);
    };
    stream_.socket().async_wait(sockets::Socket::wait_read, [wake](ErrorCode /*cancelled*/) { (*wake)(); });
    for (auto began = Clock::now(), deadline = began + longest_wait;; began = Clock::now()) {
      woken_ = false;
      const auto wake_time = std::min(deadline, reply.watch ? reply.watch(wake) : began + 5ms);
      co_await on_worker(reply.pace, look);
      pollfd peer{stream_.socket().native_handle(), POLLRDHUP, 0};
      if (!reply.ready && (began >= deadline || ::poll(&peer, 1, 0) > 0))
        reply.ready = error_response(408, "a wait ends after an hour, or when its client stops sending");
      if (reply.ready) co_return;
      // Most of the time is left to the agents.
      const auto rested = std::min(wake_time, began + std::max<support::Duration>(1ms, 5 * (Clock::now() - began)));
      while (Clock::now() < (woken_ ? rested : wake_time))
        co_await sockets::sleep_until(timer_, woken_ ? rested : wake_time);
    }
  }

  sockets::Task write(Response& response, const Parser::value_type& request) {
    const bool streams = static_cast<bool>(response.more);
    beast::response<beast::buffer_body> message(beast::int_to_status(response.status), request.version());
    message.set(beast::field::content_type, response.content_type);
    message.set(beast::field::cache_control, "no-store");
    message.set("X-Content-Type-Options", "nosniff");
    message.set(beast::field::x_frame_options, "DENY");
    if (!response.allow.empty()) message.set(beast::field::allow, response.allow);
    if (response.status == 401) message.set(beast::field::www_authenticate, "Bearer");
    // HTTP/1.0 has no chunks, so there the end of the connection ends the body.
    message.keep_alive(keep_alive_ &= !streams || request.version() > 10);
    if (streams)
      message.chunked(request.version() > 10);
    else
      message.content_length(response.body.size());

    beast::response_serializer<beast::buffer_body> serializer(message);
    stream_.expires_after(response_timeout);
    error_ = std::get<0>(co_await beast::async_write_header(stream_, serializer, with_error));
    // A body that cannot be finished ends with the connection, so that the client knows.
    bool is_broken = false;
    const std::function<void()> fill_response = [&] {
      try {
        fill(response);
      } catch (const std::runtime_error&) {
        is_broken = true;
      }
    };
    site_->streams += streams ? 1 : 0;
    while (!error_ && !serializer.is_done() && request.method() != beast::verb::head) {
      std::string part = std::exchange(response.body, {});
      message.body() = {part.empty() ? nullptr : part.data(), part.size(), static_cast<bool>(response.more)};
      site_->unsent_bytes += part.size();
      stream_.expires_after(response_timeout);
      error_ = std::get<0>(co_await beast::async_write(stream_, serializer, with_error));
      site_->unsent_bytes -= part.size();
      if (error_ != beast::error::need_buffer) break;
      error_ = {};
      co_await on_worker(support::Workers::Pace::slow, fill_response);
      if (is_broken) error_ = asio::error::connection_aborted;
    }
    site_->streams -= streams ? 1 : 0;
    keep_alive_ &= !error_;
  }

  boost::beast::basic_stream<asio::generic::stream_protocol> stream_;
  boost::beast::flat_buffer input_{max_header + max_body};
  sockets::Timer timer_;
  bool is_waiting_ = false;
  bool woken_ = false;
  std::shared_ptr<Site> site_;
  ErrorCode error_;
  bool keep_alive_ = true;
};

}  // namespace

class Server::Impl {
 public:
  Impl() = default;
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    for (const auto deadline = Clock::now() + 1s; answering_ > 0 && Clock::now() < deadline;)
      std::this_thread::sleep_for(1ms);
    io_.stop();
    thread_.join();
  }

  std::string listen(const sockets::Address& address, Handler handler) {
    const auto site = std::make_shared<Site>(Site{std::move(handler), answering_, workers_});
    const auto serve = [this, site](sockets::Socket socket, const std::string& /*peer*/) {
      // Past twice the limit, not even a refusal is worth a descriptor.
      if (site->clients <= 2 * max_clients)
        sockets::spawn(io_, Client::serve(std::make_shared<Client>(std::move(socket), site)));
    };
    std::string bound;
    on_thread(
        [&] { bound = listeners_.emplace_back(io_, address, sockets::Listener::Handlers{serve}, true).address(); });
    return bound;
  }

  void stop_listening() {
    on_thread([this] { listeners_.clear(); });
  }

 private:
  void on_thread(const std::function<void()>& function) {
    std::packaged_task<void()> task(function);
    std::future<void> done = task.get_future();
    asio::post(io_, [task = std::move(task)]() mutable { task(); });
    done.get();
  }

  std::atomic<int> answering_ = 0;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
  std::list<sockets::Listener> listeners_;
  support::Workers workers_{2};
  std::thread thread_{[this] { io_.run(); }};
};

Server::Server() : impl_(std::make_unique<Impl>()) {}
Server::~Server() = default;

std::string Server::listen(const sockets::Address& address, Handler handler) {
  return impl_->listen(address, std::move(handler));
}
void Server::stop_listening() { impl_->stop_listening(); }

}  // namespace gatord::http
