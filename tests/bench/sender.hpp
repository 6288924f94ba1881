#pragma once

#include <cstddef>
#include <string>

#include "tests/bench/loads.hpp"
#include "tests/bench/process.hpp"

namespace gatord::bench {

/// What a load cost its receiver.
struct Delivery {
  Cost handshake;  ///< Until all agents are acknowledged.
  Cost stream;     ///< From then until the receiver has closed every connection.
  double peak_mib = 0;
};

/// Connects that many agents, and then sends the load from each. Without a `receiver`, only wall times are measured.
Delivery deliver(const Load& load, std::size_t agents, const std::string& address, const Process* receiver);

}  // namespace gatord::bench
