"""The cores of a launch, the blocks that each runs, and whose cross flags reach whom."""

from typing import NamedTuple

SUBBLOCKS = 2
IDS_PER_SUBBLOCK = 16


class Core(NamedTuple):
    """A block runs on the cores of one index."""

    index: int
    subblock: int | None = None  # None is the cube core

    @property
    def is_cube(self):
        return self.subblock is None


class Launch(NamedTuple):
    blocks: int
    cube_cores: int
    per_vector_core: bool

    @property
    def subblocks(self):
        return 1 if self.per_vector_core else SUBBLOCKS

    @property
    def width(self):
        """How many blocks run at one time, as a wave."""
        return min(self.blocks, self.cube_cores * (SUBBLOCKS if self.per_vector_core else 1))

    def cores(self):
        subblocks = [0] if self.per_vector_core else [None, *range(SUBBLOCKS)]
        return [Core(index, subblock) for index in range(self.width) for subblock in subblocks]

    def blocks_of(self, core):
        return range(core.index, self.blocks, self.width)

    def senders(self, receiver, flag):
        """For each scope, the (core, id) that must all be set for this counter of the receiver to go up by one."""
        neighbours = [core for core in self.cores() if core.index == receiver.index]
        senders = {
            "all": [(core, flag) for core in self.cores() if core.is_cube == receiver.is_cube],
            "group": [(core, flag) for core in neighbours if core.is_cube != receiver.is_cube],
        }
        if receiver.is_cube:
            subblock, own_id = divmod(flag, IDS_PER_SUBBLOCK)
            senders["one"] = [(Core(receiver.index, subblock), own_id)]
        else:
            senders["one"] = [(Core(receiver.index), IDS_PER_SUBBLOCK * receiver.subblock + flag)]
            senders["pair"] = [(core, flag) for core in neighbours if not core.is_cube]
        return senders
