#pragma once

#include <optional>

#include "client-sim/formats/npd/file.hpp"
#include "support/terminal/terminal.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::sim::npd {

/// A table per network, with a row per node and core. `clock_mhz` adds busy time.
void print_report(const File& file, std::optional<double> clock_mhz, const support::Sink& out,
                  const support::Terminal& terminal);
void print_fields(const File& file, const support::Sink& out);
void print_json(const File& file, support::JsonWriter& json);

}  // namespace gatord::sim::npd
