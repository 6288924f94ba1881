// Stands in for libFuzzer: runs a target on every file in the folders that it is given.

#include <filesystem>

#include "gatord/protocol/bytes.hpp"
#include "support/files/input_file.hpp"
#include "tests/fuzz/target.hpp"

int main(int argc, char** argv) {
  for (const char* folder : std::span(argv + 1, argv + argc)) {
    std::size_t inputs = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      std::puts(entry.path().c_str());
      const std::string input = gatord::support::InputFile(entry.path()).read_rest(1U << 20);
      LLVMFuzzerTestOneInput(gatord::protocol::as_bytes(input).data(), input.size());
      ++inputs;
    }
    gatord::fuzz::require(inputs > 0, "each folder has inputs");
  }
}
