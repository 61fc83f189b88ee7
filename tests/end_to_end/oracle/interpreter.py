"""Expands a .tile program of one kernel into the instructions that each core issues. A block has a core to itself."""

from typing import NamedTuple

from .instructions import SCALAR, Core, Instruction, data_instruction
from .tiles import LAYOUTS, Tile, default_layout
from .tokens import Cursor, split

SUBBLOCKS = 2
TILE_OPTIONS = {"bias", "words", "side_a", "side_b"}
# Any other option could change which bytes are touched, so it is refused.
NUMBER_OPTIONS = {"rows", "cols", "init", "unit_flag", "relu", "p"}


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


def expand(text, blocks, integers):
    """Every core's instructions, each core's in the order of issue."""
    program = parse(text)
    cores = [Core(block, subblock) for block in range(blocks) for subblock in (None, *range(SUBBLOCKS))]
    return [each for core in cores for each in CoreInterpreter(core, blocks, integers).run(program)]


class CoreInterpreter:
    def __init__(self, core, blocks, integers):
        self.core = core
        self.variables = dict(integers, block=core.block, blocks=blocks, subblock=core.subblock, subblocks=SUBBLOCKS)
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
                yield from self.run(statement.body if has_sections or self.core.is_cube else [])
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
            return Instruction(line, self.core, opcode, SCALAR, flag=cursor.number())
        if opcode == "barrier":
            return Instruction(line, self.core, opcode, SCALAR if cursor.peek() == "all" else cursor.take())
        out, sources = self._tile(cursor), []
        while cursor.accept("<-") or cursor.accept(","):
            sources.append(self._tile(cursor))
        return data_instruction(line, self.core, opcode, out, sources, self._options(cursor))

    def _options(self, cursor):
        options = {}
        while cursor.peek():
            name = cursor.take()
            if name not in TILE_OPTIONS | NUMBER_OPTIONS:
                raise SyntaxError(f"the oracle does not know the option {name!r}")
            if not cursor.accept("="):
                options[name] = 1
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
        return Tile(space, space in self.arguments, address, dtype, layout, tuple(box), tuple(corner), extents)
