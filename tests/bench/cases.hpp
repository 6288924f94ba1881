#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace gatord::bench {

struct Options {
  std::string other_program;  ///< Another gatord-mock, to measure in the same rounds as ours.
  std::string other_address;  ///< A running server, to measure instead of ours.
  std::string only;
  std::uint64_t bytes = 256U << 20;
  std::size_t rounds = 5;
};

/// Measures the chosen cases, and prints their tables. Throws if a total is wrong.
void run_cases(const Options& options);

}  // namespace gatord::bench
