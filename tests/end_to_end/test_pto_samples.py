"""Each outside `.pto` sample gives the result that its README states. Arguments are bound by position."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from command import SHARED, needs_shared, report
from pto_text import packed_scales
from small_floats import apply_block_scales, bf16_codes, encode, keep_ten_mantissa_bits, round_to

pytestmark = needs_shared

# Stands for an argument that the kernel fills.
OUTPUT = object()


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.fixture
def whole(rng):
    return lambda *shape, top=4: rng.integers(-top, top + 1, shape).astype(np.float32)


@pytest.fixture
def run_sample(tmp_path):
    """Returns the OUTPUT arguments, then those whose positions are in `updated`."""
    def run(name, flags, *values, updated=()):
        arguments = flags.split()
        for position, value in enumerate(values):
            if isinstance(value, np.ndarray):
                np.save(tmp_path / f"in{position}.npy", value)
                value = tmp_path / f"in{position}.npy"
            if value is not OUTPUT:
                arguments += ["--arg", f"{position}={value}"]
        saved = [position for position, value in enumerate(values) if value is OUTPUT] + list(updated)
        for position in saved:
            arguments += ["--save", f"{position}={tmp_path}/out{position}.npy"]
        result = report("run", SHARED / "pto" / f"{name}.pto", *arguments)
        # Sample 4 adds floats from many blocks.
        assert [finding for finding in result["findings"] if finding["kind"] != "atomic"] == []
        return [np.load(tmp_path / f"out{position}.npy") for position in saved]
    return run


@pytest.mark.parametrize("blocks", [1, 4, 7])
def test_gemm_pingpong(run_sample, whole, blocks):
    a, b = whole(256, 640, top=9), whole(640, 384, top=9)
    (c,) = run_sample("1_gemm_pingpong", f"--chip 910b2 --blocks {blocks}", a, b, OUTPUT, 256, 384, 640)
    assert_array_equal(c, (a @ b).astype(np.float16))


@pytest.mark.parametrize("biased", [0, 1])
def test_linear_events(run_sample, whole, biased):
    x, w, z = whole(16, 80), whole(48, 80), whole(48)
    (y,) = run_sample("2_linear_events", "--chip 910b2", OUTPUT, biased, x, w, z)
    assert_array_equal(y, x @ w.T + biased * z)


@pytest.mark.parametrize("count, blocks", [(9, 4), (9, 1), (2, 4)])
def test_batched_dyn_flags(run_sample, whole, count, blocks):
    a, b = whole(count, 32, 64, top=9), whole(count, 64, 48, top=9)
    flags = f"--chip 910b2 --blocks {blocks}"
    (c,) = run_sample("3_batched_dyn_flags", flags, count, bf16_codes(a), bf16_codes(b), OUTPUT)
    # A saved buffer has the shape of its view, and this kernel views C as [count, 1, 32, 48].
    assert_array_equal(c, round_to(a @ b, "bf16")[:, None])


@pytest.mark.parametrize("rows, blocks", [(21, 30), (1, 2), (48, 3)])
def test_gram_atomic(run_sample, whole, rows, blocks):
    x, before = whole(rows, 128 * blocks), whole(rows, rows)
    (after,) = run_sample("4_gram_atomic", f"--chip 910b2 --blocks {blocks}", x, before, 0, rows, updated=[1])
    assert_array_equal(after, before + x @ x.T)


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_chain_fillpad(run_sample, whole, steps):
    # Large enough that the cast to f16 between steps rounds, yet every f32 sum is exact.
    x, p, s = whole(20, 40, top=30), whole(40, 64, top=30), whole(64, 64, top=1)
    expected = x @ p
    for _ in range(steps):
        expected = expected.astype(np.float16).astype(np.float32) @ s
    (y,) = run_sample("5_chain_fillpad", "--chip 910b2", x, p, s, OUTPUT, steps)
    assert_array_equal(y, expected)


@pytest.mark.parametrize("pick", [(0, 2), (2, 1), (1, 0)])
def test_int8_quant(run_sample, whole, rng, pick):
    x, w = whole(16, 128, top=127), whole(3, 32, 128, top=127)
    scales = rng.uniform(0.01, 0.1, 32).astype(np.float32)
    words = scales.view(np.uint32).astype(np.uint64)
    r, q, d = run_sample("6_int8_quant", "--chip 910b2", np.int8(x), np.int8(w), np.int32(pick), words, *[OUTPUT] * 3)
    sums = x @ w[pick[1]].T
    assert_array_equal(r, sums)
    assert_array_equal(q, np.minimum(np.rint(np.maximum(sums, 0) / 1024) - 5, 127))
    assert_array_equal(d, (sums * keep_ten_mantissa_bits(scales)).astype(np.float16))


@pytest.mark.parametrize("biased", [0, 1])
def test_mx_tails(run_sample, whole, rng, biased):
    a, b, z = whole(40, 228), whole(228, 24), whole(24)
    a_scale, b_scale = np.uint8(rng.integers(125, 130, (40, 8))), np.uint8(rng.integers(125, 130, (8, 24)))
    operands = encode(a, "e5m2"), packed_scales(a_scale), encode(b, "e4m3"), packed_scales(b_scale.T)
    (c,) = run_sample("7_mx_tails", "--chip 950pr", *operands, z, OUTPUT, biased)
    assert_array_equal(c, apply_block_scales(a, a_scale, 1) @ apply_block_scales(b, b_scale, 0) + biased * z)


def test_gemv_row_hif8(run_sample, whole):
    x, w, z = whole(1, 64, top=15), whole(16, 64, top=15), whole(16)
    (y,) = run_sample("8_gemv_rows", "--chip 950pr --kernel row_hif8", encode(x, "hif8"), encode(w, "hif8"), z, OUTPUT)
    assert_array_equal(y, np.vstack([x @ w.T, z + 2 * x @ w.T]))


def test_gemv_row_mx(run_sample, whole, rng):
    x, w, z = whole(1, 64), whole(16, 64), whole(16)
    x_scale, w_scale = np.uint8([[126, 129]]), np.uint8(rng.integers(125, 130, (2, 16)))
    operands = encode(x, "e4m3"), encode(w, "e4m3"), z, OUTPUT, x_scale, packed_scales(w_scale.T)
    (y,) = run_sample("8_gemv_rows", "--chip 950pr --kernel row_mx", *operands)
    product = apply_block_scales(x, x_scale, 1) @ apply_block_scales(w.T, w_scale, 0)
    assert_array_equal(y, np.vstack([product, z + 2 * product]))
