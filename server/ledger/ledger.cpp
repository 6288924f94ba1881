#include "server/ledger/ledger.hpp"

#include <algorithm>
#include <tuple>

#include "server/model/labels.hpp"
#include "server/model/memory.hpp"

namespace gatord::ledger {
namespace {

bool has_outcome(const Facts& facts, LineOutcome outcome) {
  return std::ranges::any_of(facts.lines, [outcome](std::uint8_t line) { return (line & outcome) != 0; });
}

/// Records with the same fate can be added up, and still be counted as passed or failed.
auto fate_of(const Record& record) {
  const Facts& facts = *record.facts;
  const bool has_failed = !facts.faults.empty() || has_outcome(facts, failed);
  return std::tuple(record.stage, record.speaks, facts.script.get(), has_failed,
                    !has_failed && has_outcome(facts, lacks_subject));
}

/// Most agents end alike, and can share their facts.
bool are_alike(const Record& a, const Record& b) {
  const auto parts = [](const Facts& facts) { return std::tie(facts.script, facts.lines, facts.sections); };
  return a.is_agent() && b.is_agent() && a.facts->faults.empty() && b.facts->faults.empty() &&
         parts(*a.facts) == parts(*b.facts);
}

void add_facts(Facts& sum, const Facts& more) {
  for (std::size_t line = 0; line < more.lines.size(); ++line) sum.lines[line] |= more.lines[line];
  for (std::size_t section = 0; section < more.sections.size(); ++section)
    sum.sections[section] += more.sections[section];
  for (const mock::Reason& fault : more.faults) {
    if (std::ranges::count(sum.faults, fault.code, &mock::Reason::code) == 0) sum.faults.push_back(fault);
  }
}

/// A record in a selection that the ledger cannot give by itself.
struct Unfinished {
  std::size_t position;
  std::shared_ptr<const Ledger::Source> source;
  std::optional<std::uint32_t> warmup;
  std::shared_future<Record> answer{};
};

void complete(std::vector<Record>& records, std::vector<Unfinished>& unfinished, Ledger::Detail detail) {
  // Asking one agent at a time would wait for each in turn. Asking all at once would put thousands of snapshots in
  // front of the decoding.
  constexpr std::size_t most_asked = 32;
  std::size_t asked = 0;
  for (std::size_t next = 0; next < unfinished.size(); ++next) {
    for (; asked < std::min(unfinished.size(), next + most_asked); ++asked) {
      Unfinished& later = unfinished[asked];
      if (later.source) later.answer = (*later.source)(detail);
    }
    const Unfinished& current = unfinished[next];
    Record& record = records[current.position];
    if (current.source) record = current.answer.get();
    if (!current.warmup || !record.agent) continue;
    auto agent = std::make_shared<mock::Agent>(*record.agent);
    agent->warmup = *current.warmup;
    record.agent = std::move(agent);
  }
}

}  // namespace

bool Ledger::is_chosen(const Entry& entry, const mock::Choice& choice) {
  // A peer without an id has come after every mark.
  const mock::AgentId last = entry.record.id != 0 ? entry.record.id : UINT64_MAX;
  const mock::AgentId first = entry.first_id != 0 ? entry.first_id : last;
  if (choice.session && *choice.session != entry.tags->session) return false;
  if (entry.is_forgotten && !choice.since && !choice.session) return false;
  if (choice.agent && (*choice.agent < first || *choice.agent > last)) return false;
  if (choice.since && last <= *choice.since) return false;
  const bool is_sum = entry.first_id != 0;
  return is_sum || (entry.identity.fits(choice) && model::has_labels(entry.tags->labels, choice.where));
}

std::size_t Ledger::memory_of_facts(const Entry& entry) {
  const Facts& facts = *entry.record.facts;
  std::size_t size = sizeof entry + (entry.identity.process ? entry.identity.process->size() : 0) + sizeof facts +
                     facts.lines.size() + facts.sections.size() * sizeof(std::uint64_t) + facts.rejection.peer.size() +
                     facts.rejection.reason.size() + entry.tags->session.size() + model::memory_of(entry.tags->labels);
  for (const mock::Reason& fault : facts.faults) size += sizeof fault + fault.message.size();
  return size;
}

template <class Visit>
void Ledger::visit_all(const mock::Choice& choice, Visit visit) const {
  for (const Entry& sum : sums_) visit(sum, nullptr);
  for (const Entry& entry : with_facts_) visit(entry, nullptr);
  const auto [first, end] = choice.agent ? entries_.equal_range(*choice.agent)
                                         : std::pair(entries_.upper_bound(choice.since.value_or(0)), entries_.end());
  for (auto entry = first; entry != end; ++entry) visit(entry->second, &entry->second);
  for (const auto& [ticket, entry] : arriving_) visit(entry, nullptr);
}

Ledger::Ticket Ledger::add(mock::Protocol speaks, Identity identity, Tags tags) {
  const bool is_in_session = !tags.session.empty();
  const support::Lock lock(mutex_);
  if (tags != *last_tags_) last_tags_ = std::make_shared<const Tags>(std::move(tags));
  arriving_.emplace_hint(arriving_.end(), ++last_ticket_,
                         Entry{{Stage::silent, speaks}, std::move(identity), last_tags_, is_in_session});
  return last_ticket_;
}

void Ledger::note_handshake(Ticket ticket) {
  const support::Lock lock(mutex_);
  arriving_.at(ticket).record.stage = Stage::handshaking;
}

mock::AgentId Ledger::number_while_locked(Entry& entry) {
  if (entry.record.id == 0) entry.record.id = ++last_id_;
  return entry.record.id;
}

mock::AgentId Ledger::number(Ticket ticket) {
  const support::Lock lock(mutex_);
  return number_while_locked(arriving_.at(ticket));
}

Ledger::Entry Ledger::take_arrived(Ticket ticket, Identity identity) {
  Entry entry = std::move(arriving_.extract(ticket).mapped());
  entry.identity = std::move(identity);
  number_while_locked(entry);
  ++remembered_;
  return entry;
}

void Ledger::admit(Ticket ticket, Identity identity, Source source) {
  const support::Lock lock(mutex_);
  FullEntry entry{take_arrived(ticket, std::move(identity))};
  entry.record.stage = Stage::connected;
  entry.source = std::make_shared<const Source>(std::move(source));
  const mock::AgentId id = entry.record.id;
  entries_.emplace_hint(entries_.end(), id, std::move(entry));
  ++admitted_;
}

void Ledger::lose(Ticket ticket, Identity identity, Record record) {
  const support::Lock lock(mutex_);
  Entry entry = take_arrived(ticket, std::move(identity));
  entry.record = std::move(record);
  keep_facts(std::move(entry));
}

void Ledger::reject(Ticket ticket, mock::Rejection stray) {
  const support::Lock lock(mutex_);
  std::string session = arriving_.extract(ticket).mapped().tags->session;
  ++stray_count_;
  if (strays_.size() == kept_strays) strays_.pop_front();
  strays_.push_back({last_id_, std::move(session), std::move(stray)});
}

void Ledger::withdraw(Ticket ticket) {
  const support::Lock lock(mutex_);
  arriving_.erase(ticket);
}

void Ledger::finish(Record record) {
  const std::size_t memory = model::memory_of(*record.agent);
  const std::size_t directory_memory = model::memory_of(*record.agent->directory);
  Garbage garbage;
  std::shared_ptr<const Source> source;
  const support::Lock lock(mutex_);
  FullEntry& entry = entries_.at(record.id);
  source.swap(entry.source);
  entry.record = std::move(record);
  entry.memory = memory;
  figure_memory_ += memory;
  DirectoryUse& directory = directories_[entry.record.agent->directory.get()];
  if (directory.agents == 0) figure_memory_ += directory_memory;
  directory = {directory.agents + 1, directory_memory};

  with_figures_.push_back({entry.record.id, entry.is_in_open_session});
  if (with_figures_.size() > agents_with_history)
    drop_history(entries_.at(with_figures_[with_figures_.size() - 1 - agents_with_history].id), garbage);
  while (with_figures_.size() > bounds_.agents || (figure_memory_ > bounds_.memory && with_figures_.size() > 1))
    drop_oldest_figures(garbage);
}

void Ledger::end_session(const std::string& session, const std::function<Record(const Record&)>& settled) {
  const support::Lock lock(mutex_);
  const auto settle = [&](Entry& entry) {
    entry.record = settled(entry.record);
    entry.is_in_open_session = false;
  };
  for (Departure& departure : with_figures_) {
    if (!departure.is_in_open_session || entries_.at(departure.id).tags->session != session) continue;
    settle(entries_.at(departure.id));
    departure.is_in_open_session = false;
  }
  for (Entry& entry : with_facts_) {
    if (!entry.is_in_open_session || entry.tags->session != session) continue;
    fact_memory_ -= memory_of_facts(entry);
    settle(entry);
    fact_memory_ += memory_of_facts(entry);
  }
  for (Entry& sum : std::exchange(sums_, {})) {
    if (sum.tags->session == session) settle(sum);
    add_to_sum(std::move(sum));
  }
}

void Ledger::drop_history(FullEntry& entry, Garbage& garbage) {
  const auto has_history = [](const mock::Series& series) { return !series.history.empty(); };
  if (std::ranges::none_of(entry.record.agent->series, has_history)) return;
  mock::Agent lean = *entry.record.agent;
  for (mock::Series& series : lean.series) series.history = std::vector<mock::HistoryPoint>();
  figure_memory_ -= entry.memory;
  entry.memory = model::memory_of(lean);
  figure_memory_ += entry.memory;
  garbage.push_back(std::exchange(entry.record.agent, std::make_shared<const mock::Agent>(std::move(lean))));
}

void Ledger::drop_oldest_figures(Garbage& garbage) {
  const auto latest = with_figures_.end() - 1;
  auto oldest = std::ranges::find(with_figures_.begin(), latest, false, &Departure::is_in_open_session);
  if (oldest == latest) oldest = with_figures_.begin();
  drop_figures(oldest->id, garbage);
  with_figures_.erase(oldest);
}

void Ledger::drop_figures(mock::AgentId id, Garbage& garbage) {
  FullEntry entry = std::move(entries_.extract(id).mapped());
  figure_memory_ -= entry.memory;
  const auto directory = directories_.find(entry.record.agent->directory.get());
  --directory->second.agents;
  if (directory->second.agents == 0) {
    figure_memory_ -= directory->second.memory;
    directories_.erase(directory);
  }
  garbage.push_back(std::exchange(entry.record.agent, nullptr));
  keep_facts({std::move(entry.record), std::move(entry.identity), std::move(entry.tags), entry.is_in_open_session});
}

void Ledger::keep_facts(Entry entry) {
  if (!with_facts_.empty() && are_alike(with_facts_.back().record, entry.record))
    entry.record.facts = with_facts_.back().record.facts;
  fact_memory_ += memory_of_facts(entry);
  with_facts_.push_back(std::move(entry));
  while (with_facts_.size() > bounds_.records || fact_memory_ > bounds_.record_memory) {
    fact_memory_ -= memory_of_facts(with_facts_.front());
    add_to_sum(std::move(with_facts_.front()));
    with_facts_.pop_front();
  }
}

void Ledger::add_to_sum(Entry entry) {
  if (entry.first_id == 0) entry.first_id = entry.record.id;
  entry.identity = {};
  entry.tags = std::make_shared<const Tags>(Tags{entry.is_in_open_session ? entry.tags->session : ""});
  const auto fate = fate_of(entry.record);
  const auto sum = std::ranges::find_if(sums_, [&](const Entry& other) {
    return other.is_forgotten == entry.is_forgotten && fate_of(other.record) == fate;
  });
  if (sum == sums_.end()) return sums_.push_back(std::move(entry));
  auto facts = std::make_shared<Facts>(*sum->record.facts);
  add_facts(*facts, *entry.record.facts);
  sum->record.facts = std::move(facts);
  sum->record.count += entry.record.count;
  sum->record.id = std::max(sum->record.id, entry.record.id);
  sum->first_id = std::min(sum->first_id, entry.first_id);
}

mock::AgentId Ledger::mark() {
  const support::Lock lock(mutex_);
  for (auto& [ticket, entry] : arriving_) number_while_locked(entry);
  return last_id_;
}

std::uint64_t Ledger::reset() {
  Garbage garbage;
  const support::Lock lock(mutex_);
  for (const Departure departure : std::exchange(with_figures_, {})) {
    if (departure.is_in_open_session)
      with_figures_.push_back(departure);
    else
      drop_figures(departure.id, garbage);
  }
  std::uint64_t agents = 0;
  std::uint64_t peers = 0;
  const auto forget = [&](Entry& entry) {
    if (entry.is_forgotten || entry.is_in_open_session) return;
    entry.is_forgotten = true;
    peers += entry.record.count;
    if (entry.record.is_agent()) agents += entry.record.count;
  };
  for (Entry& entry : with_facts_) forget(entry);
  for (Entry& sum : std::exchange(sums_, {})) {
    forget(sum);
    add_to_sum(std::move(sum));
  }
  remembered_ -= peers;
  stray_count_ = 0;
  strays_.clear();
  return agents;
}

std::size_t Ledger::set_warmup(const mock::Choice& choice, std::uint32_t inferences) {
  const support::Lock lock(mutex_);
  std::size_t count = 0;
  for (auto& [id, entry] : entries_) {
    if (!is_chosen(entry, choice)) continue;
    entry.warmup = inferences;
    ++count;
  }
  return count;
}

Selection Ledger::select(const mock::Choice& choice, Detail detail) const {
  Selection selection{.choice = choice};
  std::vector<Unfinished> unfinished;
  std::uint64_t remembered = 0;
  support::Lock lock(mutex_);
  visit_all(choice, [&](const Entry& entry, const FullEntry* full) {
    if (!is_chosen(entry, choice)) return;
    if (entry.first_id != 0 && !takes_all_from(choice, entry.first_id)) {
      selection.unsure += entry.record.count;
      return;
    }
    if (entry.record.stage >= Stage::connected && !entry.is_forgotten) remembered += entry.record.count;
    if (full != nullptr && (full->source || full->warmup))
      unfinished.push_back({selection.records.size(), full->source, full->warmup});
    selection.records.push_back(entry.record);
  });
  selection.is_whole = choice.session ? takes_all_from(choice, 1) : remembered == remembered_;
  for (const auto& [after, session, stray] : strays_) {
    if (choice.session.value_or(session) == session && takes_all_from(choice, after + 1))
      selection.strays.push_back(stray);
  }
  selection.stray_count = !choice.session && takes_all_from(choice, 1) ? stray_count_ : selection.strays.size();
  lock.unlock();

  complete(selection.records, unfinished, detail);
  const auto by_id = [](const Record& record) { return record.id != 0 ? record.id : UINT64_MAX; };
  if (!std::ranges::is_sorted(selection.records, {}, by_id)) std::ranges::stable_sort(selection.records, {}, by_id);
  return selection;
}

Ledger::Census Ledger::count(const mock::Choice& choice) const {
  Census census;
  const support::Lock lock(mutex_);
  visit_all(choice, [&](const Entry& entry, const FullEntry* /*full*/) {
    if (!is_chosen(entry, choice)) return;
    const Record& record = entry.record;
    if (record.stage == Stage::silent) ++census.silent;
    if (record.stage == Stage::handshaking) ++census.handshaking;
    if (record.stage == Stage::connected) ++census.connected;
    if (record.stage == Stage::left) census.left += record.count;
    if (record.stage == Stage::lost) census.lost += record.count;
  });
  return census;
}

mock::AgentId Ledger::latest() const {
  const support::Lock lock(mutex_);
  return last_id_;
}

std::uint64_t Ledger::agents_admitted() const {
  const support::Lock lock(mutex_);
  return admitted_;
}

}  // namespace gatord::ledger
