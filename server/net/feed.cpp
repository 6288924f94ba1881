#include "server/net/feed.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::net {

Feed::Feed(const SessionContext& context, std::string peer)
    : context_(context),
      observer_(context.monitor != nullptr ? context.monitor->observe(id_) : nullptr),
      peer_(std::move(peer)) {}

void Feed::admit(mock::AgentId id, std::shared_ptr<recording::Recorder::File> recording) {
  id_ = id;
  recording_ = std::move(recording);
  if (recording_) context_.recorder->append(recording_, std::exchange(before_admission_, {}));
}

void Feed::receive(protocol::Bytes bytes) {
  if (bytes.empty()) return;
  const std::uint64_t before = std::exchange(bytes_, bytes_ + bytes.size());
  if (!context_.recorder || recording_cut_) return read(bytes);

  const std::uint64_t limit = context_.options.limits.max_recording;
  const protocol::Bytes recorded = bytes.first(std::min<std::uint64_t>(bytes.size(), limit - before));
  if (recording_)
    context_.recorder->append(recording_, recorded);
  else
    protocol::Writer(before_admission_).bytes(recorded);
  read(recorded);
  if (recorded.size() == bytes.size()) return;

  recording_cut_ = whole_bytes();
  report(protocol::Code::recording_limit, "recording size", fmt::format("more than {} bytes", limit),
         fmt::format("at most {}", limit));
  read(bytes.subspan(recorded.size()));
}

std::optional<script::Time> Feed::pause(script::Time now) {
  if (!recording_ || recording_cut_ || recording_->failed || !context_.recorder->is_behind(*recording_))
    return std::nullopt;
  if (!std::exchange(paused_before_, true)) {
    context_.log(
        protocol::Severity::warning,
        fmt::format("agent {}: reading pauses, because the disk is slower than the agent and {} MiB wait to be "
                    "recorded. Arm NN drops what it cannot send meanwhile.",
                    id_, recording::Recorder::max_queued_bytes >> 20));
  }
  return now + std::chrono::milliseconds(1);
}

void Feed::report(protocol::Code code, std::string field, std::string seen, std::string allowed) {
  session_->change_model().findings.add_loss(
      {code, whole_bytes(), std::move(field), std::move(seen), std::move(allowed)});
}

void Feed::end(Ending ending, std::function<void()> flushed) {
  std::unique_lock lock(mutex());
  finish(ending.cause);
  if (ending.error)
    report(protocol::Code::connection_reset, "end of the stream", ending.error.message(), "an orderly close");
  lock.unlock();
  if (!recording_) return flushed();
  context_.recorder->close(recording_, recording_cut_, [this, flushed = std::move(flushed)] {
    if (recording_->failed) {
      const std::lock_guard again(mutex());
      report(protocol::Code::recording_failed, "recording", recording_->error.message(), "a file that can be written");
    }
    flushed();
  });
}

}  // namespace gatord::net
