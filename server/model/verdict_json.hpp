#pragma once

#include "gatord/mock/snapshot.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::model {

/// The fields `passed`, `verdict` and `reasons`, of a report or of a run's record.
inline void write_verdict(support::JsonWriter& json, const mock::Verdict& verdict) {
  json.field("passed", verdict.passed());
  json.field("verdict", name_of(verdict.state));
  json.objects("reasons", verdict.reasons, [&](const mock::Reason& reason) {
    json.field("code", reason.code);
    json.field("agent", reason.agent);
    json.field("message", reason.message);
    json.field("state", name_of(reason.state));
  });
}

}  // namespace gatord::model
