// Measures a server beside a loop that only reads. The two take turns, so both see the same machine.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "gatord/protocol/capture.hpp"
#include "support/error.hpp"
#include "support/files/input_file.hpp"
#include "support/options/command_line.hpp"
#include "support/terminal/table.hpp"
#include "tests/bench/loads.hpp"
#include "tests/bench/servers.hpp"

namespace gatord::bench {
namespace {

namespace fs = std::filesystem;
using support::Clock;
using support::Descriptor;
using support::Table;

struct Options {
  std::string other_server;
  std::string only;
  std::uint64_t bytes = 512U << 20;
  std::size_t rounds = 5;
};

template <class Work>
double seconds_of(Work work) {
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void send_all(const Descriptor& socket, protocol::Bytes bytes) {
  if (const std::error_code error = support::write_all(socket.get(), protocol::as_text(bytes)))
    support::fail_in_system("cannot send", error);
}

/// Whether anything but the end of the stream came.
bool receive(const Descriptor& socket, int milliseconds) {
  std::array<char, 4096> buffer{};
  pollfd readable{socket.get(), POLLIN, 0};
  return ::poll(&readable, 1, milliseconds) > 0 && ::read(socket.get(), buffer.data(), buffer.size()) > 0;
}

/// Connects the agents and waits until all are acknowledged; then each sends the load, and waits to be closed.
/// Gives the seconds of the two phases.
std::pair<double, double> drive(const sockets::Address& address, const Load& load, std::size_t agents) {
  const protocol::Bytes introduction = load.introduction;
  const std::size_t metadata_size =
      load.annotates ? introduction.size() : protocol::header_size + protocol::load<std::uint32_t>(&introduction[4]);
  boost::asio::io_context io(1);
  std::vector<Descriptor> sockets;
  const double greeting = seconds_of([&] {
    for (std::size_t i = 0; i < agents; ++i) {
      ::fcntl(sockets.emplace_back(sockets::connect(io, address, std::chrono::minutes(10)).release()).get(), F_SETFL,
              0);
      send_all(sockets.back(), introduction.first(metadata_size));
    }
    if (!load.annotates &&
        !std::ranges::all_of(sockets, [](const Descriptor& socket) { return receive(socket, 60'000); }))
      throw support::Error("no acknowledgement");
  });
  return {greeting, seconds_of([&] {
            for (const Descriptor& socket : sockets) {
              send_all(socket, introduction.subspan(metadata_size));
              for (std::size_t i = 0; i < load.repeats; ++i) {
                for (protocol::Bytes rest = load.block; !rest.empty();
                     rest = rest.subspan(std::min(rest.size(), load.write_size)))
                  send_all(socket, rest.first(std::min(rest.size(), load.write_size)));
              }
              ::shutdown(socket.get(), SHUT_WR);
            }
            // A server that never closes costs itself this wait, once.
            const auto deadline = Clock::now() + std::chrono::seconds(10);
            for (const Descriptor& socket : sockets) {
              while (Clock::now() < deadline && receive(socket, 10'000)) {
              }
            }
          })};
}

std::pair<double, double> drive(const std::string& address, const Load& load, std::size_t agents) {
  return drive(sockets::Address(address), load, agents);
}

class Bench {
 public:
  explicit Bench(Options options)
      : options_(std::move(options)), scratch_(fs::temp_directory_path() / fmt::format("gatord-bench-{}", ::getpid())) {
    fs::create_directory(scratch_);
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() {
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
  }

  void run() {
    stream("captures, 8 counters", [&] { return captures({8}, options_.bytes); });
    stream("captures, 100 counters", [&] { return captures({100}, options_.bytes); });
    stream("captures, 3 backends", [&] { return captures({5, 12, 40}, options_.bytes); });
    stream("timeline", [&] { return timeline(options_.bytes); });
    stream("one capture per write", [&] {
      Load load = captures({8}, options_.bytes / 32);
      load.write_size = load.bytes() / load.items;
      return load;
    });
    if (options_.other_server.empty() && wanted("annotations, Unix")) {
      const Load load = annotations(options_.bytes);
      add_row("annotations, Unix", measure(load, false, false, 1).second, load.bytes(), load.items);
    }
    for (const std::size_t agents : {1U, 200U, 5000U}) crowd(agents);
    if (options_.other_server.empty()) files();
    support::print(fmt::format(
        "Medians of {} rounds. Ratio: speed as a share of the bare loop's, which only reads,\nand also writes a file "
        "beside a server that records. {}\n{}",
        options_.rounds,
        options_.other_server.empty() ? "Every total was checked." : "Another server's totals are not checked.",
        table_.render({})));
    if (options_.other_server.empty() && wanted("shapes")) shapes();
    if (options_.other_server.empty() && wanted("largest crowd")) largest_crowd();
  }

 private:
  struct Rounds {
    std::vector<double> bare;
    std::vector<double> server;
    double memory = 0;
  };

  [[nodiscard]] bool wanted(const std::string& name) const { return name.find(options_.only) != std::string::npos; }

  void add_row(const std::string& name, const Rounds& rounds, std::uint64_t bytes, std::uint64_t items) {
    std::vector<double> ratios(rounds.bare.size());
    std::ranges::transform(rounds.bare, rounds.server, ratios.begin(), std::divides());
    const auto speed = [bytes](double seconds) {
      return bytes == 0 ? fmt::format("{:.2f} ms", seconds * 1e3)
                        : fmt::format("{:.0f} MB/s", static_cast<double>(bytes) / seconds / 1e6);
    };
    table_.add({name, speed(median(rounds.bare)), speed(median(rounds.server)),
                support::format_percent(median(ratios), 1),
                items == 0 ? "" : fmt::format("{:.1f}", static_cast<double>(items) / median(rounds.server) / 1e6),
                rounds.memory == 0 ? "" : fmt::format("{:.1f}", rounds.memory)});
  }

  /// The rounds of the greeting, and of the load.
  std::pair<Rounds, Rounds> measure(const Load& load, bool tcp, bool record, std::size_t agents) {
    const std::string address = tcp ? "127.0.0.1:0" : fmt::format("@gatord-bench-{}", ::getpid());
    Rounds greetings;
    Rounds loads;
    for (std::size_t round = 0; round < options_.rounds; ++round) {
      const auto bare = drive(BareLoop(address, agents, record ? scratch_ / "copy" : "").address(), load, agents);
      fs::remove(scratch_ / "copy");
      std::pair<double, double> served;
      if (options_.other_server.empty()) {
        OurServer server(scratch_, address, load.expectations, record, load.annotates ? address : "");
        served = drive(load.annotates ? sockets::Address::unpadded(address) : sockets::Address(server.address()), load,
                       agents);
        loads.memory = std::max(loads.memory, server.finish().peak_mib);
      } else {
        served = drive(options_.other_server, load, agents);
      }
      greetings.bare.push_back(bare.first);
      greetings.server.push_back(served.first);
      loads.bare.push_back(bare.second);
      loads.server.push_back(served.second);
    }
    return {greetings, loads};
  }

  [[nodiscard]] bool other_uses_tcp() const {
    return !options_.other_server.empty() &&
           sockets::Address(options_.other_server).kind() == sockets::Address::Kind::tcp;
  }

  void stream(const std::string& title, const std::function<Load()>& make_load) {
    Load load;
    for (const bool record : {false, true}) {
      for (const bool tcp : {false, true}) {
        const std::string name =
            fmt::format("{}, {}{}", title, tcp ? "TCP" : "Unix", record ? ", recorded" : ", not recorded");
        if (!wanted(name) || (!options_.other_server.empty() && (record || tcp != other_uses_tcp()))) continue;
        if (load.block.empty()) load = make_load();
        add_row(name, measure(load, tcp, record, 1).second, load.bytes(), load.items);
      }
    }
  }

  void shapes() const {
    const std::array names{"a steady list", "200 lists in turn", "random lists", "per-job captures"};
    std::vector<Load> loads;
    loads.reserve(names.size());
    for (std::size_t shape = 0; shape < names.size(); ++shape)
      loads.push_back(shaped(static_cast<Shape>(shape), options_.bytes));
    std::array<std::vector<double>, names.size()> speeds;
    std::array<std::vector<double>, names.size()> shares;
    for (std::size_t round = 0; round < options_.rounds; ++round) {
      for (std::size_t shape = 0; shape < names.size(); ++shape) {
        OurServer server(scratch_, fmt::format("@gatord-bench-{}", ::getpid()), loads[shape].expectations, false);
        drive(server.address(), loads[shape], 1);
        speeds.at(shape).push_back(static_cast<double>(loads[shape].bytes()) / server.finish().processor_seconds);
        shares.at(shape).push_back(speeds.at(shape).back() / speeds[0].back());
      }
    }
    Table table({{"Shapes of 8 counters"}, {"MB per CPU second", Table::number}, {"Of a steady list", Table::number}});
    for (std::size_t shape = 0; shape < names.size(); ++shape) {
      table.add({names.at(shape), fmt::format("{:.0f}", median(speeds.at(shape)) / 1e6),
                 support::format_percent(median(shares.at(shape)), 1)});
    }
    support::print('\n' + table.render({}));
  }

  static Load hundred_captures() {
    Load load{.introduction = synthetic::introduction(8), .expectations = "EXPECT counter c7 total == 700\n"};
    protocol::Writer out(load.block);
    for (std::uint64_t time = 0; time < 100; ++time) {
      encode_capture(out, time,
                     std::vector<protocol::Sample>{{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}, {7, 7}});
    }
    return load;
  }

  /// Without the bare loop, which would take half of this process's descriptors.
  void largest_crowd() const {
    constexpr std::size_t spare_descriptors = 100;
    const auto agents = std::min(most_agents, static_cast<std::size_t>(::sysconf(_SC_OPEN_MAX)) - spare_descriptors);
    const Load load = hundred_captures();
    OurServer server(scratch_, fmt::format("@gatord-bench-{}", ::getpid()), load.expectations, false);
    drive(server.address(), load, agents);
    support::print(fmt::format("\nThe largest crowd: {} agents at once, all exact, in {:.0f} MiB\n", agents,
                               server.finish().peak_mib));
  }

  void crowd(std::size_t agents) {
    const std::string name = fmt::format("{} at once", agents);
    if (!wanted(name)) return;
    const Load load = hundred_captures();
    const auto [greetings, loads] = measure(load, other_uses_tcp(), false, agents);
    add_row(name + ", until acknowledged", greetings, 0, 0);
    if (agents > 1) add_row(name + ", 100 captures each", loads, 0, 0);
  }

  void time_tool(const std::string& name, const std::vector<std::string>& command, std::uint64_t items) {
    Rounds rounds;
    for (std::size_t round = 0; round < options_.rounds; ++round) {
      rounds.bare.push_back(seconds_of([&] { support::InputFile(scratch_ / "file").skip(UINT64_MAX); }));
      rounds.server.push_back(seconds_of([&] { run_tool(command); }));
    }
    add_row(name, rounds, fs::file_size(scratch_ / "file"), items);
  }

  void check_recording(const fs::path& recording, const std::string& expectations) const {
    write_file(scratch_ / "commands", protocol::as_bytes(expectations));
    run_tool({"gatord-mock", "check", recording, "-f", scratch_ / "commands"});
  }

  void files() {
    const fs::path file = scratch_ / "file";
    for (const std::string kind : {"captures", "timeline"}) {
      if (!wanted("dump of " + kind)) continue;
      const Load load = kind == "captures" ? captures({8}, options_.bytes) : timeline(options_.bytes);
      write_file(file, load.introduction, load.block, load.repeats);
      check_recording(file, load.expectations);
      time_tool("dump of " + kind, {"gatord-mock", "dump", file}, load.items);
    }
    const auto vendor = [&](const std::string& format, std::size_t items, std::string_view count,
                            const std::function<Buffer(std::size_t)>& make) {
      if (!wanted(format + " report")) return;
      write_file(file, make(items));
      run_tool({"gatord-sim", format, file, "--output", scratch_ / "recording"});
      check_recording(scratch_ / "recording",
                      fmt::format("EXPECT {} == {}", count, format == "ptt" ? 32 * items : items));
      time_tool(format + " report", {"gatord-sim", format, file}, items);
    };
    vendor("npd", options_.bytes >> 11, "captures",
           [](std::size_t records) { return synthetic::npd_file(records, 192); });
    vendor("tidl", options_.bytes >> 14, "inferences", synthetic::tidl_log);
    vendor("ptt", options_.bytes >> 9 << 4, "counter 'Payload bytes' total",
           [](std::size_t entries) { return synthetic::ptt_file(entries, true, false); });
  }

  Options options_;
  fs::path scratch_;
  Table table_{{{"Case"},
                {"Bare loop", Table::number},
                {"Server", Table::number},
                {"Ratio", Table::number},
                {"M items/s", Table::number},
                {"Peak MiB", Table::number}}};
};

}  // namespace
}  // namespace gatord::bench

int main(int argc, char** argv) {
  using namespace gatord;
  bench::Options o;
  const auto run = [&o] {
    std::signal(SIGPIPE, SIG_IGN);
    support::raise_descriptor_limit();
    bench::Bench(o).run();
    return support::exit_passed;
  };
  const support::Subcommand bare{
      .options = {{"--connect", support::takes::text("ADDR"), "Measure the server at this address instead of ours",
                   support::store(o.other_server)},
                  {"--only", support::takes::text("TEXT"), "Only the cases with this in their name",
                   support::store(o.only)},
                  {"--size", support::takes::size, "Bytes in each stream (512MiB)",
                   [&o](const std::string& text) { o.bytes = support::count_option(text, 1U << 20, 1ULL << 36); }},
                  {"--rounds", support::takes::count, "Rounds of each case (5)",
                   [&o](const std::string& text) { o.rounds = support::count_option(text, 1, 1000); }}},
      .run = run};
  return support::run_program(
      {"scripts/bench", "Measures ingestion of synthetic data beside a loop that only reads.", {}, bare}, argc, argv);
}
