"""Says whether a kernel races or hangs, as it is or once some of its synchronisation is deleted."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from .instructions import Access, Instruction
from .ordering import END, START, Ordering

SETS_AND_WAITS = {"set_flag", "wait_flag", "cross_set", "cross_wait"}
LONG_RESULT_BYTES = 4096


class Verdict(NamedTuple):
    hangs: bool
    races: list  # of Conflicts
    unfenced_lines: set  # of vector instructions that would need a barrier on A2
    contested: bool  # if so, the rest holds for only one of the orders in which cross flags can be taken

    @property
    def racing_lines(self):
        return {race.lines for race in self.races}

    @property
    def name(self):
        return "hang" if self.hangs else "race" if self.races else "harmless"


class Conflict(NamedTuple):
    first: Instruction
    second: Instruction
    first_access: Access
    second_access: Access

    @property
    def lines(self):
        return frozenset((self.first.line, self.second.line))

    @property
    def space(self):
        return self.first_access.memory[1]

    @property
    def across_pipes(self):
        return (self.first.owner, self.first.pipe) != (self.second.owner, self.second.pipe)

    @property
    def needs_vector_barrier(self):
        if self.across_pipes or self.first.pipe != "vector":
            return False
        result = self.first_access.bytes
        only_reads_it_all = not self.second_access.writes and self.second_access.bytes == result
        return not (only_reads_it_all and len(result) >= LONG_RESULT_BYTES)

    def is_unordered(self, ordering):
        first, second = self.first, self.second
        if first not in ordering.run or second not in ordering.run:
            return False
        # Blocks are independent, and a flag for all cores joins only those that run at one time.
        if first.wave != second.wave:
            return True
        # One pipe's start precedes another's, but its end does not, only by the unit flag. That is enough in L0C.
        event = START if self.space == "l0c" else END
        return not ordering.precedes(first, event, second) and not ordering.precedes(second, event, first)


def clash(one, other):
    commute = one.atomic is not None and one.atomic == other.atomic
    return (one.writes or other.writes) and not commute and not one.bytes.isdisjoint(other.bytes)


def conflicts(instructions):
    """Each two instructions, the earlier in the list first, with the accesses that clash."""
    by_memory = defaultdict(list)
    for each in instructions:
        for access in each.accesses:
            # To the next block on a core, its buffers are new.
            by_memory[access.memory, None if access.memory[0] == "gm" else each.wave].append((each, access))
    for accesses in by_memory.values():
        for (first, one), (second, other) in combinations(accesses, 2):
            if first is not second and clash(one, other):
                yield Conflict(first, second, one, other)


class Oracle:
    def __init__(self, instructions):
        self.instructions = instructions
        # Deleting a set or a wait moves no access, so the conflicts are the same in every mutant.
        self.conflicts = [each for each in conflicts(instructions) if each.across_pipes or each.needs_vector_barrier]

    def deletions(self):
        """The lines of each set, of each wait, and of each set together with a wait that takes it."""
        singles = {(each.line,) for each in self.instructions if each.opcode in SETS_AND_WAITS}
        pairs = {(setter.line, wait.line) for setter, wait in Ordering(self.instructions).matches}
        return sorted(singles | pairs)

    def judge(self, deleted_lines=()):
        kept = [each for each in self.instructions if each.line not in deleted_lines]
        ordering = Ordering(kept)
        unordered = [each for each in self.conflicts if each.is_unordered(ordering)]
        return Verdict(
            hangs=len(ordering.run) < len(kept),
            races=[each for each in unordered if each.across_pipes],
            unfenced_lines={each.lines for each in unordered if each.needs_vector_barrier},
            contested=ordering.counter_is_contested(),
        )
