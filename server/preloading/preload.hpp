#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/preloading/environment.hpp"
#include "server/preloading/log.hpp"
#include "support/error.hpp"

namespace gatord::preloading {

enum class Use : std::uint8_t {
  automatic,  ///< Where it can. It only watches if the server has faults.
  required,   ///< It must take effect, and always cures.
  none,
};

/// As much of an agent as the library's log is compared with.
struct Witness {
  mock::AgentId id = 0;
  std::uint32_t pid = 0;
  bool is_armnn = false;
  bool may_end_early = false;  ///< Its verdict speaks for itself: it allows that, or the server cut it off.
  std::uint64_t dropped_packets = 0;
  std::string source{};

  static std::vector<Witness> all_of(const mock::Snapshot& snapshot);
};

struct Result {
  support::Failure failure{};
  std::vector<std::string> advice{};
  std::optional<model::PreloadFigures> figures{};  ///< Nothing if the library was not used.
};

Result judge(const Events& events, Use use, const std::vector<Witness>& agents);

/// Puts the preload library into a program, and finds out afterwards what it did there.
class Preload {
 public:
  /// Throws if the library is required and missing.
  Preload(Use use, const std::filesystem::path& library);

  [[nodiscard]] Use use() const { return use_; }
  /// For the program's environment.
  [[nodiscard]] Variables variables(const Destination& destination);

  /// For when the program has ended.
  const Events& close_log() { return log_.close(); }
  [[nodiscard]] Result result(const std::vector<Witness>& agents);

 private:
  Use use_;
  std::filesystem::path library_;
  support::Descriptor library_file_;
  std::string absence_;
  bool only_watches_ = false;
  bool has_stall_ = false;
  Log log_;
};

}  // namespace gatord::preloading
