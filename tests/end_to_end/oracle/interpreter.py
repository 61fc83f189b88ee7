"""Expands a .tile program of one kernel into the instructions that each core issues."""

from typing import NamedTuple

from .instructions import SCALAR, Access, Instruction, data_instruction, memory_of
from .launch import Launch
from .tiles import LAYOUTS, Tile, bytes_of, default_layout
from .tokens import Cursor, split

TILE_OPTIONS = {"bias", "words", "side_a", "side_b"}
# Any other option could change which bytes are touched, so it is refused.
NUMBER_OPTIONS = {"rows", "cols", "init", "unit_flag", "relu", "p", "mode"}
WORD_OPTIONS = {"atomic", "scope", "pipe"}


class Statement(NamedTuple):
    line: int
    tokens: list
    body: list
    otherwise: list


def parse(text):
    open_bodies = [[]]
    for line, tokens in enumerate(map(split, text.splitlines()), 1):
        if tokens == ["}"]:
            open_bodies.pop()
        elif tokens == ["}", "else", "{"]:
            open_bodies[-1] = open_bodies[-2][-1].otherwise
        elif tokens:
            statement = Statement(line, tokens, [], [])
            open_bodies[-1].append(statement)
            if tokens[-1] == "{":
                open_bodies.append(statement.body)
    return open_bodies[0]


def expand(text, blocks, integers, cores=None):
    """Every core's instructions, each core's in the order of issue. By default, all blocks run at one time."""
    program = parse(text)
    launch = Launch(blocks, cores or blocks, any("per_vector_core" in statement.tokens for statement in program))
    instructions = []
    for core in launch.cores():
        for wave, block in enumerate(launch.blocks_of(core)):
            # A core drains between its blocks. Each has flags of its own, but the cross flags' counters are the core's.
            drain = [Instruction(0, core, "barrier", SCALAR)] if wave else []
            for each in [*drain, *CoreInterpreter(core, block, launch, integers).run(program)]:
                each.wave = wave
                instructions.append(each)
    return instructions


class CoreInterpreter:
    def __init__(self, core, block, launch, integers):
        self.core = core
        self.launch = launch
        self.variables = dict(integers, block=block, blocks=launch.blocks)
        self.variables.update(subblock=core.subblock, subblocks=launch.subblocks)
        self.chip = "910b2"
        self.arguments = {}
        self.named_tiles = {}

    def run(self, statements):
        for statement in statements:
            cursor = Cursor(statement.tokens, self.variables)
            word = cursor.take()
            if word == "chip":
                self.chip = cursor.take()
            elif word in ("let", "const"):
                name = cursor.take()
                cursor.expect("=")
                self.variables[name] = cursor.number()
            elif word == "tile":
                # Kept as text, since its variables take the values that they have where it is used.
                self.named_tiles[statement.tokens[1]] = statement.tokens[3:]
            elif word == "kernel":
                self._declare_arguments(statement.tokens)
                has_sections = any(inner.tokens[0] in ("cube", "vector") for inner in statement.body)
                if has_sections or self.core.is_cube or self.launch.per_vector_core:
                    yield from self.run(statement.body)
            elif word in ("cube", "vector"):
                yield from self.run(statement.body if self.core.is_cube == (word == "cube") else [])
            elif word == "if":
                yield from self.run(statement.body if cursor.number() else statement.otherwise)
            elif word == "for":
                yield from self._loop(cursor, statement.body)
            elif word != "version":
                yield self._instruction(statement.line, word, cursor)

    def _declare_arguments(self, tokens):
        declared = [(tokens[at - 1], tokens[at + 1], tokens[at + 2:]) for at, x in enumerate(tokens) if x == ":"]
        for name, dtype, rest in declared:
            if dtype == "int" and name not in self.variables:
                self.variables[name] = Cursor(rest[1:], self.variables).number()
        for name, dtype, rest in declared:
            if dtype != "int":
                self.arguments[name] = dtype, Cursor(rest, self.variables).numbers()

    def _loop(self, cursor, body):
        name = cursor.take()
        cursor.expect("in")
        first = cursor.number()
        cursor.expect("to")
        end = cursor.number()
        for value in range(first, end, cursor.number() if cursor.accept("step") else 1):
            self.variables[name] = value
            yield from self.run(body)

    def _instruction(self, line, opcode, cursor):
        if opcode in ("set_flag", "wait_flag"):
            source, _, destination, _ = (cursor.take() for _ in range(4))
            pipe = source if opcode == "set_flag" else destination
            return Instruction(line, self.core, opcode, pipe, flag=(source, destination, cursor.number()))
        if opcode == "cross_set":
            pipe, _ = cursor.take(), cursor.take()
            return Instruction(line, self.core, opcode, pipe, flag=cursor.number(), scope=cursor.rest[-1])
        if opcode == "cross_wait":
            return self._cross_wait(line, cursor.number(), self._options(cursor))
        if opcode in ("get_buffer", "release_buffer"):
            pipe, _, token = cursor.take(), cursor.take(), cursor.number()
            waiter = "release_buffer" if self._options(cursor).get("mode") else "get_buffer"
            return Instruction(line, self.core, opcode, pipe, flag=token, awaits_releases=opcode == waiter)
        if opcode == "read":
            _, _, element = cursor.take(), cursor.take(), self._tile(cursor).sized((1, 1))
            access = Access(memory_of(element, self.core), False, bytes_of(element))
            return Instruction(line, self.core, opcode, SCALAR, accesses=(access,))
        if opcode == "barrier":
            return Instruction(line, self.core, opcode, SCALAR if cursor.peek() == "all" else cursor.take())
        out, sources = self._tile(cursor), []
        while cursor.accept("<-") or cursor.accept(","):
            sources.append(self._tile(cursor))
        return data_instruction(line, self.core, opcode, out, sources, self._options(cursor))

    def _cross_wait(self, line, flag, options):
        senders = self.launch.senders(self.core, flag)
        if "scope" in options:
            takes_one = options["scope"] == "one"
            senders = {scope: cores for scope, cores in senders.items() if (scope == "one") == takes_one}
        return Instruction(line, self.core, "cross_wait", options.get("pipe", SCALAR), flag=flag, senders=senders)

    def _options(self, cursor):
        options = {}
        while cursor.peek():
            name = cursor.take()
            if name not in TILE_OPTIONS | NUMBER_OPTIONS | WORD_OPTIONS:
                raise SyntaxError(f"the oracle does not know the option {name!r}")
            if not cursor.accept("="):
                options[name] = 1
            elif name in WORD_OPTIONS:
                options[name] = cursor.take()
            else:
                options[name] = self._tile(cursor) if name in TILE_OPTIONS else cursor.number()
        return options

    def _tile(self, cursor):
        if cursor.peek() in self.named_tiles:
            cursor.rest[:1] = self.named_tiles[cursor.peek()]
        space, index = cursor.take(), cursor.numbers()
        if cursor.accept(":"):
            (address,), dtype, box, corner = index, cursor.take(), cursor.numbers(), (0, 0)
        else:
            address, (dtype, box), corner = 0, self.arguments[space], index
        layout = cursor.take() if cursor.peek() in LAYOUTS else default_layout(space, self.chip)
        if cursor.accept("at"):
            corner = cursor.numbers()
        extents = box[0] - corner[0], box[1] - corner[1]
        vector_core = cursor.number() if cursor.accept("of") else 0
        in_gm = space in self.arguments
        return Tile(space, in_gm, address, dtype, layout, tuple(box), tuple(corner), extents, vector_core)
