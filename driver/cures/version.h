// One state of the program under repair, with all that is known about it.
#pragma once

#include "driver/cures/draft.h"
#include "driver/cures/outline.h"
#include "driver/cures/tally.h"
#include "sim/checks/findings.h"

namespace cubesim::cures {

struct Version {
  Version(Draft edited, const Notation& spelling, const Program& original, const CoreSpec& chip);

  const Notation& notation;
  Draft draft;
  Program program;
  Outline outline;
  Tally tally;
  std::vector<Finding> findings;  // once it has been run

  // The lines of the span that run, and pass the test.
  std::vector<int> lines_in(const Span& span, const std::function<bool(const LineUse&)>& test) const;
  std::vector<int> lines_where(const std::function<bool(const LineUse&)>& test) const;
  // The outermost statements around the first and the last of some lines, of which there must be one.
  const Span& opening(const std::vector<int>& lines) const { return outline.at(lines.front())->outermost(); }
  const Span& closing(const std::vector<int>& lines) const { return outline.at(lines.back())->outermost(); }
  // Nothing if one of the lines holds more than its one statement.
  Edits removal_of(const std::vector<int>& lines) const;

  // The ids that a channel's flags take in this run, or name in code that did not run.
  Ids taken_ids(const Channel& channel) const;
  Ids taken_cross_ids(size_t kernel) const;
  void for_each_instruction_of(const Section& section,
                               const std::function<void(const Instruction&, int line)>& visit) const;
};

}  // namespace cubesim::cures
