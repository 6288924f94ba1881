#pragma once

// Who came, and what is known of each. A peer that has gone loses its detail in steps, but never its facts:
//
//   with its figures -> only its facts -> part of a sum with the others that had the same fate
//
// So no limit on memory can change a verdict.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/ledger/identity.hpp"
#include "server/ledger/record.hpp"
#include "server/model/agent_model.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::ledger {

/// Any thread may call any function.
class Ledger {
 public:
  using Detail = model::AgentModel::Detail;
  /// Stands for a connection until its handshake is over.
  using Ticket = std::uint64_t;
  /// Asks for the record of an agent that is connected. It is called with no lock held.
  using Source = std::function<std::shared_future<Record>(Detail)>;

  /// Plots take far more memory than figures, so only this many agents have them: of those that left, and of those
  /// that are connected.
  static constexpr std::size_t agents_with_history = 128;
  static constexpr std::size_t kept_strays = 16;

  struct Bounds {
    std::size_t agents;  ///< These two are for those that keep their figures. The latest one always does.
    std::uint64_t memory;
    std::size_t records = 1U << 16;  ///< These two are for those that keep facts of their own.
    std::uint64_t record_memory = 32U << 20;
  };
  explicit Ledger(Bounds bounds) : bounds_(bounds) {}

  Ticket add(mock::Protocol speaks, Identity identity, Tags tags = {});
  void note_handshake(Ticket ticket);
  /// The id that the peer has or now gets. A stray that is gone by the next mark uses up none.
  mock::AgentId number(Ticket ticket);
  /// Each ticket ends in one of these four.
  void admit(Ticket ticket, Identity identity, Source source);
  void lose(Ticket ticket, Identity identity, Record record);
  void reject(Ticket ticket, mock::Rejection stray);
  void withdraw(Ticket ticket);
  /// For an agent that was admitted, and has left.
  void finish(Record record);
  /// For a session whose peers have all gone. Until then they are spared by a reset, and are the last to lose their
  /// figures. `settled` gives each a record that no longer needs the session's command file.
  void end_session(const std::string& session, const std::function<Record(const Record&)>& settled);

  /// Gives the highest id. Every peer that has come so far has one up to that, and every later peer a higher one.
  mock::AgentId mark();
  /// Forgets the peers that have gone, and gives how many were agents. A test that took its mark earlier must not pass
  /// because its failed agent was forgotten, so a choice with `since` or a session still finds their facts.
  std::uint64_t reset();
  /// For later conditions on the chosen agents. It changes no fact. Gives their number.
  std::size_t set_warmup(const mock::Choice& choice, std::uint32_t inferences);

  [[nodiscard]] Selection select(const mock::Choice& choice, Detail detail) const;

  struct Census {
    std::uint64_t silent = 0;
    std::uint64_t handshaking = 0;
    std::uint64_t connected = 0;
    std::uint64_t left = 0;
    std::uint64_t lost = 0;
  };
  /// Far cheaper than `select`.
  [[nodiscard]] Census count(const mock::Choice& choice) const;
  [[nodiscard]] mock::AgentId latest() const;
  /// Those that were forgotten too.
  [[nodiscard]] std::uint64_t agents_admitted() const;

 private:
  struct Entry {
    Record record;
    Identity identity;
    std::shared_ptr<const Tags> tags;  ///< Never null. Neighbours share them.
    bool is_in_open_session = false;
    mock::AgentId first_id = 0;  ///< Only for a sum.
    bool is_forgotten = false;
  };
  /// An agent that is connected, or has its figures.
  struct FullEntry : Entry {
    std::shared_ptr<const Source> source{};
    std::size_t memory = 0;
    std::optional<std::uint32_t> warmup{};
  };
  struct Departure {
    mock::AgentId id;
    bool is_in_open_session;
  };
  struct Stray {
    mock::AgentId after;  ///< The highest id at the time.
    std::string session;
    mock::Rejection rejection;
  };
  struct DirectoryUse {
    std::size_t agents = 0;
    std::size_t memory = 0;
  };
  /// Freeing figures takes a while, so it happens after the lock is released.
  using Garbage = std::vector<std::shared_ptr<const mock::Agent>>;

  static bool is_chosen(const Entry& entry, const mock::Choice& choice);
  static std::size_t memory_of_facts(const Entry& entry);
  /// `visit` takes an entry, and its full form or null.
  template <class Visit>
  void visit_all(const mock::Choice& choice, Visit visit) const GATORD_REQUIRES(mutex_);
  mock::AgentId number_while_locked(Entry& entry) GATORD_REQUIRES(mutex_);
  /// With its id.
  Entry take_arrived(Ticket ticket, Identity identity) GATORD_REQUIRES(mutex_);
  void drop_history(FullEntry& entry, Garbage& garbage) GATORD_REQUIRES(mutex_);
  void drop_figures(mock::AgentId id, Garbage& garbage) GATORD_REQUIRES(mutex_);
  void drop_oldest_figures(Garbage& garbage) GATORD_REQUIRES(mutex_);
  void keep_facts(Entry entry) GATORD_REQUIRES(mutex_);
  void add_to_sum(Entry entry) GATORD_REQUIRES(mutex_);

  Bounds bounds_;
  mutable support::Mutex mutex_;
  Ticket last_ticket_ GATORD_GUARDED_BY(mutex_) = 0;
  mock::AgentId last_id_ GATORD_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<const Tags> last_tags_ GATORD_GUARDED_BY(mutex_) = std::make_shared<const Tags>();
  std::uint64_t admitted_ GATORD_GUARDED_BY(mutex_) = 0;
  std::uint64_t remembered_ GATORD_GUARDED_BY(mutex_) = 0;  ///< Agents, lost ones too, that no reset has forgotten.

  // An entry moves down through these four.
  std::map<Ticket, Entry> arriving_ GATORD_GUARDED_BY(mutex_);
  std::map<mock::AgentId, FullEntry> entries_ GATORD_GUARDED_BY(mutex_);
  std::deque<Entry> with_facts_ GATORD_GUARDED_BY(mutex_);
  std::vector<Entry> sums_ GATORD_GUARDED_BY(
      mutex_);  ///< At most a few for each command file that the server has had, or an open session has.

  std::deque<Departure> with_figures_ GATORD_GUARDED_BY(mutex_);  ///< In the order of leaving.
  std::uint64_t figure_memory_ GATORD_GUARDED_BY(mutex_) = 0;
  std::uint64_t fact_memory_ GATORD_GUARDED_BY(mutex_) = 0;
  std::map<const protocol::Directory*, DirectoryUse> directories_
      GATORD_GUARDED_BY(mutex_);  ///< Agents share them, so each counts once.

  std::uint64_t stray_count_ GATORD_GUARDED_BY(mutex_) = 0;
  std::deque<Stray> strays_ GATORD_GUARDED_BY(mutex_);
};

}  // namespace gatord::ledger
