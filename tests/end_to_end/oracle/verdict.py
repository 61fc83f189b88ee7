"""Says whether a kernel races or hangs once some of its synchronisation is deleted."""

from itertools import combinations
from typing import NamedTuple

from .ordering import Ordering

SETS_AND_WAITS = {"set_flag", "wait_flag", "cross_set", "cross_wait"}


class Verdict(NamedTuple):
    hangs: bool
    racing_lines: set  # of frozensets, each the lines of two instructions

    @property
    def name(self):
        return "hang" if self.hangs else "race" if self.racing_lines else "harmless"


def conflict(first, second):
    if (first.core, first.pipe) == (second.core, second.pipe):
        return False
    return any(
        one.memory == other.memory and (one.writes or other.writes) and not one.bytes.isdisjoint(other.bytes)
        for one in first.accesses
        for other in second.accesses
    )


class Oracle:
    def __init__(self, instructions):
        self.instructions = instructions
        # Deleting a set or a wait moves no access, so the conflicts are the same in every mutant.
        accessing = [each for each in instructions if each.accesses]
        self.conflicts = [pair for pair in combinations(accessing, 2) if conflict(*pair)]

    def deletions(self):
        """The lines of each set, of each wait, and of each set together with a wait that takes it."""
        singles = {(each.line,) for each in self.instructions if each.opcode in SETS_AND_WAITS}
        pairs = {(setter.line, wait.line) for setter, wait in Ordering(self.instructions).matches}
        return sorted(singles | pairs)

    def judge(self, deleted_lines=()):
        kept = [each for each in self.instructions if each.line not in deleted_lines]
        before = Ordering(kept).before
        racing_lines = {
            frozenset((first.line, second.line))
            for first, second in self.conflicts
            if first in before and second in before and first not in before[second] and second not in before[first]
        }
        return Verdict(len(before) < len(kept), racing_lines)
