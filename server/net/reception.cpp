#include "server/net/reception.hpp"

#include <algorithm>
#include <utility>

#include "server/net/handover.hpp"

namespace gatord::net {

using sockets::Listener;

Reception::Reception(Commons& commons, const std::shared_ptr<live::Origin>& origin, const Setup& setup)
    : commons_(commons),
      roster_(commons, origin, listeners_, [this] { finish_if_empty(); }),
      retry_(commons.context.reader) {
  if (setup.wanted.listen.empty()) throw support::Error("there is no address to listen on");
  auto& io = commons.context.reader;
  listeners_.open(io, setup.wanted, handlers());
  if (setup.has_predecessor)
    open_annotations_when_free(setup.wanted);
  else
    listeners_.open_annotations(io, setup.wanted, handlers());
  if (setup.guests != nullptr) listeners_.open_fixed(io, *setup.guests, handlers());
  if (origin->facts.session.empty())
    commons.own_listeners = &listeners_;
  else if (setup.wanted.private_sockets)
    listeners_.open_for_handovers(io, handlers());
}

Listeners::Handlers Reception::handlers() {
  const auto add = [this](mock::Protocol speaks, sockets::Socket socket, std::string peer) {
    if (Roster* roster = roster_for(socket, peer)) roster->add(speaks, std::move(socket), std::move(peer));
  };
  const auto add_parent = [this](sockets::Socket socket, const std::string& peer) {
    if (Roster* roster = roster_for(socket, peer)) roster->add_parent(std::move(socket));
  };
  const auto log_error = [this](sockets::ErrorCode error) {
    commons_.context.log(protocol::Severity::error,
                         "cannot accept connections: " + error.message() +
                             ". They wait until others close; `ulimit -n` sets the limit on file descriptors.");
  };
  return {std::bind_front(add, mock::Protocol::pipe), std::bind_front(add, mock::Protocol::annotate), add_parent,
          log_error};
}

Roster* Reception::roster_for(sockets::Socket& socket, const std::string& peer) {
  if (commons_.own_listeners != &listeners_ || !is_fixed_socket(peer)) return &roster_;
  if (Roster* owner = commons_.claims.owner_of(sockets::peer_process(socket.native_handle()))) return owner;
  return hand_to_its_session(socket, peer) ? nullptr : &roster_;
}

void Reception::open_annotations_when_free(const Listeners::Wanted& wanted) {
  if (phase_ != Phase::accepting) return;
  if (!support::failure_of([&] { listeners_.open_annotations(commons_.context.reader, wanted, handlers()); })) return;
  retry_.expires_after(std::chrono::milliseconds(50));
  retry_.async_wait([this, wanted](sockets::ErrorCode cancelled) {
    if (!cancelled) open_annotations_when_free(wanted);
  });
}

bool Reception::accept_waiting() {
  bool has_more = false;
  bool is_stuck = false;
  if (listeners_.of_handovers) listeners_.of_handovers->accept_waiting();
  for (std::list<Listener>* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
    for (Listener& listener : *listeners) {
      if (!listener.has_waiting()) continue;
      if (!is_stopping()) listener.accept_waiting(Listener::batch);
      if (!listener.has_waiting()) continue;
      if (is_stopping() || listener.is_failing())
        is_stuck = true;
      else
        has_more = true;
    }
  }
  has_backlog_ = is_stuck;
  return has_more;
}

void Reception::stop_accepting() {
  if (phase_ != Phase::accepting) return;
  phase_ = Phase::closing;
  for (Listener& listener : listeners_.of_annotations) listener.accept_waiting(SOMAXCONN);
  roster_.refuse_new_processes();
  close_listeners();
  finish_if_empty();
}

void Reception::close_listeners() {
  for (Listener& listener : listeners_.of_pipe) listener.close_when_empty();
  // The further threads of a process that is connected must still be heard.
  if (roster_.has_annotating_process()) return;
  for (Listener& listener : listeners_.of_annotations) listener.close_when_empty();
}

void Reception::stop(ingest::Ending cause, std::function<void()> on_stopped) {
  phase_ = Phase::stopping;
  commons_.claims.drop(roster_);
  on_stopped_ = std::move(on_stopped);
  roster_.stop(cause);
  if (listeners_.of_handovers) listeners_.of_handovers->close();
  accept_last();
  finish_if_empty();
}

// An agent can have come, sent everything and gone before it was accepted.
void Reception::accept_last() {
  for (std::list<Listener>* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
    for (Listener& listener : *listeners) {
      listener.stop_accepting();
      listener.accept_waiting(std::min(Listener::batch, roster_.free_places()));
    }
    listeners->remove_if(std::not_fn(&Listener::has_waiting));
  }
}

void Reception::finish_if_empty() {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::uint64_t most_rounds = 1U << 15;
  if (phase_ == Phase::accepting || phase_ == Phase::stopped || !roster_.is_empty()) return;
  ++last_rounds_;
  if (phase_ == Phase::closing) close_listeners();
  if (phase_ == Phase::stopping && last_rounds_ <= most_rounds) accept_last();
  if (!roster_.is_empty()) return;
  has_no_peers_ = true;
  commons_.context.changes.announce();
  if (phase_ != Phase::stopping) return;

  listeners_.of_pipe.splice(listeners_.of_pipe.end(), listeners_.of_annotations);
  for (const Listener& listener : listeners_.of_pipe)
    roster_.add_lost(listener.address(), "connections were still waiting to be accepted at the stop");
  listeners_.of_pipe.clear();
  phase_ = Phase::stopped;
  on_stopped_();
}

}  // namespace gatord::net
