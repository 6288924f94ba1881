#pragma once

// What the profiler packs into the labels of its events and measurements.

#include <optional>
#include <string>
#include <string_view>

namespace gatord::ingest::profiler {

struct WorkloadLabel {
  std::string layer;    ///< Empty if the release or the model gives no name.
  std::string backend;  ///< Empty for a copy, and if the class has no prefix.
  std::string kind;
  bool is_copy = false;
};

/// For such as "Conv2D:0:4_RefConvolution2dWorkload_Execute". Any other label is taken for a kind.
WorkloadLabel parse_workload_label(std::string_view label);

struct KernelLabel {
  std::string name;  ///< Without the sizes of the launch, so that all launches of a kernel have one name.
  bool is_on_gpu = false;
};

/// For such as "OpenClKernelTimer/0: im2col GWS[2,8,1]".
std::optional<KernelLabel> parse_kernel_label(std::string_view label);

}  // namespace gatord::ingest::profiler
