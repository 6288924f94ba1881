#include "server/compare/programs.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace gatord::compare {

std::vector<Program> match_programs(const Runs& base, const Runs& fresh) {
  std::map<std::pair<std::string, mock::Protocol>, std::map<std::string, Program>> groups;
  const auto program_of = [&](const Run& run) -> Program& {
    const mock::Agent& agent = run.agent;
    const std::string name = fmt::format("{}{}{}{}", agent.metadata.process_name, run.group.empty() ? "" : " ",
                                         run.group, agent.speaks == mock::Protocol::annotate ? " (annotations)" : "");
    return groups[{run.group, agent.speaks}].try_emplace(name, Program{name}).first->second;
  };
  for (const Run* run : base) program_of(*run).base.push_back(run);
  for (const Run* run : fresh) program_of(*run).fresh.push_back(run);

  std::vector<Program> programs;
  for (auto& [key, group] : groups) {
    std::vector<Program> single;
    for (auto& [name, program] : group)
      (program.base.empty() || program.fresh.empty() ? single : programs).push_back(std::move(program));
    std::ranges::stable_sort(single, {}, [](const Program& program) { return program.base.empty(); });
    if (single.size() == 2 && single.front().fresh.empty() && single.back().base.empty()) {
      single.front().fresh = single.back().fresh;
      single.pop_back();
    }
    programs.insert(programs.end(), single.begin(), single.end());
  }
  if (programs.size() == 1) programs.front().is_alone = base.front()->group.empty();
  return programs;
}

}  // namespace gatord::compare
