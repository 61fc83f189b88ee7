"""An expanded instruction, and which pipe and bytes each kind of instruction uses."""

from dataclasses import dataclass
from typing import NamedTuple

from .launch import Core
from .tiles import bytes_of

SCALAR = "scalar"  # holds the instructions that block the issue of everything later
UNIT_BYTES = 512


class Access(NamedTuple):
    memory: tuple
    writes: bool
    bytes: frozenset
    atomic: tuple | None = None  # its operation and type


@dataclass(eq=False)
class Instruction:
    line: int
    core: Core
    opcode: str
    pipe: str
    wave: int = 0  # how many blocks its core has run before
    flag: object = None  # (source, destination, id) within a core, or the id of a cross flag or a token
    scope: str = ""
    senders: dict | None = None  # of a cross wait, by scope
    awaits_releases: bool = False
    accesses: tuple = ()
    unit_flag: int = 0
    units: frozenset = frozenset()  # the blocks of L0C whose full bits it tests

    @property
    def owner(self):
        """One block's use of one core."""
        return self.wave, self.core


def pipe_of(opcode, out):
    if opcode == "move":
        return "fixpipe" if out.space == "fb" else "mte1"
    if opcode == "fill":
        return "mte2" if out.space == "l1" else "vector"
    if opcode.startswith("v"):
        return "vector"
    return {"load": "mte2", "mmad": "cube", "fixpipe": "fixpipe", "store": "mte3"}[opcode]


def touched(opcode, out, sources, options):
    """The window written, then the windows read."""
    if opcode == "mmad":
        extras = ["side_a", "side_b"] + (["bias"] if options.get("init") else [])
        return [tile.whole_fractals() for tile in (out, *sources, *(options[x] for x in extras if x in options))]
    if opcode.startswith("v"):
        return [out, *sources]
    rows, cols = (sources[0] if opcode in ("store", "fixpipe") else out).extents
    extents = options.get("rows", rows), options.get("cols", cols)
    tiles = [tile.sized(extents) for tile in (out, *sources)]
    if opcode == "move" and out.is_fractal:
        grown = list(map(min, tiles[0].whole_fractals().extents, sources[0].room()))
        return [tile.sized(map(max, extents, grown)) for tile in tiles]
    if opcode == "load":
        tiles[0] = tiles[0].whole_lines()
    if "words" in options:
        tiles.append(options["words"].sized((1, extents[1])))
    return tiles


def memory_of(tile, core):
    if tile.in_gm:
        return "gm", tile.space
    if tile.space != "ub":
        return Core(core.index), tile.space
    return Core(core.index, tile.vector_core) if core.is_cube else core, tile.space


def data_instruction(line, core, opcode, out, sources, options):
    tiles = touched(opcode, out, sources, options)
    atomic = (options["atomic"], out.dtype) if "atomic" in options else None
    accesses = (
        Access(memory_of(out, core), True, bytes_of(tiles[0]), atomic),
        *(Access(memory_of(tile, core), False, bytes_of(tile)) for tile in tiles[1:]),
    )
    unit_flag = options.get("unit_flag", 0)
    # The manual leaves this open: a fixpipe of a few rows is taken to drain the whole fractals that the mmad filled.
    guarded = [tile.whole_fractals() for tile in tiles if unit_flag and tile.space == "l0c"]
    units = frozenset(byte // UNIT_BYTES for tile in guarded for byte in bytes_of(tile))
    pipe = options.get("pipe", pipe_of(opcode, out))
    return Instruction(line, core, opcode, pipe, accesses=accesses, unit_flag=unit_flag, units=units)
