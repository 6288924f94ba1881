#include "server/net/fair_queue.hpp"

#include <boost/asio/post.hpp>

namespace gatord::net {

void FairQueue::add(std::size_t cost, std::function<void()> job) {
  ++last_number_;
  by_age_.emplace_hint(by_age_.end(), last_number_, Job{cost, std::move(job)});
  by_cost_.emplace(cost, last_number_);
  if (is_serving_) return;
  is_serving_ = true;
  post(io_, [this] { serve(); });
}

void FairQueue::serve() {
  // Only a few, so that sockets that have become ready meanwhile can join.
  constexpr int most_at_once = 8;
  for (int count = 0; count < most_at_once && !by_age_.empty(); ++count) {
    const Number number = count % 2 == 0 ? by_cost_.begin()->second : by_age_.begin()->first;
    const Job job = std::move(by_age_.extract(number).mapped());
    by_cost_.erase({job.cost, number});
    job.run();
  }
  is_serving_ = !by_age_.empty();
  if (is_serving_) post(io_, [this] { serve(); });
}

}  // namespace gatord::net
