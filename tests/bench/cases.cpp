#include "tests/bench/cases.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

#include <fmt/format.h>

#include "support/files/input_file.hpp"
#include "support/sockets/address.hpp"
#include "tests/bench/loads.hpp"
#include "tests/bench/results.hpp"
#include "tests/bench/servers.hpp"

namespace gatord::bench {
namespace {

namespace fs = std::filesystem;

/// One receiver of a case, with what it has cost in each round so far.
struct Receiver {
  std::string name;
  std::function<Delivery()> run;
  std::vector<Delivery> deliveries;

  [[nodiscard]] Rounds rounds(Cost Delivery::*phase, std::uint64_t bytes, std::uint64_t items) const {
    Rounds result{name, {}, bytes, items};
    for (const Delivery& delivery : deliveries) {
      result.costs.push_back(delivery.*phase);
      result.peak_mib = std::max(result.peak_mib, delivery.peak_mib);
    }
    return result;
  }
};

struct Program {
  std::string name;
  std::string path;
};

Load one_packet_per_write(Load load) {
  load.one_packet_per_write = true;
  return load;
}

/// For the baseline, our program and perhaps the other one, in that order.
void add_rows(Results& results, const std::string& name, const std::vector<Receiver>& receivers, Cost Delivery::*phase,
              std::uint64_t bytes = 0, std::uint64_t items = 0) {
  const Rounds baseline = receivers[0].rounds(phase, bytes, 0);
  const Rounds ours = receivers[1].rounds(phase, bytes, items);
  const Rounds other = receivers.back().rounds(phase, bytes, items);
  const bool has_other = receivers.size() > 2;
  results.add(name, baseline, nullptr, nullptr);
  results.add("", ours, &baseline, has_other ? &other : nullptr);
  if (has_other) results.add("", other, &baseline, nullptr);
}

class Cases {
 public:
  explicit Cases(const Options& options)
      : options_(options), scratch_(fs::temp_directory_path() / fmt::format("gatord-bench-{}", ::getpid())) {
    if (!options.other_program.empty()) programs_.push_back({"other", options.other_program});
    fs::create_directory(scratch_);
  }
  Cases(const Cases&) = delete;
  Cases& operator=(const Cases&) = delete;
  ~Cases() {
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
  }

  void streams() const {
    const std::uint64_t bytes = options_.bytes;
    Results results("One agent. Beside a server that records, the bare loop also writes a file.", "the loop", true);
    stream(results, "captures, 8 counters", [&] { return captures({8}, bytes); });
    stream(results, "captures, 100 counters", [&] { return captures({100}, bytes); });
    stream(results, "captures, 3 backends", [&] { return captures({5, 12, 40}, bytes); });
    stream(results, "timeline", [&] { return timeline(bytes); });
    stream(results, "Arm NN's timeline", [&] { return armnn_timeline(bytes); });
    stream(results, "one capture per write", [&] { return one_packet_per_write(captures({8}, bytes / 32)); });
    stream(results, "Arm NN, one packet per write", [&] { return one_packet_per_write(armnn_timeline(bytes / 4)); });
    if (is_our_server() && is_wanted("annotations, Unix"))
      measure_stream(results, "annotations, Unix", annotations(bytes), {scratch_});
    results.print();
  }

  void crowds() const {
    Results results("Many agents at once", "the loop", false);
    const Load load = hundred_captures();
    for (const std::size_t agents : {1U, 200U, 5000U}) {
      const std::string name = fmt::format("{} at once", agents);
      if (!is_wanted(name)) continue;
      const std::vector<Receiver> receivers = measure(load, {scratch_, other_uses_tcp(), false, agents});
      add_rows(results, name + ", until acknowledged", receivers, &Delivery::handshake);
      if (agents > 1) add_rows(results, name + ", 100 captures each", receivers, &Delivery::stream);
    }
    results.print();
  }

  void shapes() const {
    if (!is_wanted("shapes")) return;
    const std::array names{"a steady list", "200 lists in turn", "random lists", "per-job captures"};
    std::array<Load, names.size()> loads;
    std::vector<Receiver> receivers;
    for (std::size_t shape = 0; shape < names.size(); ++shape) {
      // In a short stream, the cost of the large directory would flatter the shares.
      loads.at(shape) = shaped(static_cast<Shape>(shape), 4 * options_.bytes);
      add_servers(receivers, loads.at(shape), {scratch_});
    }
    take_turns(receivers);

    const auto rounds_of = [&](std::size_t shape, std::size_t program) {
      const Load& load = loads.at(shape);
      return receivers[shape * programs_.size() + program].rounds(&Delivery::stream, load.bytes(), load.items);
    };
    Results results("Shapes of captures of 8 counters", "a steady list", true);
    for (std::size_t shape = 0; shape < names.size(); ++shape) {
      const Rounds other = rounds_of(shape, programs_.size() - 1);
      for (std::size_t program = 0; program < programs_.size(); ++program) {
        const Rounds steady = rounds_of(0, program);
        results.add(program == 0 ? names.at(shape) : "", rounds_of(shape, program), shape > 0 ? &steady : nullptr,
                    program + 1 < programs_.size() ? &other : nullptr);
      }
    }
    results.print();
  }

  void files() const {
    const std::uint64_t bytes = options_.bytes;
    Results results("A file in the page cache. A program's start and exit count here.", "reading it", true);
    if (is_wanted("dump of captures")) dump(results, "dump of captures", captures({8}, bytes));
    if (is_wanted("dump of timeline")) dump(results, "dump of timeline", timeline(bytes));
    if (const std::size_t records = bytes >> 11; is_wanted("npd report"))
      vendor_report(results, "npd", synthetic::npd_file(records, 192), records, fmt::format("captures == {}", records));
    if (const std::size_t frames = bytes >> 14; is_wanted("tidl report"))
      vendor_report(results, "tidl", synthetic::tidl_log(frames), frames, fmt::format("inferences == {}", frames));
    if (const std::size_t entries = bytes >> 9 << 4; is_wanted("ptt report")) {
      vendor_report(results, "ptt", synthetic::ptt_file(entries, true, false), entries,
                    fmt::format("counter 'Payload bytes' total == {}", 32 * entries));
    }
    results.print();
  }

  void largest_crowd() const {
    if (!is_wanted("largest crowd")) return;
    constexpr std::size_t spare_descriptors = 100;
    const auto agents = std::min(most_agents, static_cast<std::size_t>(::sysconf(_SC_OPEN_MAX)) - spare_descriptors);
    const Delivery delivery =
        deliver_to_server(programs_[0].path, hundred_captures(), {.scratch = scratch_, .agents = agents});
    support::print(
        fmt::format("\nThe largest crowd: {} agents at once, all exact, in {:.0f} MiB\n", agents, delivery.peak_mib));
  }

  [[nodiscard]] bool is_our_server() const { return options_.other_address.empty(); }

 private:
  [[nodiscard]] bool is_wanted(const std::string& name) const { return name.find(options_.only) != std::string::npos; }

  [[nodiscard]] bool other_uses_tcp() const {
    return !is_our_server() && sockets::Address(options_.other_address).kind() == sockets::Address::Kind::tcp;
  }

  /// Each round runs every receiver once, so that all see the same machine. A different one goes first each time.
  void take_turns(std::vector<Receiver>& receivers) const {
    for (std::size_t round = 0; round < options_.rounds; ++round) {
      for (std::size_t turn = 0; turn < receivers.size(); ++turn) {
        Receiver& receiver = receivers[(round + turn) % receivers.size()];
        receiver.deliveries.push_back(receiver.run());
      }
    }
  }

  void add_servers(std::vector<Receiver>& receivers, const Load& load, const Setup& setup) const {
    for (const Program& program : programs_)
      receivers.push_back(
          {program.name, [&program, &load, setup] { return deliver_to_server(program.path, load, setup); }});
  }

  [[nodiscard]] std::vector<Receiver> measure(const Load& load, const Setup& setup) const {
    std::vector<Receiver> receivers;
    receivers.push_back({"bare loop", [&] { return deliver_to_bare_loop(load, setup); }});
    if (is_our_server())
      add_servers(receivers, load, setup);
    else
      receivers.push_back({"server", [&] { return deliver(load, setup.agents, options_.other_address, nullptr); }});
    take_turns(receivers);
    return receivers;
  }

  void measure_stream(Results& results, const std::string& name, const Load& load, const Setup& setup) const {
    add_rows(results, name, measure(load, setup), &Delivery::stream, load.bytes(), load.items);
  }

  void stream(Results& results, const std::string& title, const std::function<Load()>& make_load) const {
    Load load;
    for (const bool record : {false, true}) {
      for (const bool tcp : {false, true}) {
        const std::string name =
            fmt::format("{}, {}, {}", title, tcp ? "TCP" : "Unix", record ? "recorded" : "not recorded");
        const bool is_possible = is_our_server() || (!record && tcp == other_uses_tcp());
        if (!is_possible || !is_wanted(name)) continue;
        if (load.block.empty()) load = make_load();
        measure_stream(results, name, load, {scratch_, tcp, record});
      }
    }
  }

  [[nodiscard]] fs::path file() const { return scratch_ / "file"; }

  void measure_file(Results& results, const std::string& name, const std::vector<Program>& programs,
                    const std::string& subcommand, std::uint64_t items) const {
    const auto only_read = [this] { support::InputFile(file()).skip(UINT64_MAX); };
    std::vector<Receiver> receivers;
    receivers.push_back({"bare loop", [&] { return Delivery{.stream = cost_of(only_read)}; }});
    for (const Program& program : programs) {
      const std::vector<std::string> command{program.path, subcommand, file()};
      receivers.push_back({program.name, [command] { return Delivery{.stream = run_program(command)}; }});
    }
    take_turns(receivers);
    add_rows(results, name, receivers, &Delivery::stream, fs::file_size(file()), items);
  }

  void check_recording(const fs::path& recording, const std::string& expectations) const {
    write_file(scratch_ / "commands", protocol::as_bytes(expectations));
    for (const Program& program : programs_)
      run_program({program.path, "check", recording, "-f", scratch_ / "commands"});
  }

  void dump(Results& results, const std::string& name, const Load& load) const {
    write_file(file(), load.introduction, load.block, load.repeats);
    check_recording(file(), load.expectations);
    measure_file(results, name, programs_, "dump", load.items);
  }

  void vendor_report(Results& results, const std::string& format, const Buffer& content, std::size_t items,
                     const std::string& condition) const {
    const Program simulator{"ours", own_program("gatord-sim")};
    write_file(file(), content);
    run_program({simulator.path, format, file(), "--output", scratch_ / format});
    check_recording(scratch_ / format, "EXPECT " + condition);
    measure_file(results, format + " report", {simulator}, format, items);
  }

  Options options_;
  fs::path scratch_;
  std::vector<Program> programs_{{"ours", own_program("gatord-mock")}};
};

}  // namespace

void run_cases(const Options& options) {
  const Cases cases(options);
  support::print(fmt::format("Each figure is the median of {} rounds (lowest-highest). {}\n", options.rounds,
                             cases.is_our_server()
                                 ? "Shares compare speeds in CPU time. A wrong total ends the run."
                                 : "For another server, shares compare wall time, and totals are not checked."));
  cases.streams();
  cases.crowds();
  if (!cases.is_our_server()) return;
  cases.shapes();
  cases.files();
  cases.largest_crowd();
}

}  // namespace gatord::bench
