#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "server/conform/link.hpp"

namespace gatord::conform {

/// One packet of either side, with the fields that the cases look at.
struct Message {
  Time time;
  protocol::PacketKind kind{};
  bool from_agent = true;
  bool valid = true;
  std::size_t length = 0;
  std::uint64_t number = 0;  ///< A selection's period or object id, or the timestamp of a capture or a last event.
  std::optional<protocol::JobMark> job;
  std::vector<protocol::Uid> uids;
  bool has_events = false;  ///< Of the timeline.
};

/// Fills in all that needs no earlier packet.
Message message_of(const protocol::Packet& packet, Time time);

/// "UIDs 1 2 3", shortened if there are many.
std::string uids_text(const std::vector<protocol::Uid>& uids);

/// The last packets of a case, a line each, for a person. Long runs of data are folded.
class Transcript {
 public:
  void restart(Time now);
  void add(const Message& message);
  /// For what is no packet.
  void add(Time time, std::string text);

  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  static constexpr std::size_t most_lines = 20;
  static constexpr std::size_t data_lines_in_a_row = 3;

  Time began_;
  std::deque<std::string> lines_;
  std::size_t data_in_a_row_ = 0;
  std::optional<Message> last_folded_;
};

}  // namespace gatord::conform
