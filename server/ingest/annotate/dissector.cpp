#include "server/ingest/annotate/dissector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/text/text.hpp"

namespace gatord::ingest {
namespace {

namespace ann = protocol::annotate;

struct AnnotationFields {
  static std::string text(std::string_view raw) { return '"' + support::printable(raw) + '"'; }
  static std::string colour(const std::optional<ann::Colour>& colour) {
    return colour ? fmt::format(" colour={:02x}", fmt::join(*colour, "")) : "";
  }
  static std::string id(ann::Id id) { return id == ann::no_id ? "none" : std::to_string(id); }
  static std::string after(const ann::Dependencies& all) {
    return fmt::format("primary={} dependencies=[{}]", id(all.primary), fmt::join(all.jobs, " "));
  }

  std::string operator()(const ann::Text& m) const {
    return fmt::format("text time={} channel={}{} text={}", m.time, m.channel, colour(m.colour), text(m.text));
  }
  std::string operator()(const ann::ChannelName& m) const {
    return fmt::format("channel_name time={} channel={} group={} text={}", m.time, m.channel, m.group, text(m.text));
  }
  std::string operator()(const ann::GroupName& m) const {
    return fmt::format("group_name time={} group={} text={}", m.time, m.group, text(m.text));
  }
  std::string operator()(const ann::Visual& m) const {
    return fmt::format("visual time={} text={} bytes={}", m.time, text(m.text), m.image_size);
  }
  std::string operator()(const ann::Marker& m) const {
    return fmt::format("marker time={}{} text={}", m.time, colour(m.colour), text(m.text));
  }
  std::string operator()(const ann::Counter& m) const {
    std::string activities;
    for (const auto& activity : m.activities)
      activities += " activity=" + text(activity.name) + colour(activity.colour);
    return fmt::format(
        "counter id={} title={} name={} units={} per_core={} cores={} class={} display={} modifier={} composition={} "
        "rendering={} "
        "average_selection={} average_cores={} percentage={}{}{} description={}",
        m.id, text(m.title), text(m.name), text(m.units), m.per_core, m.cores, m.counter_class, m.display, m.modifier,
        m.composition, m.rendering, m.average_selection, m.average_cores, m.percentage, colour(m.colour), activities,
        text(m.description));
  }
  std::string operator()(const ann::CounterValue& m) const {
    return fmt::format("counter_value time={} core={} counter={} value={}", m.time, m.core, m.counter, m.value);
  }
  std::string operator()(const ann::ActivitySwitch& m) const {
    return fmt::format("activity_switch time={} core={} counter={} activity={} thread={}", m.time, m.core, m.counter,
                       m.activity, m.thread);
  }
  std::string operator()(const ann::Track& m) const {
    return fmt::format("track view={} track={} parent={} text={}", m.view, m.track, id(m.parent), text(m.text));
  }
  std::string operator()(const ann::Job& m) const {
    return fmt::format("job view={} job={} track={} time={} duration={}{} {} text={}", m.view, m.job, m.track, m.time,
                       m.duration, colour(m.colour), after(m.dependencies), text(m.text));
  }
  std::string operator()(const ann::ViewName& m) const {
    return fmt::format("view_name view={} text={}", m.view, text(m.text));
  }
  std::string operator()(const ann::JobStart& m) const {
    return fmt::format("job_start view={} job={} track={} time={}{} text={}", m.view, m.job, m.track, m.time,
                       colour(m.colour), text(m.text));
  }
  std::string operator()(const ann::JobDependencies& m) const {
    return fmt::format("job_dependencies view={} job={} time={} {}", m.view, m.job, m.time, after(m.dependencies));
  }
  std::string operator()(const ann::JobStop& m) const {
    return fmt::format("job_stop view={} job={} time={}", m.view, m.job, m.time);
  }
};

}  // namespace

std::string dissect(const ann::Greeting& greeting) {
  if (greeting.is_gator_py) return "greeting of gator.py; its call stacks are not decoded\n";
  return fmt::format("thread {} byte 0: greeting version={} pid={} shared_ids={:d}\n", greeting.thread,
                     greeting.version, greeting.process, greeting.shared_ids);
}

std::string dissect(const ann::Message& message, std::uint32_t thread, std::uint64_t offset) {
  return fmt::format("thread {} byte {}: {}\n", thread, offset, std::visit(AnnotationFields(), message));
}

}  // namespace gatord::ingest
