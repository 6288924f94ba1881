#include "server/recording/reading.hpp"

namespace gatord::profile {

mock::Agent read_recording(support::InputFile& file, const ProfileOptions& options, mock::AgentId id,
                           const std::function<void(std::uint64_t)>& after_read) {
  support::require_recording(file);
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
