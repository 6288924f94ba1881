#include "server/conform/message_log.hpp"

#include <cstring>
#include <utility>

namespace gatord::conform {

// Any order will do, and this one is quick for long lists.
bool MessageLog::ByContents::operator()(const std::shared_ptr<const Uids>& a,
                                        const std::shared_ptr<const Uids>& b) const {
  if (a->size() != b->size()) return a->size() < b->size();
  return std::memcmp(a->data(), b->data(), a->size() * sizeof(protocol::Uid)) < 0;
}

bool MessageLog::run_has_like(const Message& message) const {
  for (std::size_t i = run_start_; i < messages_.size(); ++i) {
    if (messages_[i].has_events == message.has_events) return true;
  }
  return false;
}

void MessageLog::add(Message message) {
  // A node of the set, the shared vector, and the allocator's headers.
  constexpr std::size_t overhead_of_list = 160;
  const bool continues_run = message.kind == protocol::PacketKind::timeline_messages && message.valid;
  if (continues_run && run_has_like(message)) return;
  if (message.uid_list) {
    const auto [known, is_new] = uid_lists_.insert(message.uid_list);
    message.uid_list = *known;
    if (is_new) bytes_ += overhead_of_list + message.uids().size() * sizeof(protocol::Uid);
  }
  bytes_ += sizeof message;
  messages_.push_back(std::move(message));
  if (!continues_run) run_start_ = messages_.size();
}

}  // namespace gatord::conform
