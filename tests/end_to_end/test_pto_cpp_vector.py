"""PTO-ISA's vector instructions against NumPy. Tiles have a valid shape of 13 x 100 in a box of 16 x 128."""

import numpy as np
import pytest

from pto_cpp import check_slot, in_box, run_cases, strips

BOX, ROWS, COLS = (16, 128), 13, 100
random = np.random.default_rng(18)
# Quarters, so that sums are exact in any order.
X = (random.integers(1, 40, (3, *BOX)) * random.choice([-1, 1], (3, *BOX)) / 4).astype(np.float32)
X[2] = abs(X[2])
N = np.stack([random.integers(-999, 999, BOX), random.integers(1, 9, BOX),
              random.permutation(16 * 128).reshape(BOX)]).astype(np.int32)
A, B, P = X[:, :ROWS, :COLS]
I, J, INDEX = N[:, :ROWS, :COLS]
COLUMN = X[1, 0, :ROWS, None]  # b's first bytes, read as a column

HELPERS = """
using F = Vec<float, 16, 128, 13, 100>;
using S = Vec<int32_t, 16, 128, 13, 100>;
using Bytes = Vec<int32_t, 1, 4096>;
constexpr int kTile = 8192, kOut = 6 * kTile, kTmp = 8 * kTile;
"""
# The inputs are loaded afresh, and the result's bytes start as 0x55.
BEFORE = """
auto all = at<Vec<float, 48, 128>>(0); load<Gm<float, 48, 128>>(all, x);
TASSIGN(all, 3 * kTile); load<Gm<int32_t, 48, 128>>(all, n);
F a = at<F>(0), b = at<F>(kTile), p = at<F>(2 * kTile), f = at<F>(kOut), tmp = at<F>(kTmp);
S i = at<S>(3 * kTile), j = at<S>(4 * kTile), index = at<S>(5 * kTile), s = at<S>(kOut);
auto column = at<VecByColumn<float, 16, 1, 13>>(kTile);
Bytes bytes = at<Bytes>(kOut); TEXPANDS(bytes, 0x55555555)
"""
AFTER = "store<Gm<int32_t, 1, 4096>>(slot, bytes)"


def floats(statements, values):
    return statements, in_box(values, BOX, np.float32)


def integers(statements, values):
    return statements, in_box(values, BOX, np.int32)


def away_from_zero(values):
    return np.copysign(np.floor(abs(values) + 0.5), values)


def padded(values, shape, value):
    return np.pad(values, [(0, full - own) for full, own in zip(shape, values.shape)], constant_values=value)


def records(keys, indices):
    order = np.lexsort((indices, -keys))
    pair = [np.take_along_axis(part, order, -1).view(np.int32) for part in (keys, indices)]
    return np.stack(pair, -1)


def taken_until_one_ends():
    from_second = np.argsort(-X[0, 0, :64], kind="stable") >= 32
    taken = np.stack([np.cumsum(~from_second), np.cumsum(from_second)], 1).astype(np.int32)
    return next(counts for counts in taken if counts.max() == 32)


def scattered():
    result = np.zeros(16 * 128, np.float32)
    result[INDEX] = A
    return result.reshape(BOX)


def spread():
    result = np.zeros((ROWS, COLS))
    result[:, 1::2] = A[:, :COLS // 2]
    return result


BINARY = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "DIV": np.divide, "MAX": np.maximum, "MIN": np.minimum}
BITWISE = {"AND": np.bitwise_and, "OR": np.bitwise_or, "XOR": np.bitwise_xor, "SHL": np.left_shift,
           "SHR": np.right_shift}
BROADCAST = {**BINARY, "EXPDIF": lambda a, b: np.exp(a - b)}
ROUNDINGS = {"NONE": np.trunc, "RINT": np.rint, "ROUND": away_from_zero, "FLOOR": np.floor, "CEIL": np.ceil,
             "TRUNC": np.trunc}
TESTS = {"EQ": np.equal, "NE": np.not_equal, "LT": np.less, "LE": np.less_equal, "GT": np.greater,
         "GE": np.greater_equal}
PATTERNS = {"P0101": (0, 2), "P1010": (1, 2), "P0001": (0, 4), "P0010": (1, 4), "P0100": (2, 4), "P1000": (3, 4),
            "P1111": (0, 1)}
MASK = "auto mask = at<Vec<uint8_t, 16, 32, 13, 13>>(kTmp + kTile)"
SMALL = "auto small = at<Vec<float, 16, 128, 5, 7>>(kTile)"
SORT = """auto keys = at<Vec<float, 1, 128>>(0); auto places = at<Vec<uint32_t, 1, 128>>(5 * kTile);
auto sorted = at<Vec<float, 1, 256>>(kOut), runs = at<Vec<float, 1, 256>>(kTmp)"""
LIST_NAMES = ["l0", "l1", "l2", "l3"]
LISTS = f"""{SORT}; TCI<decltype(places), uint32_t, 0>(places, 0); TASSIGN(runs, 0); TSORT32(runs, keys, places);
using List = Vec<float, 1, 64>; using Merged = Vec<float, 1, 256>; Merged merged = sorted;
List l0 = at<List>(0), l1 = at<List>(256), l2 = at<List>(512), l3 = at<List>(768); MrgSortExecutedNumList counts"""

CASES = {
    **{f"T{name}": floats(f"T{name}(f, a, b)", function(A, B)) for name, function in BINARY.items()},
    **{f"T{name}S": floats(f"T{name}S(f, a, 2.5)", function(A, 2.5)) for name, function in BINARY.items()},
    **{f"T{name}": integers(f"T{name}(s, i, j)", function(I, J)) for name, function in BITWISE.items()},
    **{f"T{name}S": integers(f"T{name}S(s, i, 5)", function(I, 5)) for name, function in BITWISE.items()},
    "TDIVS of a scalar": floats("TDIVS(f, 3, a)", 3 / A),
    "TDIVS of integers": integers("TDIVS(s, i, 7)", np.trunc(I / 7)),
    "TADDS keeps an integer's bits": integers("TADDS(s, i, 123456789)", I + 123456789),
    "TEXP": floats("TEXP(f, a)", np.exp(A)),
    "TEXP with its arguments": floats("TEXP<ExpAlgorithm::HIGH_PRECISION, F, F>(f, a)", np.exp(A)),
    "TLOG": floats("TLOG(f, p)", np.log(P)),
    "TSQRT": floats("TSQRT(f, p)", np.sqrt(P)),
    "TRSQRT": floats("TRSQRT(f, p)", P ** -0.5),
    "TRSQRT with scratch": floats("TRSQRT(f, p, tmp)", P ** -0.5),
    "TRECIP": floats("TRECIP(f, a)", 1 / A),
    "TABS": floats("TABS(f, a)", abs(A)),
    "TNEG": floats("TNEG(f, a)", -A),
    "TNOT": integers("TNOT(s, i)", ~I),
    "TRELU": floats("TRELU(f, a)", np.maximum(A, 0)),
    "TLRELU": floats("TLRELU(f, a, 0.5f)", np.where(A > 0, A, A / 2)),
    "TPRELU": floats("TPRELU(f, a, b, tmp)", np.where(A > 0, A, A * B)),
    "TADDRELU": floats("TADDRELU(f, a, b)", np.maximum(A + B, 0)),
    "TREM": floats("TREM(f, a, b, tmp)", np.mod(A, B)),
    "TREMS": floats("TREMS(f, a, 3, tmp)", np.mod(A, 3)),
    "TFMOD": floats("TFMOD(f, a, b)", np.fmod(A, B)),
    "TFMODS": floats("TFMODS(f, a, 3)", np.fmod(A, 3)),
    "TPOW": floats("TPOW(f, p, b, tmp)", P.astype(float) ** B),
    "TPOWS": floats("TPOWS(f, p, 3, tmp)", P ** 3),
    "TADDC": floats("TADDC(f, a, b, p)", A + B + P),
    "TSUBC": floats("TSUBC(f, a, b, p)", A - B + P),
    "TADDSC": floats("TADDSC(f, a, 2, p)", A + 2 + P),
    "TSUBSC": floats("TSUBSC(f, a, 2, p)", A - 2 + P),
    "TEXPANDS and TAXPY": floats("TEXPANDS(f, 7); TAXPY(f, a, 3)", 7 + 3 * A),
    **{f"TPART{name}": floats(f"{SMALL}; TPART{name}(f, a, small)",
                              np.where(padded(np.ones((5, 7)), A.shape, 0), BINARY[name](A, B), A))
       for name in ("ADD", "MUL", "MAX", "MIN")},
    "each operand has its own pitch": floats(
        "auto narrow = at<Vec<float, 16, 104, 1, 1>>(kTile); TADD(f, a, narrow)",
        A + X[1].ravel()[:16 * 104].reshape(16, 104)[:ROWS, :COLS]),
    "dynamic extents": floats(
        "auto part = at<Vec<float, 16, 128, DYNAMIC, DYNAMIC>>(kOut, 1, 1); part.SetValidShape(2, 3);"
        "part.SetValidCol(part.GetValidRow() + 7); TNEG(part, a)", -A[:2, :9]),
    "an empty extent": floats("auto none = at<Vec<float, 16, 128, DYNAMIC>>(kOut, 0); TNEG(none, a)", A[:0]),

    "TROWEXPAND": floats("TROWEXPAND(f, column)", COLUMN + 0 * A),
    "TROWEXPAND of rows": floats("TROWEXPAND(f, b)", B[:, :1] + 0 * A),
    "TCOLEXPAND": floats("TCOLEXPAND(f, b)", B[:1] + 0 * A),
    **{f"TROWEXPAND{name}": floats(f"TROWEXPAND{name}(f, a, column)", function(A, COLUMN))
       for name, function in BROADCAST.items()},
    **{f"TCOLEXPAND{name}": floats(f"TCOLEXPAND{name}(f, a, b)", function(A, B[:1]))
       for name, function in BROADCAST.items()},
    "a column comes first": floats("TROWEXPANDSUB(f, column, a, tmp)", COLUMN - A),
    "a block for each row": floats("auto blocks = at<Vec<float, 16, 8, 13>>(kTile); TROWEXPANDMUL(f, a, blocks)",
                                   A * np.tile(X[1, 0].reshape(16, 8)[:ROWS], 13)[:, :COLS]),
    **{f"TROW{name}": (f"TASSIGN<kOut>(column); TROW{name}(column, a, tmp)", function(A, 1))
       for name, function in {"SUM": np.sum, "MAX": np.max, "MIN": np.min}.items()},
    **{f"TCOL{name}": (f"auto row = at<Vec<float, 1, 128, 1, 100>>(kOut); TCOL{name}(row, a)", function(A, 0))
       for name, function in {"SUM": np.sum, "MAX": np.max, "MIN": np.min, "PROD": np.prod}.items()},
    "TROWPROD": floats(f"{SMALL}; TROWPROD(f, small, tmp)", B[:5, :7].prod(1, keepdims=True)),
    "TCOLSUM by pairs": floats("TCOLSUM(f, a, tmp, true)", A.sum(0, keepdims=True)),
    "TROWARGMAX": integers("TROWARGMAX(s, a, tmp)", A.argmax(1)[:, None]),
    "TROWARGMIN": integers("TROWARGMIN(s, a, tmp)", A.argmin(1)[:, None]),
    "TCOLARGMAX": integers("TCOLARGMAX(s, a, tmp)", A.argmax(0)[None]),
    "TCOLARGMIN": integers("TCOLARGMIN(s, a, tmp)", A.argmin(0)[None]),

    **{f"TCVT {name}": integers(f"TCVT(s, a, RoundMode::CAST_{name})", function(A))
       for name, function in ROUNDINGS.items()},
    "TCVT to odd": (
        "TEXPANDS(a, 2048.5f); auto h = at<Vec<half, 1, 16>>(kOut); TCVT(h, a, tmp, RoundMode::CAST_ODD)",
        np.full(16, 2050, np.float16)),
    **{f"TCVT with saturation {word}": (
        f"TMULS(i, i, 100); auto h = at<Vec<int16_t, 16, 128, 13, 100>>(kOut);"
        f"TCVT(h, i, RoundMode::CAST_NONE, SaturationMode::{word})", in_box(values.astype(np.int16), BOX))
       for word, values in {"ON": np.clip(I * 100, -32768, 32767), "OFF": I * 100}.items()},
    "TQUANT": ("auto q = at<Vec<int8_t, 16, 128, 13, 100>>(kOut); TQUANT<QuantType::INT8_SYM>(q, a, column)",
               in_box(np.rint(A * COLUMN), BOX, np.int8)),
    "TQUANT with offsets": (
        "auto q = at<Vec<uint8_t, 16, 128, 13, 100>>(kOut); TQUANT<QuantType::INT8_ASYM>(q, a, column, &column)",
        in_box(np.clip(np.rint(A * COLUMN + COLUMN), 0, 255), BOX, np.uint8)),
    "TDEQUANT": floats("auto q = at<Vec<int16_t, 16, 256, 13, 100>>(3 * kTile); TDEQUANT(f, q, column, column)",
                       (N[0].view(np.int16)[:ROWS, :COLS] - COLUMN) * COLUMN),
    "vconv": ("vconv_f322f16((half*)f.data(), a.data(), 32, 1, 1, 4, 8)", X[0].astype(np.float16)),
    **{f"vconv {letter}": (f"vconv_f322s32{letter}(s.data(), a.data(), 2, 1, 1, 8, 8)",
                           ROUNDINGS[name](X[0, 0]).astype(np.int32))
       for letter, name in zip("rafcz", ["RINT", "ROUND", "FLOOR", "CEIL", "TRUNC"])},
    "vconv of the first lanes": floats(
        "set_vector_mask(0, 31); vconv_s322f32(f.data(), i.data(), 3, 1, 1, 16, 16); set_vector_mask(-1, -1)",
        I[:3, :5]),
    "vconv of some lanes": floats(
        "TEXPANDS(f, 0); set_vector_mask(0, 5); vconv_s322f32(f.data(), i.data(), 13, 1, 1, 16, 16);"
        "set_vector_mask(-1, -1)", I * np.isin(np.arange(COLS), [0, 2])),
    "vconv of a count": (
        "set_mask_count(); set_vector_mask(0, 200); vconv_s322f32(f.data(), i.data(), 1, 1, 1, 8, 8);"
        "set_mask_norm(); set_vector_mask(-1, -1)", N[0].ravel()[:200].astype(np.float32)),
    "vconv with strides": ("vconv_s322f32(f.data(), i.data(), 2, 1, 2, 8, 0)",
                           np.tile(N[0, 0].reshape(16, 8)[::2].ravel(), 2).astype(np.float32)),

    "TMOV takes whole blocks": floats("TMOV(f, a)", X[0, :ROWS, :104]),
    "TEXTRACT": floats(f"{SMALL}; TASSIGN(small, kOut); TEXTRACT(small, a, 2, 8)", A[2:7, 8:15]),
    "TINSERT": floats(f"{SMALL}; TEXPANDS(f, 0); TINSERT(f, small, 8, 16)",
                      padded(np.pad(B[:5, :7], [(8, 0), (16, 0)]), A.shape, 0)),
    "TRESHAPE and data": (
        "Vec<float, 1, 2048> flat, copy; TRESHAPE(flat, b); copy.data() = f.data(); TNEG(copy, flat)", -X[1]),
    "TTRANS": ("auto t = at<Vec<float, 128, 16, 100, 13>>(kOut); TTRANS(t, a, tmp)", in_box(A.T, (128, 16))),
    "TCONCAT": floats(f"{SMALL}; auto t = at<Vec<float, 16, 128, 5, 107>>(kOut); TCONCAT(t, small, a)",
                      np.hstack([B[:5, :7], A[:5]])),
    **{f"TFILLPAD {word}": (f"auto t = at<Vec<float, 16, 128, 15, 128, PadValue::{word}>>(kOut); TFILLPAD(t, a)",
                            padded(A, (15, 128), value))
       for word, value in {"Zero": 0, "Max": np.inf, "Min": -np.inf}.items()},
    "TFILLPAD_INPLACE": (
        "TMOV(s, i); auto t = at<Vec<int32_t, 16, 128, 16, 128, PadValue::Min>>(kOut); TFILLPAD_INPLACE(t, s)",
        padded(I, BOX, -2 ** 31)),
    "TCI": integers("TCI<S, int32_t, 0>(s, 5)", 5 + np.arange(COLS)[None]),
    "TCI downwards": floats("TCI<F, F, float, 1>(f, 5.0f, tmp)", 5 - np.arange(COLS)[None]),
    "TTRI lower": floats("TTRI<F, 0>(f, 2)", np.tril(np.ones_like(A), 2)),
    "TTRI upper": floats("TTRI<F, 1>(f, -1)", np.triu(np.ones_like(A), -1)),
    "TGATHER": floats("TGATHER(f, a, index, tmp)", X[0].ravel()[INDEX]),
    **{f"TGATHER {name}": (f"TGATHER<F, F, MaskPattern::{name}>(f, a)", A[:, first::step])
       for name, (first, step) in PATTERNS.items()},
    "TGATHERB": ("TMULS(j, j, 32); auto t = at<Vec<float, 1, 128>>(kOut); TGATHERB(t, a, j)",
                 X[0].reshape(-1, 8)[J[0, :16]]),
    "TSCATTER": ("TSCATTER(f, a, index)", scattered()),
    "TSCATTER by a pattern": floats("TSCATTER<MaskPattern::P1010>(f, a)", spread()),
    **{f"TCMP {name}": floats(f"{MASK}; TCMP(mask, a, b, CmpMode::{name}); TSEL(f, mask, p, a, tmp)",
                              np.where(function(A, B), P, A))
       for name, function in TESTS.items()},
    "TCMPS": (f"{MASK}; TASSIGN(mask, kOut); TCMPS(mask, a, 1.5f, CmpMode::GT)",
              in_box(np.packbits(A > 1.5, 1, bitorder="little"), (16, 32))),
    "TSELS": floats(f"{MASK}; TCMPS(mask, a, 0, CmpMode::LT); TSELS(f, mask, b, tmp, 9)", np.where(A < 0, B, 9)),
    "TSORT32": (f"{SORT}; TSORT32(sorted, keys, places)", records(X[0, 0].reshape(4, 32), N[2, 0].reshape(4, 32))),
    "TMRGSORT": (f"{SORT}; TCI<decltype(places), uint32_t, 0>(places, 0); TSORT32(runs, keys, places);"
                 "TMRGSORT(sorted, runs, 64)", records(X[0, 0], np.arange(128, dtype=np.int32))),
    **{f"TMRGSORT of {count} lists": (
        f"{LISTS}; TMRGSORT<Merged, F, {'List, ' * count}false>(merged, counts, tmp, {', '.join(LIST_NAMES[:count])})",
        records(X[0, 0, :32 * count], np.arange(32 * count, dtype=np.int32))) for count in (2, 3, 4)},
    "TMRGSORT until a list ends": (
        f"{LISTS}; TASSIGN(merged, kTmp + 2 * kTile); TEXPANDS(merged, 0);"
        "TMRGSORT<Merged, F, List, List, true>(merged, counts, tmp, l0, l1);"
        "s.SetValue(0, counts.mrgSortList0); s.SetValue(1, counts.mrgSortList1)", taken_until_one_ends()),
    "GetValue and SetValue": floats("f.SetValue(0, a.GetValue(128 + 5)); f.SetValue(1, i.GetValue(3))",
                                    np.array([[A[1, 5], I[0, 3]]])),

    "TLOAD pads a row's last block": floats(
        "auto t = at<Vec<float, 16, 128, 3, 10, PadValue::Max>>(kOut);"
        "load<Gm<float, 3, 10, Layout::ND, 16, 128>>(t, x)", padded(A[:3, :10], (3, 16), np.inf)),
    "TLOAD stacks matrices": (
        "auto t = at<Vec<float, 12, 8>>(kOut);"
        "GlobalTensor<float, Shape<2, 1, DYNAMIC, 2, DYNAMIC>, Stride<>> view(x, {3, 8}, {2048, 0, 512, 128, 1});"
        "TLOAD(t, view)", X[:2].reshape(2, 4, 4, 128)[:, :3, :2, :8]),
    "TLOAD repeats a row": (
        "auto t = at<Vec<float, 4, 8>>(kOut); GlobalTensor<float, Shape<>, Stride<1, 1, 1, DYNAMIC, 1>> view;"
        "TASSIGN(view, x); view.SetShape<3, 4>(4, 8); view.SetStride<GlobalTensorDim::DIM_3>(0); TLOAD(t, view)",
        np.tile(A[0, :8], 4)),
    "TLOAD of columns": ("auto t = at<VecByColumn<float, 16, 3>>(kOut);"
                         "load<Gm<float, 16, 3, Layout::DN, 128, 16>>(t, x)", X[0, :3, :16]),
    "TLOAD of one column": ("auto t = at<VecByColumn<float, 16>>(kOut); load<Gm<float, 16, 1>>(t, x)", X[0, 0, :16]),
    "TLOAD of strips": (
        "auto t = at<Nz<float, 16, 16, 16, 16, TileType::Vec>>(kOut);"
        "GlobalTensor<float, TileShape2D<float, DYNAMIC, DYNAMIC, Layout::NZ>,"
        "             BaseShape2D<float, DYNAMIC, DYNAMIC, Layout::NZ>, Layout::NZ> view(x, {16, 16}, {32, 64});"
        "TLOAD(t, view)", strips(X[0].reshape(8, 32, 8).transpose(1, 0, 2).reshape(32, 64)[:16, :16], 8)),
    "TSTORE writes just the valid bytes": floats(
        "store<Gm<float, 13, 100, Layout::ND, 16, 128>>(slot, a); load<Gm<int32_t, 1, 4096>>(bytes, slot)", A),
    "TSTORE adds": (
        "Gm<float, 13, 100> view((float*)slot); TSTORE(view, a);"
        "TSTORE<F, decltype(view), AtomicType::AtomicAdd>(view, b); load<Gm<int32_t, 1, 4096>>(bytes, slot)", A + B),
}


@pytest.fixture(scope="module")
def slots(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("vector"), CASES, {"x": X, "n": N},
                     before=BEFORE, after=AFTER, helpers=HELPERS)


@pytest.mark.parametrize("name", CASES)
def test_instruction(slots, name):
    # A transcendental function or a long product may be a few units off in the last place.
    check_slot(slots[name], CASES[name][1], rtol=1e-6)
