// Ctrl-C. Long loops poll, and unwind with Interrupted, so that drafts and workers are cleaned up.
#pragma once

namespace cubesim {

// Safe to call from a signal handler.
void request_interrupt(bool requested = true);
void poll_interrupt();

}  // namespace cubesim
