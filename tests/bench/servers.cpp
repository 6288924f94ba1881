#include "tests/bench/servers.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <vector>

#include "support/error.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::bench {
namespace {

namespace fs = std::filesystem;

std::string text_after(const std::string& text, std::string_view key, char end) {
  const std::size_t start = text.find(key) + key.size();
  return text.substr(start, text.find(end, start) - start);
}

std::string address_for(const Setup& setup) {
  return setup.tcp ? "127.0.0.1:0" : "@gatord-bench-" + std::to_string(::getpid());
}

class BareLoop {
 public:
  BareLoop(const sockets::Address& address, const Setup& setup, bool is_bulk)
      : setup_(setup),
        is_bulk_(is_bulk),
        listener_(io_, address, {[this](sockets::Socket socket, const std::string& /*peer*/) {
                    peers_.emplace_back(socket.release());
                  }}) {}

  void run() {
    write_file(setup_.scratch / "ready", protocol::as_bytes(listener_.address()));
    for (std::size_t greeted = 0; greeted < setup_.agents; ++greeted) {
      while (greeted == peers_.size()) io_.run_one();
      acknowledge(peers_[greeted]);
    }
    for (support::Descriptor& peer : peers_) read_to_end(std::move(peer));
    // Its clock can be read only while it lives.
    ::pause();
  }

 private:
  /// Empty at the end of the stream.
  protocol::Bytes read(const support::Descriptor& peer) {
    const ssize_t size = ::read(peer.get(), buffer_->bytes.data(), buffer_->bytes.size());
    return {buffer_->bytes.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
  }

  void acknowledge(const support::Descriptor& peer) {
    ::fcntl(peer.get(), F_SETFL, 0);
    read(peer);
    support::write_all(peer.get(), std::string_view("\0\0\1\0\0\0\0\0", 8));
  }

  void read_to_end(const support::Descriptor peer) {
    const support::Descriptor copy(
        setup_.record ? ::open((setup_.scratch / "copy").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1);
    // A loop that is woken for each TCP segment of a bulk stream costs more than the server, and is no limit.
    const int least = is_bulk_ ? 128 << 10 : 1;
    ::setsockopt(peer.get(), SOL_SOCKET, SO_RCVLOWAT, &least, sizeof least);
    for (protocol::Bytes bytes = read(peer); !bytes.empty(); bytes = read(peer)) {
      if (copy) support::write_all(copy.get(), protocol::as_text(bytes));
    }
  }

  Setup setup_;
  bool is_bulk_;
  std::unique_ptr<support::ReadBuffer> buffer_ = std::make_unique<support::ReadBuffer>();
  boost::asio::io_context io_{1};
  std::vector<support::Descriptor> peers_;
  sockets::Listener listener_;
};

std::vector<std::string> serve_command(const std::string& program, const Load& load, const Setup& setup) {
  std::vector<std::string> command{program, "serve", "--quiet"};
  const auto add = [&command](const std::string& option, const std::string& value) {
    command.insert(command.end(), {option, value});
  };
  add("--log-level", "error");
  add("--listen", address_for(setup));
  add("--max-agents", std::to_string(most_agents));
  add("-f", setup.scratch / "commands");
  add("--ready-file", setup.scratch / "ready");
  add("--report", setup.scratch / "report");
  add("--control", setup.scratch / "control");
  if (setup.record) add("--record", setup.scratch / "recordings");
  if (load.annotates) {
    command.emplace_back("--annotations");
    add("--annotations-name", address_for(setup));
  }
  return command;
}

bool has_passed(const fs::path& report) {
  support::InputFile file(report);
  return text_after(std::string(protocol::as_text(file.peek(64))), R"("passed": )", ',') == "true";
}

/// Nothing of one round may stand in for the next one's.
void remove_outputs(const Setup& setup) {
  for (const char* name : {"ready", "report", "copy", "recordings"}) fs::remove_all(setup.scratch / name);
}

}  // namespace

Delivery deliver_to_bare_loop(const Load& load, const Setup& setup) {
  const std::string name = address_for(setup);
  const sockets::Address address = load.annotates ? sockets::Address::unpadded(name) : sockets::Address(name);
  Process loop([&] { BareLoop(address, setup, !load.one_packet_per_write).run(); });
  const std::string listening = loop.await_file(setup.scratch / "ready");
  const Delivery delivery = deliver(load, setup.agents, setup.tcp ? listening : name, &loop);
  remove_outputs(setup);
  return delivery;
}

Delivery deliver_to_server(const std::string& program, const Load& load, const Setup& setup) {
  write_file(setup.scratch / "commands", protocol::as_bytes(load.expectations + "EXPECT warnings == 0\n"));
  Process server(serve_command(program, load, setup));
  const std::string listening = text_after(server.await_file(setup.scratch / "ready"), R"("listen": [")", '"');
  Delivery delivery = deliver(load, setup.agents, setup.tcp ? listening : address_for(setup), &server);
  delivery.peak_mib = server.peak_mib();
  server.stop();
  if (!has_passed(setup.scratch / "report")) throw support::Error("the totals of " + program + " are wrong");
  remove_outputs(setup);
  return delivery;
}

void write_file(const fs::path& path, protocol::Bytes first, protocol::Bytes block, std::size_t repeats) {
  support::OutputFile file(path, support::OutputFile::Replaces::anything);
  file.write(protocol::as_text(first));
  for (std::size_t i = 0; i < repeats; ++i) file.write(protocol::as_text(block));
  file.commit();
}

}  // namespace gatord::bench
