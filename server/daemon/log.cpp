#include "server/daemon/log.hpp"

#include <unistd.h>

#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include "support/error.hpp"
#include "support/files/background_writer.hpp"
#include "support/text/text.hpp"

namespace gatord::daemon {
namespace {

class StandardErrorSink : public spdlog::sinks::base_sink<std::mutex> {
 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    writer_.write(std::string(line.data(), line.size()));
  }
  void flush_() override {}

 private:
  support::BackgroundWriter writer_{STDERR_FILENO};
};

spdlog::level::level_enum level_of(protocol::Severity severity) {
  using protocol::Severity;
  return severity == Severity::error     ? spdlog::level::err
         : severity == Severity::warning ? spdlog::level::warn
                                         : spdlog::level::info;
}

spdlog::sink_ptr make_sink(const Settings& settings) {
  if (settings.log_file.empty()) return std::make_shared<StandardErrorSink>();
  try {
    return std::make_shared<spdlog::sinks::rotating_file_sink_mt>(settings.log_file, settings.log_size,
                                                                  settings.log_files);
  } catch (const spdlog::spdlog_ex& error) {
    throw support::Error("cannot write the log " + settings.log_file + ": " + error.what());
  }
}

}  // namespace

Log::Log(const Settings& settings, std::string_view default_level)
    : logger_(std::make_shared<spdlog::logger>("gatord-mock", make_sink(settings))) {
  const bool to_file = !settings.log_file.empty();
  logger_->set_pattern(to_file ? "%Y-%m-%d %H:%M:%S.%e %l: %v" : "%H:%M:%S.%e %l: %v");
  logger_->set_level(spdlog::level::from_str(
      !settings.log_level.empty() ? settings.log_level : std::string(to_file ? "info" : default_level)));
  logger_->flush_on(spdlog::level::info);
}

bool Log::shows(protocol::Severity severity) const { return logger_->should_log(level_of(severity)); }

void Log::write(protocol::Severity severity, std::string_view message) const {
  if (shows(severity)) logger_->log(level_of(severity), spdlog::string_view_t(support::printable(message)));
}

}  // namespace gatord::daemon
