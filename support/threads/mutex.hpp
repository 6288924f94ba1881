#pragma once

// The standard mutex and lock, with the annotations that let Clang's -Wthread-safety check their rules.

#include <mutex>

#ifdef __clang__
#define GATORD_THREAD_RULE(rule) __attribute__((rule))
#else
#define GATORD_THREAD_RULE(rule)
#endif

/// The member is read and written only while that mutex is held.
#define GATORD_GUARDED_BY(mutex) GATORD_THREAD_RULE(guarded_by(mutex))
/// The function's caller holds that mutex.
#define GATORD_REQUIRES(mutex) GATORD_THREAD_RULE(requires_capability(mutex))
/// For a function whose locks Clang cannot follow.
#define GATORD_UNCHECKED_LOCKS GATORD_THREAD_RULE(no_thread_safety_analysis)

namespace gatord::support {

class GATORD_THREAD_RULE(capability("mutex")) Mutex : public std::mutex {};

/// A condition variable can wait with it. Clang takes a lambda for a function of its own, which holds no lock, so a
/// wait is written as a loop and not with a predicate.
class GATORD_THREAD_RULE(scoped_lockable) Lock : public std::unique_lock<std::mutex> {
 public:
  explicit Lock(Mutex& mutex) GATORD_THREAD_RULE(acquire_capability(mutex)) : unique_lock(mutex) {}
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() GATORD_THREAD_RULE(release_capability()) = default;

  void lock() GATORD_THREAD_RULE(acquire_capability()) { unique_lock::lock(); }
  void unlock() GATORD_THREAD_RULE(release_capability()) { unique_lock::unlock(); }
};

}  // namespace gatord::support
