#include "client-sim/scenario/scenario.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "support/options/toml_value.hpp"
#include "support/text/text.hpp"

namespace gatord::sim {
namespace {

using namespace std::chrono_literals;
using protocol::Uid;
using support::TomlValue;

std::string text_or(const TomlValue& table, std::string_view key, const std::string& fallback = {}) {
  const TomlValue* value = table.find(key);
  return value != nullptr ? value->string() : fallback;
}

template <class Integer>
Integer count_or(const TomlValue& table, std::string_view key, Integer fallback, std::uint64_t least = 0,
                 std::uint64_t most = std::numeric_limits<Integer>::max()) {
  const TomlValue* value = table.find(key);
  return value != nullptr ? static_cast<Integer>(value->count(least, most)) : fallback;
}

template <class Enum>
Enum choice_or(const TomlValue& table, std::string_view key, Enum fallback, const std::vector<std::string>& words) {
  const TomlValue* value = table.find(key);
  return value != nullptr ? static_cast<Enum>(value->choice(words)) : fallback;
}

Duration duration_of(const TomlValue& value, Duration most = 24h) {
  const auto duration = support::parse_duration(value.as_typed(), std::nullopt);
  if (!duration || *duration == 0s || *duration > most) {
    value.fail(fmt::format("expected a duration with its unit, such as \"10ms\", above 0 and up to {}",
                           support::format_duration(most)));
  }
  return *duration;
}

double jitter_of(const TomlValue& table) {
  const TomlValue* value = table.find("jitter");
  if (value != nullptr && (value->number() < 0 || value->number() > 1)) value->fail("expected a number from 0 to 1");
  return value != nullptr ? value->number() : 0;
}

class DirectoryBuilder {
 public:
  DirectoryBuilder(const TomlValue& file, std::map<Uid, Waveform>& waveforms)
      : waveforms_(waveforms), plays_armnn_(file.find("dialect") != nullptr) {
    for (const TomlValue& table : file.list("device")) add_named(directory_.devices, table, "cores");
    for (const TomlValue& table : file.list("counter_set")) add_named(directory_.counter_sets, table, "count");
    for (const TomlValue& table : file.list("category")) {
      table.allow_only({"name", "counter"});
      protocol::Category category{table.at("name").string(), {}};
      for (const TomlValue& counter : table.list("counter"))
        category.counters.push_back(read_counter(counter, category.name));
      directory_.categories.push_back(std::move(category));
    }
  }

  [[nodiscard]] std::shared_ptr<const protocol::Directory> result() const {
    return std::make_shared<const protocol::Directory>(directory_);
  }

 private:
  template <class Record>
  void add_named(std::vector<Record>& records, const TomlValue& table, const std::string& amount) {
    table.allow_only({"name", amount});
    const TomlValue& name = table.at("name");
    if (std::ranges::find(records, name.string(), &Record::name) != records.end()) name.fail("this name is taken");
    if (next_record_ == UINT16_MAX) table.fail("there are too many devices and sets");
    records.push_back(
        {++next_record_, name.string(), static_cast<std::uint16_t>(table.at(amount).count(1, UINT16_MAX))});
  }

  template <class Record>
  static const Record* find_named(const std::vector<Record>& records, const TomlValue* name) {
    if (name == nullptr) return nullptr;
    std::vector<std::string> names;
    for (const Record& record : records) {
      if (record.name == name->string()) return &record;
      names.push_back(record.name);
    }
    name->fail(fmt::format("\"{}\" is not declared{}", name->string(), support::suggestion(name->string(), names)));
  }

  protocol::Counter read_counter(const TomlValue& table, const std::string& category) {
    table.allow_only({"name", "description", "units", "class", "interpolation", "multiplier", "device", "counter_set",
                      "per_core", "uid", "waveform", "value", "min", "max", "cycle", "jitter"});
    const protocol::Device* device = find_named(directory_.devices, table.find("device"));
    const protocol::CounterSet* set = find_named(directory_.counter_sets, table.find("counter_set"));
    const TomlValue* per_core = table.find("per_core");
    if (per_core != nullptr && per_core->boolean() && device == nullptr)
      per_core->fail("a per-core counter needs a device");
    const std::uint32_t cores = device != nullptr && per_core != nullptr && per_core->boolean() ? device->cores : 1;
    const std::uint32_t uid = count_or(table, "uid", next_uid_, next_uid_, UINT16_MAX);
    next_uid_ = uid + cores;
    if (next_uid_ > protocol::uid_space) table.fail("there are no UIDs left for this counter");
    const TomlValue* multiplier = table.find("multiplier");
    if (multiplier != nullptr && multiplier->number() == 0) multiplier->fail("a multiplier is never 0");

    protocol::Counter counter{static_cast<Uid>(uid),
                              static_cast<Uid>(next_uid_ - 1),
                              table.at("name").string(),
                              text_or(table, "description", plays_armnn_ ? table.at("name").string() : ""),
                              text_or(table, "units"),
                              choice_or(table, "class", protocol::CounterClass::delta, {"delta", "absolute"}),
                              choice_or(table, "interpolation", protocol::Interpolation::linear, {"linear", "step"}),
                              multiplier != nullptr ? multiplier->number() : 1,
                              device != nullptr ? device->uid : Uid{0},
                              set != nullptr ? set->uid : Uid{0}};
    if (!identities_.emplace(category, counter.name, counter.device_uid, counter.counter_set_uid).second)
      table.at("name").fail("this name is taken");
    waveforms_[counter.uid] = read_waveform(table);
    return counter;
  }

  static Waveform read_waveform(const TomlValue& table) {
    using Shape = Waveform::Shape;
    const Shape shape = choice_or(table, "waveform", Shape::constant, {"constant", "sine", "ramp", "square", "noise"});
    for (const std::string_view key : {"value", "min", "max", "cycle", "jitter"}) {
      const TomlValue* given = table.find(key);
      if (given != nullptr && (key == "value") != (shape == Shape::constant))
        given->fail("a constant waveform has a value; the others have min, max, cycle and jitter");
    }
    if (shape == Shape::constant) return {.max = count_or<std::uint32_t>(table, "value", 1)};
    const auto min = count_or<std::uint32_t>(table, "min", 0);
    return {shape, min, static_cast<std::uint32_t>(table.at("max").count(min, UINT32_MAX)),
            count_or<std::uint32_t>(table, "cycle", 100, 2), jitter_of(table)};
  }

  std::map<Uid, Waveform>& waveforms_;
  bool plays_armnn_;  ///< Arm NN has no counter without a description.
  protocol::Directory directory_;
  std::set<std::tuple<std::string, std::string, Uid, Uid>> identities_;
  Uid next_record_ = 0;
  std::uint32_t next_uid_ = 0;
};

ScenarioNetwork read_network(const TomlValue& table) {
  table.allow_only({"name", "interval", "inferences", "jitter", "layer"});
  ScenarioNetwork network{text_or(table, "name"),
                          duration_of(table.at("interval")),
                          count_or<std::uint64_t>(table, "inferences", UINT64_MAX),
                          jitter_of(table),
                          {}};
  for (const TomlValue& layer : table.at("layer").elements()) {
    layer.allow_only({"name", "backend", "time", "kind"});
    network.layers.push_back({layer.at("name").string(), text_or(layer, "backend", "Npu"),
                              duration_of(layer.at("time"), 1min),
                              choice_or(layer, "kind", 0, {"compute", "input", "output"}) != 0});
  }
  return network;
}

void read_identity(const TomlValue& file, Identity& identity) {
  std::string software_version = "gatord-sim";
  if (const TomlValue* dialect = file.find("dialect")) {
    const auto release = protocol::find_release(support::lower(dialect->string()));
    if (!release) dialect->fail(R"(expected "19.11", "20.02", "20.05-early", "20.05", "20.08" or "21.08")");
    identity.dialect = release->dialect;
    software_version = release->software_version;
  }
  identity.metadata = {.pid = count_or(file, "pid", static_cast<std::uint32_t>(::getpid())),
                       .info = text_or(file, "info", "synthetic data"),
                       .hardware_version = text_or(file, "hardware_version"),
                       .software_version = text_or(file, "software_version", software_version),
                       .process_name = text_or(file, "process_name", "gatord-sim")};
  identity.order = choice_or(file, "byte_order", protocol::ByteOrder::little, {"little", "big"});
  if (const TomlValue* timeline = file.find("timeline")) identity.timeline_starts_on = timeline->boolean();
}

}  // namespace

Scenario parse_scenario(std::string_view toml, const std::string& origin) {
  const TomlValue file = TomlValue::parse(toml, origin);
  file.allow_only({"process_name", "pid", "info", "hardware_version", "software_version", "byte_order", "dialect",
                   "timeline", "seed", "duration", "job_interval", "device", "counter_set", "category", "network"});
  Scenario scenario{.seed = count_or<std::uint64_t>(file, "seed", 1)};
  read_identity(file, scenario.identity);
  if (const TomlValue* duration = file.find("duration")) scenario.duration = duration_of(*duration, 24h * 365);
  if (const TomlValue* interval = file.find("job_interval")) scenario.job_interval = duration_of(*interval);
  scenario.identity.directory = DirectoryBuilder(file, scenario.waveforms).result();
  for (const TomlValue& network : file.list("network")) scenario.networks.push_back(read_network(network));
  scenario.identity.has_timeline = !scenario.networks.empty();
  return scenario;
}

Scenario default_scenario() { return parse_scenario(built_in_scenarios().at("npu.toml"), "the built-in scenario"); }

}  // namespace gatord::sim
