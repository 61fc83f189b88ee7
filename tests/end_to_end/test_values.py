"""`cubesim matmul` against NumPy. Whole-number inputs make most results exact, whatever the order of the sum."""

import json
import struct
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from command import cubesim
from small_floats import (FIELDS, apply_block_scales, bf16_codes, decode_table, encode, keep_ten_mantissa_bits,
                          largest, round_to)

M, N, K = 69, 75, 83
# The smallest tiles that every type allows; each extent then has a whole tile and a ragged one.
SMALL_TILES = "--tile-m 64 --tile-n 64 --tile-k 64"


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def whole(rng):
    return lambda *shape, dtype=np.float32, top=4: rng.integers(-top, top + 1, shape).astype(dtype)


@pytest.fixture
def matmul(tmp_path):
    """Each keyword is an array, given to the flag of that name."""
    def run(a, b, flags="", **operands):
        arguments = flags.split()
        for name, array in dict(a=a, b=b, **operands).items():
            np.save(tmp_path / f"{name}.npy", array)
            arguments += ["--" + name.replace("_", "-"), tmp_path / f"{name}.npy"]
        cubesim("matmul", *arguments, "--out", tmp_path / "out.npy")
        return np.load(tmp_path / "out.npy")
    return run


def assert_same(actual, expected, dtype=None):
    assert actual.shape == np.shape(expected)
    assert dtype is None or actual.dtype == dtype
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("m, n, k", [(1, 1, 1), (1, 70, 33), (70, 1, 33), (M, N, K), (130, 270, 301)])
@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "s8", "s4"])
def test_ragged_sizes(matmul, whole, dtype, m, n, k):
    a, b = whole(m, k, top=7), whole(k, n, top=7)
    expected = {"f16": (a @ b).astype(np.float16), "bf16": round_to(a @ b, "bf16").astype(np.float32), "f32": a @ b}
    expected = expected.get(dtype, (a @ b).astype(np.int32))
    assert_same(matmul(a, b, f"--dtype {dtype}"), expected, expected.dtype)


@pytest.mark.parametrize("flags", ["", "--trans-a", "--trans-b", "--trans-a --trans-b"])
@pytest.mark.parametrize("target", ["f16", "f32", "s8", "s4", "f32 --chip 950pr", "e4m3 --chip 950pr"])
def test_transposes(matmul, whole, target, flags):
    a, b = whole(2, M, K), whole(K, N)
    stored_a = a.swapaxes(1, 2).copy() if "-a" in flags else a
    stored_b = b.T.copy() if "-b" in flags else b
    assert_same(matmul(stored_a, stored_b, f"--dtype {target} {flags} {SMALL_TILES}"), a @ b)


@pytest.mark.parametrize("dtype, order", [("<f2", "F"), (">f2", "C"), (">f4", "F"), (">c8", "F")])
def test_fortran_order_and_big_endian_files(matmul, whole, dtype, order):
    a, b = whole(2, 5, 7), whole(7, 3)
    assert_same(matmul(a.astype(dtype, order), b.astype(dtype, order), "--chip generic"), a @ b)


def test_numbers_in_a_file_round_to_the_type_asked_for(matmul, rng):
    a, identity = rng.normal(size=(40, 40)), np.eye(40)
    assert_same(matmul(a, identity, "--dtype f16"), a.astype(np.float16))
    for name in ["bf16", *FIELDS]:
        assert_same(matmul(a, identity, f"--dtype {name} --chip generic"), round_to(a, name))


@pytest.mark.parametrize("name", ["hif8", *FIELDS])
def test_every_code_of_a_small_float(matmul, name):
    table = decode_table(name)[:, None]
    codes = np.arange(len(table), dtype=np.uint8)[:, None]
    assert_same(matmul(codes, encode([[1]], name), f"--dtype {name} --chip generic"), table, np.float32)


def test_safetensors_in_and_out(tmp_path, whole):
    a, b = whole(M, K), whole(K, N)
    header = json.dumps({
        "__metadata__": {"format": "pt"},
        "layer.w": {"dtype": "BF16", "shape": b.shape, "data_offsets": [2 * a.size, 2 * (a.size + b.size)]},
        "x": {"dtype": "BF16", "shape": a.shape, "data_offsets": [0, 2 * a.size]}}).encode()
    model, out = tmp_path / "model.safetensors", tmp_path / "out.safetensors"
    model.write_bytes(struct.pack("<Q", len(header)) + header + bf16_codes(a).tobytes() + bf16_codes(b).tobytes())
    cubesim("matmul", "--a", f"{model}:x", "--b", f"{model}:layer.w", "--out", out)
    saved = out.read_bytes()
    start = 8 + struct.unpack_from("<Q", saved)[0]
    (entry,) = [value for name, value in json.loads(saved[8:start]).items() if name != "__metadata__"]
    assert entry == {"dtype": "BF16", "shape": [M, N], "data_offsets": [0, 2 * M * N]}
    assert saved[start:] == bf16_codes(a @ b).tobytes()


@pytest.mark.parametrize("a_shape, b_shape", [
    ((2, 1, 5, 20), (3, 20, 7)), ((1, 1, 2, 1, 5, 20), (1, 2, 20, 7)), ((5, 20), (2, 3, 20, 7)),
    ((20,), (20, 7)), ((5, 20), (20,)), ((20,), (20,)), ((20,), (3, 20, 7)), ((3, 5, 20), (20,)),
    ((0, 20), (20, 7)), ((5, 20), (20, 0)), ((0, 5, 20), (1, 20, 7)), ((5, 0), (0, 7)), ((0,), (0,))], ids=str)
def test_shapes_follow_numpy(matmul, whole, a_shape, b_shape):
    a, b = whole(*a_shape), whole(*b_shape)
    assert_same(matmul(a, b), a @ b)


def test_an_empty_sum_still_gets_its_epilogue(matmul, whole):
    bias, c = whole(N), whole(M, N)
    assert_same(matmul(whole(M, 0), whole(0, N), "--relu", bias=bias), np.maximum(np.zeros((M, N)) + bias, 0))
    assert_same(matmul(whole(M, 0), whole(0, N), "--beta 3", bias=bias, c=c), 3 * c + bias)


@pytest.mark.parametrize("flags", ["", "--a-format nz --b-format nz --out-format nz", "--split-k 2"])
def test_only_the_valid_corner_counts(matmul, whole, flags):
    a, b, bias = np.full((2, M, K), np.nan), np.full((K, N), np.nan), whole(N)
    a[:, :20, :50], b[:50, :30] = whole(2, 20, 50), whole(50, 30)
    expected = np.zeros((2, M, N))
    expected[:, :20, :30] = a[:, :20, :50] @ b[:50, :30] + bias[:30]
    assert_same(matmul(a, b, f"--dtype f16 --valid 20x30x50 {flags}", bias=bias), expected)


def test_batch_inner(matmul, whole):
    a, b = whole(M, 3, K), whole(3, K, N)
    assert_same(matmul(a, b, "--batch-inner"), np.einsum("mbk,bkn->mbn", a, b))


@pytest.mark.parametrize("dtype", ["f16", "f32", "s8", "s4"])
@pytest.mark.parametrize("formats", ["--a-format nz", "--b-format nz", "--out-format nz"])
def test_nz_formats_leave_the_values_alone(matmul, whole, dtype, formats):
    a, b = whole(2, M, K), whole(2, K, N)
    assert_same(matmul(a, b, f"--dtype {dtype} {formats}"), a @ b)
    assert_same(matmul(a.swapaxes(1, 2), b.swapaxes(1, 2), f"--dtype {dtype} {formats} --trans-a --trans-b"), a @ b)


@pytest.mark.parametrize("split", ["", "--split-k 3", f"--split-k tile {SMALL_TILES}"])
@pytest.mark.parametrize("dtype, bias_dtype, bias_shape", [
    ("f2", "f2", (N,)), ("f2", "f4", (2, 1, N)), ("f4", "f4", (1, N)), ("i1", "i4", (N,))])
def test_bias_and_relu_apply_once_to_the_whole_sum(matmul, whole, dtype, bias_dtype, bias_shape, split):
    a, b, bias = whole(2, M, 300), whole(300, N), whole(*bias_shape, dtype=bias_dtype, top=50)
    assert_same(matmul(a.astype(dtype), b.astype(dtype), split), a @ b)
    assert_same(matmul(a.astype(dtype), b.astype(dtype), f"--relu {split}", bias=bias), np.maximum(a @ b + bias, 0))


def quantised(sums, scale, offset=0):
    scaled = sums.astype(np.float32) * keep_ten_mantissa_bits(scale)
    return np.clip(np.rint(np.clip(scaled, -256, 255)) + offset, -128, 127)


@pytest.mark.parametrize("split", ["", "--split-k 2"])
@pytest.mark.parametrize("dtype", ["s8", "f16"])
@pytest.mark.parametrize("scale, offset, relu", [(0.5, 0, ""), (0.7, -5, "--relu"), (-0.3, 7, "--relu"), (3, -200, "")])
def test_quant_scale_for_the_tensor(matmul, whole, dtype, scale, offset, relu, split):
    a, b = whole(M, K, top=7), whole(K, N, top=7)
    flags = f"--dtype {dtype} --out-dtype s8 --quant-scale={scale} --quant-offset={offset} {relu} {split}"
    assert_same(matmul(a, b, flags), quantised(np.maximum(a @ b, 0) if relu else a @ b, scale, offset), np.int8)


@pytest.mark.parametrize("split", ["", "--split-k 2"])
def test_quant_scales_for_each_column(matmul, whole, rng, split):
    a, b = whole(M, K, top=127), whole(K, N, top=127)
    scales = rng.uniform(0.01, 2, (1, N)).astype(np.float32)
    expected = np.clip(a @ b * keep_ten_mantissa_bits(scales), -65504, 65504).astype(np.float16)
    assert_same(matmul(a, b, f"--dtype s8 --out-dtype f16 {split}", quant_scales=scales), expected, np.float16)
    actual = matmul(a, b, f"--dtype s8 --out-dtype s8 --quant-offset 9 {split}", quant_scales=scales / 512)
    assert_same(actual, quantised(a @ b, scales / 512, 9))


@pytest.mark.parametrize("split", ["", "--split-k 2"])
def test_quant_words_carry_an_offset_for_each_column(matmul, whole, rng, split):
    a, b = whole(M, K, top=7), whole(K, N, top=7)
    scales, offsets = rng.uniform(0.1, 2, (1, N)).astype(np.float32), rng.integers(-256, 256, (1, N))
    words = (scales.view(np.uint32).astype(np.int64) | (offsets & 511) << 37 | 1 << 46).astype(np.uint64)
    actual = matmul(a, b, f"--dtype s8 --out-dtype s8 {split}", quant_scales=words)
    assert_same(actual, quantised(a @ b, scales, offsets))


@pytest.mark.parametrize("flags", ["", "--split-k 2"])
def test_overflow_passes_unless_saturating(matmul, flags):
    a, b = np.outer([300, -300, np.nan, 1], np.ones(64)).astype(np.float16), np.full((64, 1), 300, np.float16)
    assert_same(matmul(a, b, flags)[:, 0], [np.inf, -np.inf, np.nan, 19200])
    assert_same(matmul(a, b, f"--saturate {flags}")[:, 0], [65504, -65504, 0, 19200])


@pytest.mark.parametrize("mode", ["rint", "round"])
@pytest.mark.parametrize("chip, bits", [("910b2", 11), ("950pr", 10)])
def test_hf32_rounds_both_inputs(matmul, chip, bits, mode):
    # Quarters of the last place that is kept, so that ties lie above both even and odd neighbours.
    places = 2 ** bits + np.arange(16) / 4
    kept = np.rint(places) if mode == "rint" else np.floor(places + 0.5)
    values, rounded = (np.concatenate([x, -x]).astype(np.float32) / 2 ** bits for x in (places, kept))
    actual = matmul(values[:, None], values[None], f"--chip {chip} --hf32 {mode}")
    assert_same(actual, np.outer(rounded, rounded))


def scale_codes(rng, *shape):
    return rng.integers(125, 130, shape).astype(np.uint8)


@pytest.mark.parametrize("layout", ["plain", "paired", "transposed"])
@pytest.mark.parametrize("a_type, b_type, k", [("e4m3", "e5m2", 192), ("e4m3", "e4m3", 70), ("e2m1", "e1m2", 169)])
def test_mx_scale_layouts_and_tails(matmul, rng, layout, a_type, b_type, k):
    a, b, pairs = rng.integers(-3, 4, (M, k)) / 2, rng.integers(-3, 4, (k, N)) / 2, -(-k // 64)
    a_codes, b_codes = scale_codes(rng, M, 2 * pairs), scale_codes(rng, 2 * pairs, N)
    a_paired, b_paired = a_codes.reshape(M, pairs, 2), b_codes.reshape(pairs, 2, N).swapaxes(1, 2)
    a_scale, b_scale, flags = {
        "plain": (a_codes[:, :-(-k // 32)], b_codes[:-(-k // 32)], ""),
        "paired": (a_paired, b_paired, SMALL_TILES),
        "transposed": (a_paired.swapaxes(0, 1), b_paired.swapaxes(0, 1), "--trans-a-scale --trans-b-scale")}[layout]
    flags += f" --chip 950pr --a-dtype {a_type} --b-dtype {b_type}"
    actual = matmul(encode(a, a_type), encode(b, b_type), flags, a_scale=a_scale, b_scale=b_scale)
    assert_same(actual, apply_block_scales(a, a_codes, 1) @ apply_block_scales(b, b_codes, 0), np.float32)


def test_extreme_mx_scales_cancel(matmul, whole):
    # 256 x 2^120 is past f32, so scaling an element before multiplying would overflow.
    a, b = whole(M, 64, top=1) * 256, whole(64, N)
    a_scale, b_scale = np.tile(np.uint8([247, 7]), (M, 1)), np.tile(np.uint8([[7], [247]]), N)
    assert_same(matmul(a, b, "--chip 950pr --dtype e4m3", a_scale=a_scale, b_scale=b_scale), a @ b)


def test_a_nan_scale_spoils_only_its_row_or_column(matmul, whole, rng):
    a, b, a_scale, b_scale = whole(M, 128), whole(128, N), scale_codes(rng, M, 4), scale_codes(rng, 4, N)
    a_scale[3, 1] = b_scale[2, 5] = 255
    actual = matmul(a, b, "--chip 950pr --dtype e4m3", a_scale=a_scale, b_scale=b_scale)
    assert np.isnan(actual).sum() == M + N - 1
    assert_same(actual, apply_block_scales(a, a_scale, 1) @ apply_block_scales(b, b_scale, 0))


def ocp_quantised(rows, name):
    """Each block's scale aligns its largest exponent with the format's; elements round to nearest and saturate."""
    blocks = []
    for block in np.split(rows, range(32, rows.shape[1], 32), axis=1):
        scale = 2.0 ** (np.frexp(abs(block).max(axis=1, keepdims=True))[1] - np.frexp(largest(name))[1])
        blocks.append(round_to(block / scale, name) * scale)
    return np.hstack(blocks)


@pytest.mark.parametrize("name", ["e4m3", "e5m2", "e2m1"])
def test_mx_quantises_wide_files_as_ocp_does(matmul, rng, name):
    x = (rng.normal(size=(M, K)) * 2.0 ** rng.integers(-20, 20, (M, 1))).astype(np.float32)
    x[0, :32] = 0
    identity, flags, expected = np.eye(K, dtype=np.float32), f"--chip 950pr --mx --dtype {name}", ocp_quantised(x, name)
    assert_same(matmul(x, identity, flags), expected)
    assert_same(matmul(identity, x.T, flags), expected.T)
    assert_same(matmul(x.T, identity, f"{flags} --trans-a"), expected)
    assert_same(matmul(identity, x, f"{flags} --trans-b"), expected.T)


def test_groups_take_their_own_rows(matmul, whole):
    a, b, bias = whole(M, K), whole(4, K, N), whole(N)
    expected = np.vstack([rows @ matrix for rows, matrix in zip(np.split(a, [20, 20, 21]), b)])
    assert_same(matmul(a, b, "--groups 20,0,1,48", bias=bias), expected + bias)


@pytest.mark.parametrize("side, flags", [("b", "--dtype s8"), ("a", "--dtype f16 --chip generic")])
def test_sparse_takes_every_pattern_of_up_to_two_in_four(matmul, whole, side, flags):
    dense, fours = whole(M, 136), whole(N, 34, 4, top=1) * whole(N, 34, 4)
    sparse = np.where(np.cumsum(fours != 0, axis=2) <= 2, fours, 0).reshape(N, 136)
    a, b = (sparse, dense.T) if side == "a" else (dense, sparse.T)
    assert_same(matmul(a, b, f"--sparse {side} {flags}"), a @ b)


def f16_chain(a, b):
    """Exact for these inputs, since f64 holds each step's unrounded result."""
    sums = np.zeros((len(a), b.shape[1]), np.float16)
    for column, row in zip(a.T.astype(np.float64), b.astype(np.float64)):
        sums = (sums + np.outer(column, row)).astype(np.float16)
    return sums


@pytest.mark.parametrize("flags", ["--chip kirin9030", "--chip generic --acc-dtype f16"])
def test_f16_sums_round_at_every_step(matmul, whole, flags):
    a, b = whole(M, K, dtype=np.float16, top=60), whole(K, N, dtype=np.float16, top=60) / 64
    assert_same(matmul(a, b, flags), f16_chain(a, b), np.float16)


def test_log2_scale_applies_before_f16_sums_round(matmul, rng):
    a = round_to(rng.uniform(-240, 240, (M, K)), "e4m3fnuz")
    b = round_to(rng.uniform(-5e4, 5e4, (K, N)), "e5m2fnuz")
    flags = "--chip generic --a-dtype e4m3fnuz --b-dtype e5m2fnuz --acc-dtype f16 --out-dtype f16 --log2-scale=-14"
    assert_same(matmul(a, b, flags), f16_chain(a * 2.0 ** -14, b), np.float16)


@pytest.mark.parametrize("dtype, top", [(np.float64, 2 ** 22), (np.int32, 4000)])
def test_wide_types_keep_more_bits_than_f32(matmul, whole, dtype, top):
    a, b = whole(M, K, dtype=dtype, top=top), whole(K, N, dtype=dtype, top=top)
    assert_same(matmul(a, b, "--chip generic"), a @ b, dtype)


def test_integer_sums_saturate(matmul):
    a, b, bias = np.int8([[100]]), np.int8([[100, -100]]), np.int32([2 ** 31 - 5, -2 ** 31 + 5])
    assert_same(matmul(a, b, bias=bias), [[2 ** 31 - 1, -2 ** 31]])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_with_complex_alpha(matmul, whole, dtype):
    a, b, c = ((whole(*shape) + 1j * whole(*shape)).astype(dtype) for shape in [(M, K), (K, N), (M, N)])
    assert_same(matmul(a, b, "--chip generic"), a @ b, dtype)
    assert_same(matmul(a, b, "--chip generic --alpha 1-2j --beta 3", c=c), (1 - 2j) * (a @ b) + 3 * c, dtype)


def test_alpha_scales_neither_c_nor_the_bias(matmul, whole):
    a, b, c, bias = whole(2, M, K), whole(K, N), whole(2, M, N), whole(N)
    assert_same(matmul(a, b, c=c), a @ b + c)
    assert_same(matmul(a, b, "--alpha 3", bias=bias), 3 * a @ b + bias)
    assert_same(matmul(a, b, "--alpha 0.5 --beta=-3 --relu", c=c, bias=bias), np.maximum(a @ b / 2 - 3 * c + bias, 0))
    assert_same(matmul(a, b, "--chip generic --log2-scale 3", bias=bias), 8 * a @ b + bias)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x)))


def dgelu(x):
    u = 0.0356774 * x ** 3 + 0.797885 * x
    return 0.5 * np.tanh(u) + (0.0535161 * x ** 3 + 0.398942 * x) / np.cosh(u) ** 2 + 0.5


ACTIVATIONS = {
    "none": lambda x: x,
    "abs": np.abs,
    "exp": np.exp,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "leakyrelu:0.25": lambda x: np.where(x > 0, x, x / 4),
    "clippedrelu:0.5,2": lambda x: np.where(x > 0.5, np.minimum(x, 2), 0),
    "clippedrelu:0.5,-1": lambda x: np.full_like(x, -1),
    "clamp:-1,2": lambda x: np.clip(x, -1, 2),
    "tanh": np.tanh,
    "tanh:0.5,3": lambda x: 3 * np.tanh(x / 2),
    "gelu": gelu,
    "geluscaling:1.5": lambda x: 1.5 * gelu(x),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "swish:1.5": lambda x: x / (1 + np.exp(-1.5 * x)),
    "dgelu": dgelu,
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_come_after_alpha_c_and_bias(matmul, whole, activation):
    a, b, c, bias = whole(M, K), whole(K, N), whole(M, N), whole(N)
    actual = matmul(a, b, f"--alpha 0.03125 --beta 0.5 --activation {activation}", c=c, bias=bias)
    # The argument is exact, which leaves a few f32 roundings inside the function.
    assert_allclose(actual, ACTIVATIONS[activation](np.float64(a @ b / 32 + c / 2 + bias)), rtol=2e-6, atol=2e-6)


def f32_chain(start, row, column):
    """Fused multiply-adds in ascending k: rationals hold each step exactly until its one rounding."""
    total = Fraction(float(start))
    for x, y in zip(row, column):
        total += Fraction(float(x)) * Fraction(float(y))
        spacing = Fraction(2) ** (int(np.frexp(float(total))[1]) - 24)
        total = round(total / spacing) * spacing
    return float(total)


@pytest.mark.parametrize("flags", ["--split-k 1", "--tile-m 16 --tile-n 16 --tile-k 16,32 --threads 1"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_sum_is_an_ascending_chain_that_starts_from_the_bias(matmul, rng, dtype, flags):
    a, b = rng.normal(size=(M, 301)).astype(dtype), rng.normal(size=(301, N)).astype(dtype)
    bias = rng.normal(size=N).astype(np.float32)
    actual = matmul(a, b, f"--out-dtype f32 {flags}", bias=bias)
    for i, j in [(0, 0), (5, 17), (16, 32), (M - 1, 3), (M - 1, N - 1)]:
        assert actual[i, j] == f32_chain(bias[j], a[i], b[:, j])
