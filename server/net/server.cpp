#include "server/net/server.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "server/net/reader.hpp"
#include "server/script/plan.hpp"
#include "server/verdict/records.hpp"

namespace gatord::net {

using Done = std::function<void()>;

struct Server::Loop {
  Loop(mock::Options options, const Host& host)
      : context(std::move(options), host.monitor), reader(context, memory, host.guests) {}

  /// Runs the function on the reader's thread, and waits for its result.
  template <class Function>
  auto ask(Function function) {
    std::packaged_task<decltype(function())()> task(function);
    auto result = task.get_future();
    post(context.reader, [task = std::move(task)]() mutable { task(); });
    return result.get();
  }

  /// The same, and waits until the function's argument has been called.
  void await(const std::function<void(Done)>& function) {
    const auto finished = std::make_shared<std::promise<void>>();
    const std::future<void> done = finished->get_future();
    post(context.reader, std::bind_front(function, [finished] { finished->set_value(); }));
    done.wait();
  }

  ReceiveMemory memory;
  live::Context context;
  Reader reader;
  std::jthread thread{[this, work = make_work_guard(context.reader)] { context.reader.run(); }};
};

Server::Server(mock::Options options, Host host)
    : loop_(std::make_unique<Loop>(std::move(options), host)),
      agents_wanted_(host.agents_wanted),
      program_runs_(host.runs_program) {}

Server::~Server() {
  stop();
  loop_->context.reader.stop();
}

const std::vector<std::string>& Server::addresses() const { return loop_->reader.addresses().of_agents; }
const std::vector<std::string>& Server::taken_addresses() const { return loop_->reader.addresses().taken; }
const std::set<mock::Protocol>& Server::protocols() const { return loop_->context.protocols; }
ledger::Ledger& Server::ledger() { return loop_->context.ledger; }
verdict::ScriptPointer Server::script() const { return loop_->context.script(); }
bool Server::has_backlog() const { return loop_->reader.has_backlog(); }
bool Server::has_no_peers() const { return loop_->reader.has_no_peers(); }

preloading::Destination Server::destination(const std::string& program) const {
  const auto is_tcp = [](const std::string& text) {
    return sockets::Address(text).kind() == sockets::Address::Kind::tcp;
  };
  const auto port = std::ranges::find_if(addresses(), is_tcp);
  const verdict::ScriptPointer commands = script();
  const auto is_stall = [&](const script::Outline& line) {
    return line.is_fault() && std::holds_alternative<script::Stall>(commands->lines.parse(line).command);
  };
  // gatord's first selection is an empty one.
  const int selections = (script::selects_at_start(*commands, program) ? 1 : 0) + (commands->like_gatord ? 1 : 0);
  return {port != addresses().end() ? *port : addresses().front(), loop_->reader.addresses().private_socket, selections,
          script::injects_fault(*commands), std::ranges::any_of(commands->lines.outlines(), is_stall)};
}

void Server::catch_up() {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::size_t most_rounds = 128;
  bool has_more = true;
  for (std::size_t round = 0; has_more && round < most_rounds; ++round)
    has_more = loop_->ask([this] { return loop_->reader.accept_waiting(); });
  loop_->await([this](Done done) { loop_->reader.roster().after_ready_reads(std::move(done)); });
}

verdict::RunFacts Server::run_facts() {
  const support::Lock lock(mutex_);
  return {.is_live = !stopped_,
          .has_backlog = has_backlog() && !stopped_,
          .program_memory = program_memory_,
          .failure = failure_,
          .program_runs = program_runs_,
          .agents_wanted = agents_wanted_,
          .agents_admitted = ledger().agents_admitted(),
          .failed_recordings = loop_->context.failed_recordings};
}

mock::Snapshot Server::snapshot(const mock::Choice& choice, Detail detail) {
  catch_up();
  // Taken first, so that a server is never called stopped with its agents from before the stop.
  const verdict::RunFacts facts = run_facts();
  ledger::Selection selection = ledger().select(choice, detail);
  if (verdict::needs_others(selection)) selection.others = ledger().select({}, Detail::overview).records;
  mock::Snapshot snapshot = verdict::judge(selection, script(), facts);
  snapshot.bytes = loop_->context.bytes_received;
  return snapshot;
}

mock::AgentId Server::mark() {
  catch_up();
  return ledger().mark();
}

void Server::on_next_change(std::weak_ptr<const support::Changes::Wake> wake) {
  loop_->context.changes.on_next(std::move(wake));
}

std::vector<std::shared_ptr<live::LiveAgent>> Server::find_pipe_agents(const std::vector<mock::AgentId>& ids) {
  return loop_->ask([&] { return loop_->reader.roster().find_pipe_agents(ids); });
}

void Server::follow(UnreadData& unread, const mock::Choice& choice) {
  if (unread.is_read()) return;
  const std::set<mock::AgentId> ids = loop_->ask([this] { return loop_->reader.roster().unread_agents(); });
  if (ids.empty()) return unread.update({});
  UnreadData::Progress progress;
  for (const ledger::Record& record : ledger().select(choice, Detail::overview).records) {
    if (record.stage == ledger::Stage::connected && ids.contains(record.id)) progress[record.id] = record.agent->bytes;
  }
  unread.update(progress);
}

std::uint64_t Server::reset() {
  const std::uint64_t forgotten = ledger().reset();
  loop_->context.changes.announce();
  return forgotten;
}

void Server::set_commands(std::string_view commands, std::string_view name) {
  loop_->context.set_script(commands, name);
}

void Server::stop_accepting() {
  loop_->ask([this] { loop_->reader.stop_accepting(); });
}

void Server::stop(ingest::Ending cause) {
  std::call_once(stop_once_, [this, cause] {
    loop_->await([this, cause](Done done) { loop_->reader.stop(cause, std::move(done)); });
    stopped_ = true;
    loop_->context.changes.announce();
  });
}

void Server::conclude(support::Failure failure) {
  const support::Lock lock(mutex_);
  program_runs_ = false;
  if (!failure_) failure_ = std::move(failure);
}

void Server::note_program_memory(const mock::ProgramMemory& memory) {
  {
    const support::Lock lock(mutex_);
    if (!program_memory_) program_memory_.emplace();
    program_memory_->include(memory);
  }
  loop_->context.changes.announce();
}

std::optional<mock::ProgramMemory> Server::program_memory() const {
  const support::Lock lock(mutex_);
  return program_memory_;
}

void Server::salvage_recordings() {
  if (const auto& recorder = loop_->context.recorder) recorder->salvage();
}

}  // namespace gatord::net
