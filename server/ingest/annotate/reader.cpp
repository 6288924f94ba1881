#include "server/ingest/annotate/reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "server/ingest/annotate/dissector.hpp"

namespace gatord::ingest {

namespace annotate = protocol::annotate;

AnnotationReader::AnnotationReader(AnnotatingProcess& process, PacketObserver* observer)
    : process_(process),
      model_(process.model()),
      connection_(process.add_connection()),
      observer_(observer),
      decoder_(model_.limits().max_packet) {}

template <bool IsWatched>
struct AnnotationReader::Visitor {
  AnnotationReader& reader;
  AnnotatingProcess& process = reader.process_;
  model::AgentModel& agent = reader.model_;
  model::Markers& markers = agent.markers();
  Channels* channels = reader.channels_;

  template <class Message>
  [[gnu::always_inline]] void operator()(const Message& message) const {
    if constexpr (IsWatched) {
      if (reader.observer_ != nullptr) show(message);
    }
    take(message);
  }

  template <class Message>
  [[gnu::noinline]] void show(const Message& message) const {
    reader.observer_->on_annotation(dissect(message, reader.thread_, reader.decoder_.offset()));
  }

  [[nodiscard]] bool is_heard() const { return IsWatched && agent.listener() != nullptr; }

  [[gnu::always_inline]] void take(const annotate::Text& m) const { channels->take(m.channel, m.time, m.text); }
  [[gnu::always_inline]] void take(const annotate::Marker& m) const {
    markers.add(m.text, reader.thread_, m.time);
    if (is_heard()) agent.listener()->on_marker(m.text, reader.thread_, static_cast<std::uint64_t>(m.time));
  }
  [[gnu::always_inline]] void take(const annotate::CounterValue& m) const {
    ++agent.stream.captures;
    process.counters.add(m.counter, m.core, m.time, m.value);
    if (is_heard()) process.counters.tell(m.counter, m.core, m.time, m.value);
  }
  void take(const annotate::Counter& m) const { process.declare(m); }
  void take(const annotate::Visual& m) const { process.add_visual(m); }
  void take(const annotate::ChannelName& m) const {
    channels->rename(m.channel, process.lane_names.name_channel(reader.thread_, m, agent.spans()));
  }
  void take(const annotate::GroupName& m) const { process.lane_names.name_group(reader.thread_, m.group, m.text); }
  void take(const annotate::Track& m) const { process.lane_names.name_track(m.view, m.track, m.text, agent.spans()); }
  void take(const annotate::ViewName& m) const {
    process.lane_names.name_track(m.view, LaneNames::whole_view, m.text, agent.spans());
  }
  void take(const annotate::ActivitySwitch& m) const {
    reader.shared_time_ = m.time;
    process.switch_activity(m, reader.thread_);
  }
  void take(const annotate::Job& m) const {
    tell_dependencies(m);
    process.add_job(m, reader.thread_);
  }
  void take(const annotate::JobStart& m) const {
    reader.shared_time_ = m.time;
    process.start_job(m, reader.thread_);
  }
  void take(const annotate::JobStop& m) const {
    reader.shared_time_ = m.time;
    process.stop_job(m);
  }
  void take(const annotate::JobDependencies& m) const { tell_dependencies(m); }

  template <class Message>
  void tell_dependencies(const Message& m) const {
    if (!is_heard()) return;
    std::set<annotate::Id> needed(m.dependencies.jobs.begin(), m.dependencies.jobs.end());
    needed.insert(m.dependencies.primary);
    needed.erase(annotate::no_id);
    for (const annotate::Id job : needed)
      agent.listener()->on_dependency(pair_key(m.view, m.job), pair_key(m.view, job),
                                      static_cast<std::uint64_t>(m.time));
  }
};

void AnnotationReader::feed(protocol::Bytes bytes) {
  model_.stream.bytes += bytes.size();
  if (model_.listener() != nullptr && !bytes.empty()) model_.listener()->on_thread_bytes(connection_, bytes);
  while (!greeted_ && !bytes.empty() && !decoder_.fault()) {
    const protocol::Bytes part = bytes.first(std::min(bytes.size(), decoder_.greeting_bytes_wanted()));
    decoder_.feed(part, [](const auto& /*message*/) {});
    bytes = bytes.subspan(part.size());
    if (decoder_.greeting() != nullptr) greet();
  }
  if (channels_ != nullptr) model_.note_thread(thread_);
  const std::uint64_t earlier_messages = decoder_.messages();
  model_.findings.follow(&decoder_.offset());
  if (observer_ != nullptr || model_.listener() != nullptr)
    decoder_.feed(bytes, Visitor<true>{*this});
  else
    decoder_.feed(bytes, Visitor<false>{*this});
  model_.findings.follow(nullptr);
  model_.stream.packets += decoder_.messages() - earlier_messages;
  model_.stream.timeline_packets = model_.stream.packets;
  if (const auto& fault = decoder_.fault(); fault && !std::exchange(fault_reported_, true)) report(*fault);
}

void AnnotationReader::greet() {
  const annotate::Greeting& greeting = *decoder_.greeting();
  greeted_ = true;
  thread_ = greeting.thread;
  if (observer_ != nullptr) observer_->on_annotation(dissect(greeting));
  if (!greeting.is_gator_py) {
    channels_ = &process_.add_thread(connection_, thread_);
    return;
  }
  model_.annotations.is_gator_py = true;
  model_.findings.add_earlier({protocol::Code::call_stacks, 0, "greeting", "\"SCRIPT STACK 1\"", "any"});
}

void AnnotationReader::report(protocol::Problem problem) {
  if (greeted_) problem.field += fmt::format(" of thread {}", thread_);
  model_.findings.enter_packet(decoder_.offset());
  model_.findings.add(problem);
  if (observer_ != nullptr) observer_->on_broken_stream(decoder_.offset(), decoder_.pending(), problem);
}

void AnnotationReader::finish() {
  if (model_.listener() != nullptr) model_.listener()->on_thread_bytes(connection_, {});
  if (const auto cut = decoder_.unfinished()) {
    report(*cut);
    model_.findings.mark_as_loss(cut->code);
  }
  model_.findings.enter_packet(decoder_.offset());
  if (std::exchange(channels_, nullptr) != nullptr) process_.end_thread(connection_);
}

}  // namespace gatord::ingest
