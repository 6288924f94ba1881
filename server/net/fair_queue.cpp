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

void FairQueue::run(Number number) {
  const Job job = std::move(by_age_.extract(number).mapped());
  by_cost_.erase({job.cost, number});
  job.run();
}

void FairQueue::serve() {
  // Only two, so that sockets that have become ready meanwhile can join.
  run(by_cost_.begin()->second);
  if (!by_age_.empty()) run(by_age_.begin()->first);
  is_serving_ = !by_age_.empty();
  if (is_serving_) post(io_, [this] { serve(); });
}

}  // namespace gatord::net
