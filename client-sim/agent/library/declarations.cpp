#include "client-sim/agent/library/declarations.hpp"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include <fmt/format.h>

#include "gatord/protocol/framer.hpp"

namespace gatord::agent::detail {
namespace {

using protocol::excerpt;

/// Applies the decoder's own rules to a few records.
void check_records(const protocol::Directory& records) {
  protocol::Buffer bytes;
  protocol::Writer out(bytes);
  encode(out, records);
  const protocol::Packet packet{.header = protocol::Header::of(protocol::PacketKind::directory),
                                .body = protocol::Bytes(bytes).subspan(protocol::header_size)};
  if (const auto problems = decode_directory(packet).problems; !problems.empty())
    throw std::invalid_argument(fmt::format("the {} is {}, and must be {}", problems.front().field,
                                            problems.front().seen, problems.front().allowed));
}

template <class Record>
Record new_record(const std::vector<Record>& records, std::string_view noun, const std::string& name,
                  std::uint16_t amount) {
  if (name.empty() || amount == 0)
    throw std::invalid_argument(fmt::format("a {} needs a name, and a size of 1 or more", noun));
  if (std::ranges::count(records, name, &Record::name) > 0)
    throw std::invalid_argument(fmt::format("there is a {} called {} already", noun, excerpt(name)));
  if (records.size() == UINT16_MAX) throw std::invalid_argument(fmt::format("there is no UID left for a {}", noun));
  return {static_cast<protocol::Uid>(records.size() + 1), name, amount};
}

/// Null for an empty name.
template <class Record>
const Record* record_called(const std::vector<Record>& records, std::string_view noun, const std::string& name) {
  if (name.empty()) return nullptr;
  const auto found = std::ranges::find(records, name, &Record::name);
  if (found == records.end())
    throw std::invalid_argument(fmt::format("no {} called {} has been added", noun, excerpt(name)));
  return &*found;
}

}  // namespace

void Declarations::add_device(const std::string& name, std::uint16_t cores) {
  const protocol::Device device = new_record(directory_.devices, "device", name, cores);
  check_records({.devices = {device}});
  directory_.devices.push_back(device);
}

void Declarations::add_counter_set(const std::string& name, std::uint16_t count) {
  const protocol::CounterSet set = new_record(directory_.counter_sets, "counter set", name, count);
  check_records({.counter_sets = {set}});
  directory_.counter_sets.push_back(set);
}

CounterId Declarations::add_counter(const Counter& counter) {
  const protocol::Device* device = record_called(directory_.devices, "device", counter.device);
  const protocol::CounterSet* set = record_called(directory_.counter_sets, "counter set", counter.set);
  if (counter.category.empty() || counter.name.empty())
    throw std::invalid_argument("a counter needs a category and a name");
  if (counter.per_core && device == nullptr)
    throw std::invalid_argument(fmt::format("the per-core counter {} needs a device", excerpt(counter.name)));
  if (counter.width > 64)
    throw std::invalid_argument(fmt::format("the width of {} is more than 64 bits", excerpt(counter.name)));
  const std::uint32_t cores = counter.per_core && device != nullptr ? device->cores : 1;
  if (sources_.size() + cores > UINT16_MAX) throw std::invalid_argument("there is no UID left for a counter");

  protocol::Counter record{
      .uid = static_cast<protocol::Uid>(sources_.size()),
      .max_uid = static_cast<protocol::Uid>(sources_.size() + cores - 1),
      .name = counter.name,
      .description = counter.description.empty() ? counter.name : counter.description,
      .units = counter.units,
      .counter_class = counter.absolute ? protocol::CounterClass::absolute : protocol::CounterClass::delta,
      .interpolation = counter.absolute ? protocol::Interpolation::step : protocol::Interpolation::linear,
      .multiplier = counter.multiplier};
  check_records({.categories = {{counter.category, {record}}}});
  record.device_uid = device != nullptr ? device->uid : 0;
  record.counter_set_uid = set != nullptr ? set->uid : 0;

  // As gatord tells counters apart.
  std::string key = counter.category;
  for (const std::string& part : {counter.device, counter.set, counter.name}) key += part.empty() ? "" : '_' + part;
  std::ranges::replace_if(
      key, [](unsigned char c) { return std::isspace(c) != 0; }, '_');
  if (!keys_.insert(key).second)
    throw std::invalid_argument(fmt::format("gatord could not tell {} from an earlier counter", excerpt(counter.name)));

  auto category = std::ranges::find(directory_.categories, counter.category, &protocol::Category::name);
  if (category == directory_.categories.end())
    category = directory_.categories.insert(category, {counter.category, {}});
  category->counters.push_back(std::move(record));
  const auto id = static_cast<CounterId>(keys_.size() - 1);
  for (std::uint32_t core = 0; core < cores; ++core)
    sources_.push_back({id, core, counter.absolute, counter.width, counter.name});
  return id;
}

}  // namespace gatord::agent::detail
