#include "server/net/annotating_processes.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "support/files/file.hpp"
#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using support::process_status;

bool is_running(std::uint32_t pid) {
  const std::string state = process_status(pid, "State:\t");
  return !state.empty() && !state.starts_with('Z');
}

}  // namespace

void AnnotatingProcesses::add_parent(sockets::Socket socket) {
  if (parents_.size() >= context_.options.limits.max_agents) return;
  const std::uint32_t peer = sockets::peer_process(socket.native_handle());
  // A short program can be gone by the time that its first thread is heard.
  const auto parent = parents_.insert(parents_.end(), {std::move(socket), peer, process_status(peer, "Name:\t")});
  parents_by_peer_.emplace(peer, &*parent);
  await_end(parent);
}

void AnnotatingProcesses::await_end(std::list<Parent>::iterator parent) {
  parent->socket.async_wait(sockets::Socket::wait_read, [this, parent](sockets::ErrorCode closed) {
    std::array<char, 4096> ignored{};
    const ssize_t size = closed || !parent->socket.is_open()
                             ? 0
                             : ::recv(parent->socket.native_handle(), ignored.data(), ignored.size(), MSG_DONTWAIT);
    if (size > 0 || (size < 0 && errno == EAGAIN)) return await_end(parent);
    auto entry = parents_by_peer_.lower_bound(parent->peer);
    while (entry->second != &*parent) ++entry;
    parents_by_peer_.erase(entry);
    parents_.erase(parent);
    on_change_();
  });
}

void AnnotatingProcesses::cut_off_idle() {
  for (const auto& [key, process] : idle_) {
    if (!has_parent(key, *process) || !is_running(process->peer != 0 ? process->peer : std::get<0>(key))) continue;
    const std::lock_guard lock(process->session->mutex());
    process->session->change_model().findings.add_loss(ingest::cut_by_stop(0));
  }
}

void AnnotatingProcesses::close_parents() {
  sockets::ErrorCode ignored;
  for (Parent& parent : parents_) parent.socket.close(ignored);
}

AnnotatingProcesses::Key AnnotatingProcesses::key_of(const ThreadFeed& feed, std::uint32_t peer) const {
  const protocol::annotate::Greeting* greeting = feed.greeting();
  if (greeting == nullptr) return {0, 0, false};
  if (greeting->is_gator_py) return {peer, 0, true};
  if (peer == 0 || peer == greeting->process) return {greeting->process, 0, false};
  // Processes in two containers can have one pid. A replay speaks for another process, and is known by that alone.
  const Key contained{greeting->process, peer, false};
  const bool is_contained = processes_.contains(contained) ||
                            process_status(peer, "NSpid:").ends_with(fmt::format("\t{}", greeting->process));
  return is_contained ? contained : Key{greeting->process, 0, false};
}

std::string AnnotatingProcesses::name_of(const Key& key, std::uint32_t peer) const {
  const auto [pid, outer_pid, is_gator_py] = key;
  if (peer != 0 && peer != pid && peer != outer_pid) return {};
  const std::string name = process_status(peer != 0 ? peer : pid, "Name:\t");
  const auto parent = parents_by_peer_.find(peer);
  return name.empty() && parent != parents_by_peer_.end() ? parent->second->name : name;
}

std::shared_ptr<Session> AnnotatingProcesses::add(const Key& key, const ThreadFeed& feed, std::uint32_t peer,
                                                  mock::AgentId id, bool keep_history) {
  auto session = std::make_shared<Session>(context_, feed.peer(), keep_history);
  const protocol::Metadata metadata =
      ingest::annotation_metadata(std::get<0>(key), name_of(key, peer), feed.greeting());
  session->change_model().set_metadata(metadata);
  model::AnnotationFigures& figures = session->change_model().annotations();
  if (std::get<2>(key)) figures.mark_as_gator_py();
  const auto folder = context_.recorder ? context_.recorder->open_folder(id, metadata) : nullptr;
  session->admit(id, folder);
  processes_[key] = {session, folder, peer};
  keys_[session.get()] = key;
  return session;
}

void AnnotatingProcesses::join(const Key& key, ThreadFeed& feed) {
  Process& process = processes_.at(key);
  ++process.open_threads;
  idle_.erase(key);
  feed.join(process.session,
            process.folder ? recording::Recorder::open_in(process.folder, ++process.threads) : nullptr);
}

void AnnotatingProcesses::leave(const Session& session) {
  const Key& key = keys_.at(&session);
  if (Process& process = processes_.at(key); --process.open_threads == 0) idle_[key] = &process;
}

bool AnnotatingProcesses::has_parent(const Key& key, const Process& process) const {
  const auto [first, end] = parents_by_peer_.equal_range(process.peer);
  // Over TCP a parent connection does not say whose it is.
  return first != end && first->second->socket.is_open() && (process.peer != 0 || is_running(std::get<0>(key)));
}

std::vector<AnnotatingProcesses::Process> AnnotatingProcesses::take_departed(
    const std::function<bool(std::uint32_t)>& may_get_thread) {
  std::vector<Process> departed;
  std::erase_if(idle_, [&](const auto& entry) {
    const auto& [key, process] = entry;
    if (has_parent(key, *process) || may_get_thread(process->peer)) return false;
    keys_.erase(process->session.get());
    departed.push_back(std::move(processes_.extract(key).mapped()));
    return true;
  });
  return departed;
}

}  // namespace gatord::net
