#include "sim/core/buffer_tokens.h"

namespace cubesim {

bool BufferTokens::await(PipeUnit& unit, const Queued& op) const {
  bool release_is_queued = false;
  for (const auto& pipe : pipes_) {
    pipe->queue().for_each([&](const Queued& other) {
      release_is_queued |=
          other.sync == Sync::kReleaseToken && other.flag.id == op.flag.id && other.sequence < op.sequence;
    });
  }
  if (release_is_queued) return false;
  const auto token = releases_.find(op.flag.id);
  if (token == releases_.end()) return true;
  for (const std::deque<Release>& releases : token->second) {
    const auto last = std::find_if(releases.rbegin(), releases.rend(),
                                   [&](const Release& release) { return release.sequence < op.sequence; });
    if (last != releases.rend()) unit.stall_until(last->signal, *op.site);
  }
  return true;
}

int64_t BufferTokens::oldest_queued() const {
  int64_t oldest = INT64_MAX;
  for (const auto& unit : pipes_) {
    if (!unit->empty()) oldest = std::min(oldest, unit->queue().head().sequence);
  }
  return oldest;
}

void BufferTokens::release(const Queued& op, Signal signal) {
  std::deque<Release>& releases = releases_[op.flag.id][op.pipe];
  releases.push_back({op.sequence, std::move(signal)});
  // A pipe's later release stands for its earlier ones, once nothing queued lies between them.
  const int64_t oldest = oldest_queued();
  while (releases.size() > 1 && releases[1].sequence <= oldest) releases.pop_front();
  pipes_.mark_all();
}

}  // namespace cubesim
