#include "server/http/client.hpp"

#include <utility>

#include <boost/beast/core/basic_stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/format.h>

#include "support/error.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::http {
namespace {

namespace beast = boost::beast::http;

/// One request on a connection of its own. Its context has to run for it to go on.
class Call {
 public:
  Call(boost::asio::io_context& io, const Remote& remote, const std::string& target, const std::string& body,
       std::optional<support::Duration> timeout)
      : stream_(io), request_(body.empty() ? beast::verb::get : beast::verb::post, target, 11, body) {
    request_.set(beast::field::host, "localhost");
    if (!remote.token.empty()) request_.set(beast::field::authorization, "Bearer " + remote.token);
    request_.keep_alive(false);
    request_.prepare_payload();
    parser.body_limit(std::uint64_t{1} << 32);
    sockets::spawn(io, run(remote.address, timeout));
  }

  beast::response_parser<beast::string_body> parser;
  std::optional<sockets::ErrorCode> outcome;

 private:
  sockets::Task run(sockets::Address address, std::optional<support::Duration> timeout) {
    co_await sockets::connect(stream_.socket(), address, std::chrono::seconds(10));
    if (timeout) stream_.expires_after(*timeout);
    // A server can refuse a request before it has read all of it, so a failed write ends nothing.
    co_await beast::async_write(stream_, std::as_const(request_), sockets::with_error);
    sockets::ErrorCode error;
    boost::beast::flat_buffer input;
    while (!error && !parser.is_done())
      error = std::get<0>(co_await beast::async_read_some(stream_, input, parser, sockets::with_error));
    outcome = error;
  }

  boost::beast::basic_stream<boost::asio::generic::stream_protocol> stream_;
  beast::request<beast::string_body> request_;
};

bool is_frozen(const sockets::Address& address, support::Duration timeout) {
  boost::asio::io_context io(1);
  const Call probe(io, {address}, "/healthz", "", timeout);
  try {
    io.run();
  } catch (const support::Error&) {
    return false;  // A server that is stopping no longer listens.
  }
  return probe.outcome == boost::beast::error::timeout;
}

}  // namespace

Response fetch(const Remote& remote, const std::string& target, const std::string& body, support::Duration timeout) {
  const sockets::Address& address = remote.address;
  boost::asio::io_context io(1);
  Call call(io, remote, target, body, std::nullopt);
  const support::Duration probe_interval = timeout / 5;
  while (true) {
    io.run_for(probe_interval);
    if (call.outcome) break;
    if (!is_frozen(address, timeout - probe_interval)) continue;
    const bool has_progressed = io.poll() > 0;
    if (!has_progressed)
      throw support::Error(fmt::format("no answer from the server at {} for {}; is its process stopped?",
                                       address.text(), support::format_duration(timeout)));
  }
  if (*call.outcome)
    throw support::Error(fmt::format("no answer from the server at {}: {}", address.text(), call.outcome->message()));
  return {call.parser.get().result_int(), std::move(call.parser.get().body())};
}

}  // namespace gatord::http
