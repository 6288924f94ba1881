#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <set>

#include "server/conform/transcript.hpp"

namespace gatord::conform {

/// The agent's packets that the current case can look at.
///
/// Equal lists of UIDs are kept once. Of an unbroken run of timeline messages in one read, only the first with events
/// and the first without are kept: a case asks only for the first such packet after a read or after another kind of
/// packet, so it finds the same one. Nothing else is left out. Instead the log says when it is full.
class MessageLog {
 public:
  static constexpr std::size_t most_bytes = 48U << 20;

  void begin_read() { run_start_ = messages_.size(); }
  void add(Message message);
  void clear() { *this = {}; }

  [[nodiscard]] std::size_t size() const { return messages_.size(); }
  const Message& operator[](std::size_t position) const { return messages_[position]; }
  [[nodiscard]] bool is_full() const { return bytes_ > most_bytes; }

 private:
  struct ByContents {
    bool operator()(const std::shared_ptr<const Uids>& a, const std::shared_ptr<const Uids>& b) const;
  };

  [[nodiscard]] bool run_has_like(const Message& message) const;

  std::deque<Message> messages_;
  std::set<std::shared_ptr<const Uids>, ByContents> uid_lists_;
  std::size_t run_start_ = 0;  ///< From here on, all are timeline messages of the current read.
  std::size_t bytes_ = 0;
};

}  // namespace gatord::conform
