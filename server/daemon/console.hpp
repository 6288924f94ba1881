#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "gatord/mock/snapshot.hpp"
#include "server/ingest/packet_observer.hpp"
#include "server/live/monitor.hpp"
#include "server/model/agent_model.hpp"
#include "server/report/text/text.hpp"
#include "support/files/background_writer.hpp"
#include "support/text/units.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::daemon {

/// Shows a running server on standard output, at a rate that a person can read.
class Console : public live::Monitor {
 public:
  struct Options {
    bool live = true;  ///< Directories, captures and summaries.
    bool packets = false;
    report::DirectoryStyle style = report::DirectoryStyle::tables;
    report::LayerView layers;
    std::function<void()> after_departure;
  };

  explicit Console(Options options);

  std::unique_ptr<ingest::PacketObserver> observe(mock::AgentId id) override;
  void on_data(mock::AgentId id, const std::string& peer, const mock::Labels& labels,
               const model::AgentModel& model) override;
  void on_left(std::shared_ptr<const mock::Agent> agent) override;

  // Any thread may call these.
  void show_directory(mock::Agent agent);
  void show(std::string text) { writer_.write_always(std::move(text)); }
  /// Whether everything was taken by the reader.
  bool finish() { return writer_.finish(); }

 private:
  struct Shown {
    std::uint64_t directories = 0;
    std::uint64_t captures = 0;
    support::Clock::time_point next_values{};
  };

  Options options_;
  support::BackgroundWriter writer_;
  support::Mutex mutex_;
  std::map<mock::AgentId, Shown> shown_ GATORD_GUARDED_BY(mutex_);
  support::Clock::time_point next_values_ GATORD_GUARDED_BY(mutex_){};
};

}  // namespace gatord::daemon
