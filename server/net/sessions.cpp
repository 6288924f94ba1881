#include "server/net/sessions.hpp"

#include <algorithm>
#include <atomic>
#include <random>
#include <stdexcept>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/model/labels.hpp"
#include "server/net/reception.hpp"
#include "server/script/parser.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::net {
namespace {

std::string random_digits() { return fmt::format("{:08x}", std::random_device()()); }

verdict::ScriptPointer script_of_session(const mock::SessionOptions& options) {
  script::Script script =
      script::parse_script(options.commands, options.commands_name, script::Syntax::strict, options.allow);
  script.like_gatord = options.like_gatord;
  script.is_of_session = true;
  return std::make_shared<const script::Script>(std::move(script));
}

}  // namespace

struct Sessions::Entry {
  std::shared_ptr<Session> session;
  Session::Annotations annotations{};
  std::string host;
  bool is_of_run = false;
  std::atomic<std::size_t> uses = 0;
  std::atomic<support::Clock::time_point> last_use = support::Clock::now();

  // The rest belongs to the reader's thread.
  std::map<PartNumber, std::unique_ptr<Reception>> receptions;  ///< Until each has stopped.
  std::map<PartNumber, std::uint64_t> missed_before_claim;
  bool is_closing = false;
};

Sessions::Sessions(Commons& commons, Reception& own)
    : commons_(commons), own_(own), prefix_(random_digits() + '-'), sweep_timer_(commons.context.reader) {}

std::shared_ptr<session::Session> Sessions::open(Request request) {
  mock::SessionOptions& options = request.options;
  model::check_labels(options.labels);
  options.labels.insert(commons_.context.options.labels.begin(), commons_.context.options.labels.end());
  // A name server can take long, so it is asked here and not on the reader's thread.
  for (std::string& address : options.listen) address = sockets::with_numeric_host(sockets::Address(address));
  const std::string token = prefix_ + random_digits() + random_digits();
  const auto entry = std::make_shared<Entry>();
  entry->session = std::make_shared<Session>(
      commons_.context, Session::Setup{token, options.labels, script_of_session(options), request.agents_wanted});
  entry->annotations = request.annotations;
  entry->host = request.host;
  entry->is_of_run = request.runs_program;
  commons_.ask([&] {
    const std::size_t limit = commons_.context.options.limits.max_sessions;
    if (is_stopping_) throw NoRoomForSession("the server is stopping, and opens no more sessions");
    if (open_.size() >= limit)
      throw NoRoomForSession(fmt::format("the limit of {} open sessions is reached (--max-sessions)", limit));
    add_part(*entry, options.listen, request.runs_program);
    if (open_.empty()) sweep_later();
    open_.emplace(token, entry);
    const support::Lock lock(mutex_);
    known_.emplace(token, entry);
  });
  commons_.context.log(protocol::Severity::note,
                       fmt::format("session {} opened on {}", token, entry->session->address()));
  return entry->session;
}

session::PartNumber Sessions::add_part(Entry& entry, std::vector<std::string> listen, bool runs_program) {
  Listeners::Wanted wanted{std::move(listen), entry.annotations == Session::Annotations::local};
  if (entry.annotations == Session::Annotations::remote) wanted.annotation_ports.assign(2, entry.host + ":0");
  std::shared_ptr<live::Origin> origin = entry.session->next_origin(runs_program, entry.annotations);
  auto reception = std::make_unique<Reception>(commons_, origin, Reception::Setup{std::move(wanted)});
  const PartNumber part = entry.session->add_part(std::move(origin), reception->addresses());
  entry.receptions.emplace(part, std::move(reception));
  return part;
}

std::shared_ptr<session::Session> Sessions::use(const std::string& token) const {
  const support::Lock lock(mutex_);
  const auto found = known_.find(token);
  if (found == known_.end() && token.starts_with(prefix_))
    throw UnknownSession("this server does not know the session " + protocol::excerpt(token) +
                         ", or closed it too long ago");
  if (found == known_.end())
    throw UnknownSession("this server never opened the session " + protocol::excerpt(token) +
                         "; it may be from before a restart");
  const EntryPointer& entry = found->second;
  ++entry->uses;
  return {entry->session.get(), [entry](Session* /*session*/) {
            entry->last_use = support::Clock::now();
            --entry->uses;
          }};
}

std::vector<std::shared_ptr<const session::Session>> Sessions::list_open() const {
  std::vector<std::shared_ptr<const Session>> sessions;
  const support::Lock lock(mutex_);
  for (const auto& [token, entry] : known_) {
    if (!entry->session->has_ended()) sessions.push_back(entry->session);
  }
  return sessions;
}

Sessions::EntryPointer Sessions::open_entry(const Session& session) const {
  const auto found = open_.find(session.token());
  if (found == open_.end() || found->second->is_closing) throw std::invalid_argument("the session is closed");
  return found->second;
}

session::PartNumber Sessions::add_program(const Session& session) {
  return commons_.ask([&] {
    const EntryPointer entry = open_entry(session);
    return add_part(*entry, {entry->host + ":0"}, true);
  });
}

bool Sessions::claim(const Session& session, PartNumber part, support::ProcessId process) {
  return commons_.ask([&] {
    const EntryPointer entry = open_entry(session);
    const auto reception = entry->receptions.find(part);
    if (reception == entry->receptions.end() || reception->second->is_stopping()) return false;
    if (!commons_.claims.add(process, reception->second->roster())) return false;
    entry->missed_before_claim.try_emplace(part, commons_.claims.missed());
    return true;
  });
}

bool Sessions::has_missed_a_peer(const Session& session, PartNumber part) const {
  return commons_.ask([&] {
    const EntryPointer entry = open_entry(session);
    const auto before = entry->missed_before_claim.find(part);
    return before != entry->missed_before_claim.end() && before->second != commons_.claims.missed();
  });
}

bool Sessions::stop_part(const Session& session, PartNumber part) {
  return commons_.ask([&] {
    const EntryPointer entry = open_entry(session);
    if (!entry->receptions.contains(part)) return true;
    begin_stop(entry, part, ingest::Ending::by_stop);
    return false;
  });
}

bool Sessions::close(const Session& session) {
  return commons_.ask([&] {
    const auto found = open_.find(session.token());
    if (found == open_.end()) return true;
    begin_close(found->second, ingest::Ending::by_stop);
    return false;
  });
}

std::vector<Reception*> Sessions::receptions(const std::string& token) const {
  std::vector<Reception*> found;
  const auto [first, end] = token.empty() ? std::pair(open_.begin(), open_.end()) : open_.equal_range(token);
  for (auto entry = first; entry != end; ++entry) {
    for (const auto& [part, reception] : entry->second->receptions) found.push_back(reception.get());
  }
  return found;
}

bool Sessions::was_in_use(Entry& entry, support::Duration within) const {
  const auto now = support::Clock::now();
  const auto has_peer = [](const auto& part) { return !part.second->roster().is_empty(); };
  const auto has_process = [this](const auto& part) {
    return commons_.claims.has_living_process(part.second->roster());
  };
  if (entry.uses > 0 || std::ranges::any_of(entry.receptions, has_peer)) entry.last_use = now;
  // Looking for processes costs more, so it is left until it matters.
  return now - entry.last_use.load() < within || std::ranges::any_of(entry.receptions, has_process);
}

Sessions::Use Sessions::recent_use() {
  Use use;
  for (const auto& [token, entry] : open_) {
    if (!was_in_use(*entry, idle_time_at_stop)) continue;
    use.by_any = true;
    if (entry->is_of_run) use.by_run = true;
  }
  return use;
}

void Sessions::sweep_later() {
  sweep_timer_.expires_after(std::chrono::milliseconds(250));
  sweep_timer_.async_wait([this](sockets::ErrorCode cancelled) {
    if (cancelled) return;
    const support::Duration timeout = commons_.context.options.limits.session_timeout;
    for (const auto& [token, entry] : open_) {
      if (entry->is_closing || was_in_use(*entry, timeout)) continue;
      entry->session->fail(fmt::format("the session expired after {} without an agent or a request (--session-timeout)",
                                       support::format_duration(timeout)));
      begin_close(entry, ingest::Ending::by_stop);
    }
    // Nothing else tells a server that waits to stop that its sessions have fallen idle.
    if (is_stopping_) commons_.context.changes.announce();
    if (!open_.empty()) sweep_later();
  });
}

void Sessions::begin_stop(const EntryPointer& entry, PartNumber part, ingest::Ending cause) {
  Reception& reception = *entry->receptions.at(part);
  if (reception.is_stopping()) return;
  // Some of those that wait at the server's own addresses can be claimed by this part.
  own_.accept_waiting();
  const auto release = [this, entry, part] {
    entry->receptions.erase(part);
    commons_.context.changes.announce();
    settle_if_stopped(entry);
  };
  reception.stop(cause, [this, release] { post(commons_.context.reader, release); });
}

void Sessions::begin_close(const EntryPointer& entry, ingest::Ending cause) {
  entry->is_closing = true;
  for (const auto& [part, reception] : entry->receptions) begin_stop(entry, part, cause);
  settle_if_stopped(entry);
}

void Sessions::settle_if_stopped(const EntryPointer& entry) {
  if (!entry->is_closing || !entry->receptions.empty() || entry->session->has_ended()) return;
  entry->session->note_end();
  live::Context& context = commons_.context;
  const auto settle = [this, &context, entry] {
    mock::Snapshot last = entry->session->settle();
    // Their figures can be large, and are not to be freed by the reader.
    last.agents_dropped += std::exchange(last.agents, {}).size();
    post(context.reader, [this, entry, last = std::move(last)] { retire(entry, last); });
  };
  post(context.judge, [&context, entry, settle] {
    entry->session->write_records([&context, settle] { post(context.judge, settle); });
  });
}

std::deque<Sessions::Failure> Sessions::recent_failures() const {
  const support::Lock lock(mutex_);
  return recent_failures_;
}

void Sessions::forget_failures() {
  const support::Lock lock(mutex_);
  failures_ = 0;
  recent_failures_.clear();
}

void Sessions::retire(const EntryPointer& entry, const mock::Snapshot& last) {
  constexpr std::size_t most_closed = 1024;
  constexpr std::size_t most_weight = 1U << 16;
  const std::string& token = entry->session->token();
  commons_.context.log(protocol::Severity::note,
                       fmt::format("session {} closed: {}", token, name_of(last.verdict.state)));
  if (!last.passed() && last.left() > 0) {
    const support::Lock lock(mutex_);
    ++failures_;
    recent_failures_.push_front({token, entry->session->labels(), last.verdict.reasons.front().message});
    if (recent_failures_.size() > most_recent_failures) recent_failures_.pop_back();
  }
  open_.erase(token);
  closed_.emplace_back(token, last.verdict.reasons.size() + last.unjudged.size() + last.agent_counts.size());
  closed_weight_ += closed_.back().second;
  while (closed_.size() > most_closed || (closed_weight_ > most_weight && closed_.size() > 1)) {
    closed_weight_ -= closed_.front().second;
    const support::Lock lock(mutex_);
    known_.erase(closed_.front().first);
    closed_.pop_front();
  }
  commons_.context.changes.announce();
  if (open_.empty() && on_all_closed_) std::exchange(on_all_closed_, nullptr)();
}

void Sessions::close_all(ingest::Ending cause, std::function<void()> on_closed) {
  refuse_new();
  if (open_.empty()) return on_closed();
  on_all_closed_ = std::move(on_closed);
  for (const auto& [token, entry] : open_) {
    if (!entry->is_closing) entry->session->note_unclosed();
    begin_close(entry, cause);
  }
}

}  // namespace gatord::net
