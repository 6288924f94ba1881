#pragma once

#include "client-sim/preload/session.hpp"

namespace gatord::preload {

/// Waits until the send thread has written every packet that is in a buffer now. False if the wait ran out.
bool drain_buffers(Session& session);

}  // namespace gatord::preload
