#include "support/files/processes.hpp"

#include <fstream>
#include <sstream>

namespace gatord::support {

std::string process_status(std::int64_t process, std::string_view key) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

std::string thread_name(std::int64_t process, std::uint64_t thread) {
  std::ifstream file("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread) + "/comm");
  std::string name;
  std::getline(file, name);
  return name;
}

std::optional<ProcessFacts> process_facts(const std::string& name) {
  constexpr int fields_from_parent_to_start = 17;
  std::ifstream file("/proc/" + name + "/stat");
  std::string text;
  std::getline(file, text, '\0');
  // The process's name comes second, in brackets, and can hold any character.
  const std::size_t end_of_name = text.rfind(')');
  if (end_of_name == std::string::npos) return std::nullopt;
  ProcessFacts facts;
  std::istringstream(text) >> facts.id.pid;
  std::istringstream fields(text.substr(end_of_name + 1));
  std::string ignored;
  char state = 0;
  fields >> state >> facts.parent;
  facts.has_ended = state == 'Z';
  for (int field = 0; field < fields_from_parent_to_start; ++field) fields >> ignored;
  fields >> facts.id.start_time;
  return facts;
}

bool is_alive(ProcessId process) {
  const std::optional<ProcessFacts> facts = process_facts(process.pid);
  return facts && facts->id == process && !facts->has_ended;
}

std::vector<ProcessId> lineage_of(std::uint32_t process) {
  constexpr int most_steps = 1000;
  std::vector<ProcessId> lineage;
  std::uint32_t next = process;
  for (int step = 0; step < most_steps && next != 0; ++step) {
    std::optional<ProcessFacts> facts = process_facts(next);
    // A process that is being removed shows the parent 0 too, but only once.
    if (facts && facts->parent == 0) facts = process_facts(next);
    if (facts) {
      lineage.push_back(facts->id);
      next = facts->parent;
    } else if (next == process) {
      return {};
    } else {
      // An ancestor that ends meanwhile leaves the process with another parent, so the walk starts again.
      lineage.clear();
      next = process;
    }
  }
  return lineage;
}

}  // namespace gatord::support
