#pragma once

#include <memory>
#include <optional>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"

namespace gatord::sim {

/// Answers an application as a server without a command file does. It has no socket and no clock.
///
/// Arm NN waits only 3 s for the acknowledgement, and without one it runs unprofiled. So a buffer alone cannot carry
/// its job over the absence of the server.
class StandIn {
 public:
  /// Takes each packet of the application, and says whether it calls for an answer.
  bool hear(const protocol::Packet& packet);

  /// The commands that are due, each only once. Asking for them is what makes this class stand in.
  protocol::Buffer take_commands();

  [[nodiscard]] bool has_acknowledged() const { return acknowledgement_ != Acknowledgement::not_given; }

  /// Takes each command of the server, and says whether the application has had it from this class instead.
  bool replaces(const protocol::Packet& command);

 private:
  enum class Acknowledgement { not_given, given, given_by_both };

  std::optional<protocol::ByteOrder> order_;  ///< Known from the metadata on.
  Acknowledgement acknowledgement_ = Acknowledgement::not_given;
  std::shared_ptr<const protocol::Directory> directory_;
  bool is_selection_due_ = false;
};

}  // namespace gatord::sim
