"""HLO and StableHLO dots, and cuBLAS custom calls, against NumPy."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from command import SHARED, cubesim, needs_shared

EXTENTS = {"b": 2, "c": 3, "m": 19, "p": 4, "n": 21, "q": 2, "k": 18, "l": 5}
M, N, K = 19, 21, 40


@pytest.fixture
def whole():
    rng = np.random.default_rng(4)
    return lambda *shape: rng.integers(-4, 5, shape).astype(np.float64)


@pytest.fixture
def sweep_dot(tmp_path):
    def run(name, text, a, b):
        (tmp_path / name).write_text(text)
        np.save(tmp_path / "lhs.npy", a)
        np.save(tmp_path / "rhs.npy", b)
        cubesim("sweep", name, "--chip", "generic", "--a", "lhs.npy", "--b", "rhs.npy", "--out", "r.npy", cwd=tmp_path)
        return np.load(tmp_path / "r.npy")
    return run


def listed(values):
    return ",".join(map(str, values))


def axes_of(letters, operand):
    return listed(operand.index(letter) for letter in letters)


# The axes of lhs and rhs, the batch and contracting axes in listed order, and the three minor-to-major layouts.
DOTS = {
    "row-major": ("mk", "kn", "", "k", "1,0", "1,0", "1,0"),
    "column-major operands": ("mk", "kn", "", "k", "0,1", "0,1", "1,0"),
    "column-major result": ("km", "nk", "", "k", "1,0", "0,1", "0,1"),
    "batch most minor": ("bmk", "bkn", "b", "k", "0,2,1", "1,0,2", "0,1,2"),
    "unsorted batches": ("bmck", "ckbn", "cb", "k", "3,2,1,0", "3,2,1,0", "3,2,1,0"),
    "two contracting": ("mkl", "kln", "", "kl", "2,1,0", "2,1,0", "1,0"),
    "contracting in opposite orders": ("mkl", "lkn", "", "lk", "2,1,0", "2,1,0", "1,0"),
    "nothing collapses": ("kmblp", "nlqbk", "b", "kl", "1,3,0,4,2", "4,0,2,1,3", "2,0,4,1,3"),
    "outer product": ("m", "n", "", "", "0", "0", "1,0"),
    "inner product": ("kl", "lk", "", "kl", "1,0", "1,0", ""),
}


@pytest.mark.parametrize("case", DOTS)
def test_dots_do_not_depend_on_layouts(sweep_dot, whole, case):
    lhs, rhs, batch, summed, lhs_layout, rhs_layout, result_layout = DOTS[case]
    a, b = whole(*map(EXTENTS.get, lhs)), whole(*map(EXTENTS.get, rhs))
    free = "".join(letter for letter in lhs + rhs if letter not in batch + summed)
    expected = np.einsum(f"{lhs},{rhs}->{batch}{free}", a, b)
    attributes = "".join(f", {side}_{role}_dims={{{axes_of(letters, operand)}}}"
                         for side, operand in [("lhs", lhs), ("rhs", rhs)]
                         for role, letters in [("batch", batch), ("contracting", summed)] if letters)
    actual = sweep_dot("f.hlo", f"""HloModule m
        ENTRY main {{
          x = f16[{listed(a.shape)}]{{{lhs_layout}}} parameter(0)
          y = f16[{listed(b.shape)}]{{{rhs_layout}}} parameter(1)
          ROOT r = f32[{listed(expected.shape)}]{{{result_layout}}} dot(x, y){attributes}
        }}""", a, b)
    assert actual.shape == expected.shape
    assert_array_equal(actual, expected)


def test_stablehlo_with_mixed_types(sweep_dot, whole):
    a, b = whole(5, 2, 7, 3), whole(3, 5, 6, 2) / 4
    actual = sweep_dot("f.mlir", """
        func.func @main(%x: tensor<5x2x7x3xi8>, %y: tensor<3x5x6x2xf16>) -> tensor<2x7x6xf32> {
          %r = stablehlo.dot_general %x, %y, batching_dims = [1] x [3], contracting_dims = [3, 0] x [0, 1]
            : (tensor<5x2x7x3xi8>, tensor<3x5x6x2xf16>) -> tensor<2x7x6xf32>
          return %r : tensor<2x7x6xf32>
        }""", a, b)
    assert_array_equal(actual, np.einsum("kbml,lknb->bmn", a, b))


def custom_call(operands, result, target="__cublas$lt$matmul", **config):
    """A module of one call; `operands` are the types of its parameters."""
    config["dot_dimension_numbers"] = {"lhs_contracting_dimensions": ["1"], "rhs_contracting_dimensions": [0]}
    parameters = "\n".join(f"p{i} = {shape} parameter({i})" for i, shape in enumerate(operands))
    return f"""HloModule m
        ENTRY main {{
          {parameters}
          ROOT call = ({result}, s8[0]{{0}}) custom-call({listed(f"p{i}" for i in range(len(operands)))}),
            custom_call_target="{target}", backend_config={json.dumps({"gemm_backend_config": config})}
        }}"""


@pytest.fixture
def run_call(tmp_path):
    """Lowers the call, then runs its program on tensors given as they are stored."""
    def run(text, *outputs, **inputs):
        (tmp_path / "f.hlo").write_text(text)
        cubesim("sweep", "f.hlo", "--chip", "generic", "--emit", "p.tile", cwd=tmp_path)
        for name, array in inputs.items():
            np.save(tmp_path / f"{name}.npy", array)
        cubesim("run", "p.tile", *(f"--arg={name}={name}.npy" for name in inputs),
                *(f"--save={name}={name}.npy" for name in outputs), cwd=tmp_path)
        return [np.load(tmp_path / f"{name}.npy") for name in outputs]
    return run


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x)))


@pytest.mark.parametrize("beta", [0, -0.5])
@pytest.mark.parametrize("epilogue", ["DEFAULT", "RELU", "GELU", "BIAS", "BIAS_RELU", "GELU_AUX", "BIAS_GELU_AUX"])
def test_cublas_epilogues(run_call, whole, epilogue, beta):
    inputs = {"a": whole(M, K), "b": whole(K, N)}
    inputs.update({"c": whole(M, N)} if beta else {})
    inputs.update({"bias": whole(N)} if "BIAS" in epilogue else {})
    outputs = ["out", "aux"] if "AUX" in epilogue else ["out"]
    text = custom_call([f"f32[{listed(array.shape)}]" for array in inputs.values()],
                       listed([f"f32[{M},{N}]"] * len(outputs)), alpha_real=0.0625, beta=beta, epilogue=epilogue)
    out, *aux = run_call(text, *outputs, **inputs)
    linear = inputs["a"] @ inputs["b"] / 16 + beta * inputs.get("c", 0) + inputs.get("bias", 0)
    if "GELU" in epilogue:
        assert_allclose(out, gelu(linear), rtol=2e-6, atol=2e-6)
    else:
        assert_array_equal(out, np.maximum(linear, 0) if "RELU" in epilogue else linear)
    for saved in aux:
        assert_array_equal(saved, linear)


def test_cublas_column_major_result_takes_c_in_the_same_layout(run_call, whole):
    a, b, c = whole(M, K), whole(K, N), whole(M, N)
    result = f"f32[{M},{N}]{{0,1}}"
    text = custom_call([f"f32[{M},{K}]{{0,1}}", f"f32[{K},{N}]{{1,0}}", result], result, "__cublas$gemm",
                       alpha_real=3, beta=2)
    (out,) = run_call(text, "out", a=a.T, b=b, c=c.T)
    assert_array_equal(out.T, 3 * a @ b + 2 * c)


def test_cublas_complex_alpha(sweep_dot, whole):
    a, b = whole(M, K) + 1j * whole(M, K), whole(K, N) + 1j * whole(K, N)
    text = custom_call([f"c64[{M},{K}]", f"c64[{K},{N}]"], f"c64[{M},{N}]", "__cublas$gemm",
                       alpha_real=2, alpha_imag=-3)
    assert_array_equal(sweep_dot("f.hlo", text, a, b), (2 - 3j) * (a @ b))


def test_cublas_f8_scales_come_before_the_bias(run_call, whole):
    a, b, bias = whole(M, K), whole(K, N), whole(N)
    operands = [f"f8e4m3fn[{M},{K}]", f"f8e5m2[{K},{N}]", "f32[]", "f32[]", f"f32[{N}]"]
    text = custom_call(operands, f"f32[{M},{N}]", "__cublas$lt$matmul$f8", alpha_real=1, epilogue="BIAS")
    (out,) = run_call(text, "out", a=a, b=b, a_factor=[3.0], b_factor=[0.5], bias=bias)
    assert_array_equal(out, 1.5 * a @ b + bias)


def test_cublas_d_scale_comes_after_the_bias(run_call, whole):
    a, b, bias = whole(M, K), whole(K, N), whole(N)
    operands = [f"f8e4m3fn[{M},{K}]", f"f8e4m3fn[{K},{N}]", "f32[]", "f32[]", f"f32[{N}]", "f32[]"]
    text = custom_call(operands, f"f32[{M},{N}]", "__cublas$lt$matmul$f8", epilogue="BIAS")
    (out,) = run_call(text, "out", a=a, b=b, a_factor=[3.0], b_factor=[0.5], bias=bias, d_factor=[0.25])
    assert_array_equal(out, (1.5 * a @ b + bias) / 4)


def test_cublas_operands_that_nothing_uses_have_a_note(tmp_path):
    (tmp_path / "f.hlo").write_text(custom_call([f"f32[{M},{K}]", f"f32[{K},{N}]", f"f32[{N}]"], f"f32[{M},{N}]"))
    assert "1 operand(s) of this call are left out" in cubesim("sweep", tmp_path / "f.hlo", "--list").stderr


@needs_shared
@pytest.mark.parametrize("suffix", ["mlir", "before_optimizations.hlo"])
@pytest.mark.parametrize("name", ["attention_scores", "int8_matmul", "fp8_matmul"])
def test_jax_samples_reproduce_their_results(tmp_path, name, suffix):
    stem = SHARED / "cases" / "hlo" / name
    cubesim("sweep", f"{stem}.{suffix}", "--chip", "950pr", "--a", f"{stem}.lhs.npy", "--b", f"{stem}.rhs.npy",
            "--out", tmp_path / "r.npy")
    actual, expected = np.load(tmp_path / "r.npy"), np.load(f"{stem}.result.npy")
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    # JAX sums floats in an order of its own.
    assert_allclose(actual, expected, rtol=0, atol=0 if name == "int8_matmul" else 1e-6 * abs(expected).max())
