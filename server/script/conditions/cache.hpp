#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

namespace gatord::script {

/// Keeps values that are costly to work out, in bounded memory. When it is full, it forgets them all.
template <class Key, class Value>
class Cache {
 public:
  /// `capacity` is in the unit of the sizes that `keep` is given.
  explicit Cache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Value> find(const Key& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : found->second;
  }

  std::shared_ptr<Value> keep(Key key, Value value, std::size_t size) {
    if (used_ + size > capacity_) {
      values_.clear();
      used_ = 0;
    }
    used_ += size;
    auto kept = std::make_shared<Value>(std::move(value));
    values_.insert_or_assign(std::move(key), kept);
    return kept;
  }

 private:
  std::size_t capacity_;
  std::size_t used_ = 0;
  std::map<Key, std::shared_ptr<Value>> values_;
};

}  // namespace gatord::script
