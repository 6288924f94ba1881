#include "server/compare/programs.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

namespace gatord::compare {

namespace {

/// An annotating process can end before its name is read. It is then the only program that it can be, if there is one.
std::string name_among(const Run& run, const Runs& side) {
  const std::string& own = run.agent.metadata.process_name;
  if (run.agent.speaks != mock::Protocol::annotate || own != mock::unnamed_process) return own;
  std::set<std::string> names;
  for (const Run* other : side) {
    if (other->agent.speaks == run.agent.speaks && other->group == run.group)
      names.insert(other->agent.metadata.process_name);
  }
  names.erase(own);
  return names.size() == 1 ? *names.begin() : own;
}

}  // namespace

std::vector<Program> match_programs(const Runs& base, const Runs& fresh) {
  std::map<std::pair<std::string, mock::Protocol>, std::map<std::string, Program>> groups;
  const auto program_of = [&](const Run& run, const Runs& side) -> Program& {
    constexpr std::array sources{"", " (annotations)", " (of Arm NN's profiler)", " (of a capture)"};
    const mock::Agent& agent = run.agent;
    const std::string name = fmt::format("{}{}{}{}", name_among(run, side), run.group.empty() ? "" : " ", run.group,
                                         sources.at(static_cast<std::size_t>(agent.speaks)));
    return groups[{run.group, agent.speaks}].try_emplace(name, Program{name}).first->second;
  };
  for (const Run* run : base) program_of(*run, base).base.push_back(run);
  for (const Run* run : fresh) program_of(*run, fresh).fresh.push_back(run);

  std::vector<Program> programs;
  for (auto& [key, group] : groups) {
    std::vector<Program> single;
    for (auto& [name, program] : group) {
      std::vector<Program>& list = program.base.empty() || program.fresh.empty() ? single : programs;
      list.push_back(std::move(program));
    }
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
