#include "server/daemon/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <functional>

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/overwriting.hpp"
#include "support/text/text.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::daemon {
namespace {

/// So that no terminal, pipe or disk holds up the thread that logs.
class BackgroundSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit BackgroundSink(support::BackgroundWriter& writer) : writer_(writer) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    writer_.write(std::string(line.data(), line.size()));
  }
  void flush_() override {}

 private:
  support::BackgroundWriter& writer_;
};

spdlog::level::level_enum level_of(protocol::Severity severity) {
  using protocol::Severity;
  return severity == Severity::error     ? spdlog::level::err
         : severity == Severity::warning ? spdlog::level::warn
                                         : spdlog::level::info;
}

support::BackgroundWriter::Output output_of(const Settings& settings) {
  const std::string& path = settings.log_file;
  if (path.empty()) return [](std::string_view text) { return support::write_all(STDERR_FILENO, text); };
  // A pipe or a device cannot be rotated.
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
    const auto file = std::make_shared<support::Descriptor>(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!*file) support::fail_in_system("cannot write the log " + path);
    return [file](std::string_view text) { return support::write_all(file->get(), text); };
  }
  using RotatingFile = spdlog::sinks::rotating_file_sink_st;
  for (std::size_t old = 1; old <= settings.log_files; ++old)
    support::refuse_overwriting({RotatingFile::calc_filename(path, old)}, {settings.commands});
  try {
    const auto file = std::make_shared<spdlog::logger>(
        "file", std::make_shared<RotatingFile>(path, settings.log_size, settings.log_files));
    file->set_formatter(std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::local, ""));
    file->flush_on(spdlog::level::info);
    return [file](std::string_view text) {
      file->log(spdlog::level::info, spdlog::string_view_t(text.data(), text.size()));
      return std::error_code();
    };
  } catch (const spdlog::spdlog_ex& error) {
    throw support::Error("cannot write the log " + settings.log_file + ": " + error.what());
  }
}

}  // namespace

struct Log::Destination {
  support::Mutex mutex;
  support::BackgroundWriter::Output output GATORD_GUARDED_BY(mutex);

  void replace(support::BackgroundWriter::Output replacement) {
    const support::Lock lock(mutex);
    output.swap(replacement);
  }

  std::error_code write(std::string_view text) {
    support::Lock lock(mutex);
    const support::BackgroundWriter::Output current = output;
    lock.unlock();
    return current(text);
  }
};

Log::Log(const Settings& settings, std::string_view default_level)
    : settings_(settings),
      destination_(std::make_shared<Destination>()),
      writer_(std::bind_front(&Destination::write, destination_)),
      logger_(std::make_shared<spdlog::logger>("gatord-mock", std::make_shared<BackgroundSink>(writer_))) {
  destination_->replace(output_of(settings));
  const bool to_file = !settings.log_file.empty();
  logger_->set_pattern(to_file ? "%Y-%m-%d %H:%M:%S.%e %l: %v" : "%H:%M:%S.%e %l: %v");
  logger_->set_level(spdlog::level::from_str(
      !settings.log_level.empty() ? settings.log_level : std::string(to_file ? "info" : default_level)));
}

void Log::reopen() {
  if (std::error_code ignored; std::filesystem::is_other(settings_.log_file, ignored)) return;
  destination_->replace(output_of(settings_));
}

bool Log::shows(protocol::Severity severity) const { return logger_->should_log(level_of(severity)); }

void Log::write(protocol::Severity severity, std::string_view message) const {
  if (shows(severity)) logger_->log(level_of(severity), spdlog::string_view_t(support::printable(message)));
}

}  // namespace gatord::daemon
