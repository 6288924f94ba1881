#pragma once

#include <cstddef>
#include <memory>
#include <unordered_map>

#include "gatord/protocol/directory.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::model {

/// Lets agents with equal directories share one. It keeps none alive. Any thread may use it.
class DirectoryPool {
 public:
  std::shared_ptr<const protocol::Directory> share(protocol::Directory directory);

 private:
  support::Mutex mutex_;
  std::unordered_map<std::size_t, std::weak_ptr<const protocol::Directory>> by_hash_ GATORD_GUARDED_BY(mutex_);
  std::size_t sweep_at_ GATORD_GUARDED_BY(mutex_) = 0;
};

}  // namespace gatord::model
