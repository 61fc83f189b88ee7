// Edits that might cure one mistake, the likeliest first. None is trusted until it has been tried.
#pragma once

#include "driver/cures/version.h"

namespace cubesim::cures {

using Proposals = std::vector<Edits>;

// mend_flags.cc: for a flag between pipes whose sets and waits do not pair up.
Proposals mend_flag(const Version& version, const Channel& channel, int id);
// The sets before, and the waits after, that a channel's flags lack.
Edits priming_and_draining(const Version& version, const Channel& channel);

// order_pipes.cc: for two lines of one core that race, or overlap in their pipe. `one` is not after `other`.
struct PipeProposal {
  Edits edits;
  std::vector<Channel> rings;  // which are still to be primed and drained
};
std::vector<PipeProposal> order_pipes(const Version& version, const Chip& chip, int one, int other);

// order_cores.cc: the same for flags between cores, and for lines that race on two cores.
Proposals mend_counter(const Version& version, const Counter& counter);
Edits priming_and_draining(const Version& version, const Counter& counter);
Proposals order_cores(const Version& version, int one, int other);

}  // namespace cubesim::cures
