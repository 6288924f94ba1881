#include "gatord/mock/snapshot.hpp"

#include <algorithm>
#include <array>
#include <ostream>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/model/labels.hpp"
#include "support/text/text.hpp"

namespace gatord::mock {

std::string Series::label() const { return qualifier.empty() ? name : fmt::format("{} ({})", name, qualifier); }

Series::Scaled Series::scaled() const {
  const auto one = [this](std::int64_t raw) -> long double {
    return divisor != 0 ? scale(raw) : static_cast<double>(raw) * multiplier;
  };
  // A negative multiplier makes the raw maximum the minimum.
  return {scale(raw_sum), one(multiplier > 0 ? raw_min : raw_max), one(multiplier > 0 ? raw_max : raw_min),
          // It is subtracted from the total of a delta, and from the last value of any other.
          counter_class == protocol::CounterClass::delta ? scale(raw_first) : one(raw_first), one(raw_last)};
}

std::string Lane::label() const {
  return name.empty() ? fmt::format("{} {}", is_channel ? "channel" : "track", number) : name;
}

std::string Lane::title() const { return group.empty() ? label() : group + " / " + label(); }

std::string Layer::backends_text() const { return fmt::to_string(fmt::join(backends, "+")); }

std::string Finding::message() const {
  return fmt::format("{}: {} at byte {}: saw {}, allowed {}", info().summary, problem.field, problem.offset,
                     problem.seen, problem.allowed);
}

std::string_view name_of(State state) {
  constexpr std::array names{"passed", "failed", "pending"};
  return names.at(static_cast<std::size_t>(state));
}

const Series* Agent::find_series(std::string_view name, std::uint32_t core) const {
  const Series* found = nullptr;
  for (const Series& one : series) {
    if (one.core == core && (one.name == name || one.label() == name) &&
        (found == nullptr || (found->replaced && !one.replaced)))
      found = &one;
  }
  return found;
}

const Timing* Agent::find_layer(std::string_view name) const {
  for (const auto* layers : {&timeline.layers_by_name, &timeline.unnamed_layers}) {
    if (const auto found = std::ranges::find(*layers, name, &NamedTiming::name); found != layers->end())
      return &found->timing;
  }
  return nullptr;
}

const Finding* Agent::find_finding(std::string_view code) const {
  const auto found =
      std::ranges::find_if(findings, [&](const Finding& finding) { return finding.info().name == code; });
  return found == findings.end() ? nullptr : &*found;
}

std::uint64_t Agent::count_finding(std::string_view code) const {
  const protocol::CodeInfo* info = protocol::find_code(code);
  if (info == nullptr) {
    std::vector<std::string> codes;
    for (const protocol::CodeInfo& known : protocol::all_codes()) codes.emplace_back(known.name);
    throw std::invalid_argument(
        fmt::format("no finding has the code \"{}\"{}", code, support::suggestion(code, codes)));
  }
  for (const auto& [counted_code, count] : finding_counts) {
    if (counted_code == info->code) return count;
  }
  return find_finding(code) != nullptr ? find_finding(code)->count : 0;
}

std::string Choice::text() const {
  std::vector<std::string> parts;
  if (agent) parts.push_back(fmt::format("with id {}", *agent));
  if (since) parts.push_back(*since == 0 ? "since the start" : fmt::format("since agent {}", *since));
  if (!pids.empty()) parts.push_back(fmt::format("with pid {}", fmt::join(pids, " or ")));
  if (process) parts.push_back("of the process " + protocol::excerpt(*process));
  if (!where.empty()) parts.push_back("with " + model::labels_text(where));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::size_t Snapshot::connected() const {
  return static_cast<std::size_t>(std::ranges::count(agents, true, &Agent::connected));
}

std::shared_ptr<const Agent> Snapshot::find(AgentId id) const {
  const auto found = std::ranges::lower_bound(agents, id, {}, &Agent::id);
  return found != agents.end() && (*found)->id == id ? *found : nullptr;
}

const Agent& Snapshot::agent(AgentId id) const {
  if (const auto found = find(id)) return *found;
  throw std::out_of_range(
      fmt::format("there is no agent {}; the server knows {}", id, support::counted(agents.size(), "agent")));
}

std::ostream& operator<<(std::ostream& out, const Reason& reason) {
  if (reason.agent != 0) out << "agent " << reason.agent << ": ";
  return out << support::printable(reason.message);
}

}  // namespace gatord::mock
