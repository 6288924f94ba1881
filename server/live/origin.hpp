#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/declared_counters.hpp"
#include "server/verdict/verdict.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::live {

/// What the agents of one set of addresses have in common: the server's own, a session's, or those of a program within
/// a session. Any thread may use it.
class Origin {
 public:
  /// Further records stay pending.
  static constexpr std::size_t most_recordings = 1U << 16;
  /// What a record says until it is known better.
  static constexpr const char* end_unseen = "its end was not seen";

  struct Facts {
    std::string session{};  ///< Empty for the server's own.
    mock::Labels labels{};
    verdict::ScriptPointer script{};  ///< Null for the server's own, which can be reloaded.
    std::set<mock::Protocol> protocols{mock::Protocol::pipe};
    bool runs_program = false;
    bool is_remote = false;  ///< Its annotating processes are on another machine.
    /// Of its whole session.
    std::shared_ptr<model::DeclaredCounters> declared_counters = std::make_shared<model::DeclaredCounters>();
  };
  explicit Origin(Facts facts) : facts(std::move(facts)) {}

  /// Whether its agents share one verdict, which their records get at the end.
  [[nodiscard]] bool has_verdict() const { return facts.runs_program || !facts.session.empty(); }

  void add_recording(std::string path) {
    const support::Lock lock(mutex_);
    if (recordings_.size() < most_recordings) recordings_.push_back(std::move(path));
  }
  std::vector<std::string> take_recordings() {
    const support::Lock lock(mutex_);
    return std::exchange(recordings_, {});
  }

  const Facts facts;
  std::atomic<std::uint64_t> failed_recordings = 0;

 private:
  support::Mutex mutex_;
  std::vector<std::string> recordings_ GATORD_GUARDED_BY(mutex_);
};

}  // namespace gatord::live
