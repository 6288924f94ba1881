#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/events.hpp"
#include "server/model/findings.hpp"

namespace gatord::model {

/// The counters of an annotating process. Values can come before their declaration, so both go by the counter's id, and
/// meet only in a snapshot.
class SignedCounters {
 public:
  using Id = std::uint32_t;
  struct Declaration {
    std::string title;
    std::string name;
    std::string units{};
    std::string description{};
    bool is_delta = true;
    std::uint32_t cores = 1;
    std::uint32_t modifier = 1;
    std::vector<std::string> activities{};
    bool operator==(const Declaration&) const = default;
  };

  SignedCounters(std::size_t limit, std::size_t history_points, Findings& findings, EventListener* listener)
      : limit_(std::min(limit, protocol::uid_space)),
        history_points_(history_points),
        findings_(findings),
        listener_(listener) {}

  void declare(Id id, Declaration declaration);
  /// Null if there is none.
  [[nodiscard]] const Declaration* declaration(Id id) const;
  [[nodiscard]] const std::map<Id, Declaration>& declarations() const { return declarations_; }

  [[gnu::always_inline]] void add(Id id, std::uint32_t core, std::int64_t time, std::int64_t value) {
    const std::uint64_t key = std::uint64_t{id} << 32 | core;
    Recent& recent = recent_[(id * 5 + core) % recent_.size()];
    if (recent.state == nullptr || recent.key != key) [[unlikely]] {
      recent = {key, find_or_start(key)};
      if (recent.state == nullptr) return;
    }
    State& state = *recent.state;
    mock::SignedValues& values = state.values;
    ++state.samples;
    if (__builtin_add_overflow(values.sum, value, &values.sum)) [[unlikely]]
      state.carry += value > 0 ? 1 : -1;
    values.min = std::min(values.min, value);
    values.max = std::max(values.max, value);
    if (time < state.first_time) std::tie(state.first_time, values.first) = std::pair(time, value);
    if (time >= state.last_time) std::tie(state.last_time, values.last) = std::pair(time, value);
    if (history_points_ > 0 || listener_ != nullptr) add_details(key, state, time, value);
  }

  /// Reports what was never declared.
  void finish();
  [[nodiscard]] std::size_t size() const { return declarations_.size() + states_.size(); }
  /// Gives the agent its directory and its series.
  void describe(mock::Agent& agent) const;

 private:
  struct State {
    mock::SignedValues values;
    std::uint64_t samples = 0;
    std::int64_t carry = 0;  ///< How often the sum has wrapped, upwards less downwards.
    std::int64_t first_time = INT64_MAX;
    std::int64_t last_time = INT64_MIN;
    std::uint64_t first_offset = 0;
    std::uint64_t samples_per_point = 1;
    bool has_history = false;
  };
  struct Recent {
    std::uint64_t key = 0;
    State* state = nullptr;
  };

  /// Null past the limit.
  State* find_or_start(std::uint64_t key);
  bool make_room(std::size_t places, std::size_t bytes);
  void add_details(std::uint64_t key, State& state, std::int64_t time, std::int64_t value);
  [[nodiscard]] Declaration declared_or_not(Id id) const;
  [[nodiscard]] mock::Series names_of(std::uint64_t key) const;

  std::size_t limit_;
  std::size_t history_points_;
  Findings& findings_;
  EventListener* listener_;
  std::size_t places_ = 0;
  std::size_t bytes_ = 0;
  std::map<Id, Declaration> declarations_;
  std::map<std::string, std::size_t> uses_of_names_;
  std::map<std::uint64_t, State> states_;  ///< By id and core.
  std::array<Recent, 64> recent_{};
};

}  // namespace gatord::model
