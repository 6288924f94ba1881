#include <malloc.h>

#include <filesystem>

#include "server/cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace gatord::cli;
#ifdef M_ARENA_MAX
  // Each further arena reserves 64 MiB of addresses, which counts against `ulimit -v`.
  ::mallopt(M_ARENA_MAX, 3);
#endif
  std::vector<char*> words(argv, argv + argc);
  std::string gatord = "gatord";
  if (argc > 0 && std::filesystem::path(argv[0]).filename() == gatord) words.insert(words.begin() + 1, gatord.data());
  return gatord::support::run_program(
      {"gatord-mock",
       "A test server for the profiling protocol of Arm NN and gatord.\nWithout a "
       "subcommand, it takes GatordMock's options.",
       {serve_command(), run_command(), conform_command(), list_command(), dump_command(), check_command(),
        learn_command(), compare_command(), diff_command(), export_command(), ctl_command(), gatord_command(),
        supervise_command(), environment_command()},
       gatordmock_command()},
      static_cast<int>(words.size()), words.data());
}
