#include "server/live/context.hpp"

#include <boost/asio/ip/host_name.hpp>
#include <fmt/format.h>

#include "server/model/labels.hpp"
#include "server/script/parser.hpp"

namespace gatord::live {

using protocol::Severity;

Context::Context(mock::Options options, Monitor* monitor)
    : options(std::move(options)),
      monitor(monitor),
      host_name(boost::asio::ip::host_name()),
      ledger({this->options.limits.keep_agents, this->options.limits.keep_memory}) {
  const mock::Options& given = this->options;
  set_script(given.commands, given.commands_name);
  check_limits(given.limits);
  model::check_labels(given.labels);
  if (given.record_directory.empty()) return;
  const auto on_failure = [this](const recording::Recorder::File& file) {
    ++failed_recordings;
    log(Severity::error,
        fmt::format("cannot write the recording {}: {}; ingestion goes on", file.path(), file.error.message()));
  };
  recorder = std::make_unique<recording::Recorder>(given.record_directory, on_failure, given.keep_recordings);
}

Context::~Context() {
  decoders.join();
  judge.join();
}

void Context::log(Severity severity, const std::string& message) const {
  if (!options.log) return;
  try {
    const support::Lock lock(log_mutex_);
    options.log(severity, message);
  } catch (...) {
    // The host's callback runs on our threads, where an exception would end its process.
    return;
  }
}

void Context::note_failed_record(const std::string& failure) {
  ++failed_recordings;
  log(Severity::error, failure);
}

verdict::ScriptPointer Context::script() const {
  const support::Lock lock(script_mutex_);
  return script_;
}

void Context::set_script(std::string_view text, std::string_view name) {
  const auto syntax = options.gatordmock_syntax ? script::Syntax::gatordmock : script::Syntax::strict;
  script::Script parsed = script::parse_script(text, name, syntax, options.allow);
  parsed.like_gatord = options.like_gatord;
  parsed.capture_counters = options.capture_counters;
  for (const std::string& warning : parsed.warnings) log(Severity::warning, warning);
  auto replacement = std::make_shared<const script::Script>(std::move(parsed));
  const support::Lock lock(script_mutex_);
  // A new file needs agents of its own to pass. A reload that only reopens the log must not ask for them.
  if (script_ && text == script_text_) return;
  script_.swap(replacement);
  script_text_ = text;
}

}  // namespace gatord::live
