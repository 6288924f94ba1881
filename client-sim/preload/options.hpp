#pragma once

// IRuntime::CreationOptions, without Arm NN's headers. Nothing here is ever constructed or copied.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client-sim/preload/armnn.hpp"

namespace gatord::preload {

struct ProfilingOptions {
  bool profiling;
  bool timeline;
  std::string outgoing_file;
  std::string incoming_file;
  bool file_only;
  std::uint32_t capture_period;
  std::string file_format;
  std::vector<std::shared_ptr<void>> packet_handlers;
};

/// Throws unless they look as they should.
ProfilingOptions& profiling_options_of(void* creation_options, Armnn::Layout layout);

/// Turns the profile on in the application's own options, and puts them back afterwards.
class ProfilingSwitch {
 public:
  explicit ProfilingSwitch(ProfilingOptions& options);
  ProfilingSwitch(const ProfilingSwitch&) = delete;
  ProfilingSwitch& operator=(const ProfilingSwitch&) = delete;
  ~ProfilingSwitch();

  /// The names of the options that differ now.
  [[nodiscard]] std::string changes() const;

 private:
  ProfilingOptions& options_;
  bool had_profiling_;
  bool had_timeline_;
  bool was_file_only_;
};

}  // namespace gatord::preload
