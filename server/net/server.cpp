#include "server/net/server.hpp"

#include <algorithm>
#include <future>
#include <set>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/net/reception.hpp"

namespace gatord::net {
namespace {

using Done = std::function<void()>;

Reception::Setup own_setup(const mock::Options& options, const Host& host) {
  Listeners::Wanted wanted{options.listen, options.private_sockets};
  if (options.annotations || options.annotations_tcp) wanted.annotations_name = options.annotations_name;
  if (options.annotations_tcp)
    wanted.annotation_ports = {protocol::annotate::data_port, protocol::annotate::parent_port};
  return {std::move(wanted), host.guests, host.has_predecessor};
}

std::shared_ptr<live::Origin> own_origin(const session::Session& own, const mock::Options& options, const Host& host) {
  using enum session::Session::Annotations;
  return own.next_origin(host.runs_program, own_setup(options, host).wanted.hears_annotations() ? local : none);
}

}  // namespace

struct Server::Loop {
  Loop(mock::Options options, const Host& host)
      : context(std::move(options), host.monitor),
        own(std::make_shared<session::Session>(
            context, session::Session::Setup{.labels = context.options.labels, .agents_wanted = host.agents_wanted})),
        origin(own_origin(*own, context.options, host)),
        reception(commons, origin, own_setup(context.options, host)),
        addresses(reception.addresses()) {
    own->add_part(origin, addresses);
  }

  /// Those that can have agents of the choice. For the reader's thread.
  [[nodiscard]] std::vector<Reception*> receptions(const mock::Choice& choice) {
    std::vector<Reception*> found = sessions.receptions(choice.session.value_or(""));
    if (!choice.session) found.push_back(&reception);
    return found;
  }

  ReceiveMemory memory;
  live::Context context;
  Commons commons{context, memory};
  std::shared_ptr<session::Session> own;
  std::shared_ptr<live::Origin> origin;
  Reception reception;
  const session::Addresses addresses;
  Sessions sessions{commons, reception};
  std::jthread thread{[this, work = make_work_guard(context.reader)] { context.reader.run(); }};
};

Server::Server(mock::Options options, Host host) : loop_(std::make_unique<Loop>(std::move(options), host)) {}

Server::~Server() {
  stop();
  loop_->context.reader.stop();
}

const std::vector<std::string>& Server::addresses() const { return loop_->addresses.of_agents; }
ledger::Ledger& Server::ledger() { return loop_->context.ledger; }
Sessions& Server::sessions() { return loop_->sessions; }

std::vector<std::string> Server::fixed_sockets() const {
  std::vector<std::string> sockets = loop_->context.options.listen;
  sockets.push_back('@' + own_setup(loop_->context.options, {}).wanted.annotations_name);
  std::erase_if(sockets, std::not_fn(is_fixed_socket));
  return sockets;
}

std::shared_ptr<session::Session> Server::session(const mock::Choice& choice) const {
  return choice.session ? loop_->sessions.use(*choice.session) : loop_->own;
}

void Server::catch_up(const mock::Choice& choice) {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::size_t most_rounds = 128;
  const std::shared_ptr<session::Session> chosen = session(choice);
  const auto accept_waiting = [&] {
    // A session's claimed processes come to the server's own addresses.
    bool has_more = choice.session && loop_->reception.accept_waiting();
    bool has_backlog = false;
    for (Reception* reception : loop_->receptions(choice)) {
      if (reception->accept_waiting()) has_more = true;
      if (reception->has_backlog()) has_backlog = true;
    }
    chosen->set_backlog(has_backlog);
    return has_more;
  };
  bool has_more = true;
  for (std::size_t round = 0; has_more && round < most_rounds; ++round) has_more = loop_->commons.ask(accept_waiting);
  // By then, each socket that is known to be ready has been read.
  loop_->commons.await([this](Done done) { loop_->commons.turns.add_last(std::move(done)); });
}

mock::Snapshot Server::snapshot(const mock::Choice& choice, Detail detail) {
  catch_up(choice);
  loop_->own->set_failed_sessions(loop_->sessions.failures());
  return session(choice)->snapshot(choice, detail);
}

mock::AgentId Server::mark() {
  catch_up();
  return ledger().mark();
}

void Server::on_next_change(std::weak_ptr<const support::Changes::Wake> wake) {
  loop_->context.changes.on_next(std::move(wake));
}

std::vector<std::shared_ptr<live::LiveAgent>> Server::find_pipe_agents(const std::vector<mock::AgentId>& ids) {
  return loop_->commons.ask([&] {
    std::vector<std::shared_ptr<live::LiveAgent>> agents;
    for (Reception* reception : loop_->receptions({}))
      std::ranges::move(reception->roster().find_pipe_agents(ids), std::back_inserter(agents));
    return agents;
  });
}

void Server::follow(UnreadData& unread, const mock::Choice& choice) {
  if (unread.is_read()) return;
  const std::set<mock::AgentId> ids = loop_->commons.ask([&] {
    std::set<mock::AgentId> all;
    for (Reception* reception : loop_->receptions(choice)) all.merge(reception->roster().unread_agents());
    return all;
  });
  if (ids.empty()) return unread.update({});
  UnreadData::Progress progress;
  for (const ledger::Record& record : ledger().select(choice, Detail::overview).records) {
    if (record.stage == ledger::Stage::connected && ids.contains(record.id)) progress[record.id] = record.agent->bytes;
  }
  unread.update(progress);
}

std::uint64_t Server::reset() {
  const std::uint64_t forgotten = ledger().reset();
  loop_->sessions.forget_failures();
  loop_->origin->facts.declared_counters->clear();
  loop_->context.changes.announce();
  return forgotten;
}

void Server::set_commands(std::string_view commands, std::string_view name) {
  loop_->context.set_script(commands, name);
}

void Server::stop_accepting() {
  loop_->commons.ask([this] {
    loop_->sessions.refuse_new();
    loop_->reception.stop_accepting();
  });
}

bool Server::has_no_peers() const {
  return loop_->commons.ask([this] { return loop_->reception.has_no_peers(); });
}

Sessions::Use Server::use_of_sessions() {
  return loop_->commons.ask([this] { return loop_->sessions.recent_use(); });
}

void Server::stop(ingest::Ending cause) {
  std::call_once(stop_once_, [this, cause] {
    loop_->commons.await([this, cause](Done done) { loop_->sessions.close_all(cause, std::move(done)); });
    loop_->commons.await([this, cause](Done done) { loop_->reception.stop(cause, std::move(done)); });
    loop_->own->note_end();
    loop_->context.changes.announce();
  });
}

void Server::write_records() {
  const auto written = std::make_shared<std::promise<void>>();
  const std::future<void> done = written->get_future();
  loop_->own->write_records([written] { written->set_value(); });
  done.wait();
}

void Server::salvage_recordings() {
  if (const auto& recorder = loop_->context.recorder) recorder->salvage();
}

}  // namespace gatord::net
