#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "client-sim/formats/trace.hpp"
#include "support/options/command_line.hpp"

namespace gatord::sim {

/// Adds the format's own options, and gives the function that opens a file with their values.
using PrepareFormat = OpenTrace(std::vector<support::Option>& options);
PrepareFormat prepare_npd, prepare_ptt, prepare_tidl;

struct TraceFormat {
  std::string_view name;
  std::string_view help;
  PrepareFormat* prepare;
};

inline constexpr std::array trace_formats{
    TraceFormat{"npd", "Read VeriSilicon NPU counters (.npd), or send them as an agent", prepare_npd},
    TraceFormat{"ptt", "Read a HiSilicon PCIe trace (perf.data or raw), or send it as an agent", prepare_ptt},
    TraceFormat{"tidl", "Read a TI TIDL timestamp log, or send it as an agent", prepare_tidl},
};

}  // namespace gatord::sim
