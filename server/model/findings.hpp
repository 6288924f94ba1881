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

/// What is wrong with one agent's stream. Repeats of a code and a field are counted, not listed.
class Findings {
 public:
  explicit Findings(std::size_t limit) : limit_(limit) {}

  /// Later problems belong to the packet at this offset.
  void enter_packet(std::uint64_t offset) { packet_offset_ = offset; }
  [[nodiscard]] std::uint64_t packet_offset() const { return packet_offset_; }

  void add(const protocol::Problem& problem, std::uint64_t count = 1);
  void add(const std::vector<protocol::Problem>& problems);
  /// For a problem that only shows later: its own offset is that of its packet.
  void add_earlier(const protocol::Problem& problem, std::uint64_t count = 1);

  using Figures = mock::Gap::Figures;
  /// Marks figures as incomplete or meaningless. The first reason for each stays.
  void add_gap(mock::Gap gap);
  /// A problem that loses data. Conditions on the `lost` figures fail.
  void add_loss(const protocol::Problem& problem, std::initializer_list<Figures> lost = {}, std::uint64_t count = 1);
  /// A problem that was added before has lost data.
  void mark_as_loss(protocol::Code code);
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

  /// Null if that code has not come.
  CodeTotal* find_total(protocol::Code code);

  std::size_t limit_;
  std::uint64_t packet_offset_ = 0;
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
