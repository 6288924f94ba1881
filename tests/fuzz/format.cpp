#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gatord::fuzz::test_trace_format(GATORD_FORMAT, data, size);
  return 0;
}
