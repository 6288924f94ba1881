#include "server/ingest/apc/catalogue.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <pugixml.hpp>

#include <fmt/format.h>

#include "gatord/protocol/detail/apc.hpp"
#include "support/files/capture_folder.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::ingest::apc {
namespace {

using protocol::apc::CounterName;
using XmlNode = pugi::xml_node;

std::string_view value_of(XmlNode node, const char* attribute) { return node.attribute(attribute).value(); }

/// Many keys can share one element, which would make a long text cost a lot.
std::string short_value_of(XmlNode node, const char* attribute) {
  constexpr std::size_t longest = 256;
  return std::string(value_of(node, attribute).substr(0, longest));
}

std::uint64_t number_of(XmlNode node, const char* attribute) {
  return std::strtoull(node.attribute(attribute).value(), nullptr, 0);
}

class CatalogueReader {
 public:
  Catalogue read(const XmlFiles& files, const std::map<std::uint32_t, std::uint32_t>& cores_by_key) && {
    const XmlNode captured = root_of(captured_, files.captured, support::capture::captured_file, "captured");
    if (!value_of(captured, "protocol").empty())
      catalogue_.version = "protocol " + short_value_of(captured, "protocol");
    catalogue_.data_bytes = number_of(captured, protocol::apc::size_attribute);
    if (!value_of(captured, protocol::apc::failure_attribute).empty() && !files.has_record)
      catalogue_.problems.push_back(
          {protocol::Code::cut_file, 0, "record", "no such file", "the one that says why the run failed"});
    std::map<std::uint64_t, XmlNode> chosen;
    for (const XmlNode counter : captured.child("counters").children("counter")) {
      const std::uint64_t key = number_of(counter, "key");
      chosen.emplace(key, counter);
      if (!value_of(counter, "type").empty() && !cores_by_key.contains(static_cast<std::uint32_t>(key)))
        catalogue_.unsampled.push_back(short_value_of(counter, "type"));
    }
    if (!cores_by_key.empty()) add_events(root_of(events_, files.events, support::capture::events_file, "events"));
    for (const auto& [key, cores] : cores_by_key) add_counter(key, cores, chosen[key]);
    return std::move(catalogue_);
  }

 private:
  /// Empty if the file cannot be used.
  XmlNode root_of(pugi::xml_document& document, const std::optional<std::string>& text, const char* file,
                  const char* root) {
    using protocol::Code;
    if (!text) {
      catalogue_.problems.push_back({Code::cut_file, 0, file, "no such file", "the one that gatord writes"});
      return {};
    }
    const pugi::xml_parse_result result = document.load_buffer(text->data(), text->size());
    if (result && !document.child(root).empty()) return document.child(root);
    const auto offset = static_cast<std::size_t>(result.offset);
    const auto line = 1 + std::ranges::count(std::string_view(*text).substr(0, offset), '\n');
    catalogue_.problems.push_back(
        {Code::damaged_capture, offset, file,
         result ? "another root" : fmt::format("\"{}\" on line {}", result.description(), line),
         fmt::format("XML with the root <{}>", root)});
    return {};
  }

  void add_events(XmlNode root) {
    for (const XmlNode set : root.children("counter_set")) slots_[value_of(set, "name")] = number_of(set, "count");
    for (const XmlNode category : root.children("category")) {
      for (const XmlNode event : category.children("event")) {
        if (!value_of(event, "counter").empty())
          by_type_.emplace(value_of(event, "counter"), event);
        else
          by_slot_.emplace(std::pair(value_of(category, "counter_set"), number_of(event, "event")), event);
      }
    }
  }

  /// Empty if nothing describes it.
  [[nodiscard]] XmlNode description_of(XmlNode chosen) const {
    const std::string_view type = value_of(chosen, "type");
    if (const auto found = by_type_.find(type); found != by_type_.end()) return found->second;
    const auto slot = by_slot_.find({CounterName::set_type_of(type), number_of(chosen, "event")});
    if (slot != by_slot_.end() && !value_of(chosen, "event").empty()) return slot->second;
    // A constant describes itself.
    return value_of(chosen, "name").empty() ? XmlNode() : chosen;
  }

  /// Only a pipe agent's title has a device and a set in it.
  static CounterName name_of(XmlNode description, std::string_view type) {
    std::string title = short_value_of(description, "title");
    if (title.empty()) title = short_value_of(description.parent(), "name");
    CounterName name = CounterName::of_title(title);
    if (!type.starts_with(name.type())) name = {title};
    name.name = short_value_of(description, "name");
    return name;
  }

  template <class Record>
  static Record& record_for(const std::string& name, std::vector<Record>& records,
                            std::map<std::string, std::size_t>& places) {
    const auto [place, is_new] = places.try_emplace(name, records.size());
    if (is_new) records.emplace_back().name = name;
    return records[place->second];
  }

  void add_counter(std::uint32_t key, std::uint32_t cores, XmlNode chosen) {
    const std::string_view type = value_of(chosen, "type");
    const XmlNode description = description_of(chosen);
    const std::string_view scale = value_of(description, "multiplier");
    // gatord writes six decimals, so a tiny multiplier comes as 0.
    const auto multiplier = static_cast<double>(scale.empty() ? 1 : support::parse_number(scale).value_or(0));
    const bool is_known = !description.empty() && std::isnormal(multiplier);
    if (!is_known) catalogue_.undeclared.push_back(key);
    CounterName name = name_of(description, type);
    if (description.empty())
      name = {Catalogue::unknown_category, "", "",
              type.empty() ? fmt::format("key {:#x}", key) : short_value_of(chosen, "type")};
    const std::string kind = support::lower(value_of(description, "class"));
    const bool is_delta = !description.empty() && (kind.empty() || kind == "delta" || kind == "incident");
    protocol::Counter counter{
        .uid = static_cast<protocol::Uid>(next_uid_),
        .max_uid = static_cast<protocol::Uid>(next_uid_ + cores - 1),
        .name = name.name,
        .description = short_value_of(description, "description"),
        .units = short_value_of(description, "units"),
        .counter_class = is_delta ? protocol::CounterClass::delta : protocol::CounterClass::absolute,
        .interpolation = kind == "incident" ? protocol::Interpolation::step : protocol::Interpolation::linear,
        .multiplier = is_known ? multiplier : 1,
        .annotation_id = key,
        .divisor = !is_known || multiplier == 1 ? 1U : 0U};
    next_uid_ += cores;
    protocol::Directory& directory = catalogue_.directory;
    if (!name.device.empty()) {
      protocol::Device& device = record_for(name.device, directory.devices, devices_);
      counter.device_uid = device.uid = static_cast<protocol::Uid>(devices_[name.device] + 1);
      device.cores = std::max(device.cores, static_cast<std::uint16_t>(cores));
    }
    if (!name.set.empty()) {
      protocol::CounterSet& set = record_for(name.set, directory.counter_sets, sets_);
      counter.counter_set_uid = set.uid = static_cast<protocol::Uid>(sets_[name.set] + 1);
      set.count = static_cast<std::uint16_t>(slots_[CounterName::set_type_of(type)]);
    }
    record_for(name.category, directory.categories, categories_).counters.push_back(std::move(counter));
  }

  pugi::xml_document captured_;
  pugi::xml_document events_;
  std::map<std::string_view, XmlNode> by_type_;
  std::map<std::pair<std::string_view, std::uint64_t>, XmlNode> by_slot_;
  std::map<std::string_view, std::uint64_t> slots_;
  std::map<std::string, std::size_t> devices_;
  std::map<std::string, std::size_t> sets_;
  std::map<std::string, std::size_t> categories_;
  std::uint32_t next_uid_ = 0;
  Catalogue catalogue_;
};

}  // namespace

Catalogue catalogue_of(const XmlFiles& files, const std::map<std::uint32_t, std::uint32_t>& cores_by_key) {
  return CatalogueReader().read(files, cores_by_key);
}

}  // namespace gatord::ingest::apc
