#include "server/profile/recording.hpp"

#include <stdexcept>

#include <fmt/core.h>

namespace gatord::profile {

void require_recording(support::InputFile& file) {
  const protocol::Bytes start = file.peek(protocol::header_size + 4);
  protocol::Bytes input = start;
  protocol::Framer framer;
  protocol::Packet packet;
  framer.next(input, packet);
  if (framer.order_known()) return;
  const auto& failure = framer.failure();
  const std::string reason = failure
                                 ? fmt::format("{}: {} at byte {} is {}, and should be {}", info_of(failure->code).name,
                                               failure->field, failure->offset, failure->seen, failure->allowed)
                                 : "too short for stream metadata";
  throw std::runtime_error(fmt::format("{} is not a recording ({}): it seems to be {}", file.name(), reason,
                                       support::describe_content(start)));
}

mock::Agent read_recording(support::InputFile& file, const ProfileOptions& options, mock::AgentId id,
                           const std::function<void(std::uint64_t)>& after_read) {
  require_recording(file);
  Profile profile(options);
  for (protocol::Bytes part = file.peek(); !part.empty(); part = file.peek()) {
    profile.feed(part);
    file.skip(part.size());
    if (after_read) after_read(file.offset());
  }
  profile.finish();
  mock::Agent agent = profile.snapshot();
  agent.id = id;
  agent.source = file.name();
  return agent;
}

}  // namespace gatord::profile
