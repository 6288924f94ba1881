#pragma once

// The order in which ready sockets are read. Reading thousands in the order of their arrival would hold the last for
// tens of milliseconds. Here the oldest job and the cheapest one take turns. So an agent that sends little waits
// for one read, and none waits for ever.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include <boost/asio/io_context.hpp>

namespace gatord::net {

/// It belongs to the thread that runs `io`.
class FairQueue {
 public:
  explicit FairQueue(boost::asio::io_context& io) : io_(io) {}

  void add(std::size_t cost, std::function<void()> job);
  /// Behind all that wait now.
  void add_last(std::function<void()> job) { add(SIZE_MAX, std::move(job)); }

 private:
  struct Job {
    std::size_t cost;
    std::function<void()> run;
  };
  using Number = std::uint64_t;

  void run(Number number);
  void serve();

  boost::asio::io_context& io_;
  std::map<Number, Job> by_age_;
  std::set<std::pair<std::size_t, Number>> by_cost_;
  Number last_number_ = 0;
  bool is_serving_ = false;
};

}  // namespace gatord::net
