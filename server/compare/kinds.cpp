#include "server/compare/kinds.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "server/script/plan.hpp"

namespace gatord::compare {
namespace {

void choose_name(AgentKind& kind, const Agents& all) {
  const mock::Agent& first = *kind.own.front();
  std::vector<std::string> names{first.metadata.process_name, first.metadata.info, first.metadata.software_version};
  // The system has no name for a process that was replayed, and the real one will have another.
  if (first.speaks == mock::Protocol::annotate && names[0] == "unknown") std::swap(names[0], names[1]);
  for (const std::string& name : names) {
    Agents matches;
    std::ranges::copy_if(all, std::back_inserter(matches),
                         [&](const auto& agent) { return script::names_agent(name, agent->metadata, agent->speaks); });
    const bool has_own = std::ranges::all_of(
        kind.own, [&](const auto& agent) { return script::names_agent(name, agent->metadata, agent->speaks); });
    if (!has_own || (!kind.matches.empty() && matches.size() >= kind.matches.size())) continue;
    kind.name = name;
    kind.matches = std::move(matches);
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
  for (AgentKind& kind : kinds) choose_name(kind, agents);
  return kinds;
}

}  // namespace gatord::compare
