"""Each vector instruction against NumPy: on ragged windows, aliased tiles and special values."""

import itertools

import numpy as np
import pytest

from vector_bench import FLOATS, INTEGERS, NUMPY, Bench, Tile, from_codes, to_codes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NUMBERS = FLOATS + INTEGERS


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def quotient(a, b):
    if not isinstance(a, int):
        return a / b
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integer_power(a, b):
    return pow(a, b, 1 << 64) if b >= 0 else (a ** (b % 2) if abs(a) == 1 else 0)


def in_f64(function):
    return lambda *values: function(*(value.astype(np.float64) for value in values))


def relu(a):
    return np.where(a <= 0, 0, a)


def signed_64(value):
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


# For each: the sources, then what it does to arrays of f32, and to Python's integers.
ELEMENTWISE = {
    "vadd": (2, np.add, int.__add__),
    "vsub": (2, np.subtract, int.__sub__),
    "vmul": (2, np.multiply, int.__mul__),
    "vdiv": (2, np.divide, quotient),
    "vmax": (2, lambda a, b: np.where(a == b, b, np.maximum(a, b)), max),
    "vmin": (2, lambda a, b: np.where(a == b, b, np.minimum(a, b)), min),
    "vrem": (2, np.remainder, lambda a, b: a % b if b else 0),
    "vfmod": (2, np.fmod, lambda a, b: a - quotient(a, b) * b if b else 0),
    "vpow": (2, in_f64(np.power), integer_power),
    "vabs": (1, np.abs, abs),
    "vneg": (1, np.negative, int.__neg__),
    "vrelu": (1, relu, lambda a: max(a, 0)),
    "vlrelu": (2, lambda a, b: np.where(a > 0, a, a * b), lambda a, b: a if a > 0 else a * b),
    "vaddrelu": (2, lambda a, b: relu(a + b), lambda a, b: max(signed_64(a + b), 0)),
    "vadd3": (3, lambda a, b, c: a + b + c, lambda a, b, c: a + b + c),
    "vsubadd": (3, lambda a, b, c: a - b + c, lambda a, b, c: a - b + c),
    "vmuladd": (3, lambda a, b, c: a * b + c, lambda a, b, c: a * b + c),
    "vexp": (1, in_f64(np.exp), None),
    "vlog": (1, in_f64(np.log), None),
    "vexpdif": (2, lambda a, b: in_f64(np.exp)(a - b), None),
    "vsqrt": (1, np.sqrt, None),
    "vrsqrt": (1, lambda a: 1 / np.sqrt(a), None),
    "vrecip": (1, lambda a: 1 / a, None),
    "vand": (2, None, int.__and__),
    "vor": (2, None, int.__or__),
    "vxor": (2, None, int.__xor__),
    "vnot": (1, None, int.__invert__),
    "vshl": (2, None, lambda a, b: a << b if 0 <= b < 64 else 0),
    "vshr": (2, None, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
}
FROM_SLEEF = ["vexp", "vlog", "vexpdif", "vpow"]


def apply(name, kind, *sources):
    _, on_floats, on_integers = ELEMENTWISE[name]
    if kind in FLOATS:
        return on_floats(*np.broadcast_arrays(*sources))
    wrapped = np.frompyfunc(lambda *lane: signed_64(on_integers(*map(int, lane))), len(sources), 1)
    return wrapped(*sources).astype(np.int64)


@pytest.mark.parametrize("kind", NUMBERS)
def test_elementwise(bench, kind):
    for name, (count, on_floats, on_integers) in ELEMENTWISE.items():
        if not (on_floats if kind in FLOATS else on_integers):
            continue
        rows, cols = 5, int(bench.random.integers(33, 90))
        settings = f"rows={rows} cols={cols}" + " typed" * (name in ("vadd", "vmul"))
        ulps = int(kind in FLOATS and name in FROM_SLEEF)

        def run(out, *tiles, scalar=None, reverse=False):
            values = [tile.values[:rows, :cols] for tile in tiles]
            text = [f" {lead}{tile}" for lead, tile in zip(["<- ", ", ", "c="], tiles)]
            if scalar is not None:
                values[1] = from_codes(to_codes([[scalar]], kind), kind)
                text[1] = f" {'p' if kind in FLOATS else 'n'}={scalar}"
            if reverse:
                values[:2] = values[1::-1]
            result = np.broadcast_to(apply(name, kind, *values), (rows, cols))
            bench.run(f"{name} {out}{''.join(text)} {settings}{' reverse' * reverse}", out, result, ulps=ulps)

        def sources(**form):
            return [bench.filled(kind, (6, 96 + 32 * i), **form) for i in range(count)]

        run(bench.tile(kind, (7, 128)), *sources())
        run(bench.tile(kind, (7, 128), layout="dn"), *sources(layout="dn"))
        tiles = sources()
        run(tiles[-1], *tiles)
        # Over its source, a block further on and at another pitch.
        tiles = sources()
        run(Tile(bench, tiles[0].address + 32, kind, (rows, cols), pitch=100), *tiles)
        if count > 1:
            a, b, *c = sources()
            run(bench.tile(kind, (6, 96)), a, bench.filled(kind, (6, 1), layout="dn"), *c)
            run(bench.tile(kind, (6, 96)), a, b, *c, scalar=0.1 if kind in FLOATS else -3)
            run(bench.tile(kind, (6, 96)), a, b, *c, scalar=3, reverse=True)
            # The row that repeats is overwritten first.
            run(a, a, Tile(bench, a.address, kind, (1, 96)), *c)
    bench.check()


def test_long_rows_and_whole_tiles(bench):
    for kind, box in itertools.product(["f32", "f16", "s32"], [(2, 2500), (40, 64)]):
        a, b = bench.filled(kind, box), bench.filled(kind, box)
        bench.run(f"vsub {a} <- {a}, {b}", a, a.values - b.values)
    bench.check("910b2")


def test_a_scalar_keeps_64_bits(bench):
    large = (1 << 62) + 1
    a = bench.tile("s64", (1, 4), [[1, -large, large, 1 << 53]])
    for line, values in [(f"vsub {{}} <- {a} n={large}", [1 - large, signed_64(-2 * large), 0, (1 << 53) - large]),
                         (f"vadd {{}} <- {a} n={large}", [large + 1, 0, (1 << 63) - 1, large + (1 << 53)]),
                         (f"vmul {{}} <- {a} p=-3", [-3, (1 << 63) - 1, -1 << 63, -3 << 53]),
                         (f"vcast {{}} <- {a}", [1, -large, large, 1 << 53]),
                         (f"vcast {{}} <- {a} relu", [1, 0, large, 1 << 53]),
                         (f"vsum {{}} <- {a} init", [1, -large, large, 1 << 53]),
                         (f"vamax {{}} <- {a}", [1, large, large, 1 << 53]),
                         (f"vdup {{}} n={large}", [large] * 4),
                         (f"viota {{}} n={large} descending", [large - i for i in range(4)])]:
        out = bench.tile("s64", (1, 4))
        bench.run(line.format(out), out, [values])
    bench.check()


def test_untyped_sums_and_products_work_in_f64_and_saturate(bench):
    for name, function in [("vadd", np.add), ("vmul", np.multiply)]:
        for kinds in itertools.product(["f32", "f16", "s16", "s32"], repeat=3):
            out, a, b = (bench.filled(kind, (3, 40)) for kind in kinds)
            again = bench.tile(out.kind, (3, 40))
            for tile, text, second in [(out, f", {b}", b.values), (again, " p=0.1", 0.1)]:
                result = function(a.values.astype(np.float64), second)
                if tile.kind in INTEGERS:
                    limits = np.iinfo(tile.dtype)
                    result = np.clip(np.rint(np.where(np.isnan(result), 0, result)), limits.min, limits.max)
                bench.run(f"{name} {tile} <- {a}{text}", tile, result)
    bench.check("910b2")


def test_quantising(bench):
    a = bench.tile("f32", (5, 70), bench.random.integers(-600, 600, (5, 70)) / 4)
    scale = bench.tile("f32", (5, 1), [[1], [2], [0.5], [-1.3], [np.inf]], layout="dn")
    offset = bench.tile("f32", (5, 1), [[0], [3], [128], [7.5], [1]], layout="dn")
    signed, unsigned, back = bench.tile("s8", (5, 70)), bench.tile("u8", (5, 70)), bench.tile("f32", (5, 70))
    scaled = a.values * scale.values
    bench.run(f"vquant {signed} <- {a}, {scale}", signed, np.clip(np.rint(np.nan_to_num(scaled)), -128, 127))
    bench.run(f"vquant {unsigned} <- {a}, {scale} c={offset}", unsigned,
              np.clip(np.rint(np.nan_to_num(scaled + offset.values)), 0, 255))
    bench.run(f"vdequant {back} <- {signed}, {scale} c={offset}", back, (signed.values - offset.values) * scale.values)
    bench.check("910b2")


@pytest.mark.parametrize("kind", ["f32", "f16", "s16"])
def test_lane_masks_and_block_strides(bench, kind):
    block = 32 // np.dtype(NUMPY[kind]).itemsize
    for _ in range(30):
        repeats, cols = int(bench.random.integers(1, 5)), int(bench.random.choice([8 * block, 5 * block + 3, 3]))
        low, high = map(int, bench.random.integers(-1 << 63, 1 << 63, 2))
        is_on = np.array([(low if lane < 64 else high) >> lane % 64 & 1 for lane in range(cols)], bool)
        # The destination's repeats lie either between its blocks or after them.
        forms = [[(5, 1), (2, 17), (1, 8)][bench.random.integers(3)], *bench.random.integers([0, 1], [4, 20], (2, 2))]
        areas = [bench.filled(kind, (1, 100 * block)) for _ in forms]
        repeat, lane = np.ogrid[:repeats, :cols]
        places = [(repeat * pitch + lane // block * stride) * block + lane % block for stride, pitch in forms]
        out, a, b = (Tile(bench, area.address, kind, (repeats, cols), pitch=pitch * block)
                     for area, (_, pitch) in zip(areas, forms))
        result = areas[0].codes.copy()
        difference = to_codes(areas[1].values[0, places[1]] - areas[2].values[0, places[2]], kind)
        result[0, places[0][:, is_on]] = difference[:, is_on]
        bench.run(f"vsub {out} <- {a}, {b} lanes={low} lanes_high={high} out_stride={forms[0][0]} "
                  f"a_stride={forms[1][0]} b_stride={forms[2][0]}", areas[0], codes=result)

    a, blocks, out = bench.filled(kind, (4, 50)), bench.filled(kind, (4, block)), bench.tile(kind, (4, 50))
    bench.run(f"vsub {out} <- {a}, {blocks} b_stride=0", out, a.values - np.tile(blocks.values, 7)[:, :50])
    out = bench.tile(kind, (2, 200))
    every_repeat = np.arange(200) % (8 * block) == 2
    bench.run(f"vdup {out} p=5 lanes=4", out, codes=np.where(every_repeat, to_codes(5, kind), out.codes))
    bench.check("910b2")


def fold_in_pairs(name, kind, parts):
    while len(parts) > 1:
        parts = [combined(name, kind, *parts[i:i + 2]) for i in range(0, len(parts), 2)]
    return parts[0]


def combined(name, kind, first, *rest):
    for part in rest:
        first = from_codes(to_codes(apply(name, kind, first, part), kind), kind)
    return first


@pytest.mark.parametrize("kind", ["f32", "f16", "bf16", "s32", "s16"])
def test_reductions(bench, kind):
    lanes = 256 // np.dtype(NUMPY[kind]).itemsize
    for (fold, name), (rows, cols) in itertools.product(
            [("sum", "vadd"), ("prod", "vmul"), ("max", "vmax"), ("min", "vmin")], [(19, 150), (3, 5), (1, 1)]):
        numbers = bench.numbers(kind, (20, 160))
        if kind in FLOATS:
            numbers[2:] = 1 + bench.random.normal(size=(18, 160)) / 4
        a = bench.tile(kind, (20, 160), numbers)
        values, clip = a.values[:rows, :cols], f"rows={rows} cols={cols}"
        one_repeat = [combined(name, kind, *values.T[lane::lanes]) for lane in range(min(lanes, cols))]
        across = fold_in_pairs(name, kind, one_repeat)[:, None]
        for out in bench.tile(kind, (24, 1), layout="dn"), bench.tile(kind, (24, 8)):
            bench.run(f"vrow{fold} {out} <- {a} {clip}", out, across)
        out, tree = bench.tile(kind, (1, 160)), bench.tile(kind, (1, 160))
        bench.run(f"vcol{fold} {out} <- {a} {clip}", out, [combined(name, kind, *values)])
        bench.run(f"vcol{fold} {tree} <- {a} {clip} tree", tree, [fold_in_pairs(name, kind, list(values))])
        over = Tile(bench, a.address + 32 * 20, kind, (24, 1), layout="dn")
        bench.run(f"vrow{fold} {over} <- {a} {clip}", over, across)

    for name, find in [("argmax", np.argmax), ("argmin", np.argmin)]:
        a = bench.filled(kind, (12, 40))
        across, down = bench.tile("u32", (12, 1), layout="dn"), bench.tile("s32", (1, 40))
        bench.run(f"vrow{name} {across} <- {a} rows=11 cols=13", across, find(a.values[:11, :13], 1)[:, None])
        bench.run(f"vcol{name} {down} <- {a} rows=11 cols=13", down, [find(a.values[:11, :13], 0)])
    bench.check()


def test_parts(bench):
    for kind, (name, identity) in itertools.product(
            ["f32", "s16"], [("add", 0), ("mul", 1), ("max", -np.inf), ("min", np.inf)]):
        a, b = bench.filled(kind, (6, 48)), bench.filled(kind, (6, 64))
        result = np.full((6, 40), identity if kind == "f32" else np.clip(identity, -32768, 32767))
        result = to_codes(result, kind)
        result[:2, :40], result[:5, :9] = a.codes[:2, :40], b.codes[:5, :9]
        result[:2, :9] = to_codes(apply("v" + name, kind, a.values[:2, :9], b.values[:2, :9]), kind)
        bench.run(f"vpart{name} {a} <- {a}, {b} cols=40 a_rows=2 b_rows=5 b_cols=9", a, codes=result)
    bench.check("910b2")


@pytest.mark.parametrize("kind", ["f32", "f16", "u8", "s64"])
def test_moves_keep_every_bit(bench, kind):
    def new(rows=40, cols=64, **form):
        return bench.tile(kind, (rows, cols), **form)

    a, b, column, row = new(), new(), new(cols=1, layout="dn"), new(rows=1)
    for source in a, new(layout="dn"), column, row:
        out = new()
        repeated = np.broadcast_to(source.codes, (40, 64))
        bench.run(f"vcopy {out} <- {source} rows=7 cols=33", out, codes=repeated[:7, :33])
    out = new(5, 9)
    bench.run(f"vcopy {out} <- {a} at [3, 7] rows=5 cols=9", out, codes=a.codes[3:8, 7:16])
    out = new()
    result = out.codes.copy()
    result[3:8, 7:16] = a.codes[:5, :9]
    bench.run(f"vcopy {out} at [3, 7] <- {a} rows=5 cols=9", out, codes=result)

    block = 32 // a.dtype.itemsize
    fractals, back = new(1, 32 * 64), new(32)
    as_nz = f"ub[{fractals.address}]:{kind}[32, 64] nz"
    bench.run(f"vcopy {as_nz} <- {a} rows=32", fractals,
              codes=a.codes[:32].reshape(32, -1, block).transpose(1, 0, 2).reshape(1, -1))
    bench.run(f"vcopy {back} <- {as_nz}", back, codes=a.codes[:32])

    out = new()
    bench.run(f"vtranspose {out} <- {out} rows=35 cols=19", out, codes=out.codes[:35, :19].T)
    out = new()
    bench.run(f"vconcat {out} <- {b}, {out} a_cols=11 rows=6 cols=50", out,
              codes=np.hstack([b.codes[:6, :11], out.codes[:6, :39]]))
    limits = (np.iinfo(a.dtype).min, np.iinfo(a.dtype).max) if a.dtype.kind != "f" else (-np.inf, np.inf)
    for setting, filler in [("pad=zero", 0), ("pad=min", limits[0]), ("pad=max", limits[1]), ("p=3", 3)]:
        out = new()
        result = np.full((9, 64), filler, a.dtype)
        result[:4, :21] = out.codes[:4, :21]
        bench.run(f"vpad {out} <- {out} rows=9 a_rows=4 a_cols=21 {setting}", out, codes=result)

    out = new()
    bench.run(f"viota {out} n=250 cols=20", out, [np.arange(250, 270)])
    for diagonal in -50, -2, 0, 3, 50:
        lower, upper, ones = new(), new(), np.ones((9, 20))
        bench.run(f"vtriangle {lower} diagonal={diagonal} rows=9 cols=20", lower, np.tril(ones, diagonal))
        bench.run(f"vtriangle {upper} diagonal={diagonal} upper rows=9 cols=20", upper, np.triu(ones, diagonal))
    bench.check("910b2")


@pytest.mark.parametrize("kind", ["f32", "f16", "s64", "u16"])
def test_masks(bench, kind):
    tests = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater,
             "ge": np.greater_equal}
    for (test, function), cols in itertools.product(tests.items(), [43, 1100]):
        a, b = bench.filled(kind, (4, 1104)), bench.filled(kind, (4, 1120))
        clip = f"rows=3 cols={cols}"
        for second, other in [(" p=1", np.ones(b.box, b.dtype)), (f", {b}", b.codes)]:
            mask, out = bench.tile("u8", (4, 160)), b if "ub" in second else bench.tile(kind, (4, 1104))
            passed = function(a.codes[:3, :cols], other[:3, :cols])
            bench.run(f"vcmp {mask} <- {a}{second} test={test} {clip}", mask, np.packbits(passed, 1, "little"))
            bench.run(f"vsel {out} <- {a}{second} mask={mask} {clip}", out,
                      codes=np.where(passed, a.codes[:3, :cols], other[:3, :cols]))
    bench.check()


@pytest.mark.parametrize("name, identity, winner", [("vfoldmax", -np.inf, 1), ("vfoldmin", np.inf, -1)])
def test_a_fold_never_names_a_masked_lane(bench, name, identity, winner):
    values = np.full((2, 64), identity)
    values[1, 3] = winner
    source, out = bench.tile("f32", (2, 64), values), bench.tile("u32", (2, 1))
    bench.run(f"{name} {out} <- {source} lanes={0b1100} gives=index", out, [[2], [3]])
    bench.check()
