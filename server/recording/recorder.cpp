#include "server/recording/recorder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <filesystem>
#include <memory>

#include <fmt/format.h>

namespace gatord::recording {
namespace {

constexpr std::size_t large_buffer = 64U << 10;
constexpr std::size_t most_spares = 8;

std::string file_name_part(std::string_view text) {
  std::string part(text.substr(0, 32));
  for (char& c : part) {
    if ((c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '-') c = '_';
  }
  return part;
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&now, &parts))};
}

}  // namespace

Recorder::Recorder(std::string directory, OnFailure on_failure)
    : directory_(std::move(directory)), on_failure_(std::move(on_failure)) {
  std::error_code error;
  std::filesystem::create_directories(directory_, error);
  if (error) support::fail_in_system("cannot record to " + directory_, error);
  // Permissions do not tell everything, least of all to root.
  std::string probe = directory_ + "/.probe-XXXXXX";
  if (!support::Descriptor(::mkstemp(probe.data()))) support::fail_in_system("cannot record to " + directory_);
  ::unlink(probe.c_str());
  thread_ = std::thread([this] { run(); });
}

Recorder::~Recorder() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

std::shared_ptr<Recorder::File> Recorder::open(std::uint64_t agent, const protocol::Metadata& metadata) const {
  auto file = std::make_shared<File>();
  const std::string stem = fmt::format("{}/{}-agent{:04}-{}-{}", directory_, utc_now(), agent,
                                       file_name_part(metadata.process_name), metadata.pid);
  for (int attempt = 1; !file->descriptor && !file->failed; ++attempt) {
    file->path = attempt == 1 ? stem + ".pipe" : fmt::format("{}_{}.pipe", stem, attempt);
    file->descriptor = support::Descriptor(::open(file->path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file->descriptor && errno != EEXIST) fail(*file, support::last_error());
  }
  return file;
}

void Recorder::append(const std::shared_ptr<File>& file, protocol::Bytes bytes) {
  if (file->failed || bytes.empty()) return;
  Job job{.file = file};
  if (bytes.size() >= large_buffer) {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      job.bytes = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  job.bytes.assign(bytes.begin(), bytes.end());
  enqueue(std::move(job));
}

void Recorder::close(std::shared_ptr<File> file, std::optional<std::uint64_t> size, std::function<void()> done) {
  enqueue({std::move(file), {}, size, std::move(done)});
}

void Recorder::fail(File& file, std::error_code error) const {
  file.error = error;
  file.failed = true;
  on_failure_(file);
}

void Recorder::enqueue(Job job) {
  queued_bytes_ += weight_of(job);
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

void Recorder::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    carry_out(job);
    queued_bytes_ -= weight_of(job);
    lock.lock();
    if (job.bytes.capacity() >= large_buffer && spare_.size() < most_spares) spare_.push_back(std::move(job.bytes));
  }
}

void Recorder::carry_out(const Job& job) const {
  File& file = *job.file;
  if (!file.failed) {
    std::error_code error = support::write_all(file.descriptor.get(), protocol::as_text(job.bytes));
    if (job.final_size && ::ftruncate(file.descriptor.get(), static_cast<off_t>(*job.final_size)) != 0)
      error = support::last_error();
    if (struct stat status{}; job.done && ::fstat(file.descriptor.get(), &status) == 0 && status.st_nlink == 0)
      error = std::make_error_code(std::errc::no_such_file_or_directory);
    if (job.done && ::close(file.descriptor.release()) != 0) error = support::last_error();
    if (error) fail(file, error);
  }
  if (job.done) job.done();
}

}  // namespace gatord::recording
