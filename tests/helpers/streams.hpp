#pragma once

#include "server/ingest/pipe/reader.hpp"
#include "tests/helpers/synthetic.hpp"

namespace gatord::testing_support {

inline mock::Agent profile_of(protocol::Bytes stream, const profile::ProfileOptions& options = {}) {
  profile::Profile profile(options);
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
