#pragma once

#include <string>

#include "server/http/message.hpp"

namespace gatord::http {

/// Protects a handler on a TCP port from web pages and from other users. Without a token, those are all but the
/// server's own and root.
///
/// A page of another origin shows itself in `Origin`. A page whose own name was pointed at this machine shows itself
/// in `Host`, which must therefore be a loopback name, unless there is a token, which such a page cannot know.
Handler guarded(Handler handler, std::string token);

}  // namespace gatord::http
