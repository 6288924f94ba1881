#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

/// Judges a directory's records as they are read: devices and sets first. Offsets are those of the records.
class DirectoryRules {
 public:
  explicit DirectoryRules(std::vector<Problem>& problems) : problems_(&problems) {}

  void check(const Device& device, std::uint64_t offset);
  void check(const CounterSet& set, std::uint64_t offset);
  void check(const Category& category, std::uint64_t offset);
  /// The counter belongs to the category that was checked last.
  void check(const Counter& counter, std::uint64_t offset);

  [[nodiscard]] bool passed() const { return passed_; }

 private:
  void report(Problem problem);
  void check_uids(const Counter& counter, std::uint64_t offset);
  void check_ascii(std::string_view field, std::string_view text, std::uint64_t offset);
  void check_identifier(std::string_view field, std::string_view text, std::uint64_t offset);

  std::vector<Problem>* problems_;
  bool passed_ = true;
  std::set<Uid> devices_;
  std::set<Uid> sets_;
  std::map<Uid, Uid> ranges_;
  std::map<std::string, std::size_t> category_numbers_;
  std::size_t category_ = 0;
  std::set<std::tuple<std::size_t, Uid, Uid, std::string>> identities_;
};

}  // namespace gatord::protocol
