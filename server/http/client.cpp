#include "server/http/client.hpp"

#include <fcntl.h>

#include <utility>

#include <boost/asio/buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>

#include "support/sockets/socket.hpp"

namespace gatord::http {

Response fetch(const transport::Address& address, const std::string& target, const std::string& body) {
  namespace beast = boost::beast::http;
  const support::Descriptor socket = transport::connect(address);
  ::fcntl(socket.get(), F_SETFL, 0);
  const std::string request = fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}",
                                          body.empty() ? "GET" : "POST", target, body.size(), body);
  ::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL);

  beast::response_parser<beast::string_body> parser;
  parser.body_limit(std::uint64_t{1} << 32);
  parser.eager(true);
  std::string input;
  std::vector<char> block(64U << 10);
  while (!parser.is_done()) {
    const ssize_t size = ::recv(socket.get(), block.data(), block.size(), 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) support::fail_with_errno("no answer from the server at " + address.text(), ECONNRESET);
    input.append(block.data(), static_cast<std::size_t>(size));
    boost::system::error_code error;
    input.erase(0, parser.put(boost::asio::buffer(input), error));
    if (error && error != beast::error::need_more)
      throw std::runtime_error(fmt::format("{} is not a control socket: {}", address.text(), error.message()));
  }
  return {parser.get().result_int(), std::move(parser.get().body())};
}

}  // namespace gatord::http
