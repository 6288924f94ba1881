#include "server/http/connection.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <optional>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/format.h>

#include "server/http/translation.hpp"
#include "support/sockets/listener.hpp"
#include "support/sockets/peer_user.hpp"

namespace gatord::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using sockets::ErrorCode;
using sockets::Socket;
using sockets::Task;
using support::Clock;

constexpr std::size_t max_blocked_bytes = 128U << 20;
constexpr std::size_t max_waiting_stops = 16;
constexpr std::size_t max_streams = 32;
constexpr std::size_t part_size = 256U << 10;
constexpr auto request_timeout = 10s;
constexpr auto response_timeout = 30s;
constexpr auto closing_timeout = 1s;
constexpr auto longest_wait = 1h;

/// With an eighth each, the blocked connections and the waits of two listeners leave half of the descriptors to agents.
std::size_t connections_per_state() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<std::size_t>(descriptors.rlim_max / 8, 2 * max_waiting_stops, 512);
}

void fill_part(Response& response) {
  while (response.more && response.body.size() < part_size) {
    const bool has_more = response.more(response.body);
    if (!has_more) response.more = nullptr;
  }
}

/// It uses the non-blocking socket directly, and so knows exactly when it is waiting for its client.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, std::shared_ptr<Site> site)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), site_(std::move(site)) {}

  Task serve() {
    for (bool is_first = true; keep_alive_; is_first = false) {
      co_await await_request();
      // A client that just leaves, or keeps its connection idle, has asked nothing.
      const bool was_always_silent = is_first && error_ == asio::error::timed_out;
      if (error_ && !was_always_silent) co_return;
      co_await serve_request();
    }
    co_await close_gently();
  }

 private:
  Task serve_request() {
    Parser parser;
    std::optional<Response> response;
    co_await read_request(parser, response);
    keep_alive_ = !response && parser.get().keep_alive();

    Backend& backend = site_->backend;
    ++backend.unanswered_requests;
    if (!response) co_await answer(parser.get(), response);
    co_await write_response(*response, parser.get());
    --backend.unanswered_requests;
    if (backend.unanswered_requests == 0) backend.on_all_answered();
  }

  // Waiting

  /// Until the time, or until `wake` is called. A caller looks afterwards at what it waits for.
  Task sleep_until(Clock::time_point time) { return sockets::sleep_until(timer_, time); }
  void wake() { timer_.cancel(); }

  /// Until the socket may be ready, or the deadline. If the connection is evicted meanwhile, its socket is closed.
  Task wait_for_client(Socket::wait_type direction, std::size_t held_bytes) {
    const auto on_eviction = [this] {
      ErrorCode ignored;
      socket_.close(ignored);
      wake();
    };
    const EvictionQueue::Place place(site_->blocked, held_bytes, on_eviction);
    socket_.async_wait(direction, [self = shared_from_this()](ErrorCode error) {
      if (error != asio::error::operation_aborted) self->wake();
    });
    co_await sleep_until(deadline_);
    cancel_socket_wait();
  }

  void cancel_socket_wait() {
    ErrorCode ignored;
    socket_.cancel(ignored);
  }

  /// Repeats one read or write, which sets `error_`, until it has not been blocked or `deadline_` has passed.
  Task transfer(Socket::wait_type direction, std::size_t held_bytes, const std::function<void()>& attempt) {
    // A client that is always ready must leave turns to the others.
    co_await asio::post(timer_.get_executor(), asio::use_awaitable);
    while (Clock::now() < deadline_) {
      attempt();
      if (error_ != asio::error::would_block) co_return;
      co_await wait_for_client(direction, held_bytes);
    }
    error_ = asio::error::timed_out;
  }

  /// What the job throws comes out here.
  Task run_on_worker(Work work, const std::function<void()>& job) {
    const auto task = std::make_shared<std::packaged_task<void()>>(job);
    std::future<void> result = task->get_future();
    is_on_worker_ = true;
    asio::post(site_->backend.workers_for(work), [task, weak = weak_from_this(), executor = timer_.get_executor()] {
      (*task)();
      asio::post(executor, [weak] {
        if (const auto self = weak.lock()) self->return_from_worker();
      });
    });
    while (is_on_worker_) co_await sleep_until(Clock::time_point::max());
    result.get();
  }

  void return_from_worker() {
    is_on_worker_ = false;
    wake();
  }

  // Reading

  Task receive() {
    const std::function<void()> attempt = [this] {
      const std::size_t size = socket_.read_some(input_.prepare(max_header), error_);
      input_.commit(size);
    };
    co_await transfer(Socket::wait_read, 0, attempt);
  }

  /// Until a request begins. Some clients send an empty line after a body.
  Task await_request() {
    deadline_ = Clock::now() + request_timeout;
    while (!error_) {
      const std::string_view input(static_cast<const char*>(input_.data().data()), input_.size());
      input_.consume(std::min(input.find_first_not_of("\r\n"), input.size()));
      if (input_.size() > 0) co_return;
      co_await receive();
    }
  }

  /// Sets `refusal` unless it has read a whole request that can be answered.
  Task read_request(Parser& parser, std::optional<Response>& refusal) {
    parser.header_limit(max_header);
    parser.body_limit(max_command_file);
    deadline_ = Clock::now() + request_timeout;
    const std::function<void()> attempt = [&] { beast::read_some(socket_, input_, parser, error_); };
    while (!error_ && !parser.is_header_done()) co_await transfer(Socket::wait_read, 0, attempt);
    if (!error_) refusal = check_header(parser);
    if (refusal) co_return;

    const bool awaits_consent = !error_ && boost::beast::iequals(parser.get()[beast::field::expect], "100-continue");
    if (awaits_consent && !parser.is_done()) co_await write_continue(parser.get().version());
    while (!error_ && !parser.is_done()) co_await transfer(Socket::wait_read, parser.get().body().size(), attempt);
    if (error_) refusal = refusal_of(error_);
  }

  /// Closing with unread input would reset the connection, and the client could lose the response.
  Task close_gently() {
    socket_.shutdown(Socket::shutdown_send, error_);
    deadline_ = Clock::now() + closing_timeout;
    while (!error_) {
      input_.clear();
      co_await receive();
    }
  }

  // Answering

  Task answer(const Parser::value_type& message, std::optional<Response>& response) {
    try {
      Request request = request_of(message);
      request.is_from_own_user = [this] { return is_from_own_user(); };
      request.own_host = sockets::own_host(socket_);
      Reply reply = site_->handler(request);
      if (!reply.ready) co_await work_on(reply);
      response = std::move(reply.ready);
    } catch (const std::exception& error) {
      response = error_response(500, error.what());
    }
    if (response->more && site_->streams >= max_streams)
      response = error_response(503, "too many large responses are being sent");
  }

  bool is_from_own_user() {
    if (!user_) user_ = sockets::peer_user(socket_.native_handle());
    return user_ == 0U || user_ == ::geteuid();
  }

  Task work_on(Reply& reply) {
    std::size_t& requests = site_->requests[reply.work];
    if (requests >= site_->max_requests) {
      reply.ready = error_response(503, fmt::format("{} requests of this kind are already under way", requests));
      co_return;
    }
    ++requests;
    try {
      co_await look_until_ready(reply);
    } catch (const std::exception& error) {
      reply.ready = error_response(500, error.what());
    }
    --requests;
    cancel_socket_wait();
  }

  Task look_until_ready(Reply& reply) {
    const std::function<void()> look = [&reply] {
      reply.ready = reply.look();
      if (reply.ready) fill_part(*reply.ready);
    };
    const auto on_change = make_change_callback();
    socket_.async_wait(Socket::wait_read, [on_change](ErrorCode error) {
      if (error != asio::error::operation_aborted) (*on_change)();
    });
    std::optional<EvictionQueue::Place> stop_place;
    if (reply.work == Work::stop) stop_place.emplace(site_->stops, 0, *on_change);

    const auto give_up_time = Clock::now() + longest_wait;
    while (true) {
      const auto began = Clock::now();
      has_change_ = false;
      const auto next_look = reply.watch ? std::min(give_up_time, reply.watch(on_change)) : give_up_time;
      co_await run_on_worker(reply.work, look);
      if (reply.ready) co_return;

      if (began >= give_up_time || has_client_stopped_sending())
        reply.ready = error_response(408, "a wait ends after an hour, or when its client stops sending");
      else if (stop_place && stop_place->is_evicted())
        reply.ready = error_response(503, "the server is stopping, but too many clients are waiting for that");
      if (reply.ready) co_return;

      // Agents can change things all the time. A pause of several times the look leaves the processor to them.
      const auto end_of_pause = began + std::max<support::Duration>(1ms, 5 * (Clock::now() - began));
      co_await wait_for_change(std::min(end_of_pause, next_look), next_look);
    }
  }

  Task wait_for_change(Clock::time_point earliest, Clock::time_point latest) {
    while (!has_change_ && Clock::now() < latest) co_await sleep_until(latest);
    while (Clock::now() < earliest) co_await sleep_until(earliest);
  }

  /// Any thread may call the result, for as long as the server's context exists.
  std::shared_ptr<const support::Changes::Wake> make_change_callback() {
    return std::make_shared<const support::Changes::Wake>([weak = weak_from_this(), executor = timer_.get_executor()] {
      asio::post(executor, [weak] {
        if (const auto self = weak.lock()) self->note_change();
      });
    });
  }

  void note_change() {
    has_change_ = true;
    wake();
  }

  bool has_client_stopped_sending() {
    pollfd client{socket_.native_handle(), POLLRDHUP, 0};
    return ::poll(&client, 1, 0) > 0;
  }

  // Writing

  using Serializer = beast::response_serializer<beast::buffer_body>;

  Task write_some(Serializer& serializer, std::size_t held_bytes) {
    const std::function<void()> attempt = [&] { beast::write_some(socket_, serializer, error_); };
    co_await transfer(Socket::wait_write, held_bytes, attempt);
  }

  Task write_header(Serializer& serializer, std::size_t held_bytes) {
    serializer.split(true);
    while (!error_ && !serializer.is_header_done()) co_await write_some(serializer, held_bytes);
  }

  Task write_continue(unsigned version) {
    OutgoingMessage message = dated_message(100, version);
    Serializer serializer(message);
    co_await write_header(serializer, 0);
  }

  Task write_response(Response& response, const Parser::value_type& request) {
    const bool is_streamed = static_cast<bool>(response.more);
    OutgoingMessage message = header_of(response, request.version(), keep_alive_);
    Serializer serializer(message);
    if (is_streamed) ++site_->streams;
    error_ = {};
    deadline_ = Clock::now() + response_timeout;
    co_await write_header(serializer, response.body.size());
    if (request.method() != beast::verb::head) co_await write_body(response, message, serializer);
    if (is_streamed) --site_->streams;
    keep_alive_ = message.keep_alive() && !error_;
  }

  Task write_body(Response& response, OutgoingMessage& message, Serializer& serializer) {
    const std::function<void()> fill = [&response] { fill_part(response); };
    while (!error_ && !serializer.is_done()) {
      std::string part = std::exchange(response.body, {});
      message.body() = {part.empty() ? nullptr : part.data(), part.size(), static_cast<bool>(response.more)};
      deadline_ = Clock::now() + response_timeout;
      while (!error_ && !serializer.is_done()) co_await write_some(serializer, part.size());
      if (error_ != beast::error::need_buffer) co_return;
      error_ = {};
      try {
        co_await run_on_worker(Work::slow, fill);
      } catch (const std::runtime_error&) {
        // A body that cannot be finished ends with the connection, so that the client knows.
        error_ = asio::error::connection_aborted;
      }
    }
  }

  Socket socket_;
  sockets::Timer timer_;
  std::shared_ptr<Site> site_;
  boost::beast::flat_buffer input_{max_header + max_body};
  Clock::time_point deadline_;  ///< For the reading or writing that is under way.
  ErrorCode error_;             ///< Of the last read or write.
  std::optional<uid_t> user_;   ///< The client's, once it was needed.
  bool keep_alive_ = true;
  bool is_on_worker_ = false;
  bool has_change_ = false;  ///< Since the last look began.
};

}  // namespace

asio::thread_pool& Backend::workers_for(Work work) {
  const std::size_t threads = work == Work::quick || work == Work::slow ? 2 : 1;
  return workers.try_emplace(work, threads).first->second;
}

Site::Site(Backend& backend, Handler handler)
    : backend(backend),
      handler(std::move(handler)),
      max_requests(connections_per_state()),
      blocked(max_requests, max_blocked_bytes),
      stops(max_waiting_stops, 0) {}

Task serve_connection(Socket socket, std::shared_ptr<Site> site) {
  const auto connection = std::make_shared<Connection>(std::move(socket), std::move(site));
  co_await connection->serve();
}

}  // namespace gatord::http
