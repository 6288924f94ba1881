#include "server/http/server.hpp"

#include <poll.h>

#include <future>
#include <thread>
#include <utility>

#include <boost/asio/buffer.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>

#include "support/sockets/asio.hpp"

namespace gatord::http {
namespace {

namespace asio = transport::asio;
namespace beast = boost::beast::http;
using namespace std::chrono_literals;
using support::Clock;
using transport::Stream;
using transport::Task;

constexpr std::uint32_t max_header = 16U << 10;
constexpr std::uint64_t max_body = 64U << 10;
constexpr std::size_t max_clients = 256;
constexpr std::size_t max_unsent_bytes = 128U << 20;
constexpr auto request_timeout = 10s;
constexpr auto response_timeout = 30s;
constexpr auto longest_wait = 1h;

/// What the clients of one listener hold between them.
struct Load {
  std::size_t clients = 0;
  std::size_t unsent_bytes = 0;
};

/// One request and its response. Beast parses; the connection closes after each response.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(asio::io_context& io, support::Descriptor socket, Handler handler, std::shared_ptr<Load> load,
           std::atomic<int>& answering)
      : stream_(io, socket.release()),
        deadline_(io),
        pause_(io),
        handler_(std::move(handler)),
        load_(std::move(load)),
        answering_(answering) {
    ++load_->clients;
    parser_.header_limit(max_header);
    parser_.body_limit(max_body);
    parser_.eager(true);
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { --load_->clients; }

  static Task serve(std::shared_ptr<Exchange> self) {
    if (self->load_->clients > max_clients) self->response_ = error_response(503, "too many clients");
    self->expire_after(request_timeout);
    while (!self->response_ && !self->parser_.is_done() && !self->gone_) {
      if (!self->read_some()) co_await transport::wait_for(self->stream_, Stream::wait_read);
      if (self->expired_) self->response_ = error_response(408, "the request took too long");
    }
    if (self->gone_) {
      self->deadline_.cancel();
      co_return;
    }

    ++self->answering_;
    self->expire_after(longest_wait);
    for (auto began = Clock::now(); !self->try_answer(); began = Clock::now()) {
      co_await transport::sleep_until(self->pause_,
                                      Clock::now() + std::max<support::Duration>(5ms, 4 * (Clock::now() - began)));
    }
    self->expire_after(response_timeout);
    self->load_->unsent_bytes += self->output_.size();
    while (!self->write_some() && !self->expired_) co_await transport::wait_for(self->stream_, Stream::wait_write);
    self->load_->unsent_bytes -= self->output_.size();
    self->output_ = std::string();
    --self->answering_;

    // Closing with unread input would reset the connection, and the client could lose the response.
    ::shutdown(self->stream_.native_handle(), SHUT_WR);
    self->expire_after(1s);
    while (!self->gone_ && !self->expired_) {
      co_await transport::wait_for(self->stream_, Stream::wait_read);
      self->input_.clear();
      self->receive();
    }
    self->deadline_.cancel();
  }

 private:
  void expire_after(support::Duration duration) {
    expired_ = false;
    deadline_.expires_after(duration);
    deadline_.async_wait([self = shared_from_this()](boost::system::error_code cancelled) {
      if (cancelled || Clock::now() < self->deadline_.expiry()) return;
      self->expired_ = true;
      self->stream_.cancel();
    });
  }

  bool receive() {
    const std::size_t before = input_.size();
    input_.resize(before + max_header);
    const ssize_t size = ::recv(stream_.native_handle(), &input_[before], max_header, 0);
    gone_ = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    input_.resize(before + static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    return size > 0 || gone_;
  }

  /// Whether anything happened.
  bool read_some() {
    if (!receive()) return false;
    boost::system::error_code error;
    while (!error && !input_.empty() && !parser_.is_done()) input_.erase(0, parser_.put(asio::buffer(input_), error));
    const bool too_long =
        parser_.is_header_done() && (input_.size() > max_body || parser_.content_length().value_or(0) > max_body);
    if (error == beast::error::body_limit || too_long)
      response_ = error_response(413, fmt::format("a body has at most {} bytes", max_body));
    else if (error == beast::error::header_limit)
      response_ = error_response(431, fmt::format("a header has at most {} bytes", max_header));
    else if (error && error != beast::error::need_more)
      response_ = error_response(400, "not an HTTP request: " + error.message());
    return true;
  }

  [[nodiscard]] Request request() const {
    const auto& message = parser_.get();
    Request request{is_head() ? "GET" : std::string(message.method_string()),
                    std::string(message.target()),
                    message.body(),
                    std::string(message[beast::field::host]),
                    {},
                    std::string(message[beast::field::authorization])};
    if (message.count(beast::field::origin) > 0) request.origin = std::string(message[beast::field::origin]);
    return request;
  }

  [[nodiscard]] bool is_head() const { return parser_.is_header_done() && parser_.get().method() == beast::verb::head; }

  bool try_answer() {
    if (!response_ && !reply_ && load_->unsent_bytes > max_unsent_bytes)
      response_ = error_response(503, "too many responses are unread");
    try {
      if (!response_ && !reply_) reply_ = handler_(request());
      if (!response_) response_ = reply_();
    } catch (const std::exception& error) {
      response_ = error_response(500, error.what());
    }
    pollfd peer{stream_.native_handle(), POLLRDHUP, 0};
    if (!response_ && (expired_ || ::poll(&peer, 1, 0) > 0))
      response_ = error_response(408, "a wait ends after an hour, or when its client stops sending");
    if (!response_) return false;

    const Response& response = *response_;
    output_ = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\nCache-Control: no-store\r\n"
        "X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n{}{}\r\n",
        response.status, std::string(beast::obsolete_reason(beast::int_to_status(response.status))),
        response.content_type, response.body.size(), response.allow.empty() ? "" : "Allow: " + response.allow + "\r\n",
        response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "");
    if (!is_head()) output_ += response.body;
    response_.reset();
    return true;
  }

  /// Whether there is no more to write.
  bool write_some() {
    while (written_ < output_.size()) {
      const ssize_t size = ::send(stream_.native_handle(), &output_[written_], output_.size() - written_, MSG_NOSIGNAL);
      if (size < 0) return errno != EAGAIN && errno != EINTR;
      written_ += static_cast<std::size_t>(size);
    }
    return true;
  }

  Stream stream_;
  transport::Timer deadline_;
  transport::Timer pause_;
  Handler handler_;
  std::shared_ptr<Load> load_;
  std::atomic<int>& answering_;
  beast::request_parser<beast::string_body> parser_;
  std::string input_;
  Reply reply_;
  std::optional<Response> response_;
  std::string output_;
  std::size_t written_ = 0;
  bool expired_ = false;
  bool gone_ = false;
};

}  // namespace

class HttpServer::Impl {
 public:
  Impl()
      : thread_([this] {
          const auto work = asio::make_work_guard(io_);
          io_.run();
        }) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    for (const auto deadline = Clock::now() + 1s; answering_ > 0 && Clock::now() < deadline;)
      std::this_thread::sleep_for(1ms);
    io_.stop();
    thread_.join();
  }

  std::string listen(const transport::Address& address, Handler handler) {
    auto serve = [this, handler = std::move(handler),
                  load = std::make_shared<Load>()](transport::Listener::Accepted accepted) {
      // Past twice the limit, not even a refusal is worth a descriptor.
      if (!accepted.socket || load->clients > 2 * max_clients) return;
      transport::spawn(
          io_, Exchange::serve(std::make_shared<Exchange>(io_, std::move(accepted.socket), handler, load, answering_)));
    };
    std::string bound;
    on_thread([&] {
      bound = acceptors_.emplace_back(std::make_unique<transport::Acceptor>(io_, address, serve, true))->address();
    });
    return bound;
  }

  void stop_listening() {
    on_thread([this] { acceptors_.clear(); });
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
  std::vector<std::unique_ptr<transport::Acceptor>> acceptors_;
  std::thread thread_;
};

HttpServer::HttpServer() : impl_(std::make_unique<Impl>()) {}
HttpServer::~HttpServer() = default;

std::string HttpServer::listen(const transport::Address& address, Handler handler) {
  return impl_->listen(address, std::move(handler));
}
void HttpServer::stop_listening() { impl_->stop_listening(); }

}  // namespace gatord::http
