#pragma once

// What a recording's bytes cannot say. It is a JSON file beside the recording, which docs/runs.md describes.
//
// The server writes it before the recording's first byte, as unfinished, and again after the last. So whatever
// happens to the server or the disk, no recording that is cut has a record that calls it whole.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "support/error.hpp"

namespace gatord::recording {

struct RunRecord {
  static constexpr int format = 1;

  /// Of the connection. The later ones in this list have precedence among the threads of a process.
  enum class Ending : std::uint8_t { agent, disconnect, test, stop, reset, unfinished };

  struct Program {
    std::string name;
    int status = 0;
    std::uint64_t duration_ns = 0;
    mock::ProgramMemory memory;
  };

  std::string started{};  ///< These two are as `utc_text` gives them.
  std::string ended{};
  std::string host{};
  std::string peer{};
  std::string session{};
  std::string process{};
  std::uint32_t pid = 0;
  mock::Labels labels{};

  Ending ending = Ending::unfinished;
  std::uint64_t bytes = 0;                    ///< Of the recording.
  std::vector<protocol::Problem> findings{};  ///< The server's own.
  mock::ThreadNames threads{};
  std::uint64_t inferences = 0;
  std::optional<std::uint64_t> median_inference_ns{};

  std::optional<Program> program{};
  support::Failure failure{};  ///< What spoilt the run, other than its agents' streams and its lines.
  mock::Verdict verdict{};     ///< Of the whole run or session, or of the agent alone outside of those.

  /// Takes the server's findings, the threads' names, the figures and the verdict of an agent that has left.
  void describe(const mock::Agent& agent);
  /// Keeps the first reasons.
  void set_verdict(const mock::Verdict& whole);
};

/// "2026-12-31T02:45:19.123Z".
std::string utc_text(std::chrono::system_clock::time_point time = std::chrono::system_clock::now());

std::string json_of(const RunRecord& record);
/// Throws, naming `origin`, for a text that is damaged or of a later format.
RunRecord parse_record(const std::string& json, const std::string& origin);

}  // namespace gatord::recording
