#pragma once

#include <vector>

#include "client-sim/formats/tidl/log.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::sim::tidl {

/// A row per frame, then latency and throughput of the consistent frames.
void print_report(const std::vector<Frame>& frames, const support::Sink& out, const support::Terminal& terminal);
void print_fields(const std::vector<Frame>& frames, const support::Sink& out);
void print_json(const std::vector<Frame>& frames, support::JsonWriter& json);

}  // namespace gatord::sim::tidl
