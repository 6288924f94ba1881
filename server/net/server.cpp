#include "server/net/server.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include <boost/asio/post.hpp>

#include "server/net/hub.hpp"
#include "server/script/plan.hpp"
#include "server/verdict/records.hpp"

namespace gatord::net {

Server::Server(mock::Options options, Host host)
    : hub_(std::make_unique<Hub>(std::move(options), host.monitor, host.guests)),
      agents_wanted_(host.agents_wanted),
      program_runs_(host.runs_program),
      thread_([this] { run_hub(); }) {}

Server::~Server() { stop(); }

void Server::run_hub() {
  hub_->io().run();
  {
    const std::lock_guard lock(mutex_);
    hub_runs_ = false;
  }
  // Someone can be waiting for work that was posted just as the loop ended.
  hub_->io().restart();
  hub_->io().poll();
}

void Server::on_hub(const std::function<void(Done)>& work) {
  const auto finished = std::make_shared<std::promise<void>>();
  const std::future<void> done = finished->get_future();
  {
    const std::lock_guard lock(mutex_);
    if (!hub_runs_) return;
    sockets::asio::post(hub_->io(), [work, finished] { work([finished] { finished->set_value(); }); });
  }
  done.wait();
}

const std::vector<std::string>& Server::addresses() const { return hub_->addresses().of_agents; }
const std::vector<std::string>& Server::taken_addresses() const { return hub_->addresses().taken; }
const std::set<mock::Protocol>& Server::protocols() const { return hub_->protocols(); }
ledger::Ledger& Server::ledger() { return hub_->ledger(); }
verdict::ScriptPointer Server::script() const { return hub_->context().script(); }
bool Server::has_backlog() const { return hub_->has_backlog(); }
bool Server::has_no_peers() const { return hub_->has_no_peers(); }
void Server::wake(mock::AgentId agent) { hub_->wake(agent); }

preloading::Destination Server::destination(const std::string& program) const {
  const auto is_tcp = [](const std::string& text) {
    return sockets::Address(text).kind() == sockets::Address::Kind::tcp;
  };
  const auto port = std::ranges::find_if(addresses(), is_tcp);
  const verdict::ScriptPointer commands = script();
  const auto is_stall = [](const script::Line& line) { return std::holds_alternative<script::Stall>(line.command); };
  // gatord's first selection is an empty one.
  const int selections = (script::selects_at_start(*commands, program) ? 1 : 0) + (commands->like_gatord ? 1 : 0);
  return {port != addresses().end() ? *port : addresses().front(), hub_->addresses().private_socket, selections,
          script::injects_fault(*commands), std::ranges::any_of(commands->lines, is_stall)};
}

void Server::catch_up() {
  on_hub([this](Done done) { hub_->catch_up(std::move(done)); });
}

verdict::RunFacts Server::run_facts() {
  const std::lock_guard lock(mutex_);
  return {.is_live = !stopped_,
          .has_backlog = has_backlog() && !stopped_,
          .program_memory = program_memory_,
          .failure = failure_,
          .program_runs = program_runs_,
          .agents_wanted = agents_wanted_,
          .agents_admitted = ledger().agents_admitted(),
          .failed_recordings = hub_->failed_recordings()};
}

mock::Snapshot Server::snapshot(const mock::Choice& choice, Detail detail) {
  catch_up();
  // Taken first, so that a server is never called stopped with its agents from before the stop.
  const verdict::RunFacts facts = run_facts();
  ledger::Selection selection = ledger().select(choice, detail);
  if (verdict::needs_others(selection)) selection.others = ledger().select({}, Detail::overview).records;
  mock::Snapshot snapshot = verdict::judge(selection, script(), facts);
  snapshot.bytes = hub_->bytes();
  return snapshot;
}

mock::AgentId Server::mark() {
  catch_up();
  return ledger().mark();
}

void Server::on_next_change(std::weak_ptr<const support::Changes::Wake> wake) {
  hub_->changes().on_next(std::move(wake));
}

std::vector<std::shared_ptr<Session>> Server::sessions_of(const std::vector<mock::AgentId>& agents) {
  std::vector<std::shared_ptr<Session>> sessions;
  on_hub([&](const Done& done) {
    sessions = hub_->sessions_of(agents);
    done();
  });
  return sessions;
}

std::uint64_t Server::reset() {
  const std::uint64_t forgotten = ledger().reset();
  hub_->changes().announce();
  return forgotten;
}

void Server::set_commands(std::string_view commands, std::string_view name) {
  hub_->context().set_script(commands, name);
}

void Server::stop_accepting() {
  on_hub([this](const Done& done) {
    hub_->stop_accepting();
    done();
  });
}

void Server::stop(ingest::Ending cause) {
  const std::lock_guard lock(stopping_);
  if (!thread_.joinable()) return;
  sockets::asio::post(hub_->io(), [this, cause] { hub_->stop(cause); });
  thread_.join();
  stopped_ = true;
  hub_->changes().announce();
}

void Server::conclude(support::Failure failure) {
  const std::lock_guard lock(mutex_);
  program_runs_ = false;
  if (!failure_) failure_ = std::move(failure);
}

void Server::note_program_memory(const mock::ProgramMemory& memory) {
  {
    const std::lock_guard lock(mutex_);
    if (!program_memory_) program_memory_.emplace();
    program_memory_->include(memory);
  }
  hub_->changes().announce();
}

std::optional<mock::ProgramMemory> Server::program_memory() const {
  const std::lock_guard lock(mutex_);
  return program_memory_;
}

void Server::salvage_recordings() {
  if (const auto& recorder = hub_->context().recorder) recorder->salvage();
}

}  // namespace gatord::net
