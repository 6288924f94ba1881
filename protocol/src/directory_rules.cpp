#include "directory_rules.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gatord::protocol {
namespace {

using std::to_string;

std::string of(const Counter& counter, const std::string& value) { return value + " in " + excerpt(counter.name); }

bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

}  // namespace

void DirectoryRules::report(Problem problem) {
  passed_ = passed_ && info_of(problem.code).severity != Severity::error;
  problems_->push_back(std::move(problem));
}

void DirectoryRules::check(const Device& device, std::uint64_t offset) {
  if (!devices_.insert(device.uid).second) {
    report({Code::duplicate_device, offset, "device UID", to_string(device.uid), "a UID that no other device has"});
  }
  check_ascii("device name", device.name, offset);
}

void DirectoryRules::check(const CounterSet& set, std::uint64_t offset) {
  if (!sets_.insert(set.uid).second) {
    report({Code::duplicate_set, offset, "counter set UID", to_string(set.uid), "a UID that no other set has"});
  }
  check_identifier("counter set name", set.name, offset);
}

void DirectoryRules::check(const Category& category, std::uint64_t offset) {
  category_ = category_numbers_.try_emplace(category.name, category_numbers_.size()).first->second;
  check_identifier("category name", category.name, offset);
}

void DirectoryRules::check(const Counter& counter, std::uint64_t offset) {
  check_uids(counter, offset);
  if (counter.device_uid != 0 && !devices_.contains(counter.device_uid)) {
    report({Code::missing_device, offset + 4, "counter device UID", of(counter, to_string(counter.device_uid)),
            "0 or a declared device"});
  }
  if (counter.counter_set_uid != 0 && !sets_.contains(counter.counter_set_uid)) {
    report({Code::missing_set, offset + 4, "counter set UID", of(counter, to_string(counter.counter_set_uid)),
            "0 or a declared set"});
  }
  if (const auto value = static_cast<unsigned>(counter.counter_class); value > 1) {
    report({Code::bad_class, offset + 8, "counter class", of(counter, to_string(value)), "0 or 1"});
  }
  if (const auto value = static_cast<unsigned>(counter.interpolation); value > 1) {
    report({Code::bad_interpolation, offset + 8, "counter interpolation", of(counter, to_string(value)), "0 or 1"});
  }
  if (counter.multiplier == 0 || !std::isfinite(counter.multiplier)) {
    report({Code::bad_multiplier, offset + 12, "counter multiplier", of(counter, to_string(counter.multiplier)),
            "a finite number other than 0"});
  }
  if (!identities_.emplace(category_, counter.device_uid, counter.counter_set_uid, counter.name).second) {
    report({Code::duplicate_counter, offset, "counter name", excerpt(counter.name),
            "a name that is new in its category, device and set"});
  }
  check_ascii("counter name", counter.name, offset);
  check_ascii("counter description", counter.description, offset);
  check_identifier("counter units", counter.units, offset);
}

void DirectoryRules::check_uids(const Counter& counter, std::uint64_t offset) {
  if (counter.max_uid < counter.uid) {
    report({Code::bad_uid_range, offset, "counter max UID", of(counter, to_string(counter.max_uid)),
            "at least its UID, " + to_string(counter.uid)});
    return;
  }
  // The stored ranges are disjoint, so only the last one that starts at or before our end can reach us.
  const auto other = std::make_reverse_iterator(ranges_.upper_bound(counter.max_uid));
  if (other != ranges_.rend() && other->second >= counter.uid) {
    report({Code::overlapping_uids, offset, "counter UIDs",
            of(counter, to_string(counter.uid) + " to " + to_string(counter.max_uid)),
            "UIDs outside " + to_string(other->first) + " to " + to_string(other->second)});
    return;
  }
  ranges_.emplace(counter.uid, counter.max_uid);
}

void DirectoryRules::check_ascii(std::string_view field, std::string_view text, std::uint64_t offset) {
  if (std::ranges::any_of(as_bytes(text), [](std::uint8_t byte) { return byte > 127; })) {
    report({Code::forbidden_character, offset, std::string(field), excerpt(text), "7-bit ASCII"});
  }
}

void DirectoryRules::check_identifier(std::string_view field, std::string_view text, std::uint64_t offset) {
  if (!std::ranges::all_of(text, is_identifier_character)) {
    report({Code::forbidden_character, offset, std::string(field), excerpt(text), "letters, digits and _"});
  }
}

}  // namespace gatord::protocol
