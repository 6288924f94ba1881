#pragma once

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include <boost/asio/post.hpp>

#include "server/live/context.hpp"
#include "server/net/claims.hpp"
#include "server/net/fair_queue.hpp"
#include "server/net/receive_queue.hpp"
#include "server/net/socket_drain.hpp"

namespace gatord::net {

class Listeners;

/// What the receptions of one server share. It belongs to the reader's thread.
struct Commons {
  live::Context& context;
  ReceiveMemory& memory;
  FairQueue turns{context.reader};
  std::size_t agents = 0;  ///< Those that count against the limit.
  Claims claims{};
  Listeners* own_listeners = nullptr;  ///< The server's, where claimed processes come.
  /// For Arm NN that outlives its session or the server, and would abort if it were hung up on.
  std::optional<SocketDrain> drain{};

  /// For any other thread: runs the function on the reader's, and waits for its result.
  template <class Function>
  auto ask(Function function) const {
    std::packaged_task<decltype(function())()> task(function);
    auto result = task.get_future();
    // The task stays here, so that an exception is freed by the thread that reads it.
    await([&task](const std::function<void()>& done) {
      task();
      done();
    });
    return result.get();
  }

  /// The same, and waits until the function's argument has been called.
  void await(const std::function<void(std::function<void()>)>& function) const {
    const auto finished = std::make_shared<std::promise<void>>();
    const std::future<void> done = finished->get_future();
    post(context.reader, std::bind_front(function, [finished] { finished->set_value(); }));
    done.wait();
  }
};

}  // namespace gatord::net
