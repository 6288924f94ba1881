#pragma once

#include <cstdint>

#include "gatord/protocol/problem.hpp"

namespace gatord::ingest {

/// Who ended a stream.
enum class Ending : std::uint8_t {
  by_agent,
  on_purpose,  ///< The server, to see what the agent does then.
  by_test,     ///< The server, because its test is over. An agent that stays is judged so far, unless it is Arm NN.
  by_stop,     ///< The server, because it stopped.
};

inline protocol::Problem cut_by_stop(std::uint64_t offset) {
  return {protocol::Code::cut_by_server, offset, "end of the stream", "the server's stop", "the agent's own end"};
}

}  // namespace gatord::ingest
