#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "gatord/agent.hpp"
#include "gatord/protocol/directory.hpp"

namespace gatord::agent::detail {

/// Turns what the host declares into a directory, and throws std::invalid_argument for what gatord would refuse or
/// lose.
class Declarations {
 public:
  void add_device(const std::string& name, std::uint16_t cores);
  void add_counter_set(const std::string& name, std::uint16_t count);
  CounterId add_counter(const Counter& counter);

  [[nodiscard]] const protocol::Directory& directory() const { return directory_; }

  struct Source {
    CounterId counter;
    std::uint32_t core;
    bool absolute;
    unsigned width;
    std::string name;
  };
  /// By UID, from 0.
  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }

 private:
  protocol::Directory directory_;
  std::vector<Source> sources_;
  std::set<std::string> keys_;
};

}  // namespace gatord::agent::detail
