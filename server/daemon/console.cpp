#include "server/daemon/console.hpp"

#include <unistd.h>

#include <utility>

#include <fmt/format.h>

#include "server/ingest/pipe/dissector.hpp"
#include "server/model/labels.hpp"
#include "support/text/units.hpp"

namespace gatord::daemon {
namespace {

using namespace std::chrono_literals;
using mock::Agent;

constexpr auto between_values_of_one_agent = 500ms;
constexpr auto between_values_of_any = 200ms;

/// Asked each time, because a window can be resized.
support::Terminal terminal() { return support::Terminal::of(STDOUT_FILENO); }

std::size_t weight_of(const Agent& agent) {
  constexpr std::size_t per_row = 256;
  std::size_t weight =
      sizeof agent + per_row * (agent.series.size() + agent.timeline.layers.size() + agent.timeline.span_groups.size() +
                                agent.annotations.markers.size() + agent.findings.size());
  for (const protocol::Category& category : agent.directory->categories) {
    for (const protocol::Counter& counter : category.counters)
      weight += per_row + counter.name.size() + counter.description.size();
  }
  return weight;
}

class PacketEcho : public ingest::PacketObserver {
 public:
  PacketEcho(support::BackgroundWriter& writer, mock::AgentId id, bool with_hex)
      : writer_(writer), id_(id), with_hex_(with_hex) {}

  void on_packet(const ingest::SeenPacket& seen) override {
    if (writer_.has_room()) writer_.write(sender() + ingest::dissect(seen, with_hex_));
  }
  void on_broken_stream(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem) override {
    writer_.write(sender() + ingest::dissect_broken(offset, rest, problem));
  }
  void on_annotation(const std::string& line) override {
    if (writer_.has_room()) writer_.write(sender() + line);
  }
  void on_sent(protocol::Bytes bytes, protocol::ByteOrder order) override {
    if (writer_.has_room()) writer_.write(fmt::format("sent to agent {}: {}", id_, ingest::dissect_sent(bytes, order)));
  }

 private:
  [[nodiscard]] std::string sender() const { return id_ == 0 ? "rejected peer: " : fmt::format("agent {}: ", id_); }

  support::BackgroundWriter& writer_;
  mock::AgentId id_;
  bool with_hex_;
};

}  // namespace

Console::Console(Options options) : options_(std::move(options)), writer_(STDOUT_FILENO) {}

std::unique_ptr<ingest::PacketObserver> Console::observe(mock::AgentId id) {
  if (!options_.packets) return nullptr;
  return std::make_unique<PacketEcho>(writer_, id, options_.style == report::DirectoryStyle::gatordmock);
}

void Console::on_data(mock::AgentId id, const std::string& peer, const mock::Labels& labels,
                      const model::AgentModel& model) {
  if (!options_.live) return;
  support::Lock lock(mutex_);
  Shown& shown = shown_[id];
  const auto now = support::Clock::now();
  const bool new_directory = shown.directories != model.stream.directories;
  shown.directories = model.stream.directories;
  const bool new_values = model.stream.captures != shown.captures && now >= shown.next_values && now >= next_values_;
  if (new_values) {
    shown = {shown.directories, model.stream.captures, now + between_values_of_one_agent};
    next_values_ = now + between_values_of_any;
  }
  lock.unlock();
  if (!(new_directory || new_values) || !writer_.has_room()) return;

  Agent agent = model.snapshot(model::AgentModel::Detail::without_timeline);
  agent.id = id;
  agent.source = peer;
  agent.labels = labels;
  if (new_directory) show_directory(agent);
  if (!new_values || agent.series.empty()) return;
  const std::size_t weight = weight_of(agent);
  writer_.write(weight, [agent = std::move(agent)] { return report::latest_values_text(agent, terminal()); });
}

void Console::show_directory(Agent agent) {
  const std::size_t weight = weight_of(agent);
  writer_.write(weight, [agent = std::move(agent), style = options_.style] {
    return '\n' + report::heading_text(agent, terminal()) + report::directory_text(agent, terminal(), style);
  });
}

void Console::on_left(std::shared_ptr<const Agent> agent) {
  if (options_.live) {
    support::Lock lock(mutex_);
    shown_.erase(agent->id);
    lock.unlock();
    const std::size_t weight = weight_of(*agent);
    writer_.write(weight, [agent = std::move(agent), view = options_.layers] {
      const std::string recording = agent->recording.empty() ? "" : "; recorded in " + agent->recording;
      const std::string labels = agent->labels.empty() ? "" : ", with " + model::labels_text(agent->labels);
      return terminal().title(fmt::format("Summary of agent {} ({}), which has left{}{}", agent->id,
                                          agent->metadata.process_name, labels, recording)) +
             report::summary_text(*agent, terminal(), view);
    });
  }
  options_.after_departure();
}

}  // namespace gatord::daemon
