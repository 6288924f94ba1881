#include "server/report/export/apc/catalogue.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

using protocol::apc::CounterName;
using support::markup_text;

constexpr const char* xml_start = "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n";

std::string_view class_of(const protocol::Counter& counter) {
  if (counter.counter_class == protocol::CounterClass::absolute) return "absolute";
  return counter.interpolation == protocol::Interpolation::step ? "incident" : "delta";
}

}  // namespace

std::string ApcCatalogue::unique_type(const std::string& wanted) {
  std::string type = markup_text(wanted);
  // It ends in a letter, since a slot's number can follow.
  while (!types_.insert(type).second) type += fmt::format("_{}b", types_.size());
  return type;
}

ApcCatalogue::Group& ApcCatalogue::group_of(CounterName name) {
  name.name.clear();
  const auto [group, is_new] = groups_.try_emplace(name);
  if (is_new && !name.set.empty()) group->second.slot_type = unique_type(name.type());
  return group->second;
}

std::size_t ApcCatalogue::declare(const protocol::DirectoryIndex& directory,
                                  const protocol::DirectoryIndex::Entry& entry) {
  const protocol::Counter& declared = *entry.counter;
  const auto [place, is_new] = places_.try_emplace({CounterName::of(directory, entry), declared.description,
                                                    declared.units, declared.multiplier, class_of(declared)},
                                                   counters_.size());
  if (!is_new) return place->second;
  if (counters_.size() == most_counters)
    throw support::Error(fmt::format("a capture has room for {} counters, and these agents have more", most_counters));
  const CounterName& name = place->first.name;
  Group& group = group_of(name);
  group.counters.push_back(counters_.size());
  Counter& counter = counters_.emplace_back(Counter{&place->first});
  if (name.set.empty()) {
    counter.type = unique_type(name.type());
  } else {
    group.slots = std::max<std::size_t>(group.slots, directory.counter_set(declared.counter_set_uid)->count);
    counter.event = group.events.contains(name.event()) ? *group.events.rbegin() + 1 : name.event();
    group.events.insert(counter.event);
  }
  return place->second;
}

std::int64_t ApcCatalogue::key_of(std::size_t counter) {
  Counter& chosen = counters_[counter];
  if (chosen.key != 0) return chosen.key;
  if (chosen.type.empty()) {
    Group& group = group_of(chosen.meaning->name);
    chosen.type = group.slot_type + std::to_string(group.slots_taken);
    ++group.slots_taken;
    group.slots = std::max(group.slots, group.slots_taken);
  }
  // gatord's own keys are even.
  last_key_ += 2;
  chosen.key = last_key_;
  return chosen.key;
}

std::string ApcCatalogue::captured_xml(std::int64_t created, std::uint32_t cores, std::uint64_t data_bytes,
                                       bool has_failed) const {
  std::string xml = fmt::format(
      R"({}<captured version="1" type="Perf" protocol="950" product="972" product_tag="gatord-mock" created="{}" {}="{}"{}>
  <target name="gatord-mock" sample_rate="0" cores="{}" os="linux" local_capture="yes"/>
  <counters>
)",
      xml_start, created, protocol::apc::size_attribute, data_bytes,
      has_failed ? fmt::format(R"( {}="yes")", protocol::apc::failure_attribute) : "", cores);
  for (const Counter& counter : counters_) {
    if (counter.key == 0) continue;
    xml += fmt::format("    <counter key=\"{:#x}\" type=\"{}\"{}/>\n", counter.key, counter.type,
                       counter.meaning->name.set.empty() ? "" : fmt::format(" event=\"{:#x}\"", counter.event));
  }
  return xml + "  </counters>\n</captured>\n";
}

std::string ApcCatalogue::counters_xml() const {
  std::string xml = std::string(xml_start) + "<counters>\n";
  const auto add = [&xml](const std::string& type) { xml += fmt::format("  <counter name=\"{}\"/>\n", type); };
  for (const auto& [name, group] : groups_) {
    // A set can declare far more slots than it has counters.
    for (std::size_t slot = 0; slot < std::min(group.slots, group.counters.size()); ++slot)
      add(group.slot_type + std::to_string(slot));
    if (!name.set.empty()) continue;
    for (const std::size_t counter : group.counters) add(counters_[counter].type);
  }
  return xml + "</counters>\n";
}

std::string ApcCatalogue::events_xml() const {
  std::string xml = std::string(xml_start) + "<events>\n";
  for (const auto& [name, group] : groups_) {
    const std::string title = markup_text(name.title());
    const bool is_set = !name.set.empty();
    if (is_set) xml += fmt::format("  <counter_set name=\"{}\" count=\"{}\"/>\n", group.slot_type, group.slots);
    xml += fmt::format("  <category name=\"{}\"{}>\n", title,
                       is_set ? fmt::format(" counter_set=\"{}\"", group.slot_type) : "");
    for (const std::size_t place : group.counters) {
      const Counter& counter = counters_[place];
      const Meaning& meaning = *counter.meaning;
      xml += fmt::format(
          "    <event {} title=\"{}\" name=\"{}\" class=\"{}\" units=\"{}\" multiplier=\"{}\" description=\"{}\"/>\n",
          is_set ? fmt::format("event=\"{:#x}\"", counter.event) : fmt::format("counter=\"{}\"", counter.type), title,
          markup_text(meaning.name.name), meaning.kind, markup_text(meaning.units), meaning.multiplier,
          markup_text(meaning.description));
    }
    xml += "  </category>\n";
  }
  return xml + "</events>\n";
}

}  // namespace gatord::report
