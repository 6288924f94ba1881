#pragma once

// The parts of an agent's entry in the JSON report that say what it declared and what was measured.

#include <string_view>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/metadata.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

void write_metadata(support::JsonWriter& json, const protocol::Metadata& metadata);
void write_directory(support::JsonWriter& json, const protocol::Directory& directory);
void write_series(support::JsonWriter& json, const mock::Series& series);
/// Each point is [timestamp_ns, min, mean, max].
void write_history(support::JsonWriter& json, const mock::Series& series);
void write_timing(support::JsonWriter& json, std::string_view count_key, const mock::Timing& timing);
/// The same, as an object of its own.
void write_timing_object(support::JsonWriter& json, std::string_view key, const mock::Timing& timing);
void write_jobs(support::JsonWriter& json, const mock::Agent& agent);
void write_spans(support::JsonWriter& json, const mock::Agent& agent);
void write_markers(support::JsonWriter& json, const mock::Annotations& annotations);
void write_timeline(support::JsonWriter& json, const mock::Agent& agent, bool with_history);

}  // namespace gatord::report
