#include "server/net/fair_queue.hpp"

#include <boost/asio/post.hpp>

namespace gatord::net {

void FairQueue::add(std::size_t cost, std::function<void()> job) {
  jobs_.emplace(clock_ + cost, std::move(job));
  if (is_serving_) return;
  is_serving_ = true;
  post(io_, [this] { serve(); });
}

void FairQueue::add_last(std::function<void()> job) {
  add(jobs_.empty() ? 0 : jobs_.rbegin()->first - clock_, std::move(job));
}

void FairQueue::serve() {
  // Only a few, so that sockets that have become ready meanwhile can join.
  constexpr int most_at_once = 8;
  for (int count = 0; count < most_at_once && !jobs_.empty(); ++count) {
    const auto next = jobs_.extract(jobs_.begin());
    clock_ = next.key();
    next.mapped()();
  }
  is_serving_ = !jobs_.empty();
  if (is_serving_) post(io_, [this] { serve(); });
}

}  // namespace gatord::net
