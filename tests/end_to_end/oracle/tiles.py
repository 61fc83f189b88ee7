"""The bytes of a window in a tile, worked out element by element from the manual's layout formulas."""

from dataclasses import dataclass, replace
from functools import cache

ELEMENT_BYTES = {"s8": 1, "e4m3": 1, "e8m0": 1, "f16": 2, "bf16": 2, "f32": 4, "s32": 4, "u64": 8}
TRANSPOSE_OF = {"dn": "nd", "zn": "nz", "nn": "zz"}
LAYOUTS = {*TRANSPOSE_OF, *TRANSPOSE_OF.values()}
FRACTAL_LINES = 16


def round_up(value, multiple):
    return -(-value // multiple) * multiple


def default_layout(space, chip):
    l0a = "nz" if chip.startswith("950") else "zz"
    return {"l1": "nz", "l0a": l0a, "l0b": "zn", "l0c": "nz", "scale_a": "zz", "scale_b": "nn"}.get(space, "nd")


@dataclass(frozen=True)
class Tile:
    """`box`, `corner` and `extents` are (rows, columns). `space` is a core's buffer, or an argument if `in_gm`."""

    space: str
    in_gm: bool
    address: int
    dtype: str
    layout: str
    box: tuple
    corner: tuple
    extents: tuple
    vector_core: int = 0  # whose UB, on a cube core

    @property
    def is_fractal(self):
        return self.layout not in ("nd", "dn")

    @property
    def line_elements(self):
        if self.space == "l0c":
            return 16
        return 2 if self.dtype == "e8m0" else 32 // ELEMENT_BYTES[self.dtype]

    def sized(self, extents):
        return replace(self, extents=tuple(extents))

    def whole_lines(self):
        return self._grown(1)

    def whole_fractals(self):
        return self._grown(FRACTAL_LINES)

    def room(self):
        """The extents from the corner to the end of the padded box."""
        padded = map(round_up, self.box, self._grain(FRACTAL_LINES))
        return [end - start for start, end in zip(self.corner, padded)]

    def offset(self, row, col):
        (rows, cols), layout, width = self.box, self.layout, self.line_elements
        if layout in TRANSPOSE_OF:
            row, col, rows, cols, layout = col, row, cols, rows, TRANSPOSE_OF[layout]
        if layout == "nd":
            return row * cols + col
        if layout == "nz":
            return col // width * round_up(rows, 16) * width + row * width + col % width
        return row // 16 * 16 * round_up(cols, width) + col // width * 16 * width + row % 16 * width + col % width

    def _grain(self, lines):
        if not self.is_fractal:
            return 1, 1
        return (self.line_elements, lines) if self.layout in TRANSPOSE_OF else (lines, self.line_elements)

    def _grown(self, lines):
        axes = zip(self.corner, self.extents, self._grain(lines))
        return self.sized(round_up(start + extent, grain) - start for start, extent, grain in axes)


@cache
def bytes_of(tile):
    size = ELEMENT_BYTES[tile.dtype]
    base = tile.address * size if tile.in_gm else tile.address
    rows, cols = (range(start, start + extent) for start, extent in zip(tile.corner, tile.extents))
    starts = (base + tile.offset(row, col) * size for row in rows for col in cols)
    return frozenset(start + byte for start in starts for byte in range(size))
