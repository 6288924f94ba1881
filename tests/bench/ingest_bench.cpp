// Measures the processor time of a server beside that of a loop that only reads.

#include <csignal>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/options/command_line.hpp"
#include "support/text/units.hpp"
#include "tests/bench/cases.hpp"

int main(int argc, char** argv) {
  using namespace gatord;
  bench::Options o;
  const auto run = [&o] {
    if (!o.other_program.empty() && !o.other_address.empty())
      throw support::Error("--against and --connect cannot be used together");
    std::signal(SIGPIPE, SIG_IGN);
    support::raise_descriptor_limit();
    bench::run_cases(o);
    return support::exit_passed;
  };
  const support::Subcommand bare{
      .options = {{"--against", support::takes::text("PROGRAM"), "Measure this other gatord-mock in the same rounds",
                   support::store(o.other_program)},
                  {"--connect", support::takes::text("ADDR"),
                   "Measure the server at this address instead of ours, in wall time", support::store(o.other_address)},
                  {"--only", support::takes::text("TEXT"), "Only the cases with this in their name",
                   support::store(o.only)},
                  {"--size", support::takes::size, "Bytes in each stream (256MiB)",
                   [&o](const std::string& text) { o.bytes = support::count_option(text, 1U << 20, 1ULL << 36); }},
                  {"--rounds", support::takes::count, "Rounds of each case (5)",
                   [&o](const std::string& text) { o.rounds = support::count_option(text, 1, 1000); }}},
      .run = run};
  return support::run_program(
      {"scripts/bench", "Measures the CPU time of ingestion beside a loop that only reads.", {}, bare}, argc, argv);
}
