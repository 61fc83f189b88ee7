"""Each vector operation of .pto against NumPy, on valid shapes that are smaller than their boxes."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from command import refusal, report
from pto_text import op, text_of, tile, view, window

TYPES = {"float32": "f32", "float16": "f16", "int32": "i32", "int16": "i16", "int8": "i8",
         "uint8": "ui8", "uint32": "ui32"}
RNG = np.random.default_rng(9)
A, B, C = RNG.standard_normal((3, 5, 70)).astype(np.float32)
P = np.abs(A) + 1
I, J = RNG.integers(-1000, 1000, (2, 5, 70)).astype(np.int16)
COLUMN, ROW = RNG.standard_normal((5, 1)).astype(np.float32), B[:1]
S = np.float32(0.75)


class Kernel:
    """Loads arrays into tiles, and stores tiles. An array of one column is a column tile."""

    def __init__(self):
        self.lines, self.parameters, self.given, self.wanted = [], [], {}, {}

    def declare(self, like, more=""):
        name = f"t{len(self.lines)}"
        rows, cols = like.shape
        line = 32 // like.itemsize
        box = (rows + -rows % line, 1) if cols == 1 else (rows + 3 * (rows > 1), cols + -cols % line)
        layout = "blayout=col_major" if cols == 1 else ""
        fields = ", ".join(filter(None, [f"valid={rows}x{cols}", more]))
        self.lines.append(tile(name, "vec", f"{box[0]}x{box[1]}x{TYPES[like.dtype.name]}", fields, layout))
        return f"%{name}"

    def argument(self, like):
        name = f"g{len(self.parameters)}"
        self.parameters.append(f"%{name}: !pto.ptr<{TYPES[like.dtype.name]}>")
        self.lines += [view(f"v{name}", name, like.shape), window(f"w{name}", f"v{name}", like.shape)]
        return name

    def input(self, array):
        name = self.argument(array)
        self.given[name] = array
        return f"%w{name}"

    def operand(self, value, more=""):
        if isinstance(value, str):
            return self.declare(np.zeros((8, 128), np.float32)) if value == "tmp" else value
        if isinstance(value, np.ndarray):
            source, name = self.input(value), self.declare(value, more)
            self.lines.append(op("tload", source, name))
            return name
        self.lines.append(f"%s{len(self.lines)} = arith.constant {value} : {TYPES[value.dtype.name]}")
        return f"%s{len(self.lines) - 1}"

    def store(self, source, expected):
        name = self.argument(expected)
        self.wanted[name] = expected
        self.lines.append(op("tstore", source, f"%w{name}"))

    def apply(self, name, inputs, expected, inside="", after="", more=""):
        ins = ", ".join([self.operand(value) for value in inputs])
        out = self.declare(expected, more)
        self.lines.append(op(name, f"{ins} {inside}", out, after))
        self.store(out, expected)

    def write(self, folder):
        (folder / "k.pto").write_text(text_of({"head": ", ".join(self.parameters), **dict(enumerate(self.lines))}))
        words = []
        for name, array in self.given.items():
            np.save(folder / f"{name}.npy", array)
            words += ["--arg", f"{name}={name}.npy"]
        return words + [word for name in self.wanted for word in ("--save", f"{name}=out_{name}.npy")]

    def check(self, folder, chip="910b2", rtol=0, program="k.pto"):
        result = report("run", program, "--chip", chip, *self.write(folder), "--emit", "k.tile", cwd=folder)
        assert result["findings"] == []
        for name, expected in self.wanted.items():
            got = np.load(folder / f"out_{name}.npy").reshape(expected.shape)
            assert_allclose(got, expected, rtol=rtol, atol=rtol) if rtol else assert_array_equal(got, expected)
        return result


def padded(array, shape, value):
    result = np.full(shape, value, array.dtype)
    result[:array.shape[0], :array.shape[1]] = array
    return result


def bits(mask):
    return np.packbits(mask, axis=1, bitorder="little")


def records(keys, indices):
    order = np.argsort(-keys, axis=-1, kind="stable")
    parts = np.take_along_axis(keys, order, -1), np.take_along_axis(indices, order, -1).view(np.float32)
    return np.stack(parts, -1).reshape(1, -1)


BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "max": np.maximum, "min": np.minimum}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
KEYS, PLACES = RNG.permutation(128).astype(np.float32)[None], np.arange(128, dtype=np.uint32)[None]
RUNS = records(KEYS.reshape(4, 32), PLACES.reshape(4, 32))
INDICES = RNG.permutation(64 * 5).astype(np.int32).reshape(5, 64)
HALVES = np.tile(np.float32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.4, 7]), (2, 1))
ROUNDED = {"RINT": np.rint, "CAST_RINT": np.rint, "FLOOR": np.floor, "CEIL": np.ceil, "TRUNC": np.trunc,
           "ROUND": lambda x: np.sign(x) * np.floor(np.abs(x) + 0.5)}

EXACT = [
    *((f"t{name}", [A, B], function(A, B)) for name, function in BINARY.items()),
    *((f"t{name}s", [A, S], function(A, S)) for name, function in BINARY.items()),
    *((f"trowexpand{name}", [A, COLUMN], function(A, COLUMN)) for name, function in BINARY.items()),
    *((f"tcolexpand{name}", [A, ROW], function(A, ROW)) for name, function in BINARY.items()),
    *((f"t{name}", [I, J], function(I, J)) for name, function in BITWISE.items()),
    *((f"t{name}s", [I, np.int16(77)], function(I, np.int16(77))) for name, function in BITWISE.items()),
    ("trowexpandsub", [A, COLUMN, "tmp"], A - COLUMN),
    ("trowexpandmul", [A, B[:, :8]], A * np.tile(B[:, :8], 9)[:, :70]),
    ("tmul", [I, J], I * J),
    ("tdivs", [S, A], S / A),
    ("tdivs", [I.astype(np.int32), np.int32(7)], np.trunc(I / 7).astype(np.int32)),
    ("tshl", [I, J & 7], I << (J & 7)), ("tshr", [I, J & 7], I >> (J & 7)),
    ("tshls", [I, np.int16(3)], I << 3), ("tshrs", [I, np.int16(3)], I >> 3),
    ("tabs", [A], np.abs(A)), ("trelu", [A], np.maximum(A, 0)), ("tneg", [A], -A), ("tnot", [I], ~I),
    ("tsqrt", [P], np.sqrt(P)), ("trecip", [A], 1 / A), ("texpands", [S], np.full_like(A, S)),
    ("taddc", [A, B, C], A + B + C), ("tsubc", [A, B, C], A - B + C),
    ("taddsc", [A, S, C], A + S + C), ("tsubsc", [A, S, C], A - S + C),
    ("taddrelu", [A, B], np.maximum(A + B, 0)),
    ("tlrelu", [A, S], np.where(A > 0, A, A * S)), ("tprelu", [A, B, "tmp"], np.where(A > 0, A, A * B)),
    ("tfmod", [A, B], np.fmod(A, B)), ("tfmods", [A, S], np.fmod(A, S)),
    ("tpartadd", [A, B[:3, :50]], A + padded(B[:3, :50], A.shape, 0)),
    ("tpartmul", [A[:2], B], padded(A[:2], A.shape, 1) * B),
    ("tpartmax", [A, B[:3]], np.maximum(A, padded(B[:3], A.shape, -np.inf))),
    ("tpartmin", [A, B[:3]], np.minimum(A, padded(B[:3], A.shape, np.inf))),
    ("trowexpand", [COLUMN], np.tile(COLUMN, 70)), ("trowexpand", [A], np.tile(A[:, :1], 9)),
    ("tcolexpand", [ROW], np.tile(ROW, (5, 1))),
    ("trowmax", [A, "tmp"], A.max(1, keepdims=True)), ("trowmin", [A, "tmp"], A.min(1, keepdims=True)),
    ("tcolmax", [A], A.max(0, keepdims=True)), ("tcolmin", [A], A.min(0, keepdims=True)),
    ("trowargmax", [A, "tmp"], A.argmax(1)[:, None].astype(np.int32)),
    ("trowargmin", [A, "tmp"], A.argmin(1)[:, None].astype(np.uint32)),
    ("tcolargmax", [A, "tmp"], A.argmax(0)[None].astype(np.int32)),
    ("tcolargmin", [A, "tmp"], A.argmin(0)[None].astype(np.int32)),
    *(("tcvt", [HALVES], function(HALVES).astype(np.int32), f"{{rmode = #pto<round_mode {mode}>}}")
      for mode, function in ROUNDED.items()),
    ("tcvt", [A], A.astype(np.float16)),
    ("tcvt", [np.float16([[300, -300]])], np.int8([[44, -44]])),
    ("tcvt", [np.float16([[300, -300]])], np.int8([[127, -128]]), "{satmode = #pto<saturation_mode ON>}"),
    ("tquant", [A, COLUMN * 99], np.clip(np.rint(A * (COLUMN * 99)), -128, 127).astype(np.int8), "",
     "{quant_type = #pto<quant_type INT8_SYM>}"),
    ("tquant", [A, np.full_like(COLUMN, 64), np.full_like(COLUMN, 128)],
     np.clip(np.rint(A * 64 + 128), 0, 255).astype(np.uint8), "", "{quant_type = #pto<quant_type INT8_ASYM>}"),
    ("tdequant", [I, COLUMN, A[:, :1]], (I - A[:, :1]) * COLUMN),
    ("tmov", [A], A[:, :66]), ("textract", [A, "%c2", "%c8"], A[2:5, 8:40]),
    ("tconcat", [A[:, :9], B[:, :30]], np.hstack([A[:, :9], B[:, :30]])), ("ttrans", [A, "tmp"], A.T),
    ("tfillpad", [A[:3]], padded(A[:3], (5, 72), -np.inf), "", "", "pad=3"),
    ("tfillpad", [I], padded(I, (5, 96), 32767), "", "", "pad=2"),
    ("tci", [np.int32(7)], 7 + np.arange(70, dtype=np.int32)[None]),
    ("tci", [np.int32(7)], 7 - np.arange(70, dtype=np.int32)[None], "", "{descending = true}"),
    ("ttri", [np.int32(1)], np.tri(5, 70, 1, np.float32)),
    ("ttri", [np.int32(1)], 1 - np.tri(5, 70, 0, np.float32), "{upperOrLower = 1 : i32}"),
    ("tgather", [A[:, :64], INDICES, "tmp"], A[:, :64].ravel()[INDICES]),
    ("tgather", [A[:, :64]], A[:, 1:64:2], ', {maskPattern = #pto.mask_pattern<P1010>} : T, "row"'),
    ("tgather", [A[:, :64]], A[:, 2:64:4].view(np.int32), ", {maskPattern = #pto.mask_pattern<P0100>}"),
    ("tgather", [A[:4]], A[0:4:2], ', {maskPattern = #pto.mask_pattern<P0101>} : T, "col"'),
    ("tgatherb", [A[:1, :64], np.uint32([[64, 0]])], np.hstack([A[:1, 16:24], A[:1, :8]])),
    ("tscatter", [A[:, :64], INDICES], A[:, :64].ravel()[np.argsort(INDICES.ravel())].reshape(5, 64)),
    ("tscatter", [A[:, :32]], np.stack([0 * A[:, :32], A[:, :32]], -1).reshape(5, 64),
     ", {maskPattern = #pto.mask_pattern<P1010>}"),
    ("tcmp", [A[:, :64], B[:, :64]], bits(A[:, :64] > B[:, :64]), "{cmpMode = #pto<cmp gt>}"),
    ("tcmps", [A[:, :64], S], bits(A[:, :64] <= S), "{cmpMode = #pto<cmp le>}"),
    ("tsel", [bits(C > 0), A, B, "tmp"], np.where(C > 0, A, B)),
    ("tsels", [bits(C > 0), A, "tmp", S], np.where(C > 0, A, S)),
    ("tsort32", [KEYS, PLACES], RUNS), ("tmrgsort", [RUNS, np.int32(64)], records(KEYS, PLACES)),
    ("tmrgsort", [RUNS[:, :64], RUNS[:, 64:128], "tmp"], records(KEYS[:, :64], PLACES[:, :64]), "{exhausted = false}"),
]
TO_ROUNDING = [
    ("texp", [A], np.exp(A)), ("tlog", [P], np.log(P)), ("trsqrt", [P, "tmp"], P ** np.float32(-0.5)),
    ("tpow", [P, B, "tmp"], P ** B), ("tpows", [P, S, "tmp"], P ** S),
    ("trem", [A, P, "tmp"], np.remainder(A, P)), ("trems", [A, S, "tmp"], np.remainder(A, S)),
    ("trowexpandexpdif", [A, COLUMN], np.exp(A - COLUMN)), ("tcolexpandexpdif", [A, ROW], np.exp(A - ROW)),
    ("trowsum", [A, "tmp"], A.sum(1, keepdims=True)), ("trowprod", [P, "tmp"], P.prod(1, keepdims=True)),
    ("tcolsum", [A], A.sum(0, keepdims=True)), ("tcolprod", [A], A.prod(0, keepdims=True)),
    ("tcolsum", [A, "tmp"], A.sum(0, keepdims=True), "{isBinary = true}"),
]


@pytest.mark.parametrize("chip", ["910b2", "950pr"])
@pytest.mark.parametrize("name", sorted({case[0] for case in EXACT + TO_ROUNDING}))
def test_operation(tmp_path, name, chip):
    kernel = Kernel()
    for case in EXACT + TO_ROUNDING:
        if case[0] == name:
            kernel.apply(*case)
    kernel.check(tmp_path, chip, 2e-6 if any(case[0] == name for case in TO_ROUNDING) else 0)


def test_the_emitted_program_does_the_same(tmp_path):
    kernel = Kernel()
    for case in EXACT:
        kernel.apply(*case)
    cycles = kernel.check(tmp_path)["cycles"]
    (tmp_path / "k.tile").rename(tmp_path / "emitted.tile")
    assert kernel.check(tmp_path, program="emitted.tile")["cycles"] == cycles


def test_operations_that_update_their_destination(tmp_path):
    kernel = Kernel()
    total, whole = kernel.operand(A), kernel.operand(B)
    kernel.lines += [op("taxpy", f"{kernel.operand(C)}, {kernel.operand(np.float32(2))}", total),
                     op("tinsert", f"{kernel.operand(C[:2, :9])}, %c1, %c8", whole)]
    inserted = B.copy()
    inserted[1:3, 8:17] = C[:2, :9]
    kernel.store(total, A + 2 * C)
    kernel.store(whole, inserted)
    kernel.check(tmp_path)


def test_views_of_a_tile_have_its_bytes_and_its_pitch(tmp_path):
    kernel = Kernel()
    whole = kernel.operand(A[:, :64])
    kernel.lines += [
        f"%part = pto.subview {whole}[%c1, %c16] sizes [4, 32] : T -> !pto.tile_buf<vec, 4x32xf32>",
        "%inner = pto.subview %part[%c1, %c8] sizes [2, 16] valid [%c2, %c9] "
        ": T -> !pto.tile_buf<vec, 2x16xf32, valid=?x?>",
        op("tneg", "%inner", "%inner"),
        f"%old = pto.subset {whole}[%c3, %c0] sizes [4, 8] : T",
        f"%flat = pto.treshape {whole} : T -> !pto.tile_buf<vec, 1x320xf32>",
        "%codes = pto.bitcast %flat : T -> !pto.tile_buf<vec, 1x320xi32>",
    ]
    changed = A[:, :64].copy()
    changed[2:4, 24:33] *= -1
    kernel.store("%old", changed[3:, :8])
    kernel.store("%codes", changed.reshape(1, -1).view(np.int32))
    kernel.check(tmp_path)


def test_gm_by_index_and_windows_of_higher_rank(tmp_path):
    kernel = Kernel()
    rows = np.int32([[4], [0], [2]])
    kernel.apply("mgather", [kernel.input(A), rows], A[[4, 0, 2]], "", "{coalesce = #pto<coalesce row>}")
    kernel.apply("mgather", [kernel.input(A), INDICES], A.ravel()[INDICES], "", "{coalesce = #pto<coalesce elem>}")
    table = kernel.argument(A)
    kernel.wanted[table] = np.float32([B[1], 0 * B[0], B[2], 0 * B[0], B[0]])
    kernel.lines.append(op("mscatter", f"{kernel.operand(B[:3])}, {kernel.operand(rows)}", f"%w{table}"))
    cube = RNG.standard_normal((3, 4, 16)).astype(np.float32)
    kernel.parameters.append("%cube: !pto.ptr<f32>")
    kernel.given["cube"] = cube
    kernel.lines += [view("v", "cube", [3, 4, 16], [64, 16, 1]), window("w", "v", [2, 3, 10], [1, 1, 4])]
    kernel.apply("tload", ["%w"], cube[1:, 1:, 4:14].reshape(6, 10))
    kernel.check(tmp_path)


@pytest.mark.parametrize("chip, spoilt", [("910b2", True), ("950pr", False)])
def test_a2_overwrites_scratch(tmp_path, chip, spoilt):
    kernel = Kernel()
    kept = kernel.operand(B)
    kernel.apply("trowmax", [A, kept], A.max(1, keepdims=True))
    kernel.store(kept, B)
    result = report("run", "k.pto", "--chip", chip, *kernel.write(tmp_path), cwd=tmp_path, status=int(spoilt))
    assert ["as scratch" in finding["message"] for finding in result["findings"]] == [True] * spoilt


@pytest.mark.parametrize("line", [
    "pto.comm.tbroadcast(%a)", "pto.tprefetch_async ins(%a)", "pto.tquant.mx ins(%a) outs(%a)", "pto.trandom outs(%a)",
    "pto.thistogram ins(%a) outs(%a)", "pto.tconcatidx ins(%a) outs(%a)", "pto.tgather ins(%a) outs(%a, %a)",
    "scf.while () {}", "pto.section.simt {}", "%r = pto.vlds %a", "%r = pto.castptr %a", "%r = pto.tile_buf_addr %a",
])
def test_what_is_outside_is_refused_by_name_and_line(tmp_path, line):
    (tmp_path / "k.pto").write_text(text_of({"head": "", "a": tile("a", "vec", "8x8xf32"), "op": line}))
    message = refusal("run", tmp_path / "k.pto")
    assert "k.pto:3:" in message and re.search(r"(pto|scf)\.[\w.]+", line)[0] in message and "outside" in message


def complaints(kernel, folder, chip="910b2", status=1):
    result = report("run", "k.pto", "--chip", chip, "--strict", *kernel.write(folder), cwd=folder, status=status)
    return " ".join(finding["message"] for finding in result["findings"])


@pytest.mark.parametrize("name, inputs, like, words", [
    ("tadd", [A, ROW], A, "use a pto.tcolexpand operation"),
    ("tadd", [A, COLUMN], A, "use a pto.trowexpand operation"),
    ("trsqrt", [ROW], A, "does not repeat"), ("taxpy", [ROW, S], A, "does not repeat"),
    ("tcvt", [COLUMN], np.float16(A), "does not repeat"), ("tquant", [ROW, COLUMN], np.int8(A), "does not repeat"),
    ("tdequant", [I[:1], COLUMN, COLUMN], A, "does not repeat"), ("tcmp", [A, ROW], bits(A > 0), "does not repeat"),
    ("trowexpandadd", [ROW, COLUMN], A, "does not repeat"), ("tcolexpandsub", [ROW, A], A, "does not repeat"),
    ("tsel", [bits(C > 0), A, ROW], A, "does not repeat"), ("tsel", [bits(ROW > 0), A, B], A, "does not repeat"),
    ("tsels", [bits(C > 0), ROW, "tmp", S], A, "does not repeat"),
    ("textract", [np.vstack([A, B]), "%c12", "%c0"], A, "From [12, 0], 5x70 elements reach outside"),
    ("tmov", [A], A[:4, :64], "needs equal boxes"),
    ("tgather", [A, INDICES + 10000], A[:, :64], "points to no element"),
])
def test_what_the_chip_would_get_wrong(tmp_path, name, inputs, like, words):
    kernel = Kernel()
    kernel.apply(name, inputs, like)
    assert words in complaints(kernel, tmp_path)


@pytest.mark.parametrize("chip, status", [("910b2", 1), ("950pr", 0)])
def test_a2_takes_no_reciprocal_in_place(tmp_path, chip, status):
    kernel = Kernel()
    values = kernel.operand(P)
    kernel.lines.append(op("trecip", values, values))
    kernel.store(values, P)
    assert ("cannot work in place" in complaints(kernel, tmp_path, chip, status)) == bool(status)


def test_a_view_must_lie_in_its_tile(tmp_path):
    kernel = Kernel()
    kernel.lines.append(f"%part = pto.subview {kernel.operand(A)}[%c6, %c0] sizes [4, 32] "
                        ": T -> !pto.tile_buf<vec, 4x32xf32>")
    kernel.store("%part", A[:4, :32])
    assert "reaches outside" in complaints(kernel, tmp_path)


def test_a_stray_index_is_harmless_in_a_lane_that_is_not_stored(tmp_path):
    kernel = Kernel()
    indices = np.int32([[3, 1, 4, 1, 5, 9, 2, 6] + [10000] * 8])
    fetched = kernel.declare(np.float32(indices))
    kernel.lines += [op("tgather", f"{kernel.operand(ROW)}, {kernel.operand(indices)}", fetched),
                     f"%part = pto.subview {fetched}[%c0, %c0] sizes [1, 8] : T -> !pto.tile_buf<vec, 1x8xf32>"]
    kernel.store("%part", ROW[:, indices[0, :8]])
    kernel.check(tmp_path)


def test_picks_of_several_rows_are_packed(tmp_path):
    kernel = Kernel()
    kernel.apply("tgather", [A[:, :16]], A[:, :16:2].reshape(1, 40), ", {maskPattern = #pto.mask_pattern<P0101>}")
    kernel.check(tmp_path)


def test_a_load_spoils_the_rest_of_its_last_block(tmp_path):
    kernel = Kernel()
    whole = kernel.operand(A[:, :16])
    kernel.lines += [f"%part = pto.subview {whole}[%c0, %c0] sizes [5, 16] valid [%c5, %c3] "
                     ": T -> !pto.tile_buf<vec, 5x16xf32, valid=?x?>", op("tload", kernel.input(B[:, :3]), "%part")]
    kernel.store(whole, A[:, :16])
    assert "undefined" in complaints(kernel, tmp_path)


def test_a_stride_of_0_repeats_a_row(tmp_path):
    kernel = Kernel()
    kernel.parameters.append("%row: !pto.ptr<f32>")
    kernel.given["row"] = ROW
    kernel.lines += [view("v", "row", [5, 70], [0, 1]), window("w", "v", [5, 70])]
    kernel.apply("tload", ["%w"], np.repeat(ROW, 5, 0))
    kernel.check(tmp_path)


def test_indices_that_are_not_given_are_zeros(tmp_path):
    kernel = Kernel()
    kernel.apply("tgather", [A, INDICES], np.full(INDICES.shape, A[0, 0]))
    del kernel.given["g1"]
    assert any("'g1' was given no data, so it holds zeros" in note for note in kernel.check(tmp_path)["notes"])
