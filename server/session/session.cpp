#include "server/session/session.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "server/live/context.hpp"
#include "server/live/origin.hpp"
#include "server/model/labels.hpp"
#include "server/script/plan.hpp"
#include "server/session/advice.hpp"
#include "server/verdict/records.hpp"
#include "support/sockets/address.hpp"

namespace gatord::session {
namespace {

std::uint64_t peers_in(const ledger::Ledger::Census& census) { return census.left + census.lost; }

/// What a recording of that run cannot show, and a check of it must not pass over.
support::Failure failure_of_run(const mock::Verdict& verdict) {
  for (const mock::Reason& reason : verdict.reasons) {
    if (reason.code == mock::Reason::run_failed) return reason.message;
    if (reason.code == mock::Reason::lost_agent) return "another of its agents was lost";
  }
  return std::nullopt;
}

}  // namespace

Session::Session(live::Context& context, Setup setup)
    : context_(context),
      token_(std::move(setup.token)),
      labels_(std::move(setup.labels)),
      agents_wanted_(setup.agents_wanted),
      script_(std::move(setup.script)) {}

verdict::ScriptPointer Session::script() const {
  const support::Lock lock(mutex_);
  return script_ ? script_ : context_.script();
}

std::string Session::address() const {
  const support::Lock lock(mutex_);
  return address_;
}

std::shared_ptr<live::Origin> Session::next_origin(bool runs_program, Annotations annotations) const {
  const support::Lock lock(mutex_);
  if (parts_.size() > most_programs)
    throw std::invalid_argument(fmt::format("a session has at most {} programs", most_programs));
  live::Origin::Facts facts{.session = token_, .labels = labels_, .script = script_, .runs_program = runs_program};
  if (!parts_.empty()) {
    facts.labels[model::program_label] = std::to_string(parts_.size());
    facts.declared_counters = parts_.front().origin->facts.declared_counters;
  }
  facts.is_remote = annotations == Annotations::remote;
  if (annotations != Annotations::none) facts.protocols.insert(mock::Protocol::annotate);
  return std::make_shared<live::Origin>(std::move(facts));
}

PartNumber Session::add_part(std::shared_ptr<live::Origin> origin, Addresses addresses) {
  const support::Lock lock(mutex_);
  if (parts_.empty()) address_ = addresses.of_agents.front();
  parts_.push_back({std::move(origin), std::move(addresses)});
  return parts_.size() - 1;
}

Session::Part Session::part_at(PartNumber number) const {
  const support::Lock lock(mutex_);
  if (last_) throw std::invalid_argument("the session is closed");
  if (number >= parts_.size()) throw std::invalid_argument(fmt::format("there is no program {}", number));
  return parts_[number];
}

std::shared_ptr<const Session::Last> Session::last() const {
  const support::Lock lock(mutex_);
  return last_;
}

Addresses Session::addresses(PartNumber part) const { return part_at(part).addresses; }

preloading::Destination Session::destination(PartNumber part, const std::string& program) const {
  const Addresses own = addresses(part);
  const auto is_tcp = [](const std::string& text) {
    return sockets::Address(text).kind() == sockets::Address::Kind::tcp;
  };
  const auto port = std::ranges::find_if(own.of_agents, is_tcp);
  const verdict::ScriptPointer commands = script();
  const auto is_stall = [&](const script::Outline& line) {
    return line.is_fault() && std::holds_alternative<script::Stall>(commands->lines.parse(line).command);
  };
  // gatord's first selection is an empty one.
  const int selections = (script::selects_at_start(*commands, program) ? 1 : 0) + (commands->like_gatord ? 1 : 0);
  return {port != own.of_agents.end() ? *port : own.of_agents.front(),
          own.private_socket,
          selections,
          script::injects_fault(*commands),
          std::ranges::any_of(commands->lines.outlines(), is_stall),
          own.annotation_ports};
}

mock::Choice Session::agents(PartNumber part) const {
  mock::Choice choice;
  if (!token_.empty()) choice.session = token_;
  if (part != 0) choice.where[model::program_label] = std::to_string(part);
  return choice;
}

Session::ProgramResult Session::end_program(PartNumber part, ProgramEnd end) {
  if (const std::shared_ptr<const Program> earlier = part_at(part).program) return earlier->result;
  const mock::Snapshot own = snapshot(agents(part), Detail::overview);
  ProgramResult result{.preload = judge(end.preload, own), .agents = own.agents.size() + own.agents_dropped};
  result.lost_data = result.preload.failure ? result.preload.failure : end.failure_by_missed_peer();
  end.peak_memory.include(end.preload.events.memory);
  end.preload = {};
  if (part == 0) fail(end.failure ? end.failure : result.lost_data);
  {
    const support::Lock lock(mutex_);
    if (!last_) parts_[part].program = std::make_shared<const Program>(Program{std::move(end), result});
    latest_ended_ = part;
  }
  context_.changes.announce();
  return result;
}

void Session::fail(support::Failure failure) {
  const support::Lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
}

ledger::Selection Session::select(const mock::Choice& choice, Detail detail) const {
  ledger::Selection selection = context_.ledger.select(choice, detail);
  // In the ledger's sums, the agents of sessions that are over can no longer be told apart.
  if (const auto over = last()) selection.unsure += over->peers - peers_in(context_.ledger.count(agents()));
  return selection;
}

verdict::RunFacts Session::facts(const mock::Choice& choice) const {
  verdict::RunFacts facts{.is_live = !has_ended_, .agents_wanted = agents_wanted_, .failed_sessions = failed_sessions_};
  facts.has_backlog = facts.is_live && has_backlog_;
  if (token_.empty()) {
    facts.agents_admitted = context_.ledger.agents_admitted();
  } else if (agents_wanted_ > 0) {
    const ledger::Ledger::Census census = context_.ledger.count(agents());
    facts.agents_admitted = census.connected + census.left;
  }
  const auto chosen = choice.where.find(model::program_label);
  const support::Lock lock(mutex_);
  facts.failure = failure_;
  if (last_ && chosen == choice.where.end()) facts.program_memory = last_->snapshot.program_memory;
  for (PartNumber number = 0; number < parts_.size(); ++number) {
    const Part& part = parts_[number];
    facts.failed_recordings += part.origin->failed_recordings;
    if (!part.origin->facts.runs_program) continue;
    if (number != 0 && chosen != choice.where.end() && chosen->second != std::to_string(number)) continue;
    if (!part.program) {
      facts.program_runs = true;
      continue;
    }
    if (!facts.program_memory) facts.program_memory.emplace();
    facts.program_memory->include(part.program->end.peak_memory);
  }
  // The peak of a program that still runs is not known, and can be the highest.
  if (facts.program_runs) facts.program_memory.reset();
  if (token_.empty()) facts.failed_recordings = context_.failed_recordings;
  return facts;
}

std::set<mock::Protocol> Session::protocols() const {
  const support::Lock lock(mutex_);
  return parts_.empty() ? std::set<mock::Protocol>() : parts_.front().origin->facts.protocols;
}

mock::Snapshot Session::snapshot(const mock::Choice& choice, Detail detail) const {
  // Taken first, so that a session is never called ended with its agents from before the end.
  verdict::RunFacts run = facts(choice);
  if (run.is_live && !token_.empty()) run.may_come = protocols();
  ledger::Selection selection = select(choice, detail);
  if (verdict::needs_others(selection)) selection.others = select(agents(), Detail::overview).records;
  mock::Snapshot snapshot = verdict::judge(selection, script(), run);
  snapshot.bytes = context_.bytes_received;
  // Taken last, since the ledger's records lose their lines once this is there.
  const std::shared_ptr<const Last> over = last();
  if (!over || !selection.is_whole) return snapshot;
  mock::Snapshot whole = over->snapshot;
  whole.agents = std::move(snapshot.agents);
  whole.agents_dropped = snapshot.agents_dropped + selection.unsure;
  whole.failed_agents_dropped = std::max(whole.failed_agents_dropped, snapshot.failed_agents_dropped);
  return whole;
}

model::Remarks Session::remarks(const mock::Snapshot& snapshot, bool wants_advice) const {
  support::Lock lock(mutex_);
  if (last_) return last_->remarks;
  const Part part = parts_.at(latest_ended_);
  lock.unlock();
  const Program program = part.program ? *part.program : Program();
  model::Remarks remarks{program.result.preload.advice, program.result.preload.figures};
  const bool has_annotations = std::ranges::count(snapshot.agents, mock::Protocol::annotate, &mock::Agent::speaks) > 0;
  if (program.end.asks_for_annotations && !has_annotations)
    remarks.advice.emplace_back(
        "No annotations came. Arm's client connects only after ANNOTATE_SETUP, from the same network namespace, and "
        "one that was built with TCP_ANNOTATIONS needs --annotations-tcp.");
  if (snapshot.verdict.state != mock::State::failed && !wants_advice) return remarks;

  const verdict::ScriptPointer commands = script();
  FailedRun run{snapshot,
                *commands,
                program.end,
                program.result.preload,
                part.addresses.of_agents,
                script::selects_at_start(*commands, program.end.name),
                part.program != nullptr};
  std::ranges::copy(program.end.fixed_addresses, std::back_inserter(run.addresses));
  std::ranges::move(advise(run), std::back_inserter(remarks.advice));
  return remarks;
}

void Session::write_records(std::function<void()> done) {
  if (facts({}).program_runs) fail(live::Origin::end_unseen);
  if (!context_.recorder) return done();
  std::vector<std::string> recordings;
  std::map<std::string, std::shared_ptr<const Program>> programs;
  support::Lock lock(mutex_);
  const std::shared_ptr<live::Origin> own = parts_.front().origin;
  for (const Part& part : parts_) {
    for (std::string& recording : part.origin->take_recordings()) {
      programs.emplace(recording, part.program);
      recordings.push_back(std::move(recording));
    }
  }
  lock.unlock();

  mock::Verdict whole = snapshot(agents(), Detail::overview).verdict;
  if (is_unclosed_ && whole.passed()) {
    const mock::Reason reason{mock::Reason::under_way, 0, "the server stopped before the session was closed",
                              mock::State::pending};
    whole = {mock::State::pending, {reason}};
  }
  auto change = [programs = std::move(programs), verdict = std::move(whole)](const std::string& recording,
                                                                             recording::RunRecord& record) {
    record.set_verdict(verdict);
    record.failure = failure_of_run(verdict);
    const std::shared_ptr<const Program>& program = programs.at(recording);
    if (!program) return;
    const ProgramEnd& end = program->end;
    record.program = {end.name, end.status, end.duration_ns, end.peak_memory};
    if (end.failure || program->result.lost_data)
      record.failure = end.failure ? end.failure : program->result.lost_data;
    if (record.failure && verdict.state != mock::State::failed)
      record.verdict = {mock::State::failed, {{mock::Reason::run_failed, 0, *record.failure}}};
  };
  // A disk that was too full for a recording is no second failure.
  auto finish = [&context = context_, own, has_failed = facts({}).failed_recordings > 0,
                 done = std::move(done)](const support::Failure& failure) {
    if (failure && !has_failed) {
      context.note_failed_record(*failure);
      ++own->failed_recordings;
    }
    done();
  };
  context_.recorder->amend(std::move(recordings), std::move(change), std::move(finish));
}

mock::Snapshot Session::settle() {
  mock::Snapshot whole = snapshot(agents(), Detail::all);
  auto over = std::make_shared<Last>(Last{whole, remarks(whole), peers_in(context_.ledger.count(agents()))});
  over->snapshot.agents.clear();
  {
    const support::Lock lock(mutex_);
    last_ = std::move(over);
    script_ = verdict::settled_script();
    parts_ = std::vector<Part>();
  }
  context_.ledger.end_session(token_, [&](const ledger::Record& record) { return verdict::settled(record, whole); });
  return whole;
}

}  // namespace gatord::session
