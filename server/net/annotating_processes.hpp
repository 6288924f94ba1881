#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/live/live_agent.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::net {

/// Makes one agent of the connections of each annotating process. It belongs to the reader's thread.
///
/// Threads come and go, so a process can be without any for a while. Its parent connection shows that it is still
/// there.
class AnnotatingProcesses {
 public:
  using Agent = std::shared_ptr<live::LiveAgent>;
  using Greeting = protocol::annotate::Greeting;

  struct Key {
    std::uint32_t pid = 0;        ///< As the greeting has it.
    std::uint32_t outer_pid = 0;  ///< Only for a process in another pid namespace.
    bool is_gator_py = false;
    auto operator<=>(const Key&) const = default;
  };

  /// `on_change` is called when a parent connection has ended. The pids of processes that `are_remote` mean nothing
  /// here.
  AnnotatingProcesses(std::size_t most_parents, bool are_remote, std::function<void()> on_change)
      : most_parents_(most_parents), are_remote_(are_remote), on_change_(std::move(on_change)) {}

  /// Holds it open. Nothing is ever written there.
  void add_parent(sockets::Socket socket);
  /// At the server's stop, gives a finding to each that runs on without a thread. The others get it from theirs.
  void cut_off_idle();
  void close_parents();

  // `peer` is the process at the socket's other end, or 0 over TCP. `greeting` is null if it was wrong.
  [[nodiscard]] Key key_of(const Greeting* greeting, std::uint32_t peer) const;
  [[nodiscard]] protocol::Metadata metadata_of(const Key& key, const Greeting* greeting, std::uint32_t peer) const;
  /// Whether the ids in its greetings are those of this system.
  [[nodiscard]] bool is_local(const Key& key, std::uint32_t peer) const {
    return !are_remote_ && (peer == 0 || peer == key.pid);
  }
  /// Null for a new process.
  [[nodiscard]] Agent find(const Key& key) const;
  void add_thread(const Key& key, const Agent& agent, std::uint32_t peer);
  /// For a thread whose recording is complete.
  void end_thread(mock::AgentId agent);

  /// Takes out the processes that have left. `may_get_thread` says whether a peer is still greeting.
  std::vector<Agent> take_departed(const std::function<bool(std::uint32_t peer)>& may_get_thread);

  [[nodiscard]] std::size_t size() const { return processes_.size(); }
  [[nodiscard]] bool has_idle() const { return !idle_.empty(); }

 private:
  struct Process {
    Agent agent;
    std::uint32_t peer = 0;
    std::size_t open_threads = 0;
  };
  struct Parent {
    sockets::Socket socket;
    std::uint32_t peer;
    std::string name;
  };

  [[nodiscard]] bool has_parent(const Key& key, const Process& process) const;
  void await_end(std::list<Parent>::iterator parent);

  std::size_t most_parents_;
  bool are_remote_;
  std::function<void()> on_change_;
  std::list<Parent> parents_;
  std::multimap<std::uint32_t, const Parent*> parents_by_peer_;
  std::map<Key, Process> processes_;
  std::map<mock::AgentId, Key> keys_;
  std::map<Key, const Process*> idle_;  ///< Those without a thread.
};

}  // namespace gatord::net
