#include "server/compare/kinds.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "server/script/name_index.hpp"
#include "server/script/plan.hpp"

namespace gatord::compare {
namespace {

/// Finds the agents that a name after AGENT means, without trying it on all of them.
class AgentFinder {
 public:
  explicit AgentFinder(const Agents& agents) : agents_(agents), names_(loose_names(agents)) {}

  const Agents& find(const std::string& name) {
    const auto [entry, is_new] = found_.try_emplace(name);
    Agents& matches = entry->second;
    if (!is_new) return matches;
    for (const std::size_t position : names_.find_in_any_case(script::as_in_file_name(name))) {
      const auto& agent = agents_[position / names_per_agent];
      const bool is_listed = !matches.empty() && matches.back() == agent;
      if (!is_listed && script::names_agent(name, agent->metadata, agent->speaks)) matches.push_back(agent);
    }
    return matches;
  }

 private:
  static constexpr std::size_t names_per_agent = 3;

  /// Whatever means an agent also matches one of these names, once it is written in the same way.
  static script::NameIndex loose_names(const Agents& agents) {
    std::vector<std::string> names;
    for (const auto& agent : agents) {
      const protocol::Metadata& metadata = agent->metadata;
      for (const std::string* name : {&metadata.process_name, &metadata.info, &metadata.software_version})
        names.push_back(script::as_in_file_name(*name));
    }
    return script::NameIndex::owning(std::move(names));
  }

  const Agents& agents_;
  script::NameIndex names_;
  std::map<std::string, Agents> found_;
};

/// Chooses the name that means all of the kind's own agents, and the fewest others.
void choose_name(AgentKind& kind, AgentFinder& finder) {
  const mock::Agent& first = *kind.own.front();
  std::vector<std::string> names{first.metadata.process_name, first.metadata.info, first.metadata.software_version};
  // The system has no name for a process that was replayed, and the real one will have another.
  if (first.speaks == mock::Protocol::annotate && names[0] == mock::unnamed_process) std::swap(names[0], names[1]);
  for (const std::string& name : names) {
    const Agents& matches = finder.find(name);
    const bool has_own = std::ranges::all_of(
        kind.own, [&](const auto& agent) { return script::names_agent(name, agent->metadata, agent->speaks); });
    if (!has_own || (!kind.matches.empty() && matches.size() >= kind.matches.size())) continue;
    kind.name = name;
    kind.matches = matches;
  }
}

}  // namespace

std::vector<AgentKind> kinds_of(const Agents& agents) {
  std::vector<AgentKind> kinds;
  std::map<std::tuple<std::string, std::string, mock::Protocol>, std::size_t> positions;
  for (const auto& agent : agents) {
    const auto [entry, is_new] =
        positions.try_emplace({agent->metadata.process_name, agent->metadata.info, agent->speaks}, kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[entry->second].own.push_back(agent);
  }
  AgentFinder finder(agents);
  for (AgentKind& kind : kinds) choose_name(kind, finder);
  return kinds;
}

}  // namespace gatord::compare
