"""PTO-ISA C++: the sample GEMM, events, and what is warned of or refused."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from command import EXAMPLES, refusal, report
from pto_cpp import HEAD, arguments

GEMM = EXAMPLES / "gemm_pto.cpp"


def line_of(source, text):
    [number] = [number for number, line in enumerate(source.splitlines(), 1) if text in line]
    return number


def gemm_arguments(folder, m, n, k):
    random = np.random.default_rng(k)
    a, b = (random.integers(-4, 5, shape).astype(np.float16) for shape in [(m, k), (k, n)])
    given = arguments(folder, {"a": a, "b": b, "c": np.zeros((m, n), np.float32)})
    return [*given, "--arg", f"m={m}", "--arg", f"n={n}", "--arg", f"k={k}"], a.astype(np.float32) @ b


@pytest.mark.parametrize("m, n, k, blocks", [(128, 128, 128, 1), (256, 384, 512, 4), (640, 768, 384, 27)])
def test_the_sample_is_clean_and_right(tmp_path, m, n, k, blocks):
    given, product = gemm_arguments(tmp_path, m, n, k)
    report("run", GEMM, "--blocks", blocks, *given, "--strict", "--save", f"c={tmp_path}/saved.npy")
    assert_array_equal(np.load(tmp_path / "saved.npy"), product)


FLAG_CALL = re.compile(r"^( *)((?:Post|Await)<(\w+), (\w+)>\(\w+\);)$")
GEMM_FLAGS = {number: match for number, line in enumerate(GEMM.read_text().splitlines(), 1)
              if (match := FLAG_CALL.match(line))}


@pytest.fixture(scope="module")
def gemm_without(tmp_path_factory):
    """Runs the sample without the flags on some lines. An argument names them, so that one compile serves all."""
    folder = tmp_path_factory.mktemp("gemm")
    lines = GEMM.read_text().splitlines()
    for bit, (number, match) in enumerate(GEMM_FLAGS.items()):
        lines[number - 1] = f"{match[1]}if (!(left_out >> {bit} & 1)) {match[2]}"
    source = "\n".join(lines).replace("int m,", "int left_out, int m,").replace("c, m, n, k", "c, left_out, m, n, k")
    (folder / "gemm.cpp").write_text(source)
    given, _ = gemm_arguments(folder, 128, 256, 384)

    def run(numbers):
        bits = sum(1 << list(GEMM_FLAGS).index(number) for number in numbers)
        return report("run", folder / "gemm.cpp", *given, "--arg", f"left_out={bits}", "--strict", status=1)["findings"]

    return run


def named_lines(finding):
    return {line for place in finding["places"] for line in [place["line"], *(c["line"] for c in place["callers"])]}


def pipes_of(number):
    return GEMM_FLAGS[number].group(3, 4)


def is_race_between(finding, pipes):
    calls = {"PIPE_MTE2": "TLOAD", "PIPE_MTE1": "TEXTRACT", "PIPE_M": "TMATMUL", "PIPE_FIX": "TSTORE"}
    found = {re.search("T[A-Z]+", GEMM.read_text().splitlines()[line - 1])[0] for line in finding["lines"][:2]}
    return finding["kind"] == "race" and found == {calls[pipe] for pipe in pipes}


@pytest.mark.parametrize("number", GEMM_FLAGS)
def test_a_lost_flag_is_found_at_its_partner_or_at_what_it_ordered(gemm_without, number):
    partners = {other for other in GEMM_FLAGS if pipes_of(other) == pipes_of(number) and other != number}
    assert any(named_lines(finding) & partners or is_race_between(finding, pipes_of(number))
               for finding in gemm_without([number]))


@pytest.mark.parametrize("pipes", sorted({pipes_of(number) for number in GEMM_FLAGS}))
def test_pipes_with_no_flags_race_at_their_instructions(gemm_without, pipes):
    [finding] = gemm_without([number for number in GEMM_FLAGS if pipes_of(number) == pipes])
    assert is_race_between(finding, pipes)


TYPES = """
static_assert(TileShape2D<half, 32, 64, Layout::NZ>::staticShape[1] == 4);
static_assert(BaseShape2D<half, DYNAMIC, 64>::staticStride[0] == DYNAMIC);
static_assert(BaseShape2D<half, DYNAMIC, 64>(5, 64).stride[0] == 320);
static_assert(BaseShape2D<float, DYNAMIC, DYNAMIC, Layout::DN>(5, 7).stride[4] == 5);
static_assert(Shape<2, DYNAMIC, 3, DYNAMIC, 4>(8, 9).shape[3] == 9 && Shape<>().shape[2] == 1);
static_assert(Stride<2, DYNAMIC, 3, DYNAMIC, 4>(5, 6, 7, 8, 9).stride[2] == 3);
static_assert(Gm<float, 3, 8>::GetShape<GlobalTensorDim::DIM_3>() == 3 && Gm<float, 3, 8>::GetStride<3>() == 8);
static_assert(Vec<half, 4, 32, 3, DYNAMIC>::GetValidRow() == 3 && Vec<half, 4, 32>::Numel == 128);
static_assert(VecByColumn<float, 8, 2>::ColStride == 8 && !VecByColumn<float, 8, 2>::isRowMajor);
static_assert(TileLeft<half, 16, 16>::isRowMajor && TileAcc<float, 16, 16>::SFractalSize == 1024);
static_assert(CeilDivision(33, 16) == 3 && CeilAlignment(33, 16) == 48);
"""
DRAIN = "pipe_barrier(PIPE_ALL);"
IN_L1 = f"auto m = at<Nz<half, 32, 32>>(0); load<Gm<half, 32, 32>>(m, x); {DRAIN}"
SUMS = (f"{IN_L1} auto l = at<TileLeft<half, 32, 32>>(0); auto r = at<TileRight<half, 32, 32>>(0); TMOV(l, m); "
        f"TMOV(r, m); {DRAIN} auto c = at<TileAcc<float, 32, 32>>(0); TMATMUL(c, l, r); {DRAIN}")
IN_UB = f"load<Gm<float, 8, 8>>(a, x); {DRAIN}"

# Each doubles x into y, in its first 8 x 8 elements.
CLEAN = {
    "events": "Event<Op::TLOAD, Op::TADD> loaded; Event<Op::TADD, Op::TSTORE_VEC> added; "
              "loaded = TLOAD(a, from); added = TADD(b, a, a, loaded); TSTORE(to, b, added);",
    "each event has its own id": (
        "Event<Op::TLOAD, Op::VECTOR> first, second; Event<Op::VECTOR, Op::TSTORE_VEC> done; first = TLOAD(a, from); "
        "second = TLOAD(b, from); done = TADD(b, a, b, second, first); TSYNC(done); TSTORE(to, b);"),
    "an event with a given id": (
        "Event<Op::TLOAD, Op::VECTOR, false, EVENT_ID5> loaded; TLOAD(a, from); loaded.Record(); "
        "wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID5); TADD(b, a, a); PtoSetWaitFlag<PIPE_V, PIPE_MTE3>(); TSTORE(to, b);"),
    "an event within a pipe": f"{IN_UB} Event<Op::TSTORE_VEC, Op::TSTORE_VEC> stored; TADD(b, a, a); {DRAIN} "
                              "stored = TSTORE(to, b); TSTORE(to, b, stored); TSYNC<Op::TSTORE_VEC>(); TSTORE(to, b);",
    "the compiler orders the scalar and vector units": (
        f"{IN_UB} auto row = at<Vec<float, 1, 64>>(256); TCI<decltype(row), float, 0>(row, 0.0f); TADD(b, b, a); "
        f"TMULS(b, b, 1); {DRAIN} TSTORE(to, b);"),
    "padding in place needs no flag": "auto part = at<Vec<float, 16, 16, 8, 5, PadValue::Zero>>(1024); "
                                      "auto all = at<Vec<float, 16, 16, 16, 16, PadValue::Zero>>(1024); "
                                      "load<Gm<float, 8, 5>>(part, x); TFILLPAD_INPLACE(all, part); "
                                      f"{IN_UB} TADD(b, a, a); {DRAIN} TSTORE(to, b);",
    "a load over the source of an expansion": (
        f"{IN_UB} TROWEXPAND(b, a); TLOAD(a, from); {DRAIN} TADD(b, a, a); {DRAIN} TSTORE(to, b);"),
}
# Statements, and the kind and some words of the finding that they get.
MISTAKES = {
    "an event that nothing waits for": (
        "Event<Op::TLOAD, Op::TADD> loaded; loaded = TLOAD(a, from); TADD(b, a, a);", "race", "RAW"),
    "a store straight after an expansion": (f"{IN_UB} TROWEXPAND(b, a); TSTORE(to, b);", "race", "RAW"),
    "a view wider than its tile": (
        "auto part = at<Vec<float, 8, 8, 8, 4>>(0); TLOAD(part, from);", "shape", "misplaces every line"),
    "a stride along a row": (
        "load<GlobalTensor<float, Shape<1, 1, 1, 8, 8>, Stride<1, 1, 1, 16, 2>>>(a, x);", "chip", "never reads it"),
    "a transposing load": ("load<Gm<float, 8, 8, Layout::DN>>(a, x);", "chip", "does not transpose"),
    "a row as a source": (f"{IN_UB} auto row = at<Vec<float, 1, 8>>(0); TADD(b, a, row);", "shape", "TCOLEXPAND"),
    "a reciprocal in place": (f"{IN_UB} TRECIP(a, a);", "chip", "cannot work in place"),
    "a box of broken blocks": ("auto odd = at<Vec<float, 8, 5>>(0); TEXPANDS(odd, 1);", "chip", "8x5"),
    "a tile in the library's scratch": (
        f"TASSIGN(b, TMP_UB_OFFSET); TEXPANDS(b, 1); {IN_UB} auto column = at<VecByColumn<float, 8>>(0); "
        f"TROWEXPANDMUL(a, a, column); {DRAIN} TSTORE(to, b);", "unwritten", "scratch"),
    "a failed assertion": ('TLOAD(a, from); PTO_ASSERT(form < 0, "too large");', "scalar", "too large"),
    "an extraction inside a fractal": (
        f"{IN_L1} auto l = at<TileLeft<half, 16, 16>>(0); TEXTRACT(l, m, 8, 0);", "alignment", "[16, 16]"),
    "an extraction past the box": (
        f"{IN_L1} auto l = at<TileLeft<half, 32, 32, 16, 32>>(0); TEXTRACT(l, m, 16, 0);", "bounds", "must lie inside"),
    "sums from another tile": (
        f"{SUMS} auto other = at<decltype(c)>(8192); TMATMUL_ACC(c, other, l, r);", "chip", "never reads"),
    "a wider view of sums": (f"{SUMS} store<Gm<float, 32, 48>>(y, c);", "shape", "stores nothing"),
    "a partly valid tile that is not compact": (
        f"{SUMS} auto part = at<TileLeft<half, 32, 32, 32, 16>>(0); store<Gm<float, 32, 32>>(y, c); {DRAIN} "
        f"TMATMUL(c, part, r); {DRAIN} store<Gm<float, 32, 32>>(y, c);", "pitch", "pitch"),
}
FORMS = {**CLEAN, **{name: mistake[0] for name, mistake in MISTAKES.items()},
         "no address": "Vec<float, 8, 8> nowhere; TLOAD(nowhere, from);"}
SOURCE = HEAD + TYPES + """
__global__ AICORE void forms(float* x, float* y, int form) {
  auto a = at<Vec<float, 8, 8>>(0), b = at<Vec<float, 8, 8>>(256);
  Gm<float, 8, 8> from(x), to(y);
""" + "".join(f"  if (form == {index}) {{ {statements} }}  // {name}.\n"
              for index, (name, statements) in enumerate(FORMS.items())) + "}\n"
X = np.arange(2048, dtype=np.float32)


@pytest.fixture(scope="module")
def command_for(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    (folder / "forms.cpp").write_text(SOURCE)
    given = arguments(folder, {"x": X, "y": 0 * X})
    return lambda name: ["run", folder / "forms.cpp", *given, "--arg", f"form={list(FORMS).index(name)}", "--strict"]


@pytest.mark.parametrize("name", CLEAN)
def test_clean_form(command_for, tmp_path, name):
    report(*command_for(name), "--save", f"y={tmp_path}/y.npy")
    assert_array_equal(np.load(tmp_path / "y.npy")[:64], 2 * X[:64])


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake(command_for, name):
    _, kind, words = MISTAKES[name]
    findings = report(*command_for(name), status=1)["findings"]
    assert any(finding["kind"] == kind and words in finding["message"]
               and line_of(SOURCE, f"// {name}.") in named_lines(finding) for finding in findings), findings


def test_a_tile_with_no_address_is_refused(command_for):
    message = refusal(*command_for("no address"))
    assert f"forms.cpp:{line_of(SOURCE, '// no address.')}" in message and "TASSIGN" in message


@pytest.mark.parametrize("statements, words", [
    ("Vec<half, 16, 16> a; TIMG2COL(a, a);", "TIMG2COL"),
    ("Zn<half, 16, 16> a; Gm<half, 16, 16> view(x); TLOAD(a, view);", "No TLOAD goes between these layouts"),
])
def test_what_does_not_compile_is_named(tmp_path, statements, words):
    source = f"{HEAD}__global__ AICORE void k(half* x) {{\n{statements}\n}}\n"
    (tmp_path / "k.cpp").write_text(source)
    message = refusal("run", tmp_path / "k.cpp", "--arg", "x=f16[256]")
    assert f"k.cpp:{line_of(source, statements)}" in message and words in message


# As the assembler writes it: every parameter spelt out, A5's buffer tokens, and no guard for the kind of core.
ASSEMBLED = """#include "pto/pto-inst.hpp"
#include <pto/common/constants.hpp>
#include "kernel_operator.h"
using namespace pto;
using Rows = Tile<TileType::Vec, float, 8, 128, BLayout::RowMajor, -1, -1, SLayout::NoneBox, 512, PadValue::Null>;
using Column = Tile<TileType::Vec, float, 8, 1, BLayout::ColMajor, 8, 1, SLayout::NoneBox, 512, PadValue::Null>;
using Extents = pto::Shape<1, 1, 1, 8, 128>;
using Steps = pto::Stride<1024, 1024, 1024, 128, 1>;
__global__ AICORE void k(__gm__ float* x, __gm__ float* y) {
  const int32_t v1 = 8, v2 = 128;
  const int64_t v3 = 0, v4 = 4096;
  GlobalTensor<float, Extents, Steps, pto::Layout::ND> v5 = {x + (unsigned)v3, Extents(), Steps()}, v6(y);
  Rows v7 = Rows(v1, v2), v8 = Rows(v1, v2);
  TASSIGN(v7, v3);
  TASSIGN(v8, v4);
  Column v9;
  __ubuf__ float* v10 = v8.data();
  TASSIGN(v9, reinterpret_cast<uint64_t>(v10) + 4096);
  get_buf(PIPE_MTE2, 0, 0); TLOAD(v7, v5); rls_buf(PIPE_MTE2, 0, 0);
  get_buf(PIPE_V, 0, 0); TROWMAX(v9, v7, v8); TROWEXPANDSUB(v7, v7, v9); TEXP(v7, v7); rls_buf(PIPE_V, 0, 0);
  get_buf(PIPE_MTE3, 0, 0); TSTORE(v6, v7); rls_buf(PIPE_MTE3, 0, 0);
}
"""
UNASSEMBLED = """func.func @k(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c128 = arith.constant 128 : index
  %vx = pto.make_tensor_view %x, shape = [%c8, %c128], strides = [%c128, %c1] : V
  %vy = pto.make_tensor_view %y, shape = [%c8, %c128], strides = [%c128, %c1] : V
  %a = pto.alloc_tile : !pto.tile_buf<vec, 8x128xf32>
  %t = pto.alloc_tile : !pto.tile_buf<vec, 8x128xf32>
  %m = pto.alloc_tile : !pto.tile_buf<vec, 8x1xf32, blayout=col_major>
  pto.tload ins(%vx : V) outs(%a : T)
  pto.trowmax ins(%a, %t : T, T) outs(%m : T)
  pto.trowexpandsub ins(%a, %m : T, T) outs(%a : T)
  pto.texp ins(%a : T) outs(%a : T)
  pto.tstore ins(%a : T) outs(%vy : V)
  return
}
"""


def test_the_assemblers_output_does_what_its_input_does(tmp_path):
    x = np.random.default_rng(18).standard_normal((8, 128)).astype(np.float32)
    given = arguments(tmp_path, {"x": x, "y": 0 * x})
    runs = []
    for name, text in {"k.cpp": ASSEMBLED, "k.pto": UNASSEMBLED}.items():
        (tmp_path / name).write_text(text)
        result = report("run", tmp_path / name, "--chip", "950pr", *given, "--strict", "--save", f"y={tmp_path}/z.npy")
        np.testing.assert_allclose(np.load(tmp_path / "z.npy"), np.exp(x - x.max(1, keepdims=True)), rtol=1e-6)
        runs.append((result["traffic"], result["pipes"]["vector"]["busy_cycles"]))
    assert runs[0] == runs[1]
