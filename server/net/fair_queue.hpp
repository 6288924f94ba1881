#pragma once

// The order in which ready sockets are read. Reading thousands in the order of their arrival would hold the last for
// tens of milliseconds. Here each waits in proportion to the size of its last read, so an agent that sends little goes
// first, and none waits for ever.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include <boost/asio/io_context.hpp>

namespace gatord::net {

/// It belongs to the thread that runs `io`.
class FairQueue {
 public:
  explicit FairQueue(boost::asio::io_context& io) : io_(io) {}

  void add(std::size_t cost, std::function<void()> job);
  /// Behind all that wait now.
  void add_last(std::function<void()> job);

 private:
  void serve();

  boost::asio::io_context& io_;
  std::multimap<std::uint64_t, std::function<void()>> jobs_;  ///< By the value of `clock_` at which they are due.
  std::uint64_t clock_ = 0;
  bool is_serving_ = false;
};

}  // namespace gatord::net
