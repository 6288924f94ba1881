#pragma once

#include <cstdint>

namespace gatord::model {

/// What the preload library did, over all processes of a program.
struct PreloadFigures {
  bool only_watched = false;   ///< It left the connection to Arm NN.
  std::uint64_t runtimes = 0;  ///< In which it took effect.
  // Of those, the ones in which it changed an option.
  std::uint64_t turned_profiling_on = 0;
  std::uint64_t turned_timeline_on = 0;
  std::uint64_t turned_file_only_off = 0;
  std::uint64_t finished_runtimes = 0;  ///< Only these have reported their waits.
  std::uint64_t dropped_packets = 0;
  std::uint64_t waits = 0;  ///< Of the application, for a send buffer.
  std::uint64_t waited_ns = 0;
  std::uint64_t longest_wait_ns = 0;
};

}  // namespace gatord::model
