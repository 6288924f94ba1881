#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "server/conform/link.hpp"

namespace gatord::conform {

using Uids = std::vector<protocol::Uid>;

/// One packet of either side, with the fields that the cases look at. A case can hold a million, so it is kept small.
struct Message {
  Time time;
  std::uint64_t number = 0;  ///< A selection's period or object id, or the timestamp of a capture or a last event.
  std::uint64_t job_object_id = 0;       ///< Of a per-job capture.
  std::shared_ptr<const Uids> uid_list;  ///< Null for a packet without UIDs.
  std::uint32_t length = 0;
  protocol::PacketKind kind{};
  bool from_agent : 1 = true;
  bool valid : 1 = true;
  bool has_events : 1 = false;      ///< Of the timeline.
  bool is_job_capture : 1 = false;  ///< Only if it could be decoded.
  bool is_part : 1 = false;         ///< Of a large delta.

  [[nodiscard]] const Uids& uids() const;
};

/// Fills in all that needs no earlier packet. `see_capture` gets a capture's samples, which a Message does not keep.
Message message_of(const protocol::Packet& packet, Time time,
                   const std::function<void(const protocol::CaptureView&)>& see_capture = {});

/// "UIDs 1 2 3", shortened if there are many.
std::string uids_text(const Uids& uids);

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
