"""Each conversion, in every mode, against exact rational arithmetic at its ties and limits."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest

from small_floats import decode_table
from vector_bench import NUMPY, Bench, to_codes

MODES = ["rint", "round", "floor", "ceil", "trunc", "odd"]
# Mantissa bits, the least normal exponent and the largest value.
FORMATS = {"f32": (23, -126, 2 ** 128 - 2 ** 104), "f16": (10, -14, 65504), "bf16": (7, -126, 2 ** 128 - 2 ** 120),
           "e4m3": (3, -6, 448), "e5m2": (2, -14, 57344), "e2m1": (1, 0, 6), "e1m2": (2, 0, Fraction(7, 4)),
           "hif8": (None, None, 32768)}
NIBBLES = ["s4", "e2m1", "e1m2"]
ON_BOTH = {"f32": "f32 f16 bf16 s16 s32 s64", "f16": "f32 s32 s16 s8 u8", "bf16": "f32 s32", "s32": "f32 s16 s64",
           "s16": "f16 f32", "s64": "f32 s32", "s8": "f16", "u8": "f16"}
ONLY = {"910b2": {"f16": "s4", "s32": "f16", "s4": "f16"},
        "950pr": {"f32": "e4m3 e5m2 hif8", "f16": "hif8", "bf16": "f16 e2m1 e1m2", "s32": "u16 u8", "s16": "u8 u32 s32",
                  "s8": "s16 s32", "u8": "u16", "e4m3": "f32", "e5m2": "f32", "hif8": "f32", "e2m1": "bf16",
                  "e1m2": "bf16", "u32": "u8 u16 s16"}}
WRAPS_ON_A2 = [("f16", "s8"), ("f16", "u8"), ("f16", "s16"), ("f32", "s16"), ("s32", "s16"), ("s64", "s32")]
HIF8_STEPS = sorted({*(float(value) for value in decode_table("hif8") if 0 <= value < np.inf), 49152.0})


def limits(kind):
    bits = int(kind[1:])
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if kind[0] == "s" else (0, (1 << bits) - 1)


def gap_at(kind, size):
    if kind == "hif8":
        above = min(max(np.searchsorted(HIF8_STEPS, float(size), "right"), 1), len(HIF8_STEPS) - 1)
        return Fraction(HIF8_STEPS[above] - HIF8_STEPS[above - 1])
    mantissa, least, _ = FORMATS[kind]
    size = Fraction(size)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    return Fraction(2) ** (max(exponent if size else least, least) - mantissa)


def whole(value, mode):
    low, high = math.floor(value), math.ceil(value)
    away = math.floor(abs(value) + Fraction(1, 2)) * (-1 if value < 0 else 1)
    return {"rint": round(value), "round": away, "floor": low, "ceil": high, "trunc": math.trunc(value),
            "odd": low if low % 2 else high}[mode]


def to_integer(value, kind, mode, clamps):
    least, most = limits(kind)
    if not math.isfinite(value):
        return 0 if math.isnan(value) else most if value > 0 else least
    rounded = whole(Fraction(value), mode)
    return min(max(rounded, least), most) if clamps else (rounded - least) % (most - least + 1) + least


def to_float(value, source, kind, mode, saturate):
    largest = FORMATS[kind][2]
    clamps = saturate and largest < (FORMATS[source][2] if source in FORMATS else limits(source)[1])
    if math.isnan(value):
        return 0.0 if clamps else -0.0 if kind in NIBBLES else value
    size = math.inf
    if math.isfinite(value):
        gap = 1 if source == kind else gap_at(kind, abs(value))
        if kind == "hif8" and mode in ("rint", "round"):
            # The vendor's reference flushes to zero below this, which is not the midpoint.
            mode, value = "round", value if abs(value) >= 1.5 * 2 ** -23 else 0
        size = abs(whole(Fraction(value) / gap, mode) * gap)
    if size > largest:
        size = largest if clamps or kind in NIBBLES else math.nan if kind == "e4m3" else math.inf
    return 0.0 if kind == "hif8" and size == 0 else math.copysign(size, value)


def codes_of(values, kind):
    if kind in NUMPY:
        return to_codes(np.array(values, None if kind in FORMATS else np.int64), kind)
    if kind == "s4":
        return np.array(values).astype(np.uint8) & 15
    table = {str(value): code for code, value in reversed(list(enumerate(decode_table(kind).tolist())))}
    table["nan"] = {"e4m3": 0x7F, "e5m2": 0x7E, "hif8": 0x80}.get(kind)
    # An overflow into e4m3's NaN keeps its sign.
    signs = 0x80 * (np.isnan(values) & np.signbit(values))
    return ([table[str(value)] for value in values] | signs).astype(np.uint8)


@functools.cache
def probes(source, target):
    """Values of `source` on and beside the steps, ties and limits of `target`."""
    if source not in NUMPY:
        return list(range(-8, 8)) if source == "s4" else decode_table(source).tolist()
    if target in FORMATS and target != source:
        _, least, largest = FORMATS[target]
        starts = [0, 2.0 ** (least or -15), 1, 2048, 2 ** 24, 2 ** 60, largest - gap_at(target, largest)]
        points = [Fraction(start) + gap_at(target, start) * half / 2 for start in starts for half in range(5)]
    else:
        starts = [0, 2 ** 23 - 1, 2 ** 40, 2 ** 70, *([limits(target)[1] - 1] if target not in FORMATS else [])]
        points = [start + Fraction(half, 2) for start in starts for half in range(6)] + [limits("u32")[1] // 3]
    if source not in FORMATS:
        least, most = limits(source)
        near = {sign * int(point) + step for point in points for step in (-1, 0, 1) for sign in (1, -1)}
        return sorted(value for value in {*near, least, most} if least <= value <= most)
    codes = to_codes(np.array([float(point) for point in points]), source)
    codes = codes.view(f"u{codes.itemsize}")
    codes = np.unique(np.concatenate([codes, codes + 1, np.maximum(codes, 1) - 1]))
    sizes = codes.view(NUMPY[source]) if source != "bf16" else (codes.astype(np.uint32) << 16).view(np.float32)
    sizes = [*sizes[np.isfinite(sizes)].tolist(), float(FORMATS[source][2]), math.inf]
    return [*sizes, *(-size for size in sizes), math.nan]


def tile_of(bench, kind, codes, filled):
    """The tile's text, and the bytes that stand for it on the bench."""
    packed = codes[0::2] | codes[1::2] << 4 if kind in NIBBLES else codes
    held = bench.tile("u8" if kind in NIBBLES else kind, (1, len(packed)))
    if filled:
        held.view(bench.start)[0] = held.codes[0] = packed
    return f"ub[{held.address}]:{kind}[1, {len(codes)}]", held, packed[None]


@pytest.mark.parametrize("chip", ONLY)
def test_every_pair_in_every_mode(tmp_path, chip):
    bench = Bench(tmp_path)
    pairs = [(source, target) for table in (ON_BOTH, ONLY[chip])
             for source in table for target in table[source].split()]
    for source, target in pairs:
        values = probes(source, target)
        values = values + values[:len(values) % 2]
        a, _, _ = tile_of(bench, source, codes_of(values, source), filled=True)
        for mode in MODES:
            for saturate in False, True:
                if target in FORMATS:
                    wanted = [to_float(value, source, target, mode, saturate) for value in values]
                else:
                    clamps = saturate or (chip == "910b2" and (source, target) not in WRAPS_ON_A2)
                    wanted = [to_integer(value, target, mode, clamps) for value in values]
                out, held, codes = tile_of(bench, target, codes_of(wanted, target), filled=False)
                bench.run(f"vconvert {out} <- {a} round={mode}{' saturate' * saturate}", held, codes=codes)
    bench.check(chip)


def test_widening_and_narrowing_in_place(tmp_path):
    bench = Bench(tmp_path)
    for source, target in [("f32", "f16"), ("f16", "f32"), ("f32", "s32")]:
        area = bench.tile("f32", (8, 1200))
        a, out = (type(area)(bench, area.address, kind, (8, 1200)) for kind in (source, target))
        values = bench.random.integers(-2000, 2000, (8, 1200))
        a.view(bench.start)[:] = a.codes[:] = values
        bench.run(f"vconvert {out} <- {a} rows=7 cols=1111 round=round", out, values[:7, :1111])
    bench.check("910b2")
