#include "client-sim/cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace gatord::sim;
  gatord::support::Program program{"gatord-sim",
                                   "Agents for gatord-mock: scripted, replayed, or fed from a vendor's trace file.",
                                   {play_command(), replay_command(), bridge_command()}};
  for (const TraceFormat& format : trace_formats) program.subcommands.push_back(trace_command(format));
  return gatord::support::run_program(program, argc, argv);
}
