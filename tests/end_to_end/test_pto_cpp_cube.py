"""PTO-ISA's transfers and products on the cube core, against NumPy. Small integers make every sum exact."""

import numpy as np
import pytest

from pto_cpp import check_slot, in_box, run_cases, strips
from small_floats import decode_table

random = np.random.default_rng(18)
H = random.integers(-4, 5, (2, 64, 64)).astype(np.float16)
F = random.integers(-4, 5, (2, 64, 64)).astype(np.float32)
Q = random.integers(-9, 10, (2, 64, 64)).astype(np.int8)
A, B = H.astype(np.float32)
C = A @ B
SUMS = Q[0].astype(np.int32) @ Q[1]
SCALES = 2.0 ** random.integers(-3, 1, 64)
WORDS = SCALES.astype(np.float32).view(np.uint32).astype(np.uint64)
ARRAYS = {"h": H, "f": F, "q": Q, "words": WORDS, "nz": strips(H[0], 16).copy()}

HELPERS = """
template <class T, int R, int C, Layout L = Layout::ND>
using Part = Gm<T, R, C, L, 64, 64>;
template <class T, int C, TileType Place = TileType::Mat>
using Row = Tile<Place, T, 1, C>;
constexpr int kB = 32768, kSpare = 65536;
constexpr uint64_t kQuarter = 0x3e800000;
"""
LOADED = """auto a1 = at<Nz<half, 64, 64>>(0), b1 = at<Nz<half, 64, 64>>(kB);
load<Gm<half, 64, 64>>(a1, h); load<Gm<half, 64, 64>>(b1, h + 4096);
auto a = at<TileLeft<half, 64, 64>>(0); auto b = at<TileRight<half, 64, 64>>(0);
auto c = at<TileAcc<float, 64, 64>>(0)"""
MOVED = f"{LOADED}; TMOV(a, a1); TMOV(b, b1)"
SUMMED = f"{MOVED}; TMATMUL(c, a, b)"
STORE = "store<Gm<float, 64, 64>>(slot, c)"
AGAIN = f"TMOV(a, a1); TMOV(b, b1); TMATMUL(c, a, b); {STORE}"
BYTES = """auto a1 = at<Nz<int8_t, 64, 64>>(0), b1 = at<Nz<int8_t, 64, 64>>(kB);
load<Gm<int8_t, 64, 64>>(a1, q); load<Gm<int8_t, 64, 64>>(b1, q + 4096);
auto a = at<TileLeft<int8_t, 64, 64>>(0); auto b = at<TileRight<int8_t, 64, 64>>(0);
auto c = at<TileAcc<int32_t, 64, 64>>(0); TMOV(a, a1); TMOV(b, b1); TMATMUL(c, a, b)"""
WORDS_IN_FB = """auto w1 = at<Row<uint64_t, 64>>(kSpare); auto w = at<Row<uint64_t, 64, TileType::Scaling>>(0);
load<Gm<uint64_t, 1, 64>>(w1, words); TMOV(w, w1)"""
ROW = """auto r1 = at<Row<half, 256>>(kSpare); load<Gm<half, 1, 256>>(r1, h);
auto r = at<TileLeft<half, 1, 256, 1, 64>>(0); auto y = at<TileAcc<float, 16, 64, 1, 64>>(0)"""


def bias(kind, source):
    return (f"auto z1 = at<Row<{kind}, 64>>(2 * kSpare); auto z = at<Row<float, 64, TileType::Bias>>(0);"
            f"load<Gm<{kind}, 1, 64>>(z1, {source}); TMOV(z, z1)")


def times_b(quantise):
    """Takes the integer sums to L1 as halves, and shows them by a product with B."""
    return (f"{BYTES}; {WORDS_IN_FB}; auto m = at<Nz<half, 64, 64>>(0), n = at<Nz<half, 64, 64>>(kB); {quantise};"
            "load<Gm<half, 64, 64>>(n, h + 4096); auto l = at<TileLeft<half, 64, 64>>(0);"
            "auto r = at<TileRight<half, 64, 64>>(0); auto s = at<TileAcc<float, 64, 64>>(0);"
            "TMOV(l, m); TMOV(r, n); TMATMUL(s, l, r); store<Gm<float, 64, 64>>(slot, s)")


def f32(values):
    return values.astype(np.float32)


def bf16_codes(values):
    bits = values.view(np.uint32)
    return ((bits + 0x7fff + (bits >> 16 & 1)) >> 16).astype(np.uint16)


CASES = {
    "TMATMUL": (f"{SUMMED}; {STORE}", C),
    "TMATMUL_ACC": (f"{SUMMED}; TMATMUL_ACC(c, c, a, b); TMATMUL_ACC(c, a, b); {STORE}", 3 * C),
    "TMATMUL_BIAS": (f"{MOVED}; {bias('float', 'f')}; TMATMUL_BIAS(c, a, b, z); {STORE}", C + F[0, 0]),
    "a bias of halves widens": (f"{MOVED}; {bias('half', 'h')}; TMATMUL_BIAS(c, a, b, z); {STORE}", C + A[0]),
    "phases stand for flags": (
        f"{MOVED}; Gm<float, 64, 64> view((float*)slot); TMATMUL<AccPhase::Partial>(c, a, b),"
        " TMATMUL_ACC<AccPhase::Final>(c, a, b), TSTORE<STPhase::Final>(view, c)", 2 * C),
    "one row is not a GEMV": (
        f"{MOVED}; auto row = at<TileLeft<half, 16, 64, 1, 64>>(0); auto y = at<TileAcc<float, 16, 64, 1, 64>>(0);"
        "TEXTRACT(row, a1); TMATMUL(y, row, b); store<Gm<float, 1, 64>>(slot, y)", C[0]),
    "TGEMV": (f"{MOVED}; {ROW}; TMOV(r, r1); TGEMV(y, r, b); TGEMV_ACC(y, y, r, b); store<Gm<float, 1, 64>>(slot, y)",
              2 * C[0]),
    "TGEMV_BIAS": (
        f"{MOVED}; {ROW}; auto long_row = at<Row<half, 512>>(kSpare); load<Gm<half, 1, 512>>(long_row, h);"
        f"TEXTRACT(r, long_row, 0, 256); {bias('float', 'f')}; TGEMV_BIAS(y, r, b, z);"
        "store<Gm<float, 1, 64>>(slot, y)", C[4] + F[0, 0]),
    "TEXTRACT": (
        f"{LOADED}; auto l = at<TileLeft<half, 32, 16>>(512); auto r = at<TileRight<half, 16, 48>>(1024);"
        "auto s = at<TileAcc<float, 32, 48>>(2048); TEXTRACT(l, a1, 16, 48); TEXTRACT(r, b1, 32, 16);"
        "TMATMUL(s, l, r); store<Gm<float, 32, 48>>(slot, s)", A[16:48, 48:] @ B[32:48, 16:]),
    "DN loads as ZN": (
        f"{LOADED}; auto at1 = at<Zn<half, 64, 64>>(0), bt1 = at<Zn<half, 64, 64>>(kB);"
        "load<Gm<half, 64, 64, Layout::DN>>(at1, h); load<Gm<half, 64, 64, Layout::DN>>(bt1, h + 4096);"
        f"TMOV(a, at1); TMOV(b, bt1); TMATMUL(c, a, b); {STORE}", A.T @ B.T),
    "TRESHAPE transposes": (
        f"{MOVED}; Zn<half, 64, 64> t; TRESHAPE(t, a1); TMOV(b, t); TMATMUL(c, a, b); {STORE}", A @ A.T),
    "NZ loads as it lies": (f"{LOADED}; load<Gm<half, 64, 64, Layout::NZ>>(b1, nz); {AGAIN}", A @ A),
    "compact tiles": (
        f"{LOADED}; auto l = at<TileLeftCompact<half, 64, 64, DYNAMIC, DYNAMIC>>(0, 20, 30);"
        "auto r = at<TileRightCompact<half, 64, 64, 30, DYNAMIC>>(0, 40);"
        "auto s = at<TileAccCompact<float, 64, 64, 20, 40>>(0); TMOV(l, a1); TMOV(r, b1); TMATMUL(s, l, r);"
        "store<Part<float, 20, 40>>(slot, s)", in_box(A[:20, :30] @ B[:30, :40], (20, 64))),
    "TFILLPAD": (
        f"{LOADED}; auto part = at<Nz<half, 64, 64, 20, 30>>(0); load<Part<half, 20, 30>>(part, h);"
        f"TFILLPAD(part, part); {AGAIN}", np.pad(A[:20, :30], [(0, 44), (0, 34)]) @ B),
    "TEXPANDS": (f"{LOADED}; TEXPANDS(a1, 2); {AGAIN}", (0 * A + 2) @ B),
    "floats with K aligned": (
        "auto a1 = at<Nz<float, 64, 64>>(0), b1 = at<Nz<float, 64, 64>>(kB);"
        "load<Gm<float, 64, 64>>(a1, f); load<Gm<float, 64, 64>>(b1, f + 4096);"
        "auto a = at<TileLeft<float, 64, 32, 64, 24>>(0); auto b = at<TileRight<float, 32, 64, 24, 64>>(0);"
        f"auto c = at<TileAcc<float, 64, 64>>(0); a.SetKAligned(true); {AGAIN}", F[0, :, :24] @ F[1, :24]),
    "integers": (f"{BYTES}; store<Gm<int32_t, 64, 64>>(slot, c)", SUMS),

    "TSTORE narrows to half": (f"{SUMMED}; store<Gm<half, 64, 64>>(slot, c)", C.astype(np.float16)),
    "TSTORE narrows to bfloat16": (f"{SUMMED}; store<Gm<bfloat16_t, 64, 64>>(slot, c)", bf16_codes(C)),
    "TSTORE adds after relu": (
        f"{SUMMED}; Gm<float, 64, 64> view((float*)slot); TSTORE(view, c);"
        "TSTORE<decltype(c), decltype(view), AtomicType::AtomicAdd, ReluPreMode::NormalRelu>(view, c)",
        C + np.maximum(C, 0)),
    "TSTORE of halves as NZ": (f"{SUMMED}; store<Gm<half, 64, 64, Layout::NZ>>(slot, c)",
                               strips(C.astype(np.float16), 16)),
    "TSTORE of floats as NZ": (f"{SUMMED}; store<Gm<float, 64, 64, Layout::NZ>>(slot, c)", strips(C, 8)),
    "TSTORE of sums as they lie": (
        f"{BYTES}; store<GlobalTensor<int32_t, Shape<1, 4, 4, 16, 16>, Stride<4096, 1024, 256, 16, 1>, Layout::NZ>>"
        "(slot, c)", strips(SUMS, 16)),
    "TSTORE with a word": (f"{BYTES}; Gm<half, 64, 64> view((half*)slot); TSTORE(view, c, kQuarter)",
                           (SUMS / 4).astype(np.float16)),
    "TSTORE_FP": (f"{BYTES}; {WORDS_IN_FB}; Gm<half, 64, 64> view((half*)slot); TSTORE_FP(view, c, w)",
                  (SUMS * SCALES).astype(np.float16)),
    "TMOV of sums": (f"{SUMMED}; TMOV<decltype(a1), decltype(c), ReluPreMode::NormalRelu>(a1, c); {AGAIN}",
                     np.maximum(C, 0) @ B),
    "TMOV with a word": (times_b("TMOV(m, c, kQuarter)"), f32(SUMS / 4 @ B)),
    "TMOV_FP": (times_b("TMOV_FP(m, c, w)"), f32(SUMS * SCALES @ B)),
    "TINSERT of sums": (
        f"{SUMMED}; auto part = at<TileAcc<float, 64, 64, 32, 16>>(0); TINSERT(a1, part, 32, 48); {AGAIN}",
        np.block([[A[:32]], [A[32:, :48], C[:32, :16]]]) @ B),
    "TEXTRACT of sums": (
        f"{SUMMED}; auto part = at<Nz<half, 64, 64, 32, 16>>(0); TEXTRACT(part, c, 32, 48); {AGAIN}",
        np.block([[C[32:, 48:], A[:32, 16:]], [A[32:]]]) @ B),
}
A2_CASES = {
    "TSTORE of a Mat tile": (f"{LOADED}; store<Gm<half, 64, 64, Layout::NZ>>(slot, b1)", strips(H[1], 16)),
    "TSTORE of a plain Mat tile": (
        "auto t = at<Tile<TileType::Mat, half, 8, 32>>(0); load<Part<half, 8, 32>>(t, h);"
        "store<Gm<half, 8, 32>>(slot, t)", H[0, :8, :32]),
    # Kernels overwrite single fractals of an operand, through small tiles that point into it.
    "an operand built from fractals": (
        f"{MOVED}; auto piece = at<TileLeft<half, 16, 16>>(0); TEXTRACT(piece, b1, 16, 32);"
        "TASSIGN(piece, 5 * 512); TEXTRACT(piece, b1, 0, 0);"
        f"TMATMUL(c, a, b); {STORE}",
        np.block([[B[16:32, 32:48], A[:16, 16:]], [A[16:32, :16], B[:16, :16], A[16:32, 32:]], [A[32:]]]) @ B),
}

# MX operands: A is 32 x 128 and B is 128 x 48, so there are four groups of K.
FP8 = random.choice([0x00, 0x38, 0xb8, 0x40, 0xc4], (80, 128)).astype(np.uint8)
FP4 = random.integers(0, 16, (80, 128)).astype(np.uint8)
A_SCALES, B_SCALES = np.split(random.integers(125, 130, (80, 4)).astype(np.uint8), [32])


def paired(scales):
    return scales.reshape(-1, 2, 2).transpose(1, 0, 2)


def in_fractals(scales):
    return scales.reshape(-1, 16, 2, 2).transpose(0, 2, 1, 3)


SCALE_LAYOUTS = {"MX_A_ND": A_SCALES, "MX_A_DN": paired(A_SCALES), "MX_A_ZZ": in_fractals(A_SCALES),
                 "MX_B_ND": paired(B_SCALES), "MX_B_DN": B_SCALES, "MX_B_NN": in_fractals(B_SCALES)}
MX_ARRAYS = {"fp8": FP8, "fp4": FP4[:, ::2] | FP4[:, 1::2] << 4,
             **{name.lower(): np.ascontiguousarray(array) for name, array in SCALE_LAYOUTS.items()}}


def mx_product(codes, number_format, depth=slice(None)):
    values = decode_table(number_format)[codes] * np.repeat(2.0 ** (np.vstack([A_SCALES, B_SCALES]) - 127.0), 32, 1)
    return f32(values[:32, depth] @ values[32:, depth].T)


def mx(product, of_a="MX_A_ND", of_b="MX_B_ND", element="float8_e4m3_t", source="fp8", first=0):
    k = 128 - first
    return f"""using E = {element}; using S = float8_e8m0_t;
auto a1 = at<Nz<E, 32, 128>>(0); auto b1 = at<Zn<E, 128, 48>>(kB);
auto as1 = at<Tile<TileType::Mat, S, 32, 4, BLayout::RowMajor, 32, 4, SLayout::RowMajor, 32>>(kSpare);
auto bs1 = at<Tile<TileType::Mat, S, 4, 48, BLayout::ColMajor, 4, 48, SLayout::ColMajor, 32>>(kSpare + 1024);
load<Gm<E, 32, 128>>(a1, {source});
load<Gm<E, 128, 48, Layout::DN>>(b1, {source} + {32 * MX_ARRAYS[source].shape[1]});
load<Gm<S, 32, 4, Layout::{of_a}>>(as1, {of_a.lower()}); load<Gm<S, 4, 48, Layout::{of_b}>>(bs1, {of_b.lower()});
auto a = at<TileLeft<E, 32, {k}>>(8192); auto b = at<TileRight<E, {k}, 48>>(16384);
auto c = at<TileAcc<float, 32, 48>>(0); TileRightScaleCompact<S, {k // 32}, 48> bs; TGET_SCALE_ADDR(bs, b);
auto as = at<TileLeftScale<S, 32, {k // 32}>>(GetScaleAddr(a.data()));
TEXTRACT(a, a1, 0, {first}); TEXTRACT(b, b1, {first}, 0);
TEXTRACT(as, as1, 0, {first // 32}); TEXTRACT(bs, bs1, {first // 32}, 0);
{product}; store<Gm<float, 32, 48>>(slot, c)"""


MX = "TMATMUL_MX(c, a, as, b, bs)"
A5_CASES = {
    **{f"{of_a} and {of_b}": (mx(MX, of_a, of_b), mx_product(FP8, "e4m3"))
       for of_a, of_b in [("MX_A_ND", "MX_B_ND"), ("MX_A_DN", "MX_B_DN"), ("MX_A_ZZ", "MX_B_NN")]},
    "MX of FP4": (mx(MX, element="float4_e2m1x2_t", source="fp4"), mx_product(FP4, "e2m1")),
    "MX of part of K": (mx(MX, first=64), mx_product(FP8, "e4m3", slice(64, None))),
    "MX with a bias, and onto sums": (
        mx(f"{bias('float', 'f')}; TMATMUL_MX(c, a, as, b, bs, z); TMATMUL_MX(c, c, a, as, b, bs)"),
        2 * mx_product(FP8, "e4m3") + F[0, 0, :48]),
    "DN loads as NZ": (f"{LOADED}; load<Gm<half, 64, 64, Layout::DN>>(a1, h); {AGAIN}", A.T @ B),
}
CHIPS = {"910b2": {**CASES, **A2_CASES}, "950pr": {**CASES, **A5_CASES}}


@pytest.fixture(scope="module")
def slots(tmp_path_factory):
    return {chip: run_cases(tmp_path_factory.mktemp(chip), cases, {**ARRAYS, **MX_ARRAYS}, "--chip", chip,
                            helpers=HELPERS)
            for chip, cases in CHIPS.items()}


@pytest.mark.parametrize("chip, name", [(chip, name) for chip, cases in CHIPS.items() for name in cases])
def test_instruction(slots, chip, name):
    check_slot(slots[chip][name], CHIPS[chip][name][1])
