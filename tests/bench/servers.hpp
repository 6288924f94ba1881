#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "support/files/file.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::bench {

inline constexpr std::size_t most_agents = 50'000;

/// The baseline: it acknowledges each of `agents` connections, and then reads them to their ends and does nothing else.
/// With a `copy`, it also writes what it reads to that file.
class BareLoop {
 public:
  BareLoop(const std::string& address, std::size_t agents, const std::filesystem::path& copy = {});
  [[nodiscard]] const std::string& address() const { return listener_.address(); }

 private:
  void only_read(std::size_t agents);

  support::Descriptor copy_;
  boost::asio::io_context io_{1};
  std::vector<support::Descriptor> peers_;
  sockets::Listener listener_;
  std::jthread thread_;
};

/// `gatord-mock serve --quiet`, from the folder of this program.
class OurServer {
 public:
  OurServer(const std::filesystem::path& scratch, const std::string& address, const std::string& expectations,
            bool record, const std::string& annotations_name = {});
  OurServer(const OurServer&) = delete;
  OurServer& operator=(const OurServer&) = delete;
  ~OurServer();

  [[nodiscard]] const std::string& address() const { return address_; }

  struct Usage {
    double peak_mib;
    double processor_seconds;
  };
  /// Stops it. Throws if a total is wrong.
  Usage finish();

 private:
  std::filesystem::path scratch_;
  std::string address_;
  pid_t pid_ = 0;
};

/// Runs one of our programs with its output discarded. Throws unless it succeeds.
void run_tool(std::vector<std::string> command);

void write_file(const std::filesystem::path& path, protocol::Bytes first, protocol::Bytes block = {},
                std::size_t repeats = 1);

}  // namespace gatord::bench
