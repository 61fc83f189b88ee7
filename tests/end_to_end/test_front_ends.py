"""TensileLite files against NumPy. Each is lowered to a program, which then runs on tensors chosen here.

Tensile is column-major, so the tensors of a program are the transposes of the matrices in the formulas.
"""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from command import cubesim
from small_floats import apply_block_scales, keep_ten_mantissa_bits, round_to

M, N, K = 21, 35, 40
ACTIVATED = {"Activation": True, "ActivationType": "all"}
PRODUCT_ONLY = {"Alpha": 1, "Beta": 0}


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def whole(rng):
    return lambda *shape, top=4: rng.integers(-top, top + 1, shape).astype(np.float64)


@pytest.fixture
def write_yaml(tmp_path):
    def write(keys, sizes, init=None, activation=None, factor_dim=None):
        final = [{"ProblemSizes": sizes}]
        final += [{"ActivationArgs": [[{"Enum": activation}]]}] if activation else []
        final += [{"FactorDimArgs": [factor_dim]}] if factor_dim is not None else []
        settings = {"DataInitType" + name: kind for name, kind in (init or {}).items()}
        problem_type = {"OperationType": "GEMM", "DataType": "S", "TransposeB": False, **keys}
        # JSON is YAML too. A key that is None is left to its default.
        (tmp_path / "f.yaml").write_text(json.dumps({
            "GlobalParameters": {**settings, "DataInitValueActivationArgs": [0.25, 3]},
            "BenchmarkProblems": [[{key: value for key, value in problem_type.items() if value is not None},
                                   {"BenchmarkFinalParameters": final}]]}))
        return tmp_path / "f.yaml"
    return write


class Program:
    def __init__(self, path):
        self.path = path
        signature = re.search(r"^kernel .*", path.read_text(), re.M).group()
        self.shapes = {name: tuple(json.loads(shape))
                       for name, shape in re.findall(r"(\w+): \w+(\[[\d, ]*\])", signature)}

    def run(self, *outputs, flags=(), **inputs):
        """Takes and gives tensors with their last two axes swapped, as the formulas have them."""
        arguments = list(flags)
        for name, array in inputs.items():
            np.save(self.path.with_name(f"{name}.npy"), swapped(np.asarray(array)))
            arguments += ["--arg", f"{name}={self.path.with_name(name)}.npy"]
        for name in outputs:
            arguments += ["--save", f"{name}={self.path.with_name(name)}.saved.npy"]
        cubesim("run", self.path, *arguments)
        saved = [swapped(np.load(self.path.with_name(f"{name}.saved.npy"))) for name in outputs]
        return saved[0] if len(saved) == 1 else saved


def swapped(array):
    return array.swapaxes(-1, -2).copy() if array.ndim > 1 else array


@pytest.fixture
def lower(tmp_path, write_yaml):
    def emit(keys, *sizes, **options):
        path = write_yaml(keys, [{"Exact": size} for size in sizes or [[M, N, K]]], **options)
        cubesim("sweep", path, "--chip", "generic", "--limit", 1, "--emit", tmp_path / "p.tile")
        return Program(tmp_path / "p.tile")
    return emit


@pytest.mark.parametrize("trans_a", [None, True])
@pytest.mark.parametrize("trans_b", [None, False])
def test_transposes_and_the_default_alpha_and_beta(lower, whole, trans_a, trans_b):
    a, b, c = whole(M, K), whole(K, N), whole(M, N)
    program = lower({"TransposeA": trans_a, "TransposeB": trans_b})
    # TransposeB alone defaults to true.
    assert_array_equal(program.run("out", a=a.T if trans_a else a, b=b.T if trans_b is None else b, c=c),
                       2 * a @ b + 2 * c)


def test_alpha_of_zero_skips_the_product(lower, whole):
    program, c = lower({}, init={"Alpha": 0, "Beta": 1}), whole(M, N)
    poison = {name: np.full(program.shapes[name][::-1], np.nan) for name in "ab"}
    assert_array_equal(program.run("out", c=c, **poison), c)


@pytest.mark.parametrize("kind", ["Scalar", "Vector"])
def test_scales_of_a_and_b_leave_c_alone(lower, whole, kind):
    a, b, c = whole(M, K), whole(K, N), whole(M, N)
    a_factor, b_factor = (whole(M), whole(N)) if kind == "Vector" else (np.array([3.0]), np.array([-0.5]))
    out = lower({"UseScaleAB": kind}).run("out", a=a, b=b, c=c, a_factor=a_factor, b_factor=b_factor)
    assert_array_equal(out, 2 * np.outer(a_factor, b_factor) * (a @ b) + 2 * c)


@pytest.mark.parametrize("setting, factor_dim, along", [(1, None, "m"), (2, None, "n"), (3, 0, "m"), (3, 1, "n")])
def test_direction_of_the_bias_and_alpha_vector(lower, whole, setting, factor_dim, along):
    # Square, so that the wrong direction could not hide behind a refused shape.
    a, b, c, alphas, bias = whole(M, K), whole(K, M), whole(M, M), whole(M), whole(M)
    program = lower({"UseBias": setting, "UseScaleAlphaVec": setting}, [M, M, K], factor_dim=factor_dim)
    spread = (M, 1) if along == "m" else (1, M)
    assert_array_equal(program.run("out", a=a, b=b, c=c, alpha_vector=alphas, bias=bias),
                       2 * (a @ b) * alphas.reshape(spread) + 2 * c + bias.reshape(spread))


@pytest.mark.parametrize("dest, cast", [("S", np.float32), ("H", np.float16)])
@pytest.mark.parametrize("m, n", [(M, N), (150, 270)])
def test_order_of_the_epilogue(lower, whole, dest, cast, m, n):
    keys = {"DataType": "H", "DestDataType": dest, "ComputeDataType": "S", "HighPrecisionAccumulate": True,
            "Batched": True, "UseScaleAlphaVec": 1, "UseScaleCD": True, "UseBias": 1, "UseE": True,
            "OutputAmaxD": True, "UseGateResidual": True, **ACTIVATED}
    a, b, c, gate = whole(2, m, K), whole(2, K, n), whole(2, m, n), whole(2, m, n)
    alphas, bias = whole(m), whole(2, m, 1)
    # Makes the value of largest magnitude negative, both before the activation and after it.
    c[1, -1, -1] = -2000
    out, e, amax = lower(keys, [m, n, 2, K], activation="leakyrelu").run(
        "out", "e", "amax", a=a, b=b, c=c, gate=gate, alpha_vector=alphas, bias=bias[..., 0].T,
        c_factor=[3.0], d_factor=[-0.5])
    before = 2 * (a @ b) * alphas[:, None] + 2 * c * 3 + bias
    after = np.where(before > 0, before, before / 4)
    assert_array_equal(e, before.astype(cast))
    assert_array_equal(amax, [abs(after).max()])
    assert_array_equal(out, (gate * (after * -0.5) + gate).astype(cast))


def test_amax_ignores_the_padding_of_a_tile(lower):
    # Every true result is 0, while a padded one would be the bias.
    program = lower({"UseBias": 1, "OutputAmaxD": True}, init=PRODUCT_ONLY)
    assert program.run("amax", a=np.ones((M, K)), b=np.ones((K, N)), bias=np.full(M, -1.0 * K)) == 0


@pytest.mark.parametrize("keys, activation, function", [
    (ACTIVATED, "clippedrelu", lambda x: np.where(x > 0.25, np.minimum(x, 3), 0)),
    (ACTIVATED, "Tanh", lambda x: 3 * np.tanh(x / 4)),
    ({"Activation": True}, "relu", lambda x: x)], ids=["clippedrelu", "tanh", "off without ActivationType"])
def test_activation_arguments(lower, whole, keys, activation, function):
    a, b = whole(M, K) / 8, whole(K, N)
    out = lower(keys, init=PRODUCT_ONLY, activation=activation).run("out", a=a, b=b)
    assert_allclose(out, function(a @ b), rtol=1e-6)


def test_int8_output_rounds_half_to_even_and_saturates(lower, whole):
    keys = {"DataType": "I8", "ComputeDataType": "S", "HighPrecisionAccumulate": True, "UseScaleAlphaVec": 1}
    a, b = whole(M, K, top=9), whole(K, N, top=9)
    out = lower(keys, init=PRODUCT_ONLY).run("out", a=a, b=b, alpha_vector=np.full(M, 0.5))
    assert_array_equal(out, np.clip(np.rint(a @ b / 2), -128, 127))


@pytest.mark.parametrize("source", ["A", "B", "D"])
@pytest.mark.parametrize("transposed", [False, True])
def test_gradient_mode(lower, whole, source, transposed):
    keys = {"Gradient": True, "UseBias": 1, "BiasSrc": source, "UseE": True, "UseScaleCD": True,
            "TransposeA": transposed, "TransposeB": transposed, **ACTIVATED}
    a, b, c, e = whole(M, K), whole(K, N), whole(M, N), whole(M, N) / 4
    out, bias = lower(keys, activation="dgelu").run(
        "out", "bias", a=a.T if transposed else a, b=b.T if transposed else b, c=c, e=e, c_factor=[1.0], d_factor=[0.5])
    u = 0.0356774 * e ** 3 + 0.797885 * e
    slope = 0.5 * np.tanh(u) + (0.0535161 * e ** 3 + 0.398942 * e) / np.cosh(u) ** 2 + 0.5
    linear = (2 * a @ b + 2 * c) * 0.5
    # The slope is a sum of terms near 1, so its f32 error is absolute.
    assert (abs(out - linear * slope) <= 1e-6 * abs(linear)).all()
    if source == "D":
        assert (abs(bias.ravel() - (linear * slope).sum(1)) <= 2e-6 * abs(linear).sum(1)).all()
    else:
        assert_array_equal(bias.ravel(), a.sum(1) if source == "A" else b.sum(0))


def test_the_bias_gradient_sums_d_before_its_cast(lower, whole):
    keys = {"DataType": "B", "ComputeDataType": "S", "HighPrecisionAccumulate": True, "Gradient": True,
            "UseBias": 1, "BiasSrc": "D", "BiasDataTypeList": ["S"]}
    a, b = whole(M, K, top=30), whole(K, N, top=30)
    out, bias = lower(keys, init=PRODUCT_ONLY).run("out", "bias", a=a, b=b)
    assert_array_equal(out, round_to(a @ b, "bf16"))
    assert_array_equal(bias.ravel(), (a @ b).sum(1))


def test_stochastic_rounding_is_repeatable_and_unbiased(lower):
    keys = {"DataType": "F8", "ComputeDataType": "S", "HighPrecisionAccumulate": True, "StochasticRounding": True}
    program = lower(keys, [96, 96, 2], init=PRODUCT_ONLY)
    # 16.5 lies a quarter of the way from 16 to its E4M3 neighbour 18.
    inputs = {"a": np.tile([16, 0.5], (96, 1)), "b": np.ones((2, 96))}
    out = program.run("out", **inputs)
    assert set(out.ravel()) == {16, 18}
    assert abs(out.mean() - 16.5) < 4 * 2 * np.sqrt(0.25 * 0.75 / out.size)
    assert len(np.unique(out, axis=0)) == len(np.unique(out.T, axis=0)) == 96
    assert_array_equal(program.run("out", flags=["--threads", 1], **inputs), out)


@pytest.mark.parametrize("scaled", [False, True])
def test_a_wide_input_is_scaled_and_then_narrowed(lower, whole, scaled):
    keys = {"DataType": "F8", "DataTypeA": "H", "DestDataType": "S", "HighPrecisionAccumulate": True,
            "UseScaleAB": "Scalar" if scaled else None}
    a, b = whole(M, K, top=100), whole(K, N)
    scales = {"a_factor": [3.0], "b_factor": [5.0]} if scaled else {}
    expected = 5 * round_to(3 * a, "e4m3") @ b if scaled else round_to(a, "e4m3") @ b
    assert_array_equal(lower(keys, init=PRODUCT_ONLY).run("out", a=a, b=b, **scales), expected)


def test_a_narrow_input_is_widened(lower, whole):
    keys = {"DataType": "H", "DataTypeB": "F8", "DestDataType": "S", "HighPrecisionAccumulate": True}
    a, b = whole(M, K, top=1000), whole(K, N)
    assert_array_equal(lower(keys, init=PRODUCT_ONLY).run("out", a=a, b=b), a @ b)


def test_xf32_truncates_its_inputs(lower, rng):
    a, b = np.float32(rng.normal(size=(M, 1))), np.float32(rng.normal(size=(1, N)))
    out = lower({"F32XdlMathOp": "X"}, [M, N, 1], init=PRODUCT_ONLY).run("out", a=a, b=b)
    assert_array_equal(out, keep_ten_mantissa_bits(a) @ keep_ten_mantissa_bits(b))


def test_mx_blocks(lower, whole, rng):
    keys = {"DataType": "F8", "DestDataType": "S", "HighPrecisionAccumulate": True, "Batched": True,
            "MXBlockA": 32, "MXBlockB": 32}
    a, b = whole(2, M, 96), whole(2, 96, N)
    a_codes, b_codes = np.uint8(rng.integers(125, 130, (2, M, 3))), np.uint8(rng.integers(125, 130, (2, 3, N)))
    out = lower(keys, [M, N, 2, 96], init=PRODUCT_ONLY).run("out", a=a, b=b, a_scale=swapped(a_codes), b_scale=b_codes)
    assert_array_equal(out, apply_block_scales(a, a_codes, 2) @ apply_block_scales(b, b_codes, 1))


@pytest.mark.parametrize("code, on_a, on_b", [("C", True, False), ("Z", False, True), ("C", True, True)])
def test_conjugation(lower, whole, code, on_a, on_b):
    a, b, c = (whole(*shape) + 1j * whole(*shape) for shape in [(M, K), (K, N), (M, N)])
    out = lower({"DataType": code, "ComplexConjugateA": on_a, "ComplexConjugateB": on_b}).run("out", a=a, b=b, c=c)
    assert_array_equal(out, 2 * (a.conj() if on_a else a) @ (b.conj() if on_b else b) + 2 * c)


def test_leading_dimensions_skip_the_gaps(lower, whole):
    ldd, ldc, lda, ldb = M + 2, M + 5, M + 9, K + 3
    a, b, c = whole(2, lda, K), whole(2, ldb, N), whole(2, ldc, N)
    a[:, M:] = b[:, K:] = c[:, M:] = np.nan
    expected = np.full((2, ldd, N), 99.0)
    out = lower({"Batched": True}, [M, N, 2, K, ldd, ldc, lda, ldb]).run("out", a=a, b=b, c=c, out=expected)
    expected[:, :M] = 2 * a[:, :M] @ b[:, :K] + 2 * c[:, :M]
    assert_array_equal(out, expected)


def test_a_small_leading_dimension_is_raised(lower):
    shapes = lower({}, [M, N, K, 1, 1, 1, 1]).shapes
    assert [shapes[name] for name in ("out", "c", "a", "b")] == [(N, M), (N, M), (K, M), (N, K)]


def test_a_batch_stride_of_zero_broadcasts(lower, whole):
    a, b = whole(3, M, K), whole(3, K, N)
    program = lower({"Batched": True, "SetConstStrideA": [[2, 0]]}, [M, N, 3, K], init=PRODUCT_ONLY)
    assert_array_equal(program.run("out", a=a, b=b), a[0] @ b)


def test_general_batches_follow_their_tables(lower, whole):
    a, b, c = whole(3, M, K), whole(3, K, N), whole(3, M, N)
    of_a, of_b, of_c, of_out = np.array([[1, 1, 0], [2, 0, 1], [0, 2, 1], [1, 2, 0]])
    out = lower({"Batched": True, "StridedBatched": False}, [M, N, 3, K]).run(
        "out", a=a, b=b, c=c, a_table=of_a * M * K, b_table=of_b * K * N, c_table=of_c * M * N,
        out_table=of_out * M * N)
    assert_array_equal(out[of_out], 2 * a[of_a] @ b[of_b] + 2 * c[of_c])


def test_grouped_problems_keep_their_own_sizes_and_epilogues(lower, whole):
    sizes, inputs, expected = [[M, N, K], [3, 70, 17], [40, 1, 90]], {}, []
    for i, (m, n, k) in enumerate(sizes):
        own = dict(a=whole(m, k), b=whole(k, n), c=whole(m, n), bias=whole(m), a_factor=whole(m), b_factor=whole(n))
        inputs.update({f"{name}{i}": array for name, array in own.items()})
        product = np.outer(own["a_factor"], own["b_factor"]) * (own["a"] @ own["b"])
        expected.append(np.maximum(2 * product + 2 * own["c"] + own["bias"][:, None], 0))
    program = lower({"GroupedGemm": True, "UseBias": 1, "UseScaleAB": "Vector", **ACTIVATED}, *sizes, activation="relu")
    for actual, wanted in zip(program.run("out0", "out1", "out2", **inputs), expected):
        assert_array_equal(actual, wanted)


@pytest.mark.parametrize("ranges, sizes", [
    ([[16, 50], [5], [7]], ["16x5x7", "32x5x7", "48x5x7"]),
    ([[1, 3, 7], 0, [9]], ["1x1x9", "4x4x9", "7x7x9"]),
    ([[2, 1, 2, 11], [5], 1], ["2x5x5", "3x5x5", "6x5x5", "11x5x5"]),
    ([[1, 2], [3, 6], [7]], ["1x3x7", "2x3x7", "1x6x7", "2x6x7"])], ids=str)
def test_ranges_expand_with_the_first_index_fastest(write_yaml, ranges, sizes):
    listed = cubesim("sweep", write_yaml({}, [{"Range": ranges}]), "--list").stdout
    assert re.findall(r"\d+x\d+x\d+", listed) == sizes


def test_min_stride_only_enlarges_allocations(tmp_path, write_yaml, whole):
    path = write_yaml({}, [{"MinStride": [32, 48, 64]}, {"Range": [[M], [N], [K]]}], init=PRODUCT_ONLY)
    assert re.findall(r"\d+x\d+x\d+", cubesim("sweep", path, "--list").stdout) == [f"{M}x{N}x{K}"]
    cubesim("sweep", path, "--chip", "generic", "--emit", tmp_path / "p.tile")
    program, a, b = Program(tmp_path / "p.tile"), whole(64 * 32), whole(48 * 64)
    out = program.run("out", a=a, b=b)
    assert out.size == 48 * 32
    assert_array_equal(out[:N * M].reshape(N, M), b[:N * K].reshape(N, K) @ a[:K * M].reshape(K, M))


@pytest.mark.parametrize("keys, start", [
    ({"DataType": "H", "ComputeDataType": "S", "HighPrecisionAccumulate": True, "TransposeA": True, "UseBias": 1,
      "Batched": True}, "Cijk_Alik_Bljk_HHS_BH_Bias"),
    ({"DataType": 7, "DestDataType": "s", "HighPrecisionAccumulate": 1, "TransposeB": None, "Batched": 1},
     "Cijk_Ailk_Bjlk_BSS_BH"),
    ({"TransposeA": True}, "Cij_Aki_Bkj_S")], ids=["half", "bf16", "unbatched"])
def test_names(write_yaml, keys, start):
    size = [M, N, 2, K] if keys.get("Batched") else [M, N, K]
    assert cubesim("sweep", write_yaml(keys, [{"Exact": size}]), "--list").stdout.startswith(start)
