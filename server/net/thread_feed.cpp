#include "server/net/thread_feed.hpp"

#include <algorithm>
#include <utility>

namespace gatord::net {

void ThreadFeed::join(std::shared_ptr<Session> session, std::shared_ptr<recording::Recorder::File> recording) {
  session_ = std::move(session);
  has_just_joined_ = true;
  admit(session_->id(), std::move(recording));
}

Feed::Handshake ThreadFeed::handshake() const {
  if (greeter_.fault()) return began_as_agent() ? Handshake::done : Handshake::failed;
  return greeting() != nullptr ? Handshake::done : Handshake::under_way;
}

std::optional<Feed::Process> ThreadFeed::process() const {
  return greeting() != nullptr ? std::optional(Process{greeting()->process, {}}) : std::nullopt;
}

std::string ThreadFeed::handshake_fault() const {
  return greeter_.fault() ? "bad-greeting: " + mock::Finding{*greeter_.fault()}.message() : "greeting";
}

ingest::AnnotationReader& ThreadFeed::reader() {
  model::AgentModel& model = session_->change_model();
  if (reader_) return *reader_;
  // An AWAIT may have run out while the process had no connection.
  session_->advance(support::Clock::now());
  reader_.emplace(model, observer_.get()).feed(first_bytes_);
  return *reader_;
}

void ThreadFeed::read(protocol::Bytes bytes) {
  if (session_) return reader().feed(bytes);
  protocol::Writer(first_bytes_).bytes(bytes);
  greeter_.feed(bytes, [](const auto& /*message*/) {});
}

void ThreadFeed::finish(ingest::Ending cause) {
  reader().finish();
  if (cause == ingest::Ending::by_stop) session_->change_model().findings.add_loss(ingest::cut_by_stop(whole_bytes()));
}

std::uint64_t ThreadFeed::whole_bytes() const {
  return reader_ && reader_->decoder().is_decoding() ? reader_->decoder().offset()
                                                     : std::min(bytes(), context_.options.limits.max_recording);
}

Feed::Progress ThreadFeed::advance(script::Time now, std::size_t /*short_read*/) {
  if (!session_) return {};
  if (std::exchange(has_just_joined_, false)) return {.wake = now};
  if (!reader_) reader();
  session_->advance(now);
  return {.wake = session_->wake_time(), .large_model = session_->is_large()};
}

}  // namespace gatord::net
