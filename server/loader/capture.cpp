#include "server/loader/capture.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/ingest/apc/reader.hpp"
#include "support/error.hpp"
#include "support/files/capture_folder.hpp"

namespace gatord::loader {
namespace {

namespace fs = std::filesystem;

/// It also refuses what is no regular file, such as a FIFO that would block.
std::uint64_t size_of(const fs::path& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (error) support::fail_in_system("cannot read " + path.string(), error);
  return size;
}

ingest::apc::DataFile open_data(const std::string& path) {
  const std::uint64_t size = size_of(path);
  const auto file = std::make_shared<support::Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file) support::fail_in_system("cannot read " + path);
  const auto read = [file, path](std::uint64_t offset, std::span<std::uint8_t> into) {
    const ssize_t got = ::pread(file->get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0) support::fail_in_system("cannot read " + path);
    if (static_cast<std::size_t>(got) < into.size()) throw support::Error(path + " got shorter while it was read");
  };
  return {size, read};
}

std::optional<std::string> read_xml(const fs::path& path) {
  constexpr std::uint64_t limit = 16U << 20;
  if (!fs::exists(fs::symlink_status(path))) return std::nullopt;
  return size_of(path) == 0 ? "" : support::InputFile(path).read_rest(limit);
}

ingest::ApcReader reader_of(const recording::StoredRun& run, const mock::Limits& limits) {
  const fs::path data = run.files.front();
  ingest::apc::DataFile file = open_data(data);
  const ingest::apc::XmlFiles xml{read_xml(data.parent_path() / support::capture::captured_file),
                                  read_xml(data.parent_path() / support::capture::events_file),
                                  static_cast<bool>(run.record)};
  try {
    return {std::move(file), xml, limits};
  } catch (const support::Error& error) {
    throw support::Error(fmt::format("{} cannot be read as a capture: {}", data.string(), error.what()));
  }
}

class CaptureRun : public recording::RunReader {
 public:
  explicit CaptureRun(const recording::StoredRun& run) : run_(run) {}

  mock::Agent next(const recording::ReadOptions& options) override {
    if (!reader_) open(options.model.limits);
    const auto conclude = [this](model::AgentModel& model) { return recording::agent_of(model, run_); };
    mock::Agent agent =
        reader_->read(agents_read_, {options.model, options.observer, recording::ending_of(run_), conclude});
    ++agents_read_;
    agent.source = reader_->agent_count() == 1 ? run_.path : fmt::format("{}, part {}", run_.path, agents_read_);
    return agent;
  }

  [[nodiscard]] bool has_more() const override { return agents_read_ < reader_->agent_count(); }

 private:
  void open(const mock::Limits& limits) {
    reader_.emplace(reader_of(run_, limits));
    if (!reader_->is_empty() || (run_.record && !run_.record->findings.empty())) return;
    std::vector<std::string> sentences = reader_->remarks();
    sentences.insert(sentences.begin(), run_.path + " has no timeline, no annotations and no frames of counters");
    throw support::Error(fmt::to_string(fmt::join(sentences, ". ")));
  }

  const recording::StoredRun& run_;
  std::optional<ingest::ApcReader> reader_;
  std::size_t agents_read_ = 0;
};

}  // namespace

bool is_capture(const recording::StoredRun& run) {
  return fs::path(run.files.front()).filename() == support::capture::data_file;
}

std::unique_ptr<recording::RunReader> open_capture(const recording::StoredRun& run) {
  return std::make_unique<CaptureRun>(run);
}

}  // namespace gatord::loader
