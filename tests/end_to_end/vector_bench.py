"""Runs many vector instructions on one image of UB, and compares every byte of it with NumPy's."""

import numpy as np

from command import report

NUMPY = {"f64": "f8", "f32": "f4", "f16": "f2", "bf16": "u2", "s64": "i8", "s32": "i4", "s16": "i2", "s8": "i1",
         "u64": "u8", "u32": "u4", "u16": "u2", "u8": "u1"}
FLOATS = ["f32", "f16", "bf16"]
INTEGERS = ["s64", "s32", "s16", "s8", "u32", "u16", "u8"]
UB_KIB = 4096


def to_codes(values, kind):
    """Rounds to nearest or wraps, and gives every NaN the same bits. Codes stand for bf16 and the 8-bit floats."""
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        if kind == "bf16":
            bits = to_codes(values, "f32").view(np.uint32).astype(np.uint64)
            return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
        codes = values.astype(NUMPY.get(kind, "u1"))
    return np.where(np.isnan(codes), codes.dtype.type(np.nan), codes) if codes.dtype.kind == "f" else codes


def from_codes(codes, kind):
    """Floats as f32, in which the vector unit works them out."""
    if kind == "bf16":
        return (codes.astype(np.uint32) << 16).view(np.float32)
    return codes.astype(np.float32) if kind == "f16" else codes.copy()


class Tile:
    def __init__(self, bench, address, kind, box, layout="nd", pitch=None):
        self.bench, self.address, self.kind, self.box, self.layout = bench, address, kind, box, layout
        self.dtype = np.dtype(NUMPY.get(kind, "u1"))
        block = 32 // self.dtype.itemsize
        self.pitch = pitch or -(-box[layout == "nd"] // block) * block
        self.size = self.pitch * box[layout != "nd"] * self.dtype.itemsize

    def __str__(self):
        return f"ub[{self.address}]:{self.kind}[{self.box[0]}, {self.box[1]}] {self.layout} pitch {self.pitch}"

    def view(self, image):
        strides = (self.pitch * self.dtype.itemsize, self.dtype.itemsize)
        return np.ndarray(self.box, self.dtype, image, self.address, strides[::1 if self.layout == "nd" else -1])

    @property
    def codes(self):
        """What it should hold by now."""
        return self.view(self.bench.expected)

    @property
    def values(self):
        return from_codes(self.codes, self.kind)


class Bench:
    def __init__(self, folder, seed=1):
        self.folder = folder
        self.random = np.random.default_rng(seed)
        self.start = np.frombuffer(self.random.bytes(UB_KIB * 1024), np.uint8).copy()
        self.expected = self.start.copy()
        self.end = 0
        self.lines, self.results = [], []

    def tile(self, kind, box, values=None, **form):
        """A new tile. What `values` does not set is random bytes."""
        tile = Tile(self, self.end, kind, box, **form)
        self.end += -(-tile.size // 32) * 32 + 32
        if values is not None:
            codes = to_codes(values, kind)
            for image in (self.start, self.expected):
                tile.view(image)[:codes.shape[0], :codes.shape[1]] = codes
        return tile

    def numbers(self, kind, shape):
        """Random values, a third of them special."""
        if kind in INTEGERS:
            limits = np.iinfo(NUMPY[kind])
            special = np.array([limits.min, limits.max, 0, 1, 2, 7, 31, 64, max(limits.min, -1)], NUMPY[kind])
            plain = self.random.integers(limits.min, limits.max, shape, NUMPY[kind], endpoint=True)
            plain >>= self.random.integers(0, limits.bits, shape).astype(plain.dtype)
        else:
            special = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 65504, 6e-8, 1e-40, 3e38])
            plain = self.random.normal(size=shape) * 4
        return np.where(self.random.random(shape) < 1 / 3, self.random.choice(special, shape), plain)

    def filled(self, kind, box, **form):
        return self.tile(kind, box, self.numbers(kind, box), **form)

    def run(self, line, out, values=None, codes=None, ulps=0):
        """`line` should leave these at the start of `out`, to within so many units in the last place."""
        codes = np.array(to_codes(values, out.kind) if codes is None else codes)
        out.codes[:codes.shape[0], :codes.shape[1]] = codes
        self.lines.append(line)
        self.results.append((line, out, ulps))

    def check(self, chip="generic"):
        image = f"ub[0]:u8[{UB_KIB}, 1024]"
        rows = -(-self.end // 1024)
        body = [f"load {image} <- before[0, 0] rows={rows}", *self.lines, f"store after[0, 0] <- {image} rows={rows}"]
        head = f"kernel k(before: u8[{rows}, 1024], after: u8[{rows}, 1024]) per_vector_core infer_sync {{"
        (self.folder / "k.tile").write_text("\n".join([head, *body, "}"]))
        np.save(self.folder / "before.npy", self.start[:rows * 1024].reshape(rows, 1024))
        images = []
        # Saved and printed, it must mean the same.
        for program, emitted in [("k.tile", "k.pb"), ("k.pb", "printed.tile"), ("printed.tile", "printed.pb")]:
            found = report("run", program, "--chip", chip, "--set", f"ub_kib={UB_KIB}", "--arg", "before=before.npy",
                           "--save", "after=after.npy", "--emit", emitted, cwd=self.folder)
            assert not found.get("findings")
            images.append(np.load(self.folder / "after.npy").ravel())
        after = images[0]
        assert all(np.array_equal(after, image) for image in images)
        for line, out, ulps in self.results:
            bits = f"i{out.dtype.itemsize}"
            got, wanted = out.view(after), out.codes
            wrong = np.abs(got.view(bits).astype(object) - wanted.view(bits)) > ulps
            assert not wrong.any(), f"{line}\nat {np.argwhere(wrong)[0]}: {got[wrong][:8]}, not {wanted[wrong][:8]}"
            wanted[:] = got
        np.testing.assert_array_equal(after, self.expected[:after.size], "bytes outside the destinations")
