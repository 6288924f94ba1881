#include "server/ingest/annotate/reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/ingest/annotate/dissector.hpp"

namespace gatord::ingest {

namespace annotate = protocol::annotate;

protocol::Metadata annotation_metadata(std::uint32_t pid, const std::string& process_name,
                                       const annotate::Greeting* greeting) {
  const bool is_gator_py = greeting != nullptr && greeting->is_gator_py;
  return {.pid = pid,
          .info = is_gator_py ? "gator.py's call stacks" : "Streamline annotations",
          .software_version = greeting == nullptr || is_gator_py ? "" : fmt::format("version {}", greeting->version),
          .process_name = process_name.empty() ? "unknown" : process_name};
}

AnnotationReader::AnnotationReader(model::AgentModel& model, PacketObserver* observer)
    : model_(model), figures_(model.annotations()), observer_(observer), decoder_(model.limits().max_packet) {}

template <bool IsWatched>
[[gnu::always_inline]] inline void AnnotationReader::take(const annotate::Text& text) {
  Channel* channel =
      text.channel < low_channels_.size() ? &low_channels_[text.channel] : find_other_channel(text.channel);
  if (channel == nullptr) return;
  const bool was_open = channel->open != nullptr;
  const bool opens = !text.text.empty();
  const bool has_span = was_open && figures_.add_span(*channel->open, channel->since, text.time);
  if (IsWatched && model_.listener() != nullptr) tell_of_text(text, *channel, has_span);
  if (was_open == opens) {
    if (Habit& habit = opens ? replaced_ : stray_; ++habit.count == 1) report(habit, 1);
  } else {
    opens ? ++figures_.open_spans : --figures_.open_spans;
  }
  *channel = {opens ? &figures_.channel_span(text.text) : nullptr, text.time};
  if (!opens && text.channel >= low_channels_.size()) [[unlikely]]
    figures_.channels -= other_channels_.erase(Id{text.channel});  // A reference would put the message in memory.
}

template <bool IsWatched>
struct AnnotationReader::Visitor {
  AnnotationReader& reader;
  model::AnnotationFigures& figures;
  model::AgentModel& agent;

  template <class Message>
  [[gnu::always_inline]] void operator()(const Message& message) const {
    ++agent.stream.packets;
    agent.findings.enter_packet(reader.decoder_.offset());
    if constexpr (IsWatched) {
      if (reader.observer_ != nullptr) show(message);
    }
    take(message);
  }

  template <class Message>
  [[gnu::noinline]] void show(const Message& message) const {
    reader.observer_->on_annotation(dissect(message, reader.thread_, reader.decoder_.offset()));
  }

  [[gnu::always_inline]] void take(const annotate::Text& m) const { reader.take<IsWatched>(m); }
  [[gnu::always_inline]] void take(const annotate::Marker& m) const {
    figures.add_marker(m.text);
    if (IsWatched && agent.listener() != nullptr)
      agent.listener()->on_marker(m.text, reader.thread_, static_cast<std::uint64_t>(m.time));
  }
  [[gnu::always_inline]] void take(const annotate::CounterValue& m) const {
    ++agent.stream.captures;
    figures.counters.add(m.counter, m.core, m.time, m.value);
  }
  void take(const annotate::Counter& m) const { reader.take(m); }
  void take(const annotate::Visual& m) const { figures.add_visual(m.time, m.text, m.image_size); }
  void take(const annotate::ChannelName& m) const {
    if (!keeps_names()) return;
    reader.texts_[m.channel].name = m.text;
    reader.texts_[m.channel].group = m.group;
  }
  void take(const annotate::GroupName& m) const {
    if (keeps_names()) reader.group_names_[m.group] = m.text;
  }
  void take(const annotate::ActivitySwitch& m) const {
    figures.switch_activity(m.counter, m.core, m.activity, reader.shared_time_ = m.time, reader.thread_);
  }
  void take(const annotate::Track& m) const { figures.name_track(m.view, m.track, m.text); }
  void take(const annotate::ViewName& m) const {
    figures.name_track(m.view, model::AnnotationFigures::whole_view, m.text);
  }
  void take(const annotate::Job& m) const {
    figures.add_job(m.view, m.track, m.time, m.duration, m.text, reader.thread_);
  }
  void take(const annotate::JobStart& m) const {
    figures.start_job(m.view, m.job, m.track, reader.shared_time_ = m.time, m.text, reader.thread_);
  }
  void take(const annotate::JobStop& m) const { figures.stop_job(m.view, m.job, reader.shared_time_ = m.time); }
  void take(const annotate::JobDependencies& /*no figure depends on them*/) const {}

  [[nodiscard]] bool keeps_names() const {
    constexpr std::size_t most = 4096;
    return reader.model_.listener() != nullptr && reader.texts_.size() + reader.group_names_.size() < most;
  }
};

void AnnotationReader::feed(protocol::Bytes bytes) {
  model_.stream.bytes += bytes.size();
  while (!greeted_ && !bytes.empty() && !decoder_.fault()) {
    const protocol::Bytes part = bytes.first(std::min(bytes.size(), decoder_.greeting_bytes_wanted()));
    decoder_.feed(part, [](const auto& /*message*/) {});
    bytes = bytes.subspan(part.size());
    if (decoder_.greeting() != nullptr) greet();
  }
  if (observer_ != nullptr || model_.listener() != nullptr)
    decoder_.feed(bytes, Visitor<true>{*this, figures_, model_});
  else
    decoder_.feed(bytes, Visitor<false>{*this, figures_, model_});
  if (const auto& fault = decoder_.fault(); fault && !std::exchange(fault_reported_, true)) report(*fault);
}

void AnnotationReader::greet() {
  const annotate::Greeting& greeting = *decoder_.greeting();
  greeted_ = true;
  thread_ = greeting.thread;
  if (observer_ != nullptr) observer_->on_annotation(dissect(greeting));
  if (!greeting.is_gator_py) return figures_.add_thread(thread_);
  figures_.mark_as_gator_py();
  model_.findings.add_earlier({protocol::Code::call_stacks, 0, "greeting", "\"SCRIPT STACK 1\"", "any"});
}

void AnnotationReader::take(const annotate::Counter& counter) {
  constexpr std::int32_t most_cores = 4096;
  constexpr std::size_t longest_name = 1024;
  const auto name = [](std::string_view text) { return std::string(text.substr(0, longest_name)); };
  model::SignedCounters::Declaration declaration{
      name(counter.title),
      name(counter.name),
      name(counter.units),
      std::string(counter.description),
      counter.counter_class == annotate::Counter::delta || counter.counter_class == annotate::Counter::incident,
      static_cast<std::uint32_t>(counter.per_core != 0 ? std::clamp(counter.cores, 1, most_cores) : 1),
      counter.modifier};
  for (const annotate::Counter::Activity& activity : counter.activities)
    declaration.activities.push_back(name(activity.name));
  figures_.counters.declare(counter.id, std::move(declaration));
}

AnnotationReader::Channel* AnnotationReader::find_other_channel(Id id) {
  if (const auto known = other_channels_.find(id); known != other_channels_.end()) return &known->second;
  if (const std::size_t limit = model_.limits().max_entities; figures_.channels >= limit) {
    model_.findings.add_timeline_limit("channels with an open span", limit, {model::Findings::Figures::spans});
    return nullptr;
  }
  ++figures_.channels;
  return &other_channels_[id];
}

void AnnotationReader::tell_of_text(const annotate::Text& text, const Channel& channel, bool has_span) {
  ChannelTexts& texts = texts_[text.channel];
  if (has_span) {
    const auto group = texts.name.empty() ? group_names_.end() : group_names_.find(texts.group);
    const std::string track =
        texts.name.empty() ? fmt::format("channel {}", text.channel)
                           : fmt::format("{}{} (channel {})", group == group_names_.end() ? "" : group->second + " / ",
                                         texts.name, text.channel);
    model_.listener()->on_span({.kind = model::Span::Kind::channel,
                                .name = texts.open,
                                .thread = thread_,
                                .start_ns = static_cast<std::uint64_t>(channel.since),
                                .end_ns = static_cast<std::uint64_t>(text.time),
                                .track = track});
  }
  texts.open = text.text;
  if (texts.open.empty() && texts.name.empty()) texts_.erase(text.channel);
}

void AnnotationReader::report(const Habit& habit, std::uint64_t count) {
  model_.findings.add({habit.code, decoder_.offset(), "text", fmt::format("one in thread {}", thread_), "any"}, count);
}

void AnnotationReader::report(protocol::Problem problem) {
  if (greeted_) problem.field += fmt::format(" of thread {}", thread_);
  model_.findings.enter_packet(decoder_.offset());
  model_.findings.add(problem);
  if (observer_ != nullptr) observer_->on_broken_stream(decoder_.offset(), decoder_.pending(), problem);
}

void AnnotationReader::finish() {
  if (const auto cut = decoder_.unfinished()) {
    report(*cut);
    model_.findings.mark_as_loss(cut->code);
  }
  model_.findings.enter_packet(decoder_.offset());
  for (Habit* habit : {&replaced_, &stray_}) {
    if (habit->count > 1) report(*habit, habit->count - 1);
    habit->count = 0;
  }
  const auto give_up = [this](Channel& channel) {
    if (channel.open == nullptr) return;
    --figures_.open_spans;
    ++figures_.unfinished_spans;
    model_.findings.add({protocol::Code::unfinished_span, decoder_.offset(), "end of a span",
                         fmt::format("none for {} in thread {}",
                                     protocol::excerpt(std::exchange(channel.open, nullptr)->name), thread_),
                         "one"});
  };
  std::ranges::for_each(low_channels_, give_up);
  for (auto& [id, channel] : other_channels_) give_up(channel);
  figures_.channels -= std::exchange(other_channels_, {}).size();
}

}  // namespace gatord::ingest
