#include <string>

#include "gatord/protocol/annotate/messages.hpp"

namespace gatord::protocol::annotate {
namespace {

/// A text with a NUL after it.
struct Terminated {
  std::string_view text;
};

class BodyWriter {
 public:
  explicit BodyWriter(Buffer& out) : out_(out) {}

  Type operator()(const Text& m) {
    return put(m.colour ? Type::coloured_text : Type::text, m.time, m.channel, m.colour, m.text);
  }
  Type operator()(const ChannelName& m) { return put(Type::channel_name, m.time, m.channel, m.group, m.text); }
  Type operator()(const GroupName& m) { return put(Type::group_name, m.time, m.group, m.text); }
  Type operator()(const Visual& m) { return put(Type::visual, m.time, Terminated{m.text}); }
  Type operator()(const Marker& m) {
    return put(m.colour ? Type::coloured_marker : Type::marker, m.time, m.colour, m.text);
  }
  Type operator()(const Counter& m) {
    put(Type::counter, m.id, m.per_core, m.counter_class, m.display, m.modifier, m.composition, m.rendering,
        m.average_selection, m.average_cores, m.percentage, static_cast<Id>(m.activities.size()), m.cores, m.colour);
    for (const Counter::Activity& activity : m.activities)
      put(Type::counter, Terminated{activity.name}, activity.colour);
    return put(Type::counter, Terminated{m.title}, Terminated{m.name}, Terminated{m.units}, m.description);
  }
  Type operator()(const CounterValue& m) { return put(Type::counter_value, m.time, m.core, m.counter, m.value); }
  Type operator()(const ActivitySwitch& m) {
    return put(Type::activity_switch, m.time, m.core, m.counter, m.activity, m.thread);
  }
  Type operator()(const Track& m) { return put(Type::track, m.view, m.track, m.parent, m.text); }
  Type operator()(const Job& m) {
    return put(Type::job, m.view, m.job, m.track, m.time, m.duration, m.colour, m.dependencies, m.text);
  }
  Type operator()(const ViewName& m) { return put(Type::view_name, m.view, m.text); }
  Type operator()(const JobStart& m) { return put(Type::job_start, m.view, m.job, m.track, m.time, m.colour, m.text); }
  Type operator()(const JobDependencies& m) {
    return put(Type::job_dependencies, m.view, m.job, m.time, m.dependencies);
  }
  Type operator()(const JobStop& m) { return put(Type::job_stop, m.view, m.job, m.time); }

 private:
  template <class... Values>
  Type put(Type type, const Values&... values) {
    (add(values), ...);
    return type;
  }

  void add(std::int64_t value) { out_.integer(value); }
  void add(std::int32_t value) { add(std::int64_t{value}); }
  void add(Id id) { add(static_cast<std::int32_t>(id)); }
  void add(const Colour& colour) { out_.bytes(colour); }
  void add(const std::optional<Colour>& colour) {
    if (colour) add(*colour);
  }
  void add(std::string_view text) { out_.bytes(as_bytes(text)); }
  void add(Terminated string) {
    add(string.text);
    out_.u8(0);
  }
  void add(const Dependencies& dependencies) {
    add(dependencies.primary);
    add(static_cast<Id>(dependencies.jobs.size()));
    for (const Id job : dependencies.jobs) add(job);
  }

  Writer out_;
};

}  // namespace

void encode(Buffer& out, const Greeting& greeting) {
  Writer writer(out);
  writer.bytes(
      as_bytes(greeting.is_gator_py ? "SCRIPT STACK 1\n" : "ANNOTATE " + std::to_string(greeting.version) + '\n'));
  if (greeting.is_gator_py) return;
  writer.u32(greeting.thread);
  writer.u32(greeting.process);
  if (greeting.version >= 3) writer.u8(greeting.shared_ids ? 1 : 0);
}

void encode(Buffer& out, const Message& message) {
  const std::size_t start = out.size();
  out.resize(start + header_size);
  const Type type = std::visit(BodyWriter(out), message);
  out[start] = static_cast<std::uint8_t>(type);
  const auto* visual = std::get_if<Visual>(&message);
  Writer(out).patch(start + 1, out.size() - start - header_size + (visual != nullptr ? visual->image_size : 0));
}

}  // namespace gatord::protocol::annotate
