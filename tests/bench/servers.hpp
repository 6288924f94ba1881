#pragma once

// The receivers of a load. Each is a fresh process, and is measured by its own clock between the phases of the load, so
// its start and its exit do not count.

#include <cstddef>
#include <filesystem>
#include <string>

#include "gatord/protocol/bytes.hpp"
#include "tests/bench/loads.hpp"
#include "tests/bench/sender.hpp"

namespace gatord::bench {

inline constexpr std::size_t most_agents = 50'000;

struct Setup {
  std::filesystem::path scratch;
  bool tcp = false;
  bool record = false;
  std::size_t agents = 1;
};

/// The baseline: it acknowledges each connection, and then reads them to their ends and does nothing else.
/// With `record`, it also writes what it reads to a file.
Delivery deliver_to_bare_loop(const Load& load, const Setup& setup);

/// Runs `program serve --quiet`. Throws if a total is wrong.
Delivery deliver_to_server(const std::string& program, const Load& load, const Setup& setup);

void write_file(const std::filesystem::path& path, protocol::Bytes first, protocol::Bytes block = {},
                std::size_t repeats = 1);

}  // namespace gatord::bench
