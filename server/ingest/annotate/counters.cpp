#include "server/ingest/annotate/counters.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {
namespace {

AnnotatedCounters::Declaration declaration_of(const protocol::annotate::Counter& counter) {
  using protocol::annotate::Counter;
  constexpr std::int32_t most_cores = 4096;
  const auto name = [](std::string_view text) { return std::string(text.substr(0, model::Names::longest_name)); };
  AnnotatedCounters::Declaration declaration{
      name(counter.title),
      name(counter.name),
      name(counter.units),
      std::string(counter.description),
      counter.counter_class == Counter::delta || counter.counter_class == Counter::incident,
      static_cast<std::uint32_t>(counter.per_core != 0 ? std::clamp(counter.cores, 1, most_cores) : 1),
      counter.modifier};
  for (const Counter::Activity& activity : counter.activities) declaration.activities.push_back(name(activity.name));
  return declaration;
}

}  // namespace

bool AnnotatedCounters::make_room(std::size_t places, std::size_t bytes) {
  constexpr std::size_t most_bytes = 16U << 20;
  const std::size_t limit = std::min(model_.limits().max_counters, protocol::uid_space);
  if (places_ + places <= limit && bytes_ + bytes <= most_bytes) {
    places_ += places;
    bytes_ += bytes;
    return true;
  }
  model_.findings.add_loss({protocol::Code::series_limit, model_.findings.packet_offset(), "counters and series",
                            "one more", fmt::format("at most {}", limit)},
                           {model::Findings::Figures::counters});
  return false;
}

const AnnotatedCounters::Declaration* AnnotatedCounters::declare(const protocol::annotate::Counter& counter) {
  return add_declaration(counter.id, declaration_of(counter));
}

void AnnotatedCounters::foresee(const AnnotatedCounters& earlier) {
  for (const auto& [id, declaration] : earlier.declarations_) add_declaration(id, declaration);
  for (const auto& [id, offset] : earlier.undeclared_) undeclared_.emplace(id, offset);
}

const AnnotatedCounters::Declaration* AnnotatedCounters::add_declaration(Id id, Declaration declaration) {
  model::Findings& findings = model_.findings;
  const auto doubt = [&](protocol::Code code, const Declaration& counter, std::string seen, std::string allowed) {
    findings.add({code, findings.packet_offset(), fmt::format("counter {}", id), std::move(seen), std::move(allowed)});
    findings.add_gap({model::Findings::Figures::counters,
                      fmt::format("{} ({})", info_of(code).summary, info_of(code).name),
                      {{counter.name, counter.title}}});
  };
  if (const Declaration* known = this->declaration(id)) {
    if (*known != declaration)
      doubt(protocol::Code::directory_changed, *known, "another declaration, which is ignored", "the same as before");
    return nullptr;
  }
  std::size_t bytes =
      declaration.title.size() + declaration.name.size() + declaration.units.size() + declaration.description.size();
  for (const std::string& activity : declaration.activities) bytes += sizeof(std::string) + activity.size();
  if (!make_room(declaration.cores, bytes)) return nullptr;
  if (declaration.modifier == 0) doubt(protocol::Code::zero_modifier, declaration, "a modifier of 0", "1 or more");
  undeclared_.erase(id);
  has_changed_ = true;
  return &declarations_.emplace(id, std::move(declaration)).first->second;
}

const AnnotatedCounters::Declaration* AnnotatedCounters::declaration(Id id) const {
  const auto found = declarations_.find(id);
  return found == declarations_.end() ? nullptr : &found->second;
}

std::optional<std::uint32_t> AnnotatedCounters::find_or_start(model::CounterId counter, std::int64_t time,
                                                              std::int64_t value) {
  const std::pair key(counter.id, counter.core);
  if (const auto known = positions_.find(key); known != positions_.end()) return known->second;
  if (!make_room(1, 0)) return std::nullopt;
  const std::uint64_t offset = model_.findings.packet_offset();
  if (declaration(counter.id) == nullptr) has_changed_ |= undeclared_.emplace(counter.id, offset).second;
  return positions_[key] = model_.series.start(0, {value, static_cast<std::uint64_t>(time), offset, counter});
}

void AnnotatedCounters::tell(Id id, std::uint32_t core, std::int64_t time, std::int64_t value) {
  if (!positions_.contains({id, core})) return;
  update_directory();
  model_.listener()->on_value({id, core}, static_cast<std::uint64_t>(time), value);
}

void AnnotatedCounters::update_directory() {
  if (!std::exchange(has_changed_, false)) return;
  std::map<Id, Declaration> all = declarations_;
  for (const auto& [id, offset] : undeclared_) all[id] = {"(undeclared)", fmt::format("counter {}", id)};
  std::map<std::string, std::vector<protocol::Counter>> by_title;
  std::uint32_t next = 0;
  for (auto& [id, counter] : all) {
    by_title[counter.title].push_back(
        {.uid = static_cast<protocol::Uid>(next),
         .max_uid = static_cast<protocol::Uid>(next + counter.cores - 1),
         .name = std::move(counter.name),
         .description = std::move(counter.description),
         .units = std::move(counter.units),
         .counter_class = counter.is_delta ? protocol::CounterClass::delta : protocol::CounterClass::absolute,
         .multiplier = 1.0 / std::max(counter.modifier, 1U),
         .annotation_id = id,
         .divisor = std::max(counter.modifier, 1U)});
    next += counter.cores;
  }
  protocol::Directory directory;
  for (auto& [title, counters] : by_title) directory.categories.push_back({title, std::move(counters)});
  model_.extend_directory(std::move(directory));
}

void AnnotatedCounters::finish() {
  update_directory();
  for (const auto& [id, offset] : undeclared_)
    model_.findings.add_earlier(
        {protocol::Code::never_declared, offset, "counter id", std::to_string(id), "one that this process declares"});
}

}  // namespace gatord::ingest
