#include "server/model/directory_pool.hpp"

#include <string>
#include <utility>

namespace gatord::model {
namespace {

/// Equal hashes only make a comparison worth while, so the names are enough.
std::size_t hash_of(const protocol::Directory& directory) {
  std::size_t hash = directory.devices.size();
  for (const protocol::Category& category : directory.categories) {
    hash = 31 * hash + std::hash<std::string>()(category.name);
    for (const protocol::Counter& counter : category.counters)
      hash = 31 * hash + std::hash<std::string>()(counter.name) + counter.max_uid;
  }
  return hash;
}

}  // namespace

std::shared_ptr<const protocol::Directory> DirectoryPool::share(protocol::Directory directory) {
  const std::size_t hash = hash_of(directory);
  support::Lock lock(mutex_);
  std::shared_ptr<const protocol::Directory> known = by_hash_[hash].lock();
  lock.unlock();
  if (known && *known == directory) return known;

  auto added = std::make_shared<const protocol::Directory>(std::move(directory));
  lock.lock();
  by_hash_[hash] = added;
  if (by_hash_.size() > sweep_at_) {
    std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_hash_.size();
  }
  return added;
}

}  // namespace gatord::model
