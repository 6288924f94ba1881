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
struct AgentFacts {
  mock::AgentId id = 0;
  std::uint32_t pid = 0;
  bool is_armnn = false;
  bool may_end_early = false;  ///< Its verdict speaks for itself: it allows that, or the server cut it off.
  std::uint64_t dropped_packets = 0;
  std::string source{};
};

struct Result {
  support::Failure failure{};
  std::vector<std::string> advice{};
  std::optional<model::PreloadFigures> figures{};  ///< Nothing if the library was not used.
};

/// How the library was used in a program, and all that it said there.
struct Account {
  Use use = Use::none;
  std::string absence{};  ///< Why it was not used, if it was wanted.
  bool only_watched = false;
  bool had_stall = false;
  Events events{};
};

Result judge(const Events& events, Use use, const std::vector<AgentFacts>& agents);
Result judge(const Account& account, const mock::Snapshot& run);

/// Puts the preload library into a program, and finds out afterwards what it did there.
class Preload {
 public:
  /// Throws if the library is required and missing.
  Preload(Use use, const std::filesystem::path& library);

  [[nodiscard]] Use use() const { return account_.use; }
  /// For the program's environment.
  [[nodiscard]] Variables variables(const Destination& destination);

  /// For when the program has ended.
  [[nodiscard]] Account account();

 private:
  Account account_;
  std::filesystem::path library_;
  support::Descriptor library_file_;
  Log log_;
};

}  // namespace gatord::preloading
