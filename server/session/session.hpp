#pragma once

// One test's share of a server, without its sockets: its command file, its programs and its verdict. The server as a
// whole is a session too, which has no token and every agent.
//
// A session has numbered parts, each with addresses of its own. Part 0 is the session's, and each further one is for
// one program. So whose an agent is follows from where it came, and never from what it says.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/ledger/ledger.hpp"
#include "server/model/remarks.hpp"
#include "server/preloading/environment.hpp"
#include "server/session/addresses.hpp"
#include "server/session/program_end.hpp"
#include "server/verdict/verdict.hpp"
#include "support/error.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::live {
class Context;
class Origin;
}  // namespace gatord::live

namespace gatord::session {

using PartNumber = std::size_t;

/// Any thread may call any function.
class Session {
 public:
  using Detail = ledger::Ledger::Detail;
  static constexpr std::size_t most_programs = 10'000;

  struct Setup {
    std::string token{};
    mock::Labels labels{};
    verdict::ScriptPointer script{};  ///< Null for the server's own.
    std::uint64_t agents_wanted = 0;
  };
  Session(live::Context& context, Setup setup);

  [[nodiscard]] const std::string& token() const { return token_; }
  [[nodiscard]] const mock::Labels& labels() const { return labels_; }
  [[nodiscard]] verdict::ScriptPointer script() const;
  /// The first of part 0.
  [[nodiscard]] std::string address() const;

  enum class Annotations : std::uint8_t { none, local, remote };
  /// For the next part, which `add_part` then adds. Throws if there are too many.
  [[nodiscard]] std::shared_ptr<live::Origin> next_origin(bool runs_program, Annotations annotations) const;
  PartNumber add_part(std::shared_ptr<live::Origin> origin, Addresses addresses);
  // The functions that take a part throw for one that the session does not have.
  [[nodiscard]] Addresses addresses(PartNumber part) const;
  /// For a program with that file name.
  [[nodiscard]] preloading::Destination destination(PartNumber part, const std::string& program) const;
  [[nodiscard]] mock::Choice agents(PartNumber part = 0) const;

  /// What a program's agents and the preload library show together.
  struct ProgramResult {
    preloading::Result preload;
    support::Failure lost_data;
    std::uint64_t agents = 0;
  };
  /// For when its agents are read. A failure of the program of part 0 fails the session. What that of another part
  /// means is for its test to say.
  ProgramResult end_program(PartNumber part, ProgramEnd end);
  /// The first failure that is given stays.
  void fail(support::Failure failure);
  void set_backlog(bool has_backlog) { has_backlog_ = has_backlog; }
  /// For the server's own.
  void set_failed_sessions(std::uint64_t count) { failed_sessions_ = count; }

  [[nodiscard]] ledger::Selection select(const mock::Choice& choice, Detail detail) const;
  [[nodiscard]] verdict::RunFacts facts(const mock::Choice& choice) const;
  /// Those that it listens for.
  [[nodiscard]] std::set<mock::Protocol> protocols() const;
  [[nodiscard]] mock::Snapshot snapshot(const mock::Choice& choice, Detail detail) const;
  /// What `run` prints beside that verdict. With `wants_advice`, as if it had failed.
  [[nodiscard]] model::Remarks remarks(const mock::Snapshot& snapshot, bool wants_advice = false) const;

  /// All its peers have gone, and no more can come.
  void note_end() { has_ended_ = true; }
  /// The server ends it, so more agents may have been meant to come. Its records then do not say passed.
  void note_unclosed() { is_unclosed_ = true; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// For after `note_end`: gives the records their verdict. `done` runs on any thread.
  void write_records(std::function<void()> done);
  /// For after that, and not for the server's own: keeps the verdict, and lets go of all that led to it.
  mock::Snapshot settle();

 private:
  struct Program {
    ProgramEnd end;
    ProgramResult result;
  };
  struct Part {
    std::shared_ptr<live::Origin> origin;
    Addresses addresses;
    std::shared_ptr<const Program> program{};  ///< Once it has ended.
  };
  struct Last {
    mock::Snapshot snapshot;  ///< Without its agents, which the ledger has.
    model::Remarks remarks;
    std::uint64_t peers = 0;
  };

  [[nodiscard]] Part part_at(PartNumber number) const;
  [[nodiscard]] std::shared_ptr<const Last> last() const;

  live::Context& context_;
  const std::string token_;
  const mock::Labels labels_;
  const std::uint64_t agents_wanted_;
  std::atomic<bool> has_backlog_ = false;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> is_unclosed_ = false;
  std::atomic<std::uint64_t> failed_sessions_ = 0;

  mutable support::Mutex mutex_;
  verdict::ScriptPointer script_ GATORD_GUARDED_BY(mutex_);
  std::string address_ GATORD_GUARDED_BY(mutex_);
  std::vector<Part> parts_ GATORD_GUARDED_BY(mutex_);
  PartNumber latest_ended_ GATORD_GUARDED_BY(mutex_) = 0;
  support::Failure failure_ GATORD_GUARDED_BY(mutex_);
  std::shared_ptr<const Last> last_ GATORD_GUARDED_BY(mutex_);
};

}  // namespace gatord::session
