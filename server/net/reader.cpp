#include "server/net/reader.hpp"

#include <algorithm>
#include <utility>

namespace gatord::net {

using sockets::Listener;

Reader::Reader(live::Context& context, ReceiveMemory& memory, Guests* guests)
    : context_(context), roster_(context, listeners_, memory, [this] { finish_if_empty(); }) {
  const auto add_parent = [this](sockets::Socket socket, const std::string& /*peer*/) {
    roster_.add_parent(std::move(socket));
  };
  const auto log_error = [this](sockets::ErrorCode error) {
    context_.log(protocol::Severity::error,
                 "cannot accept connections: " + error.message() +
                     ". They wait until others close; `ulimit -n` sets the limit on file descriptors.");
  };
  const Listeners::Handlers handlers{std::bind_front(&Roster::add, &roster_, mock::Protocol::pipe),
                                     std::bind_front(&Roster::add, &roster_, mock::Protocol::annotate), add_parent,
                                     log_error};
  listeners_.open(context.reader, context.options, handlers);
  if (guests != nullptr) listeners_.open_fixed(context.reader, *guests, handlers);
  if (!listeners_.of_annotations.empty()) context.protocols.insert(mock::Protocol::annotate);
}

bool Reader::accept_waiting() {
  const bool is_stopping = phase_ >= Phase::stopping;
  bool has_more = false;
  bool is_stuck = false;
  for (std::list<Listener>* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
    for (Listener& listener : *listeners) {
      if (!is_stopping) listener.accept_waiting(Listener::batch);
      if (!listener.has_waiting()) continue;
      if (is_stopping || listener.is_failing())
        is_stuck = true;
      else
        has_more = true;
    }
  }
  has_backlog_ = is_stuck;
  return has_more;
}

void Reader::stop_accepting() {
  if (phase_ != Phase::accepting) return;
  phase_ = Phase::closing;
  for (Listener& listener : listeners_.of_annotations) listener.accept_waiting(SOMAXCONN);
  roster_.refuse_new_processes();
  close_listeners();
  finish_if_empty();
}

void Reader::close_listeners() {
  for (Listener& listener : listeners_.of_pipe) listener.close_when_empty();
  // The further threads of a process that is connected must still be heard.
  if (roster_.has_annotating_process()) return;
  for (Listener& listener : listeners_.of_annotations) listener.close_when_empty();
}

void Reader::stop(ingest::Ending cause, std::function<void()> on_stopped) {
  phase_ = Phase::stopping;
  on_stopped_ = std::move(on_stopped);
  roster_.stop(cause);
  accept_last();
  finish_if_empty();
}

// An agent can have come, sent everything and gone before it was accepted.
void Reader::accept_last() {
  for (std::list<Listener>* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
    for (Listener& listener : *listeners) {
      listener.stop_accepting();
      listener.accept_waiting(std::min(Listener::batch, roster_.free_places()));
    }
    listeners->remove_if(std::not_fn(&Listener::has_waiting));
  }
}

void Reader::finish_if_empty() {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::uint64_t most_rounds = 1U << 15;
  if (phase_ == Phase::accepting || phase_ == Phase::stopped || !roster_.is_empty()) return;
  ++last_rounds_;
  if (phase_ == Phase::closing) close_listeners();
  if (phase_ == Phase::stopping && last_rounds_ <= most_rounds) accept_last();
  if (!roster_.is_empty()) return;
  has_no_peers_ = true;
  context_.changes.announce();
  if (phase_ != Phase::stopping) return;

  listeners_.of_pipe.splice(listeners_.of_pipe.end(), listeners_.of_annotations);
  for (const Listener& listener : listeners_.of_pipe)
    roster_.add_lost(listener.address(), "connections were still waiting to be accepted at the stop");
  listeners_.of_pipe.clear();
  phase_ = Phase::stopped;
  on_stopped_();
}

}  // namespace gatord::net
