#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/metadata.hpp"
#include "support/files/file.hpp"

namespace gatord::recording {

/// Writes recordings on a thread of its own, so that a slow disk does not hold up reading until the queue is full.
class Recorder {
 public:
  static constexpr std::size_t max_queued_bytes = 16U << 20;

  struct File {
    std::string path;
    support::Descriptor descriptor;
    std::atomic<bool> failed = false;  ///< Nothing is written after that, so the file stays a prefix of the stream.
    std::error_code error;             ///< Valid once `failed` is set.
  };
  using OnFailure = std::function<void(const File&)>;

  /// Makes the folder, and throws if files cannot be made in it. `on_failure` runs on either thread.
  Recorder(std::string directory, OnFailure on_failure);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// A new file; never one that exists.
  std::shared_ptr<File> open(std::uint64_t agent, const protocol::Metadata& metadata) const;
  void append(const std::shared_ptr<File>& file, protocol::Bytes bytes);

  /// Runs `done` on the recorder's thread, once the file is written, cut to `size` if that is given, and closed.
  void close(std::shared_ptr<File> file, std::optional<std::uint64_t> size, std::function<void()> done);

  [[nodiscard]] bool full() const { return queued_bytes_ >= max_queued_bytes; }

 private:
  struct Job {
    std::shared_ptr<File> file;
    protocol::Buffer bytes;
    std::optional<std::uint64_t> final_size;
    std::function<void()> done;
  };
  static std::size_t weight_of(const Job& job) { return sizeof job + job.bytes.capacity(); }

  void fail(File& file, std::error_code error) const;
  void enqueue(Job job);
  void run();
  void carry_out(const Job& job) const;

  std::string directory_;
  OnFailure on_failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  std::vector<protocol::Buffer> spare_;  ///< Large buffers are reused, since fresh ones cost a page fault every 4 KiB.
  std::atomic<std::size_t> queued_bytes_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gatord::recording
