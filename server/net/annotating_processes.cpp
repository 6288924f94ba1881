#include "server/net/annotating_processes.hpp"

#include <array>

#include <fmt/format.h>

#include "support/files/processes.hpp"

namespace gatord::net {
namespace {

using support::process_status;

bool is_running(std::uint32_t pid) {
  const std::optional<support::ProcessFacts> facts = support::process_facts(pid);
  return facts && !facts->has_ended;
}

}  // namespace

void AnnotatingProcesses::add_parent(sockets::Socket socket) {
  if (parents_.size() >= most_parents_) return;
  const std::uint32_t peer = sockets::peer_process(socket.native_handle());
  // A short program can be gone by the time that its first thread is heard.
  const auto parent = parents_.insert(parents_.end(), {std::move(socket), peer, process_status(peer, "Name:\t")});
  parents_by_peer_.emplace(peer, &*parent);
  await_end(parent);
}

void AnnotatingProcesses::await_end(std::list<Parent>::iterator parent) {
  parent->socket.async_wait(sockets::Socket::wait_read, [this, parent](sockets::ErrorCode error) {
    std::array<char, 4096> ignored{};
    if (!error) parent->socket.read_some(sockets::asio::buffer(ignored), error);
    if (!error || error == sockets::asio::error::would_block) return await_end(parent);
    auto entry = parents_by_peer_.lower_bound(parent->peer);
    while (entry->second != &*parent) ++entry;
    parents_by_peer_.erase(entry);
    parents_.erase(parent);
    on_change_();
  });
}

void AnnotatingProcesses::cut_off_idle() {
  for (const auto& [key, process] : idle_) {
    const std::uint32_t pid = process->peer != 0 ? process->peer : key.pid;
    if (has_parent(key, *process) && (are_remote_ || is_running(pid))) process->agent->report_cut();
  }
}

void AnnotatingProcesses::close_parents() {
  sockets::ErrorCode ignored;
  for (Parent& parent : parents_) parent.socket.close(ignored);
}

AnnotatingProcesses::Key AnnotatingProcesses::key_of(const Greeting* greeting, std::uint32_t peer) const {
  if (greeting == nullptr) return {0, 0, false};
  if (greeting->is_gator_py) return {peer, 0, true};
  if (peer == 0 || peer == greeting->process) return {greeting->process, 0, false};
  // Processes in two containers can have one pid. A replay speaks for another process, and is known by that alone.
  const Key contained{greeting->process, peer, false};
  const bool is_contained = processes_.contains(contained) ||
                            process_status(peer, "NSpid:").ends_with(fmt::format("\t{}", greeting->process));
  return is_contained ? contained : Key{greeting->process, 0, false};
}

protocol::Metadata AnnotatingProcesses::metadata_of(const Key& key, const Greeting* greeting,
                                                    std::uint32_t peer) const {
  const bool is_replay = peer != 0 && peer != key.pid && peer != key.outer_pid;
  if (is_replay || are_remote_) return ingest::annotation_metadata(key.pid, {}, greeting);
  std::string name = process_status(peer != 0 ? peer : key.pid, "Name:\t");
  const auto parent = parents_by_peer_.find(peer);
  if (name.empty() && parent != parents_by_peer_.end()) name = parent->second->name;
  return ingest::annotation_metadata(key.pid, name, greeting);
}

AnnotatingProcesses::Agent AnnotatingProcesses::find(const Key& key) const {
  const auto process = processes_.find(key);
  return process != processes_.end() ? process->second.agent : nullptr;
}

void AnnotatingProcesses::add_thread(const Key& key, const Agent& agent, std::uint32_t peer) {
  Process& process = processes_.try_emplace(key, Process{agent, peer}).first->second;
  ++process.open_threads;
  keys_[agent->id()] = key;
  idle_.erase(key);
}

void AnnotatingProcesses::end_thread(mock::AgentId agent) {
  const Key& key = keys_.at(agent);
  Process& process = processes_.at(key);
  --process.open_threads;
  if (process.open_threads == 0) idle_[key] = &process;
}

bool AnnotatingProcesses::has_parent(const Key& key, const Process& process) const {
  const auto [first, end] = parents_by_peer_.equal_range(process.peer);
  // Over TCP a parent connection does not say whose it is.
  return first != end && first->second->socket.is_open() && (process.peer != 0 || are_remote_ || is_running(key.pid));
}

std::vector<AnnotatingProcesses::Agent> AnnotatingProcesses::take_departed(
    const std::function<bool(std::uint32_t)>& may_get_thread) {
  std::vector<Agent> departed;
  std::erase_if(idle_, [&](const auto& entry) {
    const auto& [key, process] = entry;
    if (has_parent(key, *process) || may_get_thread(process->peer)) return false;
    keys_.erase(process->agent->id());
    departed.push_back(process->agent);
    processes_.erase(key);
    return true;
  });
  return departed;
}

}  // namespace gatord::net
