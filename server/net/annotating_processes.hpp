#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "server/net/session.hpp"
#include "server/net/thread_feed.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::net {

/// Makes one agent of the connections of each annotating process. It belongs to the hub's thread.
///
/// Threads come and go, so a process can be without any for a while. Its parent connection shows that it is still
/// there.
class AnnotatingProcesses {
 public:
  struct Process {
    std::shared_ptr<Session> session;
    std::shared_ptr<recording::Recorder::File> folder;
    std::uint32_t peer = 0;  ///< As the system has it; 0 over TCP.
    std::uint64_t threads = 0;
    std::size_t open_threads = 0;
  };

  /// `on_change` is called when a parent connection has ended.
  AnnotatingProcesses(const SessionContext& context, std::function<void()> on_change)
      : context_(context), on_change_(std::move(on_change)) {}

  /// Holds it open. Nothing is ever written there.
  void add_parent(sockets::Socket socket);
  /// At the server's stop, gives a finding to each that runs on without a thread. The others get it from theirs.
  void cut_off_idle();
  void close_parents();

  /// The pid of the greeting; for another pid namespace, ours too; and whether it speaks gator.py's protocol.
  using Key = std::tuple<std::uint32_t, std::uint32_t, bool>;
  [[nodiscard]] Key key_of(const ThreadFeed& feed, std::uint32_t peer) const;
  [[nodiscard]] bool knows(const Key& key) const { return processes_.contains(key); }
  /// For a feed whose process is new. Gives its session.
  std::shared_ptr<Session> add(const Key& key, const ThreadFeed& feed, std::uint32_t peer, mock::AgentId id,
                               bool keep_history);
  void join(const Key& key, ThreadFeed& feed);
  /// For a feed that has ended, and whose recording is complete.
  void leave(const Session& session);

  /// Takes out the processes that have left. `may_get_thread` says whether a peer is still greeting.
  std::vector<Process> take_departed(const std::function<bool(std::uint32_t peer)>& may_get_thread);

  [[nodiscard]] std::size_t size() const { return processes_.size(); }
  [[nodiscard]] bool has_idle() const { return !idle_.empty(); }

 private:
  struct Parent {
    sockets::Socket socket;
    std::uint32_t peer;
    std::string name;
  };

  [[nodiscard]] std::string name_of(const Key& key, std::uint32_t peer) const;
  [[nodiscard]] bool has_parent(const Key& key, const Process& process) const;
  void await_end(std::list<Parent>::iterator parent);

  const SessionContext& context_;
  std::function<void()> on_change_;
  std::list<Parent> parents_;
  std::multimap<std::uint32_t, const Parent*> parents_by_peer_;
  std::map<Key, Process> processes_;
  std::map<const Session*, Key> keys_;
  std::map<Key, const Process*> idle_;  ///< Those without a thread.
};

}  // namespace gatord::net
