#include "client-sim/preload/marker.hpp"

namespace gatord::preload {

void Marker::start() {
  const support::Lock lock(mutex_);
  if (stage_ == Stage::handshake) open();
}

void Marker::open() {
  stage_ = Stage::open;
  waiting_.push_front({Mark::start});
  put_waiting();
}

void Marker::add(Mark mark) {
  const support::Lock lock(mutex_);
  if (waiting_.size() < most_waiting)
    waiting_.push_back(mark);
  else
    ++drops_;
  put_waiting();
}

void Marker::count_drop() {
  const support::Lock lock(mutex_);
  ++drops_;
}

void Marker::retry() {
  const support::Lock lock(mutex_);
  put_waiting();
}

void Marker::prepare_end() {
  const support::Lock lock(mutex_);
  if (stage_ == Stage::open) stage_ = Stage::ending;
}

void Marker::end() {
  const support::Lock lock(mutex_);
  put_waiting();
  if (stage_ == Stage::ending && waiting_.empty() && drops_ == 0 && put_(encode_mark({Mark::end})))
    stage_ = Stage::ended;
}

bool Marker::resume() {
  const support::Lock lock(mutex_);
  if (stage_ == Stage::ending) stage_ = Stage::open;
  if (stage_ != Stage::ended) return false;
  open();
  return true;
}

bool Marker::was_resumed() {
  const support::Lock lock(mutex_);
  return stage_ == Stage::open;
}

void Marker::put_waiting() {
  if (stage_ == Stage::handshake) return;
  while (!waiting_.empty() && put_(encode_mark(waiting_.front()))) waiting_.pop_front();
  if (waiting_.empty() && drops_ > 0 && put_(encode_mark({Mark::dropped, drops_}))) drops_ = 0;
}

}  // namespace gatord::preload
