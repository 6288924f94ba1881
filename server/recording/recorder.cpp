#include "server/recording/recorder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

#include <fmt/format.h>

#include "gatord/protocol/recording.hpp"
#include "server/recording/naming.hpp"
#include "server/recording/stored.hpp"
#include "support/files/overwriting.hpp"

namespace gatord::recording {
namespace {

constexpr std::size_t small_buffer = 4U << 10;
constexpr std::size_t large_buffer = 64U << 10;
constexpr std::size_t most_spares = 8;

}  // namespace

/// Without allocating, for any usual length.
fmt::memory_buffer Recorder::File::terminated_path(std::string_view suffix) const {
  fmt::memory_buffer path;
  if (folder_)
    fmt::format_to(std::back_inserter(path), "{}/", static_cast<const char*>(folder_->terminated_path().data()));
  path.append(stem_);
  if (attempt_ > 1) fmt::format_to(std::back_inserter(path), "_{}", attempt_.load());
  fmt::format_to(std::back_inserter(path), "{}{}{}", extension_, suffix, '\0');
  return path;
}

std::string Recorder::File::path() const { return terminated_path().data(); }

Recorder::Recorder(std::string directory, OnFailure on_failure, std::optional<std::uint64_t> keep_bytes)
    : directory_(std::move(directory)), on_failure_(std::move(on_failure)) {
  std::error_code error;
  std::filesystem::create_directories(directory_, error);
  if (error) support::fail_in_system("cannot record to " + directory_, error);
  // Permissions do not tell everything, least of all to root.
  std::string probe = directory_ + "/.probe-XXXXXX";
  if (!support::Descriptor(::mkstemp(probe.data()))) support::fail_in_system("cannot record to " + directory_);
  ::unlink(probe.c_str());
  if (keep_bytes) pruner_.emplace(directory_, *keep_bytes);
  thread_ = std::thread([this] { run(); });
}

Recorder::~Recorder() {
  {
    const support::Lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

std::shared_ptr<Recorder::File> Recorder::open(std::uint64_t agent, const RunRecord& record) const {
  auto file = std::make_shared<File>();
  file->stem_ = directory_ + '/' + new_name(agent, record.process, record.pid);
  file->first_record_ = json_of(record);
  file->extension_ = protocol::pipe_extension;
  return file;
}

std::shared_ptr<Recorder::File> Recorder::open_folder(std::uint64_t agent, const RunRecord& record) const {
  auto folder = open(agent, record);
  folder->extension_ = folder_extension;
  folder->is_folder_ = true;
  return folder;
}

std::shared_ptr<Recorder::File> Recorder::open_in(std::shared_ptr<File> folder, std::uint64_t number) {
  auto file = std::make_shared<File>();
  file->folder_ = std::move(folder);
  file->stem_ = fmt::format("{:04}", number);
  file->extension_ = protocol::annotation_extension;
  return file;
}

void Recorder::append(const std::shared_ptr<File>& file, protocol::Bytes bytes) {
  if (file->failed || bytes.empty()) return;
  Chunks chunk;
  {
    const support::Lock lock(mutex_);
    Chunks& queue = file->queue_;
    if (bytes.size() < large_buffer && !queue.empty() &&
        queue.back().capacity() - queue.back().size() >= bytes.size()) {
      queue.back().insert(queue.back().end(), bytes.begin(), bytes.end());
      return;
    }
    if (bytes.size() >= large_buffer && !spare_.empty()) chunk.splice(chunk.end(), spare_, spare_.begin());
  }
  // The further behind the disk is, the more goes into one write.
  const std::size_t room = std::clamp<std::size_t>(file->queued_bytes_, small_buffer, 4 * large_buffer);
  if (chunk.empty()) chunk.emplace_back().reserve(std::max(bytes.size(), room));
  chunk.front().assign(bytes.begin(), bytes.end());
  file->queued_bytes_ += chunk.front().capacity();
  queued_bytes_ += chunk.front().capacity();
  Turns turn{file};
  const support::Lock lock(mutex_);
  file->queue_.splice(file->queue_.end(), chunk);
  give_turn(turn);
}

void Recorder::then(const std::shared_ptr<File>& file, std::function<void()> job) {
  Turns turn{file};
  const support::Lock lock(mutex_);
  file->next_job_ = std::move(job);
  give_turn(turn);
}

void Recorder::close(const std::shared_ptr<File>& file, std::optional<std::uint64_t> size, std::function<void()> done) {
  then(file, [this, &file = *file, size, done = std::move(done)] {
    finish(file, size);
    done();
  });
}

void Recorder::conclude(const std::shared_ptr<File>& file, RunRecord record, Done done) {
  then(file, [this, &file = *file, record = std::move(record), done = std::move(done)]() mutable {
    const std::string path = file.path();
    support::Failure failure;
    record.bytes = bytes_of(path);
    if (file.descriptor_ && record.bytes == 0) remove_run(path);
    if (file.descriptor_ && record.bytes > 0) failure = support::failure_of([&] { write_record(path, record); });
    file.descriptor_ = {};
    // After a failure too, since a full disk is when room is needed most.
    if (pruner_) pruner_->add(path, !file.failed && !failure);
    done(std::move(failure));
  });
}

struct Recorder::Amendment {
  std::vector<std::string> recordings;
  std::function<void(const std::string&, RunRecord&)> change;
  Done done;
  support::Failure failure{};
};

void Recorder::amend(std::vector<std::string> recordings, std::function<void(const std::string&, RunRecord&)> change,
                     Done done) {
  amend_next(std::make_shared<Amendment>(Amendment{std::move(recordings), std::move(change), std::move(done)}));
}

void Recorder::amend_next(const std::shared_ptr<Amendment>& amendment) {
  if (amendment->recordings.empty()) return amendment->done(amendment->failure);
  then(std::make_shared<File>(), [this, amendment] {
    const std::string& path = amendment->recordings.back();
    const support::Failure failure = support::failure_of([&] {
      std::optional<RunRecord> record = read_record(path);
      if (!record) return;
      amendment->change(path, *record);
      write_record(path, *record);
    });
    if (failure) amendment->failure = failure;
    amendment->recordings.pop_back();
    amend_next(amendment);
  });
}

void Recorder::give_turn(Turns& turn) {
  File& file = *turn.front();
  if (file.has_turn_) return;
  file.has_turn_ = true;
  turns_.splice(turns_.end(), turn);
  files_waiting_ = turns_.size();
  changed_.notify_one();
}

bool Recorder::is_behind(const File& file) const {
  const std::size_t all = queued_bytes_;
  const std::size_t own = file.queued_bytes_;
  return all >= max_queued_bytes && own > 0 && (all >= hard_limit || own * files_waiting_ >= all);
}

void Recorder::keep_while_behind(File& file, std::shared_ptr<const void> hold) {
  std::list<std::shared_ptr<const void>> holds{std::move(hold)};
  const support::Lock lock(mutex_);
  // A file without a turn has caught up meanwhile.
  if (file.has_turn_) file.holds_.splice(file.holds_.end(), holds);
}

void Recorder::run() {
  while (true) {
    std::list<std::shared_ptr<const void>> released;
    support::Lock lock(mutex_);
    while (turns_.empty() && !stopping_) changed_.wait(lock);
    if (turns_.empty()) return;
    const std::shared_ptr<File> file = turns_.front();
    lock.unlock();
    take_turn(*file);
    lock.lock();
    file->has_turn_ = !file->queue_.empty() || file->next_job_;
    if (!file->has_turn_ || !is_behind(*file)) released.swap(file->holds_);
    if (file->has_turn_)
      turns_.splice(turns_.end(), turns_, turns_.begin());
    else
      turns_.pop_front();
    files_waiting_ = turns_.size();
  }
}

void Recorder::take_turn(File& file) {
  Chunks chunk;
  std::function<void()> job;
  support::Lock writing(writing_);
  support::Lock lock(mutex_);
  if (!file.queue_.empty())
    chunk.splice(chunk.end(), file.queue_, file.queue_.begin());
  else
    job.swap(file.next_job_);
  lock.unlock();
  if (!chunk.empty()) write(file, chunk.front());
  writing.unlock();
  const std::size_t size = chunk.empty() ? 0 : chunk.front().capacity();
  file.queued_bytes_ -= size;
  queued_bytes_ -= size;
  if (job) job();
  lock.lock();
  if (size >= large_buffer && spare_.size() < most_spares) spare_.splice(spare_.begin(), chunk);
}

void Recorder::salvage() {
  // The recorder's own thread can have run out of memory in the middle of a write.
  if (std::this_thread::get_id() != thread_.get_id()) writing_.lock();
  support::Lock lock(mutex_);
  for (const std::shared_ptr<File>& file : turns_) {
    for (const protocol::Buffer& bytes : file->queue_) write(*file, bytes);
  }
  static_cast<void>(lock.release());
}

void Recorder::create(File& file) const {
  if (file.folder_) create(*file.folder_);
  while (!file.descriptor_ && !file.failed) {
    const fmt::memory_buffer path = file.terminated_path();
    if (!file.is_folder_)
      file.descriptor_ = support::Descriptor(::open(path.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    else if (::mkdir(path.data(), 0777) == 0)
      file.descriptor_ = support::Descriptor(::open(path.data(), O_DIRECTORY | O_CLOEXEC));
    if (!file.descriptor_ && errno == EEXIST)
      ++file.attempt_;
    else if (!file.descriptor_)
      fail(file, support::last_error());
    else if (!file.folder_)
      write_first_record(file);
  }
}

void Recorder::write_first_record(File& file) const {
  // The lock tells every reader and pruner that the run is not finished. They hold one only for a moment.
  ::flock(file.descriptor_.get(), LOCK_EX);
  const fmt::memory_buffer path = file.terminated_path(support::record_suffix);
  const support::Descriptor record(::open(path.data(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  const std::error_code error = record ? support::write_all(record.get(), file.first_record_) : support::last_error();
  if (error) fail(file, error);
}

void Recorder::write(File& file, protocol::Bytes bytes) const {
  create(file);
  if (file.failed) return;
  if (const std::error_code error = support::write_all(file.descriptor_.get(), protocol::as_text(bytes)))
    fail(file, error);
}

void Recorder::finish(File& file, std::optional<std::uint64_t> size) const {
  create(file);
  if (!file.descriptor_) return;
  const int descriptor = file.descriptor_.get();
  std::error_code error;
  if (size && !file.failed && ::ftruncate(descriptor, static_cast<off_t>(*size)) != 0) error = support::last_error();
  struct stat status {};
  if (::fstat(descriptor, &status) == 0 && status.st_nlink == 0)
    error = std::make_error_code(std::errc::no_such_file_or_directory);
  // NFS reports a failed write only at a close. The descriptor itself stays open, for its lock.
  if (const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0); copy >= 0 && ::close(copy) != 0)
    error = support::last_error();
  if (error && !file.failed) fail(file, error);
  if (file.folder_) file.descriptor_ = {};
}

void Recorder::fail(File& file, std::error_code error) const {
  // Less than the start of a handshake is no recording, and would make its whole folder unreadable.
  constexpr std::uint64_t least_bytes = 20;
  file.is_gone = bytes_of(file.path()) < least_bytes;
  if (file.is_gone && file.descriptor_) remove_run(file.path());
  file.error = error;
  file.failed = true;
  on_failure_(file);
}

}  // namespace gatord::recording
