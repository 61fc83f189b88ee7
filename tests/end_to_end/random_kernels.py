"""Draws small kernels for the hazard oracle.

A kernel is a walk of data instructions over a few tiles, each linked to the next by synchronisation of a random kind.
That is nearly always sound, and every link matters. Most kernels are then damaged a little. Only the oracle says what
comes of it.
"""

import random
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

PIPES = {"cube": ["mte2", "mte1", "cube", "fixpipe"], "vector": ["mte2", "vector", "mte3"]}
# A core must finish with an id before it uses it in another scope, so these differ. `one` has counters of its own.
CROSS_IDS = {"all": [0, 1], "pair": [2, 3], "group": [4, 5], "one": [4, 6]}
GUARDS = {"cube": ["block == 0", "block > 0", "block < blocks - 1"], "vector": ["subblock == 0", "subblock == 1"]}
DAMAGE = {"drop": 2, "drop link": 4, "repeat": 1, "double link": 2, "move": 4, "guard": 2, "pipe": 4, "stray": 2}
# The pipes that are likeliest to come next, since they meet the bytes that this one has used.
FOLLOWERS = {"cube": ["fixpipe", "fixpipe", "mte2"], "fixpipe": ["cube", "cube", "mte1"], "vector": ["vector"]}


class Kernel(NamedTuple):
    text: str
    chip: str
    blocks: int
    cores: int


@dataclass(frozen=True)
class Place:
    """Where an instruction runs, and which part of GM it may use there."""

    side: str
    owner: str = "block"  # the block whose rows it takes
    half: str = "subblock"  # which half of those a vector core takes


class Step(NamedTuple):
    place: Place
    pipe: str
    text: str


@dataclass(eq=False)
class Line:
    side: str
    text: str
    link: int | None = None  # the same for all lines of one link
    guard: str = ""


class Drawing:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.a5 = self.chance(0.5)
        self.per_vector_core = self.chance(0.2)
        self.cores = self.pick(1, 2, 2, 3)
        self.wave = self.cores * (2 if self.per_vector_core else 1)
        self.blocks = self.pick(1, self.wave, self.wave, self.wave + 1, 2 * self.wave, self.random.randint(1, 5))
        self.unit_flags = self.chance(0.5)
        # Rows of 1024 floats are just long enough to be read with no barrier.
        self.row_length = self.pick(None, None, 1024, 1024, 1016) if not self.a5 else None
        self.last_row = 0
        self.vector_guard = "" if self.per_vector_core else self.pick("", "", *GUARDS["vector"])
        self.accumulators = self.pick([(0,)], [(0,)], [(0,), (1,), (0, 1)])  # each lists its fractals of L0C
        self.full = set()  # the fractals whose unit flags the walk has left full
        self.trips = self.pick(1, 1, 2)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    # Data instructions

    def gm(self, place, dtype="f32"):
        row = f"16 * ({place.owner})"
        if place.side == "vector":
            row += f" + 8 * ({place.half})"
        return f"x[0]:{dtype}[16 * blocks, 32] at [{row}, {self.pick(0, 0, 0, 8, 16)}]"

    def gm_target(self, place, dtype, atomic_share):
        """Where a store goes, and its settings. All blocks' atomics meet in `sums`."""
        if not self.chance(atomic_share):
            return self.gm(place, dtype), ""
        atomic = f" atomic={self.pick('add', 'add', 'add', 'max')}"
        if self.chance(0.3):
            return self.gm(place, dtype), atomic
        return f"sums[0]:{dtype}[16, 16]", atomic

    def l1(self, dtype="f16"):
        return f"l1[{self.pick(0, 0, 512, 1024)}]:{dtype}[16, 16]"

    def ub(self, dtype="f32"):
        return f"ub[{self.pick(0, 0, 256, 512)}]:{dtype}[8, 16]"

    def unit_flag(self, fractals, waits_for_full):
        if not self.unit_flags or any((each in self.full) != waits_for_full for each in fractals):
            return ""
        mode = self.pick(2, 3, 3, 3, 3)
        if mode == 3:
            self.full ^= set(fractals)
        return f" unit_flag={mode}"

    def cube_instruction(self, place, pipe):
        if pipe == "mte2":
            return f"load {self.l1('f32')} <- {self.gm(place)}" if self.chance(0.8) else f"fill {self.l1()} p=1"
        if pipe == "mte1":
            return f"move {self.pick('l0a', 'l0b')}[0]:f16[16, 16] <- {self.l1()}"
        if pipe == "cube":
            fractals = self.pick(*self.accumulators)
            shape = f"[16, {16 * len(fractals)}]"
            operands = f"l0c[{1024 * fractals[0]}]:f32{shape} <- l0a[0]:f16[16, 16], l0b[0]:f16{shape}"
            return f"mmad {operands} init{self.unit_flag(fractals, False)}"
        fractal = self.pick(*(sorted(self.full) or self.pick(*self.accumulators)))
        if self.a5 and self.chance(0.5):
            target, settings = f"ub[{self.pick(0, 512)}]:f32[16, 16] of {self.pick(0, 1)}", ""
        elif self.chance(0.2):
            target, settings = self.l1(), ""
        else:
            target, settings = self.gm_target(place, "f32", 0.25)
        return f"fixpipe {target} <- l0c[{1024 * fractal}]:f32[16, 16]{settings}{self.unit_flag([fractal], True)}"

    def vector_instruction(self, place, pipe):
        if pipe == "mte2":
            return f"load {self.ub()} <- {self.gm(place)}"
        if pipe == "vector" and self.row_length:
            source = self.last_row + self.pick(0, 0, 0, 2048)
            self.last_row = (self.last_row + self.pick(0, 8192, 8192, 8192)) % 24576
            return f"vmul ub[{self.last_row}]:f32[1, {self.row_length}] <- ub[{source}]:f32[1, {self.row_length}] p=2"
        if pipe == "vector":
            out, left, right = self.ub(), self.ub(), self.ub()
            return self.pick(f"fill {out} p=1", f"vmul {out} <- {left} p=2", f"vadd {out} <- {left}, {right}")
        if self.a5 and not self.per_vector_core and self.chance(0.35):
            return f"store l1[{self.pick(0, 1024)} + 512 * ({place.half})]:f16[16, 16] <- ub[0]:f16[16, 16] nz"
        dtype = self.pick("f32", "f32", "f32", "s32")
        target, settings = self.gm_target(place, dtype, 0.35)
        return f"store {target} <- {self.ub(dtype)}{settings}"

    def step(self, place, pipe):
        instruction = self.cube_instruction if place.side == "cube" else self.vector_instruction
        return Step(place, pipe, instruction(place, pipe))

    # The walk

    def next_place(self, place):
        width = min(self.wave, self.blocks)
        if self.chance(0.15):
            in_the_wave = f"(block / {width} * {width} + (block + 1) % {width}) % blocks"
            place = replace(place, owner=self.pick("block", in_the_wave, in_the_wave, "(block + 1) % blocks"))
        if self.per_vector_core:
            return place
        if self.chance(0.25):
            return replace(place, side="cube" if place.side == "vector" else "vector")
        if place.side == "vector" and self.chance(0.2):
            return replace(place, half="1 - subblock" if place.half == "subblock" else "subblock")
        return place

    def next_pipe(self, side, last_pipe):
        followers = [pipe for pipe in FOLLOWERS.get(last_pipe, ()) if pipe in PIPES[side]]
        return self.pick(*(followers if followers and self.chance(0.55) else PIPES[side]))

    def walk(self):
        place = Place("vector" if self.per_vector_core else self.pick("cube", "vector"))
        steps = []
        for _ in range(self.random.randint(3, 8)):
            steps.append(self.step(place, self.next_pipe(place.side, steps[-1].pipe if steps else None)))
            place = self.next_place(place)
        while self.full:
            steps.append(self.step(replace(place, side="cube"), "fixpipe"))
        return steps

    # Links, each a list of (side, text)

    def within_core(self, side, source, target):
        if source == target:
            if source == "vector" and self.row_length and self.chance(0.6):
                return []
            if self.chance(0.8):
                return [(side, f"barrier {source}")]
        elif self.chance(0.1):
            return [(side, "barrier all")]
        elif self.a5 and self.chance(0.4):
            token = self.pick(0, 1, 31)
            mode = self.pick("", "", "", " mode=1")
            handover = [f"release_buffer {source}, {token}", f"get_buffer {target}, {token}{mode}"]
            return [(side, text) for text in handover + [f"release_buffer {target}, {token}{mode}"] * bool(mode)]
        elif self.chance(0.85):
            flag = f"{source} -> {target}, {self.pick(0, 0, 1)}"
            return [(side, f"set_flag {flag}"), (side, f"wait_flag {flag}")]
        via = self.pick(*(pipe for pipe in PIPES[side] if pipe not in (source, target)))
        return self.within_core(side, source, via) + self.within_core(side, via, target)

    def across_cores(self, scope, sender, source, receiver, target):
        flag = self.pick(*CROSS_IDS[scope])
        settings = f" pipe={target}" if self.a5 and self.chance(0.7) else ""
        if self.a5 and flag in CROSS_IDS["one"]:
            settings += f" scope={scope}"
        ids = {"vector": [flag], "cube": [flag, 16 + flag] if scope == "one" else [flag]}
        sets = [(sender, f"cross_set {source}, {each} scope={scope}") for each in ids[sender]]
        return sets + [(receiver, f"cross_wait {each}{settings}") for each in ids[receiver]]

    def link(self, earlier, later):
        side, source, target = earlier.place.side, earlier.pipe, later.pipe
        meeting = None
        if earlier.place.owner != later.place.owner:
            meeting = "all"
        elif side == "vector" == later.place.side and earlier.place.half != later.place.half:
            meeting = "pair"
        if side != later.place.side:
            scope = "one" if self.a5 and self.chance(0.5) else "group"
            first = self.across_cores(meeting, side, source, side, source) if meeting else []
            return first + self.across_cores(scope, side, source, later.place.side, target)
        if meeting:
            return self.across_cores(meeting, side, source, side, target)
        if source != target and "unit_flag=3" in earlier.text and "unit_flag" in later.text:
            return []
        return self.within_core(side, source, target)

    def linked(self, steps):
        lines = []
        for number, step in enumerate(steps):
            side = step.place.side
            lines.append(Line(side, step.text, guard=self.vector_guard if side == "vector" else ""))
            if self.trips > 1 or number + 1 < len(steps):
                lines += [Line(*each, link=number) for each in self.link(step, steps[(number + 1) % len(steps)])]
        return lines

    # Damage

    def damaged(self, lines):
        lines = list(lines)
        line = self.pick(*([each for each in lines if each.link is not None or "unit_flag" in each.text] or lines))
        at = lines.index(line)
        whole_link = [each for each in lines if each is line or each.link is not None and each.link == line.link]
        kind = self.random.choices(list(DAMAGE), DAMAGE.values())[0]
        if kind == "drop":
            lines.remove(line)
        elif kind == "drop link":
            lines = [each for each in lines if each not in whole_link]
        elif kind == "repeat":
            lines.insert(self.random.randint(0, len(lines)), replace(line))
        elif kind == "double link":
            pause = [Line(line.side, "barrier all")] * self.pick(0, 1)
            for each in whole_link:
                lines.insert(lines.index(each), replace(each))
            lines[at + 2:at + 2] = pause
        elif kind == "move":
            lines.insert(max(0, at + self.pick(-4, -3, -2, -1, 1, 2, 3, 4)), lines.pop(at))
        elif kind == "guard":
            line.guard = self.pick(*GUARDS[line.side], *GUARDS["cube"])
        elif kind == "pipe":
            self.change_a_pipe(line, whole_link)
        else:
            lines.insert(self.random.randint(0, len(lines)), Line(line.side, self.stray(line.side)))
        return lines

    def change_a_pipe(self, line, whole_link):
        def named(text):
            return [pipe for pipe in PIPES[line.side] if re.search(rf"[ =]{pipe}\b", text)]

        changed = [each for each in whole_link if each.side == line.side]
        free = [pipe for pipe in PIPES[line.side] if not any(pipe in named(each.text) for each in changed)]
        if named(line.text) and free:
            old, new = self.pick(*named(line.text)), self.pick(*free)
            for each in changed:
                each.text = re.sub(rf"(?<=[ =]){old}\b", new, each.text)

    def stray(self, side):
        place = Place(side, self.pick("block", "block", "0", "blocks - 1"))
        if self.chance(0.25):
            return f"read seen <- {self.gm(place, 's32')}"
        return self.step(place, self.pick(*PIPES[side])).text

    # The text

    def section(self, lines):
        text = [f"for trip in 0 to {self.trips} {{"]
        for line in lines:
            text += [f"  if {line.guard} {{", f"    {line.text}", "  }"] if line.guard else [f"  {line.text}"]
        return [*text, "}"]

    def kernel(self):
        lines = self.linked(self.walk())
        for _ in range(self.pick(0, 1, 1, 1, 2, 3)):
            lines = self.damaged(lines) or lines
        chip = "950pr" if self.a5 else "910b2"
        head = "kernel k(x: f32[16 * blocks, 32], sums: f32[16, 16])"
        if self.per_vector_core:
            body = [f"{head} per_vector_core {{", *self.section(lines)]
        else:
            body = [f"{head} {{"]
            for side in sorted({line.side for line in lines}):
                body += [f"{side} {{", *self.section([line for line in lines if line.side == side]), "}"]
        return Kernel("\n".join([f"chip {chip}", *body, "}", ""]), chip, self.blocks, self.cores)


def draw(seed):
    return Drawing(seed).kernel()
