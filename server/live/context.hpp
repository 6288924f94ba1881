#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>  // Asio 1.81 uses std::exchange without including it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "gatord/mock/mock_server.hpp"
#include "server/ledger/ledger.hpp"
#include "server/live/monitor.hpp"
#include "server/live/origin.hpp"
#include "server/model/directory_pool.hpp"
#include "server/recording/recorder.hpp"
#include "server/verdict/verdict.hpp"
#include "support/threads/changes.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::live {

/// What all agents of one server share. Any thread may use any of it.
class Context {
 public:
  /// Throws for a bad command file, limit or folder. `monitor` may be null.
  Context(mock::Options options, Monitor* monitor);
  ~Context();

  void log(protocol::Severity severity, const std::string& message) const;
  /// The command file for new agents, outside of sessions.
  [[nodiscard]] verdict::ScriptPointer script() const;
  [[nodiscard]] verdict::ScriptPointer script_of(const Origin& origin) const {
    return origin.facts.script ? origin.facts.script : script();
  }
  /// Throws for a wrong line, and then changes nothing.
  void set_script(std::string_view text, std::string_view name);

  /// For a record that could not be written.
  void note_failed_record(const std::string& failure);

  const mock::Options options;
  Monitor* const monitor;
  const std::string host_name;

  // These come before all that can hold a timer or a strand of theirs.
  boost::asio::io_context reader{1};
  boost::asio::thread_pool decoders{2};
  /// A judgement can take seconds, so it does not take a thread from the agents that are still sending.
  boost::asio::thread_pool judge{1};

  ledger::Ledger ledger;
  support::Changes changes;
  model::DirectoryPool directories;
  std::atomic<std::uint64_t> bytes_received = 0;
  std::atomic<std::uint64_t> failed_recordings = 0;
  std::unique_ptr<recording::Recorder> recorder;  ///< Null if the server does not record.

 private:
  mutable support::Mutex log_mutex_;  ///< The host's log gets one call at a time.
  mutable support::Mutex script_mutex_;
  verdict::ScriptPointer script_ GATORD_GUARDED_BY(script_mutex_);
  std::string script_text_ GATORD_GUARDED_BY(script_mutex_);
};

}  // namespace gatord::live
