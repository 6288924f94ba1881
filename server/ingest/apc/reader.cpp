#include "server/ingest/apc/reader.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/ingest/annotate/reader.hpp"
#include "server/ingest/apc/samples.hpp"
#include "server/ingest/pipe/directory_habits.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "support/files/capture_folder.hpp"
#include "support/text/units.hpp"

namespace gatord::ingest {
namespace {

using IndexedAgent = apc::Index::Agent;

/// Calls `on_bytes` with the place of a stream among the agent's, and its next bytes. A stream ends with no bytes.
template <class OnBytes>
void read_streams(const apc::DataFile& file, const IndexedAgent& agent, OnBytes on_bytes) {
  apc::FrameReader frames(file);
  std::map<std::int64_t, std::size_t> open;
  std::size_t next = 0;
  for (const apc::Extent& extent : agent.extents) {
    frames.enter(extent);
    while (frames.next()) {
      if (frames.kind() != apc::Frame::stream) continue;
      const std::int64_t id = frames.integer().value_or(protocol::apc::end_of_stream);
      const std::uint64_t offset = frames.frame().begin;
      if (next < agent.streams.size() && agent.streams[next].first_frame == offset) open[id] = next++;
      const auto stream = open.find(id);
      if (stream == open.end()) continue;
      while (frames.has_more()) on_bytes(stream->second, frames.take());
      if (agent.streams[stream->second].last_frame != offset) continue;
      on_bytes(stream->second, {});
      open.erase(stream);
    }
  }
}

void read_timeline(const apc::DataFile& file, const IndexedAgent& agent, model::AgentModel& model,
                   PacketObserver* observer, Ending ending) {
  PipeReader reader(model, observer);
  reader.expect_no_end_of_driver();
  std::size_t tag_left = protocol::apc::pipe_tag.size();
  read_streams(file, agent, [&](std::size_t /*stream*/, protocol::Bytes bytes) {
    const std::size_t of_tag = std::min(tag_left, bytes.size());
    tag_left -= of_tag;
    reader.feed(bytes.subspan(of_tag));
  });
  reader.finish(ending);
}

void read_annotations(const apc::DataFile& file, const IndexedAgent& agent, AnnotatingProcess& process,
                      PacketObserver* observer) {
  std::map<std::size_t, AnnotationReader> threads;
  read_streams(file, agent, [&](std::size_t stream, protocol::Bytes bytes) {
    AnnotationReader& reader = threads.try_emplace(stream, process, observer).first->second;
    reader.feed(bytes);
    if (!bytes.empty()) return;
    reader.finish();
    threads.erase(stream);
  });
  process.finish();
}

}  // namespace

ApcReader::ApcReader(apc::DataFile data, const apc::XmlFiles& xml, const mock::Limits& limits)
    : data_(std::move(data)),
      index_(apc::index_of(data_, limits)),
      catalogue_(apc::catalogue_of(xml, index_.cores_by_key)),
      problems_(index_.problems) {
  problems_.insert(problems_.end(), catalogue_.problems.begin(), catalogue_.problems.end());
  if (data_.size < catalogue_.data_bytes)
    problems_.push_back({protocol::Code::cut_file, data_.size, "data file", fmt::format("{} bytes", data_.size),
                         fmt::format("the {} that {} states", catalogue_.data_bytes, support::capture::captured_file)});
}

std::vector<std::string> ApcReader::remarks() const {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> remarks;
  remarks.reserve(index_.passed_over.size());
  for (const auto& [contents, bytes] : index_.passed_over)
    remarks.push_back(fmt::format("Passed over: {} ({})", contents, support::format_size(bytes)));
  if (const std::span unsampled(catalogue_.unsampled); !unsampled.empty()) {
    remarks.push_back(
        fmt::format("No samples in the frames of counters: {}{}",
                    fmt::join(unsampled.first(std::min(unsampled.size(), most_named)), ", "),
                    unsampled.size() > most_named ? fmt::format(" and {} more", unsampled.size() - most_named) : ""));
  }
  const auto senders = std::ranges::count(index_.agents, mock::Protocol::pipe, &IndexedAgent::speaks);
  if (senders > 1 && has_counters())
    remarks.push_back(fmt::format("Samples do not say who sent them, so those of the {} agents are mixed", senders));
  return remarks;
}

mock::Agent ApcReader::read(std::size_t number, const Options& options) {
  mock::Agent agent;
  if (number == index_.agents.size())
    agent = read_counters(options);
  else if (index_.agents[number].speaks == mock::Protocol::pipe)
    agent = read_pipe(index_.agents[number], options);
  else
    agent = read_process(index_.agents[number], options);
  if (number + 1 == agent_count()) agent.remarks = remarks();
  return agent;
}

mock::Agent ApcReader::conclude(model::AgentModel& model, const Options& options) const {
  for (const protocol::Problem& problem : problems_) model.findings.add_loss(problem);
  return options.conclude(model);
}

mock::Agent ApcReader::read_pipe(const IndexedAgent& agent, const Options& options) {
  model::Options model_options = options.model;
  if (model_options.listener != nullptr) {
    model::AgentModel earlier({model_options.limits});
    read_timeline(data_, agent, earlier, nullptr, options.ending);
    conclude(earlier, options);  // A finding of the record can withhold the times.
    model_options.hindsight = earlier.timeline.hindsight();
  }
  model::AgentModel model(model_options);
  read_timeline(data_, agent, model, options.observer, options.ending);
  if (sends_running_totals(model.stream.release)) has_running_totals_ = true;
  mock::Agent result = conclude(model, options);
  result.captured = has_counters() ? mock::Captured::with_counters : mock::Captured::without_counters;
  return result;
}

mock::Agent ApcReader::read_process(const IndexedAgent& agent, const Options& options) {
  model::AgentModel model(options.model);
  AnnotatingProcess process(model);
  if (options.model.listener != nullptr) options.model.listener->on_thread_names(agent.threads);
  const auto& greeting = agent.greeting;
  model.set_metadata(
      annotation_metadata(greeting ? greeting->process : 0, agent.name, greeting ? &*greeting : nullptr));
  if (options.model.listener != nullptr) {
    model::AgentModel earlier_model({options.model.limits});
    AnnotatingProcess earlier(earlier_model);
    read_annotations(data_, agent, earlier, nullptr);
    process.foresee(earlier);
  }
  read_annotations(data_, agent, process, options.observer);
  mock::Agent result = conclude(model, options);
  result.thread_names = agent.threads;
  return result;
}

mock::Agent ApcReader::read_counters(const Options& options) {
  model::AgentModel model(options.model);
  model.speak_other_protocol(mock::Protocol::apc);
  model.set_metadata({.info = "gatord's capture", .software_version = catalogue_.version, .process_name = "counters"});
  apc::read_samples(data_, index_, catalogue_, model);
  doubt_totals(catalogue_.directory, has_running_totals_, model.findings);
  model.finish();
  return conclude(model, options);
}

}  // namespace gatord::ingest
