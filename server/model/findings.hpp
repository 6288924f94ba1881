#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::model {

/// Marks figures as incomplete or meaningless. Items of one reason share a gap. Without items, the first reason stays.
void add_gap(std::vector<mock::Gap>& gaps, mock::Gap gap);

/// What is wrong with one agent's stream. Repeats of a code and a field are counted, not listed.
class Findings {
 public:
  explicit Findings(std::size_t limit) : limit_(limit) {}

  /// Later problems belong to the packet at this offset.
  void enter_packet(std::uint64_t offset) { packet_offset_ = offset; }
  /// Until it is called with null, the offset is read there. That saves a reader of short messages a step for each.
  void follow(const std::uint64_t* offset) { followed_ = offset; }
  [[nodiscard]] std::uint64_t packet_offset() const { return followed_ != nullptr ? *followed_ : packet_offset_; }

  void add(const protocol::Problem& problem, std::uint64_t count = 1) { add_at(packet_offset(), problem, count); }
  void add(const std::vector<protocol::Problem>& problems);
  /// For a problem that only shows later: its own offset is that of its packet.
  void add_earlier(const protocol::Problem& problem, std::uint64_t count = 1) {
    add_at(problem.offset, problem, count);
  }

  using Figures = mock::Gap::Figures;
  void add_gap(mock::Gap gap) { model::add_gap(gaps_, std::move(gap)); }
  /// A problem that loses data. Conditions on the `lost` figures fail.
  void add_loss(const protocol::Problem& problem, std::initializer_list<Figures> lost = {}, std::uint64_t count = 1);
  /// A problem that was added before has lost data.
  void mark_as_loss(protocol::Code code);
  void add_saturation() {
    add_loss({protocol::Code::saturated_total, packet_offset(), "total", "more than 64 bits", "less"});
  }
  /// A table of the timeline is full.
  void add_timeline_limit(std::string table, std::size_t limit, std::initializer_list<Figures> lost);
  void add_timeline_limit(std::string table, std::string seen, std::string allowed,
                          std::initializer_list<Figures> lost);

  /// Every problem from now on is also appended to `echo`, up to a few for each packet.
  void echo_to(std::vector<protocol::Problem>* echo) { echo_ = echo; }

  [[nodiscard]] bool has(protocol::Code code) const;
  [[nodiscard]] const std::vector<mock::Finding>& list() const { return list_; }
  /// How many have entered the list so far, and the findings that came after that many.
  [[nodiscard]] std::uint64_t listed() const { return listed_; }
  [[nodiscard]] std::span<const mock::Finding> listed_after(std::uint64_t earlier) const;
  void describe(mock::Agent& agent) const;

 private:
  struct CodeTotal {
    mock::Finding first;  ///< With the count of all.
    bool is_fault = false;
  };

  void add_at(std::uint64_t offset, const protocol::Problem& problem, std::uint64_t count);
  /// Null if that code has not come.
  CodeTotal* find_total(protocol::Code code);

  std::size_t limit_;
  std::uint64_t packet_offset_ = 0;
  const std::uint64_t* followed_ = nullptr;
  std::vector<mock::Finding> list_;
  std::vector<std::uint64_t> serials_;  ///< Of the list's entries, from 1.
  std::uint64_t listed_ = 0;
  std::vector<CodeTotal> by_code_;
  std::vector<mock::Gap> gaps_;
  std::uint64_t dropped_ = 0;
  std::array<std::uint64_t, 3> by_severity_{};
  std::vector<protocol::Problem>* echo_ = nullptr;
};

}  // namespace gatord::model
