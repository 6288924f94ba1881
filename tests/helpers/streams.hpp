#pragma once

#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/ingest/pipe/capture_accumulator.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/model/agent_model.hpp"
#include "tests/helpers/synthetic.hpp"

namespace gatord::testing_support {

/// A reader with its model.
struct Profile {
  explicit Profile(const model::Options& options = {}, ingest::PacketObserver* observer = nullptr,
                   ingest::Kernel kernel = ingest::best_kernel())
      : model(options), reader(model, observer, kernel) {}
  void feed(protocol::Bytes bytes) { reader.feed(bytes); }
  void finish() { reader.finish(); }
  [[nodiscard]] mock::Agent snapshot() const { return model.snapshot(); }

  model::AgentModel model;
  ingest::PipeReader reader;
};

inline mock::Agent profile_of(protocol::Bytes stream, const model::Options& options = {},
                              ingest::Kernel kernel = ingest::best_kernel()) {
  Profile profile(options, nullptr, kernel);
  profile.feed(stream);
  profile.finish();
  return profile.snapshot();
}

inline std::vector<std::string_view> codes_of(const mock::Agent& agent) {
  std::vector<std::string_view> codes;
  codes.reserve(agent.findings.size());
  for (const mock::Finding& finding : agent.findings) codes.push_back(finding.info().name);
  return codes;
}

}  // namespace gatord::testing_support
