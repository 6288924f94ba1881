#pragma once

namespace gatord::supervisor {

/// Moves this process into a network namespace of its own, with only loopback. Call it before any thread exists.
/// Throws with what to do if the system does not allow it.
void isolate_network();

}  // namespace gatord::supervisor
