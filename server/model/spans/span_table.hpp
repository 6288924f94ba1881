#pragma once

// The times of an agent's spans, whatever their source. A row holds those with one name, place and path of parents.
//
// Threads and paths have no end. So as the table fills up it stops telling spans apart by one fact after another, and
// a snapshot leaves that fact out of the earlier rows too. The figures of each name stay whole.

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/durations.hpp"
#include "server/model/events.hpp"
#include "server/model/names.hpp"
#include "support/text/quick_text.hpp"

namespace gatord::model {

struct Place {
  Span::Kind kind{};
  std::uint64_t thread = 0;
  std::uint64_t lane = 0;  ///< The reader's own number for a channel or a track.
  auto operator<=>(const Place&) const = default;
};

class SpanTable {
 public:
  using Index = std::uint32_t;  ///< Of a row, a path or a guess. Path 0 is empty, and guess 0 is none.
  /// In the order in which a full table gives them up. It never gives up the last.
  enum Fact : std::uint8_t { numbers_of_parents, threads, parents, lanes, own_times };
  static constexpr Index unknown = UINT32_MAX;  ///< For a path that no span has needed yet.
  static constexpr std::size_t deepest = 32;

  struct Times {
    std::uint64_t start_ns = 0;
    std::uint64_t end_ns = 0;
    std::uint64_t own_ns = end_ns - start_ns;
  };

  SpanTable(std::size_t limit, Findings& findings, EventListener* listener);
  /// A table to which a snapshot can add what has not ended, without a trace in this one.
  [[nodiscard]] SpanTable draft(Findings& findings) const;

  [[nodiscard]] Names& names() const { return *names_; }
  [[nodiscard]] Findings& findings() const { return *findings_; }
  [[nodiscard]] bool is_heard() const { return listener_ != nullptr; }

  struct Row {
    Index index = 0;
    Index path = 0;
    Place place{};
    const Name* name = nullptr;
    std::string_view text{};
    Index inside = unknown;  ///< The path of the spans inside.
    Row* next = nullptr;     ///< The row that last came after it, as a guess at the next time.
    std::uint64_t own_ns = 0;
    Durations whole{};

    [[gnu::always_inline]] bool is(std::string_view wanted, const Place& where, Index inside_of) const {
      return path == inside_of && place == where && support::is_same(text, wanted);
    }
    [[gnu::always_inline]] void add(const Times& times) {
      whole.add(times.end_ns - times.start_ns);
      own_ns += times.own_ns;
    }
  };
  Row& row(const Name& name, Place place, Index path = 0);
  Row& find(std::string_view text, const Place& place, Index path = 0);
  /// Of the spans inside one of that row.
  Index path_inside(const Row& row);
  /// With a guess, the span may have ended, and is a parent only if it turns out that it had not.
  Index extend(Index path, const Name& name, Index guess);
  Index add_guess();
  void settle(Index guess, bool had_ended);

  /// The row may be that of the table which this is a draft of. `text` is for the listener, in place of a name that was
  /// folded.
  void add(const Row& row, const Place& place, const Times& times, std::string_view text = {}, std::uint64_t job = 0);
  /// False, with a finding, if it ends before it starts.
  bool check_order(std::int64_t start, std::int64_t end);

  /// The times of the spans of this family cannot be told. Without one, it is those of all spans.
  void withhold(const Name* family, std::string_view reason) { withheld_.emplace(family, reason); }
  /// Takes what an earlier reading of the same streams has withheld, so that the listener is not told of it either.
  void foresee(const mock::Agent& earlier);
  void give_up(Fact fact) { given_up_.set(fact); }
  [[nodiscard]] bool keeps(Fact fact) const { return !given_up_.test(fact); }

  [[nodiscard]] std::size_t size() const { return rows_.size() + paths_.size() + guesses_.size(); }
  [[nodiscard]] bool saturated() const;
  void describe(mock::Agent& agent) const;

  // The reader sets these.
  std::function<mock::Lane(const Place&)> lane_of;
  std::set<mock::Lane> named_lanes;
  std::uint64_t unfinished = 0;
  std::size_t held = 0;     ///< Open spans and lanes. With the next, it is what a draft costs beyond the rows.
  std::size_t waiting = 0;  ///< Events that are not paired yet.

 private:
  using Key = std::tuple<const Name*, Index, Place>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      const auto& [name, path, place] = key;
      return name->index + 65599 * (path + 65599 * (place.thread + 65599 * place.lane));
    }
  };
  struct Path {
    Index parent = 0;
    const Name* name = nullptr;
    Index guess = 0;
    auto operator<=>(const Path&) const = default;
  };
  struct Guess {
    bool had_ended = false;
    bool is_too_deep = false;
  };

  void make_room();
  // These are in span_snapshot.cpp.
  [[nodiscard]] std::string_view doubt_of(const Name& name) const;
  [[nodiscard]] std::vector<std::vector<const Name*>> shown_paths() const;
  void add_gaps(const std::vector<std::vector<const Name*>>& paths, std::vector<mock::Gap>& gaps) const;

  std::size_t limit_;
  std::shared_ptr<Names> names_;
  Findings* findings_;
  EventListener* listener_;
  std::bitset<5> given_up_;
  std::deque<Row> rows_;
  std::unordered_map<Key, Index, KeyHash> rows_by_key_;
  std::vector<Path> paths_{1};
  std::map<Path, Index> paths_by_key_;
  std::vector<Guess> guesses_{1};
  std::map<const Name*, std::string_view> withheld_;
  std::shared_ptr<const mock::Agent> hindsight_ = std::make_shared<mock::Agent>();  ///< It has only gaps.
  std::array<Index, 256> recent_{};
};

}  // namespace gatord::model
