#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "gatord/protocol/bytes.hpp"
#include "server/recording/pruner.hpp"
#include "server/recording/run_record.hpp"
#include "support/files/file.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::recording {

/// Opens and writes recordings on a thread of its own. Each has its own queue, and they take turns, so only an agent
/// that outruns the disk has to wait.
class Recorder {
 public:
  /// Past this, the recordings that have more than their share waiting are behind.
  static constexpr std::size_t max_queued_bytes = 16U << 20;
  /// Past this, all that have anything waiting are.
  static constexpr std::size_t hard_limit = 4 * max_queued_bytes;

  class File {
   public:
    /// Final once the file is open.
    [[nodiscard]] std::string path() const;

    std::atomic<bool> failed = false;   ///< Nothing is written after that, so the file stays a prefix of the stream.
    std::error_code error;              ///< Valid once `failed` is set.
    std::atomic<bool> is_gone = false;  ///< Someone removed it, or it failed before it held anything.

   private:
    friend Recorder;
    [[nodiscard]] fmt::memory_buffer terminated_path(std::string_view suffix = {}) const;

    std::shared_ptr<File> folder_;
    std::string stem_;
    const char* extension_ = "";
    bool is_folder_ = false;
    std::atomic<int> attempt_ = 1;
    std::string first_record_;  ///< As JSON, so that `salvage` can write it. Empty for a file in a folder.
    support::Descriptor descriptor_;
    std::list<protocol::Buffer> queue_;
    std::atomic<std::size_t> queued_bytes_ = 0;
    bool has_turn_ = false;
    std::function<void()> next_job_;
    std::list<std::shared_ptr<const void>> holds_;
  };
  using OnFailure = std::function<void(const File&)>;
  using Done = std::function<void(support::Failure)>;

  /// Makes the folder, and throws if files cannot be made in it. `on_failure` runs on the recorder's thread.
  Recorder(std::string directory, OnFailure on_failure, std::optional<std::uint64_t> keep_bytes = {});
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// A new file; never one that exists. Its record is written before its first byte.
  std::shared_ptr<File> open(std::uint64_t agent, const RunRecord& record) const;
  /// A folder for the connections of an annotating process. It takes no bytes, and is closed after them.
  std::shared_ptr<File> open_folder(std::uint64_t agent, const RunRecord& record) const;
  static std::shared_ptr<File> open_in(std::shared_ptr<File> folder, std::uint64_t number);
  void append(const std::shared_ptr<File>& file, protocol::Bytes bytes);

  /// Runs `done` on the recorder's thread, once the file is written, cut to `size` if that is given, and closed.
  void close(const std::shared_ptr<File>& file, std::optional<std::uint64_t> size, std::function<void()> done);
  /// For after that, and not for a file in a folder. Writes the run's record, and leaves the run to the pruner.
  void conclude(const std::shared_ptr<File>& file, RunRecord record, Done done);
  /// Changes the records of runs that are concluded, one in each turn. Those that were deleted meanwhile are left out.
  void amend(std::vector<std::string> recordings, std::function<void(const std::string&, RunRecord&)> change,
             Done done);

  /// Whether the agent should send no more for now.
  [[nodiscard]] bool is_behind(const File& file) const;
  /// For a file that is behind. Releases `hold` once it has caught up.
  void keep_while_behind(File& file, std::shared_ptr<const void> hold);

  /// For a process that has run out of memory and is about to end: writes all that waits, on this thread, and leaves
  /// the recorder locked. Nothing allocates while it holds the lock, unless a write fails.
  void salvage();

 private:
  using Turns = std::list<std::shared_ptr<File>>;
  using Chunks = std::list<protocol::Buffer>;

  struct Amendment;

  /// Runs the job on the recorder's thread, once all that waits for the file is written.
  void then(const std::shared_ptr<File>& file, std::function<void()> job);
  void amend_next(const std::shared_ptr<Amendment>& amendment);
  void run();
  void take_turn(File& file);
  void give_turn(Turns& turn) GATORD_REQUIRES(mutex_);
  void create(File& file) const;
  void write_first_record(File& file) const;
  void write(File& file, protocol::Bytes bytes) const;
  void finish(File& file, std::optional<std::uint64_t> size) const;
  void fail(File& file, std::error_code error) const;

  std::string directory_;
  OnFailure on_failure_;
  std::optional<Pruner> pruner_;
  support::Mutex writing_;  ///< Held while bytes are on their way from a queue to a file. It is taken first.
  support::Mutex mutex_;    ///< Also for the queue, the turn, the next job and the holds of each file.
  std::condition_variable changed_;
  Turns turns_ GATORD_GUARDED_BY(mutex_);  ///< The first is being served.
  /// Large buffers are reused, since fresh ones cost a page fault every 4 KiB.
  Chunks spare_ GATORD_GUARDED_BY(mutex_);
  bool stopping_ GATORD_GUARDED_BY(mutex_) = false;
  std::atomic<std::size_t> queued_bytes_ = 0;
  std::atomic<std::size_t> files_waiting_ = 0;
  std::thread thread_;
};

}  // namespace gatord::recording
