#pragma once

// The one place that sets up LD_PRELOAD for child processes.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/files/file.hpp"

namespace gatord::preloading {

/// For a child's environment. One that is empty is taken out of it.
using Variables = std::map<std::string, std::string>;

/// How a program reaches a server, and what it has to expect there.
struct Destination {
  std::string address;
  std::string socket{};     ///< `@NAME`, in place of the fixed sockets. Empty if the server has none.
  int selections = 0;       ///< How many it sends without waiting for anything that Arm NN does.
  bool has_faults = false;  ///< It will misbehave on purpose.
  bool stalls = false;
  std::vector<std::string>
      annotation_ports{};  ///< In place of the socket, on another machine: for data and for parents.
};

/// A path by which other processes of this user can open one of our descriptors.
std::string path_for_others(const support::Descriptor& descriptor);

/// This process's LD_PRELOAD, without any library of that file name.
std::string libraries_other_than(const std::filesystem::path& library);

/// LD_PRELOAD and what goes with it, for a library on top of this process's own variables. Throws if LD_PRELOAD cannot
/// hold the path.
Variables variables_to_load(const std::filesystem::path& library);

/// Whether LD_PRELOAD, which has no quotes, can hold the path.
bool fits_in_list(const std::filesystem::path& library);

}  // namespace gatord::preloading
