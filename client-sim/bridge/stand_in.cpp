#include "client-sim/bridge/stand_in.hpp"

#include <cstdint>
#include <utility>

#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/selection.hpp"

namespace gatord::sim {

using protocol::PacketKind;

bool StandIn::hear(const protocol::Packet& packet) {
  if (!order_) {
    order_ = packet.order;
    return true;
  }
  if (packet.kind() != PacketKind::directory) return false;
  std::optional<protocol::Directory> directory = protocol::decode_directory(packet).value;
  if (!directory || (directory_ && *directory == *directory_)) return false;
  directory_ = std::make_shared<const protocol::Directory>(std::move(*directory));
  is_selection_due_ = true;
  return true;
}

protocol::Buffer StandIn::take_commands() {
  protocol::Buffer commands;
  if (!order_) return commands;
  protocol::Writer out(commands, *order_);
  if (acknowledgement_ == Acknowledgement::not_given) {
    acknowledgement_ = Acknowledgement::given;
    write_empty_packet(out, PacketKind::acknowledgement);
  }
  if (is_selection_due_) {
    is_selection_due_ = false;
    const protocol::DirectoryIndex index(directory_);
    const protocol::PeriodicSelection selection{protocol::default_period_us, index.admit(index.all_uids()).uids};
    if (!selection.stops()) encode(out, selection);
  }
  return commands;
}

bool StandIn::replaces(const protocol::Packet& command) {
  if (command.kind() != PacketKind::acknowledgement || acknowledgement_ != Acknowledgement::given) return false;
  acknowledgement_ = Acknowledgement::given_by_both;
  return true;
}

}  // namespace gatord::sim
