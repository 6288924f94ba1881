#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/model/findings.hpp"
#include "support/text/text.hpp"

namespace gatord::model {

/// Figures by name, in bounded memory. Names such as "token 7" have no end. So when too many share their text without
/// numbers, all of them are folded into "token #": the earlier ones too, which keeps the order of threads out of it.
template <class Figures>
class NameTable {
 public:
  static constexpr std::size_t most_alike = 1024;
  static constexpr std::size_t longest_name = 1024;

  struct Entry {
    std::string name;
    Figures figures{};
    bool is_fold = false;
    Entry* target = this;  ///< Where it counts. An entry outlasts its folding, since open spans point at it.
  };

  NameTable(std::size_t limit, Findings& findings, Findings::Figures figures)
      : limit_(limit), findings_(findings), figures_(figures) {}
  NameTable(const NameTable&) = delete;
  NameTable& operator=(const NameTable&) = delete;

  [[gnu::always_inline]] Entry& find(std::string_view name) {
    const std::size_t hash = name.empty() ? 0
                                          : name.size() * 5 + static_cast<std::uint8_t>(name.front()) * 2U +
                                                static_cast<std::uint8_t>(name.back());
    Entry*& recent = recent_[hash % recent_.size()];
    if (recent == nullptr || !is_same(recent->name, name)) [[unlikely]]
      recent = &look_up(name);
    return *recent;
  }

  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }

 private:
  struct Family {
    std::vector<Entry*> members;
    Entry* fold = nullptr;
  };
  static constexpr std::size_t bytes_per_name = 128;

  /// A call of memcmp would take a tenth of a message's time.
  [[gnu::always_inline]] static bool is_same(std::string_view known, std::string_view name) {
    const std::size_t size = name.size();
    if (known.size() != size || size < 8) return known == name;
    for (std::size_t at = 0; at + 8 < size; at += 8) {
      if (std::memcmp(&known[at], &name[at], 8) != 0) return false;
    }
    return std::memcmp(&known[size - 8], &name[size - 8], 8) == 0;
  }

  [[nodiscard]] bool has_room(std::size_t limit) const {
    return entries_.size() < limit && bytes_ < limit * bytes_per_name;
  }

  Entry& entry_for(std::string_view name) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
    Entry& entry = entries_.emplace_back();
    entry.name = name;
    bytes_ += name.size();
    return *(by_name_[entry.name] = &entry);
  }

  [[gnu::noinline]] Entry& look_up(std::string_view name) {
    name = name.substr(0, longest_name);
    if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
    std::string stem = support::without_numbers(name);
    auto family = families_.find(stem);
    if (family != families_.end() && family->second.fold != nullptr) return *family->second.fold;
    if (family == families_.end() && !has_room(limit_)) {
      findings_.add_timeline_limit("names of annotations", limit_, {figures_});
      return entry_for("(other names)");
    }
    if (stem == name) return entry_for(name);
    if (family == families_.end()) family = families_.try_emplace(std::move(stem)).first;
    // The last part of the table is kept for folds.
    if (family->second.members.size() < most_alike && has_room(limit_ - limit_ / 8))
      return *family->second.members.emplace_back(&entry_for(name));
    return fold(family->first, family->second);
  }

  Entry& fold(const std::string& stem, Family& family) {
    Entry& into = *(family.fold = &entry_for(stem));
    into.is_fold = true;
    for (Entry* member : std::exchange(family.members, {})) {
      into.figures.merge(std::exchange(member->figures, {}));
      member->target = &into;
    }
    findings_.add({protocol::Code::folded_names, findings_.packet_offset(), "names",
                   "many like " + protocol::excerpt(stem), "any"});
    return into;
  }

  std::size_t limit_;
  Findings& findings_;
  Findings::Figures figures_;
  std::size_t bytes_ = 0;
  std::deque<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> by_name_;
  std::unordered_map<std::string, Family> families_;
  std::array<Entry*, 64> recent_{};
};

}  // namespace gatord::model
