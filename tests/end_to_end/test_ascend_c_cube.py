"""Ascend C's calls on a cube core, against NumPy and the manual's formulas for where elements lie."""

import numpy as np
import pytest
from numpy import float16, float32, int8, int32, uint8, uint16, uint64

from ascend_c_bench import CXX_TYPES, Bench

# L0 has no way out, so a product with the identity shows what it holds.
PRELUDE = """
template <class T> void Stage(TPosition where, const LocalTensor<T>& source, uint8_t fractals) {
  LoadData(At<T>(where), source, LoadData2DParams(0, fractals, 1, 0, 0, false, 0));
  Drain();
}
template <class T, class Sum> void Multiply(const MmadParams& params) {
  Mmad(At<Sum>(TPosition::CO1), At<T>(TPosition::A2), At<T>(TPosition::B2), params);
  Drain();
}
template <class Sum> void Show(const GlobalTensor<Sum>& out, uint16_t m, uint16_t n) {
  Fixpipe(out, At<Sum>(TPosition::CO1), FixpipeParamsV220(n, m, AlignUp(m, 16), n, false));
  Drain();
}
"""
A2 = Bench("cube", prelude=PRELUDE)
A5 = Bench("cube", "950pr", PRELUDE)
FRACTALS = 24


def line_of(dtype):
    return 32 // np.dtype(dtype).itemsize


def sum_type(dtype):
    return int32 if dtype == int8 else float32


def padded(matrix, rows, cols):
    return np.pad(matrix, [(0, -matrix.shape[0] % rows), (0, -matrix.shape[1] % cols)])


def as_nz(matrix):
    line = line_of(matrix.dtype)
    whole = padded(matrix, 16, line)
    return whole.reshape(len(whole), -1, line).swapaxes(0, 1).ravel()


def as_zz(matrix, unit=None):
    line = line_of(matrix.dtype)
    whole = padded(matrix, 16, unit or line)
    return whole.reshape(len(whole) // 16, 16, -1, line).swapaxes(1, 2).ravel()


def stage(case, position, codes):
    case.run(f"Stage(TPosition::{position}, {case.local(codes)}, {-(-codes.nbytes // 512)})")


def multiply(case, dtype, params):
    case.run(f"Multiply<{CXX_TYPES[np.dtype(dtype).name]}, {CXX_TYPES[np.dtype(sum_type(dtype)).name]}>({params})")


def expect_sums(case, wanted):
    out = case.gm(np.zeros(wanted.size, wanted.dtype))
    case.run(f"Show({out}, {wanted.shape[0]}, {wanted.shape[1]})")
    out.values[:] = wanted.ravel()


class L0:
    """The first fractals of L0A or L0B, which start with known contents."""

    def __init__(self, case, position, dtype):
        self.case, self.position, self.dtype, self.line = case, position, dtype, line_of(dtype)
        self.fractals = case.numbers(dtype, (FRACTALS, 16, self.line), 100, 120)
        stage(case, position, self.fractals)

    def __str__(self):
        return f"At<{CXX_TYPES[np.dtype(self.dtype).name]}>(TPosition::{self.position})"

    def expect(self):
        lines = self.fractals.reshape(-1, self.line).astype(sum_type(self.dtype))
        wanted = lines if self.position == "A2" else lines.T
        self.case.run("Drain()")
        stage(self.case, "B2" if self.position == "A2" else "A2",
              np.eye(max(16, self.line), self.line, dtype=self.dtype))
        multiply(self.case, self.dtype, f"{{{wanted.shape[0]}, {wanted.shape[1]}, {self.line}, 0, false, true}}")
        expect_sums(self.case, wanted)


@A2.case((float16, 1, 20, 37, 0, 50, 32, 1, 0), (float32, 3, 16, 20, 400, 24, 16, 1, 384),
         (int8, 1, 5, 70, 0, 80, 1, 3, 0),
         (float16, 1, 4, 30, 0, 0, 7, 1, 0), (float16, 2, 1, 48, 60, 0, 2, 0, 16))
def nd_to_nz(case, dtype, matrices, rows, cols, matrix_stride, pitch, strip_stride, row_stride, out_matrix_stride):
    x, out = case.gm(case.numbers(dtype, 1600, 1, 99)), case.local(case.numbers(dtype, 2048, -9, -1))
    case.run(f"DataCopy({out}, {x}[3], {{{matrices}, {rows}, {cols}, {matrix_stride}, {pitch}, {strip_stride}, "
             f"{row_stride}, {out_matrix_stride}}})")
    line = line_of(dtype)
    for i, r, c in np.ndindex(matrices, rows, -(-cols // line) * line):
        at = i * out_matrix_stride + (c // line * strip_stride + r * row_stride) * line + c % line
        out.values[at] = x.values[3 + i * matrix_stride + r * pitch + c] if c < cols else 0


@A2.case(("gm", "local"), ("local", "gm"))
def plain_copy(case, source, destination):
    x, out = getattr(case, source)(case.numbers(float16, 512)), getattr(case, destination)(case.numbers(float16, 512))
    case.run(f"DataCopy({out}, {x}, {{3, 2, 1, 4}})")
    for run in range(3):
        out.values[run * 96:][:32] = x.values[run * 48:][:32]


@A2.case()
def fills(case):
    l1, l0 = case.local(case.numbers(float32, 256)), L0(case, "B2", float16)
    case.run(f"Fill({l1}, {{3, 2, 1, -0.5f}})", f"InitConstValue({l0}[256], {{2, 3, 2, 7}})")
    l1.values[:72].reshape(3, 24)[:, :16] = -0.5
    l0.fractals[1:4] = l0.fractals[6:9] = 7
    l0.expect()


@A2.case(("A2", float16, 1, 4, 3, 2, False, 0), ("B2", float16, 2, 3, 2, 1, True, 0),
         ("A2", int8, 0, 5, 1, 0, False, 0),
         ("B2", float32, 9, 3, 4, 0, False, 1), ("A2", float16, 3, 3, 0, 1, True, 0),
         ("A2", float16, 0, 0, 1, 0, True, 0))
def load_2d(case, position, dtype, start, repeats, stride, gap, transposes, backwards):
    l0, x = L0(case, position, dtype), case.local(case.numbers(dtype, 12 * 16 * line_of(dtype), -99, 99))
    case.run(f"LoadData({l0}, {x}, {{{start}, {repeats}, {stride}, 0, {gap}, {int(transposes)}, {backwards}}})")
    for i in range(repeats):
        fractal = x.values.reshape(12, 16, -1)[start + i * (-stride if backwards else stride)]
        l0.fractals[i * (gap + 1)] = fractal.T if transposes else fractal
    l0.expect()


@A2.case(("B2", float16, 2, 1, 0), *[(position, dtype, *strides) for position, dtype in (("B2", int8), ("A2", float32))
                                     for strides in ((2, 1, 0), (2, 3, 1), (1, 0, 2), (2, 0, 4), (1, 2, 0))])
def load_with_transpose(case, position, dtype, stride, gap, fractal_gap):
    l0, x = L0(case, position, dtype), case.local(case.numbers(dtype, 12 * 16 * line_of(dtype), -99, 99))
    case.run(f"LoadDataWithTranspose({l0}, {x}, {{1, 3, {stride}, {gap}, {fractal_gap}}})")
    for i in range(3):
        source = x.values.reshape(-1, 1 if dtype == float16 else 2, 16, l0.line)[1 + i * stride]
        turned = (np.hstack(source) if dtype == float32 else np.vstack(source)).T
        for j, fractal in enumerate(np.hsplit(turned, 2) if dtype == float32 else np.vsplit(turned, len(source))):
            l0.fractals[i * (gap + 1) + j * (fractal_gap + 1)] = fractal
    l0.expect()


@A2.case(("A2", float16, False, None), ("A2", float16, True, "LEFT"), ("A2", float32, True, None),
         ("B2", float16, False, "RIGHT"), ("B2", float32, True, None), ("A2", int8, False, None))
def load_3d(case, position, dtype, transposes, setting):
    """It is a real product, since the pitch of such a tile is checked."""
    matrix = case.numbers(dtype, (80, 96), 1, 9)
    window = matrix[16:64, 32:96]
    x, cxx = case.local(as_nz(matrix)), CXX_TYPES[matrix.dtype.name]
    case.run("const uint8_t pads[4] = {}",
             f"LoadData3DParamsV2<{cxx}> p(pads, 2, 40, 96, 64, 48, 32, 16, 1, 1, 1, 1, 1, 1, "
             f"{int(transposes)}, false, 0)")
    config = ""
    if setting:
        case.run("static constexpr IsResetLoad3dConfig kKeep{false, false}", "p.l1H = p.l1W = 0",
                 f"p.fMatrixCtrl = {int(setting == 'RIGHT')}",
                 f"SetFmatrix(1, 80, pads, FmatrixMode::FMATRIX_{setting})")
        config = f"<{cxx}, kKeep>"
    case.run(f"LoadData{config}(At<{cxx}>(TPosition::{position}), {x}, p)")
    if position == "A2":
        a = window.T if transposes else window
        b = case.numbers(dtype, (a.shape[1], 16), 1, 9)
        stage(case, "B2", as_nz(b.T))
    else:
        a, b = case.numbers(dtype, (16, 48), 1, 9), window
        stage(case, "A2", as_zz(a))
    multiply(case, dtype, f"{{{len(a)}, {b.shape[1]}, {len(b)}, 0, false, true}}")
    expect_sums(case, a.astype(sum_type(dtype)) @ b)


def stage_product(case, dtype, m, n, k, arrange=as_zz):
    a, b = case.numbers(dtype, (m, k), 1, 5), case.numbers(dtype, (k, n), -5, 5)
    stage(case, "A2", arrange(a))
    stage(case, "B2", as_nz(b.T))
    return a.astype(sum_type(dtype)) @ b + 0


@A2.case((float16, 20, 37, 50), (float32, 33, 16, 20), (int8, 16, 48, 70), (float16, 1, 32, 100))
def mmad(case, dtype, m, n, k):
    product = stage_product(case, dtype, m, n, k, np.ravel if m == 1 else as_zz)
    multiply(case, dtype, f"{{{m}, {n}, {k}, 0, false, true}}")
    multiply(case, dtype, f"{{{m}, {n}, {k}, 0, false, false}}")
    expect_sums(case, 2 * product)


@A2.case()
def mmad_of_nibbles(case):
    """B is stored as [K, N], so its squares of 64 x 64 are transposed."""
    a, b = case.numbers(int8, (16, 128), -8, 7), case.numbers(int8, (128, 64), -8, 7)
    left, right = (case.gm((one[:, ::2] & 15 | one[:, 1::2] << 4).astype(uint8), "int4b_t") for one in (a, b))
    case.run("const auto l1 = At<int4b_t>(TPosition::A1, 200 * 1024)",
             f"DataCopy(l1, {left}, {{1, 16, 64, 0, 64, 16, 1, 0}})",
             f"DataCopy(l1[2048], {right}, {{1, 128, 32, 0, 32, 128, 1, 0}})", "Drain()",
             "LoadDataWithTranspose(At<int4b_t>(TPosition::B2), l1[2048], {0, 2, 1, 3, 0})",
             "Stage(TPosition::A2, l1, 2)",
             "Multiply<int4b_t, int32_t>({16, 64, 128, 0, false, true})")
    expect_sums(case, a.astype(int32) @ b)


@A2.case()
def mmad_with_aligned_depth(case):
    product = stage_product(case, float32, 40, 16, 20, lambda a: as_zz(a, 16))
    case.run("MmadParams p(40, 16, 20, 0, false, true)", "p.kDirectionAlign = true")
    multiply(case, float32, "p")
    expect_sums(case, product)


@A2.case((float16, "bias, {16, 64, 16, 0, false, false}", 1), (float32, "{16, 64, 16, 0, true, false}", 1),
         (float32, "bias, {16, 64, 16, 0, true, true}", 0))
def mmad_with_bias(case, bias_type, arguments, times):
    product, bias = stage_product(case, float16, 16, 64, 16), case.local(case.numbers(bias_type, 64))
    case.run("const auto bias = At<float>(TPosition::C2)",
             f"DataCopy(bias, {bias}, {{1, {bias.values.nbytes // 64}, 0, 0}})",
             "Drain()", "const auto a = At<half>(TPosition::A2), b = At<half>(TPosition::B2)",
             f"Mmad(At<float>(TPosition::CO1), a, b, {arguments})",
             "Drain()")
    expect_sums(case, product + times * bias.values.astype(float32))


@A2.case(("SetHF32Mode(false)", 1 + 2**-12), ("SetHF32Mode(true)", 1),
         ("SetHF32Mode(HF32Mode::ENABLE); SetHF32TransMode(HF32TransMode::NEAREST_ZERO)", 1 + 2**-11))
def hf32(case, modes, wanted):
    stage(case, "A2", as_zz(np.full((16, 1), 1 + 2**-12, float32)))  # halfway between two HF32 values
    stage(case, "B2", as_nz(np.ones((16, 1), float32)))
    case.run(modes, "SetMMRowMajor()")
    multiply(case, float32, "{16, 16, 1, 0, false, true}")
    expect_sums(case, np.full((16, 16), wanted, float32))


def sums_in_l0c(case, dtype, m, n, arrange=as_zz):
    product = stage_product(case, dtype, m, n, 32, arrange)
    multiply(case, dtype, f"{{{m}, {n}, 32, 0, false, true}}")
    return product, f"At<{CXX_TYPES[product.dtype.name]}>(TPosition::CO1)"


def quant_words(scales, offset=0):
    return float32(scales).view(np.uint32).astype(uint64) | uint64(offset << 37 | 1 << 46)


def quantised(sums, scales, dtype, offset=0):
    scaled = sums * scales + 0
    return scaled if dtype == float16 else np.clip(np.rint(np.clip(scaled, -256, 255)) + offset, -128, 127)


@A2.case(("NoQuant", float16, float32), ("NoQuant", int8, int32), ("F322F16", float16, float16),
         ("F322BF16", float16, uint16),
         ("DEQF16", int8, float16), ("REQ8", int8, int8), ("QF322B8_PRE", float16, int8))
def fixpipe_rows(case, mode, dtype, out_type):
    sums, source = sums_in_l0c(case, dtype, 20, 37)
    out = case.gm(case.numbers(out_type, 1000), "bfloat16_t" if out_type == uint16 else None)
    case.run(f"Fixpipe({out}[1], {source}, {{37, 20, 32, 41, true, {mode}, {quant_words(0.75, 3)}u, 1, 0, 0, 0}})")
    wanted = np.maximum(sums, 0)
    if mode == "F322BF16":
        bits = wanted.view(np.uint32)
        wanted = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    elif "Q8" in mode or "DEQ" in mode or "B8" in mode:
        wanted = quantised(wanted, 0.75, out_type, 3)
    out.values[1:821].reshape(20, 41)[:, :37] = wanted


@A2.case(("gm", "NoQuant", float32, 48, 16), ("gm", "NoQuant", float32, 48, 8), ("gm", "F322F16", float16, 48, 16),
         ("gm", "QF322B8_PRE", int8, 80, 32), ("local", "F322F16", float16, 32, 16),
         ("local", "QF322B8_PRE", int8, 48, 32))
def fixpipe_fractals(case, where, mode, out_type, n, width):
    sums, source = sums_in_l0c(case, float16, 20, n)
    out = getattr(case, where)(case.numbers(out_type, 6000))
    types = f"<{CXX_TYPES[out.values.dtype.name]}, float, CFG_NZ>" if where == "gm" else ""
    case.run(f"Fixpipe{types}({out}, {source}, "
             f"{{{n}, 20, 32, 50, false, {mode}, {quant_words(0.5)}u, 1, 0, 0, 0, {int(width == 8)}}})")
    wanted = quantised(sums, 0.5, int8) if out_type == int8 else sums
    for first in range(0, n, width):
        strip = wanted[:, first:first + width]
        out.values[first // width * 50 * line_of(out_type):][:strip.size] = strip.ravel()


@A2.case(("VDEQF16", int8, float16, 40), ("VREQ8", int8, int8, 304), ("VQF322B8_PRE", float16, int8, 48))
def fixpipe_with_words(case, mode, dtype, out_type, n):
    sums, source = sums_in_l0c(case, dtype, 16, n)
    scales = case.numbers(float32, -(-n // 16) * 16, 1, 8) / 8
    words, out = case.local(quant_words(scales)), case.gm(case.numbers(out_type, 16 * n))
    case.run(f"FixpipeParamsV220 p({n}, 16, 16, {n}, false)", f"p.quantPre = {mode}",
             f"Fixpipe({out}, {source}, {words}, p)")
    out.values[:] = quantised(sums, scales[:n], out_type).ravel()


@A2.case()
def fixpipe_of_several_matrices(case):
    sums, source = sums_in_l0c(case, float16, 16, 64)
    out = case.gm(case.numbers(float32, 1200))
    case.run("SetAtomicAdd<float>()", f"Fixpipe({out}, {source}, {{32, 16, 16, 32, false, NoQuant, 0, 2, 2, 600, 0}})")
    out.values[:512] += sums[:, :32].ravel()
    out.values[600:1112] += sums[:, 32:].ravel()


@A2.case()
def unit_flags_order_the_fixpipe(case):
    product, out = stage_product(case, float16, 64, 64, 16), case.gm(np.zeros(4096, float32))
    operands = "c, At<half>(TPosition::A2), At<half>(TPosition::B2)"
    case.run("const auto c = At<float>(TPosition::CO1)", f"Mmad({operands}, {{64, 64, 16, 2, false, true}})",
             f"Mmad({operands}, {{64, 64, 16, 3, false, false}})",
             f"Fixpipe({out}, c, {{64, 64, 64, 64, false, NoQuant, 0, 1, 0, 0, 3}})")
    out.values[:] = 2 * product.ravel()


@A2.case()
def a_pipe_holds_three_flags(case):
    out, words = case.gm(np.zeros(2, int32)), case.local(np.zeros(32, uint64))
    case.run("TPipe pipe", f"{out}.SetValue(0, pipe.FetchEventID(HardEvent::M_MTE1))", "pipe.Destroy()",
             f"{out}.SetValue(1, pipe.FetchEventID(HardEvent::M_MTE1) + 10)", "SetFlag<HardEvent::M_MTE1>(0)",
             "WaitFlag<HardEvent::M_MTE1>(0)", f"DataCopy(At<uint64_t>(TPosition::C2PIPE2GM), {words}, 32)",
             "const auto ub = At<float>(TPosition::VECIN)", "Add(ub, ub, ub, 64)", "WaitFlag<HardEvent::MTE2_V>(0)")
    out.values[:] = 3, 10


@A5.case(("A2", float16, False, 4), ("B2", float16, True, 4), ("B2", int8, False, 4), ("A2", float32, False, -2))
def load_2d_on_a5(case, position, dtype, transposes, stride):
    l0, x = L0(case, position, dtype), case.local(case.numbers(dtype, 20 * 16 * line_of(dtype), -99, 99))
    start = 9 if stride < 0 else 1
    case.run(f"LoadData({l0}, {x}, LoadData2DParamsV2({start}, 1, 2, 3, {stride}, 5, {int(transposes)}, 0))")
    for i, j in np.ndindex(2, 3):
        fractal = x.values.reshape(20, 16, -1)[(1 + j) * stride + start + i]
        l0.fractals[i * 5 + j if transposes else j * 5 + i] = fractal.T if transposes else fractal
    l0.expect()


@A5.case((40, False), (1, False), (1, True))
def matmul_on_a5(case, m, disables_gemv):
    a, b = case.numbers(float16, (m, 48), 1, 5), case.numbers(float16, (48, 32))
    stage(case, "A2", a.ravel() if m == 1 and not disables_gemv else as_nz(a))
    case.run("const auto l1 = At<half>(TPosition::B1, 200 * 1024)",
             f"DataCopy(l1, {case.gm(b)}, Nd2NzParams(1, 48, 32, 70000, 32, 48, 1, 70000))", "Drain()",
             "LoadData(At<half>(TPosition::B2), l1, LoadData2DParamsV2(0, 0, 3, 2, 3, 2, true, 0))", "Drain()",
             f"MmadParams p({m}, 32, 48, 0, false, true)", f"p.disableGemv = {int(disables_gemv)}")
    multiply(case, float16, "p")
    rows, strips = case.gm(np.zeros(m * 32, float16)), case.gm(np.zeros(m * 32, float32))
    pitch, source = -(-m // 16) * 16, "At<float>(TPosition::CO1)"
    case.run(f"FixpipeParamsArch3510<> out(16, {m}, {pitch}, 32)", "out.quantPre = F322F16", "out.params.ndNum = 2",
             f"out.params.srcNdStride = {pitch // 16}", "out.params.dstNdStride = 16",
             f"Fixpipe({rows}, {source}, out)",
             f"FixpipeParamsC310<CO2Layout::NZ> nz(32, {m}, {pitch}, {2 * m})",
             f"Fixpipe<float, float, CFG_NZ>({strips}, {source}, nz)")
    product = a.astype(float32) @ b + 0
    rows.values[:], strips.values[:] = product.ravel(), np.vstack(np.hsplit(product, 2)).ravel()


@pytest.mark.parametrize("bench, name", [(bench, name) for bench in (A2, A5) for name in bench.makers],
                         ids=lambda value: getattr(value, "chip", value))
def test_every_byte(bench, name):
    bench.check(name)


@pytest.mark.parametrize("bench", [A2, A5], ids=["a2", "a5"])
def test_nothing_is_found(bench):
    bench.check_nothing_is_found()
