"""Quantised products against NumPy: token scales, narrow weights, --quantise, and the error of each lossy choice."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from command import refusal, report
from small_floats import keep_ten_mantissa_bits, largest, round_to

CHIPS = ["910b2", "950pr"]
DRAWS = 40
F32 = np.float32


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def matmul(flags, **operands):
    """The result and the report of a run that must verify with no finding. Each keyword is a flag's array."""
    arguments = flags.split()
    for name, array in operands.items():
        np.save(f"{name}.npy", array)
        arguments += ["--" + name.replace("_", "-"), f"{name}.npy"]
    run = report("matmul", *arguments, "--out", "out.npy", "--strict", "--threads", 1)
    assert (run["findings"], run["verification"]["passed"]) == ([], True), flags
    return np.load("out.npy"), run


def cast(values, dtype):
    if dtype == "s8":
        return np.clip(np.rint(values), -128, 127).astype(F32)
    return values.astype({"f16": np.float16, "f32": F32}[dtype]) if dtype != "bf16" else round_to(values, dtype)


class Draw:
    """A seeded product's sizes and layout, and flags that should change none of its values."""

    def __init__(self, chip, seed):
        self.choose = random.Random(f"{chip} {seed}").choice
        self.rng = np.random.default_rng(seed)
        self.flags = f"--chip {chip} --cores {self.choose([1, 2, 5])}"
        self.m = self.choose([1, 2, 16, 17, 33, 70, 130])
        self.n = self.choose([1, 16, 40, 64, 150, 256, 330])
        self.k = self.choose([1, 30, 64, 96, 200, 384])
        form = self.choose(["plain", "plain", "batches", "shared b", "groups"])
        self.groups = [self.m // 3, 0, self.m - self.m // 3] if form == "groups" else None
        self.a_batch = (2,) if form in ("batches", "shared b") else ()
        self.b_batch = {"batches": (2,), "groups": (3,)}.get(form, ())
        if self.groups:
            self.flags += " --groups " + ",".join(map(str, self.groups))
        else:
            self.maybe("--a-format nz", 6)
            self.maybe("--out-format nz", 6)
        self.turned = self.maybe("--trans-b", 2)
        self.maybe("--b-format nz", 3)
        self.maybe("--unit-flag off", 4)
        self.maybe("--buffers 1", 6)
        self.maybe(self.choose(["--split-k 2", "--split-k 3", "--resident a", "--resident b"]), 2)
        self.maybe(f"--tile-m {self.choose(['16', '16,48', '64'])} --tile-n {self.choose(['64', '64,128'])} "
                   f"--tile-k {self.choose(['64', '64,128,64', '64,64,128'])}", 2)

    def maybe(self, flag, one_in):
        taken = self.choose(range(one_in)) == 0
        self.flags += f" {flag}" * taken
        return taken

    def stored(self, b):
        return b.swapaxes(-1, -2).copy() if self.turned else b

    def for_rows(self, of_b):
        """Values that go with B's matrices, repeated for the rows that meet each."""
        return np.repeat(of_b[:, 0], self.groups, axis=0) if self.groups else of_b

    def product(self, a, b):
        a, b = a.astype(np.float64), b.astype(np.float64)
        if not self.groups:
            return a @ b
        return np.vstack([rows @ matrix for rows, matrix in zip(np.split(a, np.cumsum(self.groups)[:-1]), b)])

    def group_count(self, extent):
        return self.choose([1] + [count for count in (2, 3, 4, 5, 6, extent) if extent % count == 0])


@pytest.mark.parametrize("seed", range(DRAWS))
@pytest.mark.parametrize("chip", CHIPS)
def test_token_and_channel_scales(chip, seed):
    d = Draw(chip, seed)
    b_type, out_type = d.choose(["s8", "s8", "s4"]), d.choose(["f16", "bf16", "f32"])
    top = 128 if b_type == "s8" else 8
    a = d.rng.integers(-128, 128, (*d.a_batch, d.m, d.k), np.int8)
    b = d.rng.integers(-top, top, (*d.b_batch, d.k, d.n), np.int8)
    tokens = d.rng.uniform(-0.1, 0.1, (*d.a_batch, d.m, 1)).astype(F32)
    operands = {"token_scales": d.choose([tokens, tokens[..., 0]])}
    expected = d.product(a, b)
    if d.choose([True, False]):
        operands["bias"] = d.rng.integers(-9999, 9999, d.n, np.int32)
        expected += operands["bias"]
    expected = expected.astype(F32)
    if d.maybe("--relu", 3):
        expected = np.maximum(expected, 0)
    elif d.maybe("--activation abs", 3):
        expected = abs(expected)
    if d.choose([True, True, False]):
        operands["quant_scales"] = d.rng.uniform(-0.1, 0.1, (*d.b_batch, 1, d.n)).astype(F32)
        expected = expected * d.for_rows(operands["quant_scales"])
    flags = f"{d.flags} --b-dtype {b_type} --out-dtype {out_type}"
    assert_array_equal(matmul(flags, a=a, b=d.stored(b), **operands)[0], cast(expected * tokens, out_type), flags)


@pytest.mark.parametrize("seed", range(DRAWS))
@pytest.mark.parametrize("chip", CHIPS)
def test_narrow_weights(chip, seed):
    d = Draw(chip, 100 + seed)
    a_type = d.choose(["f16", "f16", "bf16", "bf16", "f32", "s8"])
    b_type = "s4" if a_type == "s8" else d.choose(["s4", "s8", "e4m3", "e5m2"])
    a = d.rng.integers(-4, 5, (*d.a_batch, d.m, d.k)).astype(F32)
    shape = (*d.b_batch, d.k, d.n)
    top = 128 if b_type == "s8" else 8
    b = d.rng.integers(-top, top, shape) if b_type[0] == "s" else round_to(d.rng.normal(size=shape), b_type)
    counts = d.group_count(d.k), d.choose([d.n, d.n, d.group_count(d.n)])
    scales = d.rng.uniform(-9, 9, (*d.b_batch, *counts)).astype(d.choose([np.float16, F32]))
    zeros = d.choose([None, d.rng.integers(-8, 8, scales.shape, np.int8),
                      d.rng.uniform(-8, 8, scales.shape).astype(scales.dtype)])
    operands = {"weight_scales": d.stored(scales)} | ({} if zeros is None else {"weight_zeros": d.stored(zeros)})

    def spread(values):
        return values.astype(F32).repeat(d.k // counts[0], -2).repeat(d.n // counts[1], -1)

    weights = cast((b.astype(F32) - (0 if zeros is None else spread(zeros))) * spread(scales), a_type)
    expected = d.product(a, weights)
    if d.choose([True, False]):
        operands["bias"] = d.rng.integers(-9, 9, d.n).astype(np.int32 if a_type == "s8" else F32)
        expected += operands["bias"]
    if d.maybe("--relu", 4):
        expected = np.maximum(expected, 0)
    elif d.maybe("--activation abs", 3):
        expected = abs(expected)
    flags = f"{d.flags} --a-dtype {a_type} --b-dtype {b_type} --out-dtype {'s32' if a_type == 's8' else 'f32'}"
    actual = matmul(flags, a=a, b=d.stored(b.astype(F32)), **operands)[0]
    # Each of the K additions, and that of the bias, rounds once to f32.
    bound = 0 if a_type == "s8" else (d.k + 1) * 2.0 ** -24 * (d.product(abs(a), abs(weights)) + 9)
    assert actual.shape == expected.shape and np.all(abs(actual - expected) <= bound), flags


@pytest.mark.parametrize("a_type, scale_type", [("f16", np.float16), ("f16", F32), ("bf16", F32)])
@pytest.mark.parametrize("chip", CHIPS + ["generic"])
def test_an_identity_gives_back_the_widened_weights_to_the_bit(chip, a_type, scale_type):
    rng = np.random.default_rng(1)
    b, zeros = rng.integers(-128, 128, (300, 200), np.int8), rng.integers(-128, 128, (3, 2), np.int8)
    scales = rng.uniform(0.001, 2, (3, 2)).astype(scale_type)
    blocks = np.ix_(np.arange(300) // 128, np.arange(200) // 128)
    actual = matmul(f"--chip {chip} --a-dtype {a_type} --group-size 128", a=np.eye(300, dtype=F32), b=b,
                    weight_scales=scales, weight_zeros=zeros)[0]
    assert_array_equal(actual, cast((b.astype(F32) - zeros[blocks]) * scales[blocks].astype(F32), a_type))


@pytest.mark.parametrize("chip", CHIPS)
def test_channel_scales_alone_give_the_same_bf16_on_both_generations(chip):
    rng = np.random.default_rng(2)
    a, b = rng.integers(-128, 128, (40, 90), np.int8), rng.integers(-128, 128, (90, 50), np.int8)
    scales = rng.uniform(0.01, 1, 50).astype(F32)
    expected = (a.astype(F32) @ b.astype(F32)) * keep_ten_mantissa_bits(scales).astype(F32)
    actual = matmul(f"--chip {chip} --out-dtype bf16", a=a, b=b, quant_scales=scales)[0]
    assert_array_equal(actual, cast(expected, "bf16"))


def bytes_on(run, path):
    return sum(one["bytes"] for one in run["paths"] if one["name"] == path)


def test_each_generation_takes_its_own_routes():
    flags = "--m 64 --n 256 --k 512 --a-dtype s8 --b-dtype s4 --token-scales 64 --split-k 1 --tile-m 64".split()
    a2, a5 = (report("matmul", *flags, "--chip", chip, "--timing-only") for chip in CHIPS)
    assert (bytes_on(a5, "l0c_to_ub"), bytes_on(a5, "ub_to_l1")) == (64 * 256 * 4, 512 * 256)
    assert (bytes_on(a5, "l0c_to_gm"), bytes_on(a2, "l0c_to_gm")) == (0, 64 * 256 * 4)


def test_hbm_sees_only_the_narrow_bytes():
    decode = "matmul --chip 910b2 --m 16 --n 8192 --k 8192 --dtype bf16 --timing-only --strict".split()
    wide, narrow = report(*decode), report(*decode, "--b-dtype", "s4", "--weight-scales", "64x8192")
    assert 0.25 <= bytes_on(narrow, "hbm") / bytes_on(wide, "hbm") < 0.27
    assert wide["bound"] == "hbm" and narrow["bound"] in ("vector", "gm_to_ub")
    assert "widen the weights" in narrow["verdict"]


@pytest.mark.parametrize("dtype", ["bf16", "f16"])
def test_f16_is_advised_only_where_it_is_not_in_use(dtype):
    flags = "--chip 950pr --m 16 --n 2048 --k 4096 --b-dtype s4 --weight-scales 32x2048 --cores 4 --tile-n 256"
    run = report("matmul", *flags.split(), "--a-dtype", dtype, "--l2", "warm", "--timing-only")
    assert (run["bound"], "could work in f16" in run["verdict"]) == ("vector", dtype == "bf16")


def relative_rms(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def by_absolute_maximum(rows, dtype, group):
    """The rows as they are after quantising: codes times scales."""
    top = {"s8": 127, "s4": 7}.get(dtype) or largest(dtype)
    parts = []
    for part in np.split(rows.astype(np.float64), range(group, rows.shape[-1], group), axis=-1):
        scale = (abs(part).max(axis=-1, keepdims=True) / top).astype(F32)
        parts.append((np.rint(part / scale) if dtype[0] == "s" else round_to(part / scale, dtype)) * scale)
    return np.concatenate(parts, axis=-1)


@pytest.fixture
def wide():
    rng = np.random.default_rng(3)
    a = rng.normal(size=(2, 33, 200)) * rng.uniform(0.1, 10, (2, 33, 1))
    return a.astype(F32), (rng.normal(size=(200, 70)) * rng.uniform(0.01, 1, 70)).astype(F32)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("chip, a_type, b_type, group", [
    ("910b2", "s8", "s8", None), ("950pr", "s8", "s4", None), ("950pr", "e4m3", "e4m3", None),
    ("910b2", "f32", "s4", 64), ("950pr", "f32", "s8", None), ("910b2", "f32", "e4m3", 50),
])
def test_quantise_chooses_scales_by_absolute_maximum(wide, chip, a_type, b_type, group, turned):
    a, b = wide
    bias = np.linspace(-3, 3, 70, dtype=F32)
    flags = f"--quantise --chip {chip} --a-dtype {a_type} --b-dtype {b_type} --relu"
    flags += f" --group-size {group}" * bool(group) + " --trans-a --trans-b" * turned
    stored = [x.swapaxes(-1, -2).copy() if turned else x for x in wide]
    actual, run = matmul(flags, a=stored[0], b=stored[1], bias=bias)
    narrow_a = a if a_type == "f32" else by_absolute_maximum(a, a_type, 200)
    expected = np.maximum(narrow_a @ by_absolute_maximum(b.T, b_type, group or 200).T + bias, 0)
    assert relative_rms(actual, expected) < 1e-6
    exact = np.maximum(a.astype(np.float64) @ b + bias, 0)
    assert_allclose(run["quantisation"]["output_relative_rms"], relative_rms(actual, exact), rtol=1e-6)


def test_a_quantised_product_can_be_scaled_into_s8_again(wide):
    a, b = wide
    real = matmul("--quantise --dtype s8", a=a, b=b)[0]
    actual = matmul("--quantise --dtype s8 --out-dtype s8 --quant-scale 0.5 --quant-offset 3", a=a, b=b)[0]
    assert_array_equal(actual, cast(np.rint(real / 2) + 3, "s8"))


def test_groups_make_s4_weights_under_s8_activations_more_exact(wide):
    a, b = wide
    b[:20] *= 6
    runs = [matmul(f"--quantise --a-dtype s8 --b-dtype s4 {flags}", a=a, b=b) for flags in ("", "--group-size 20")]
    by_channel, by_group = (relative_rms(actual, a.astype(np.float64) @ b) for actual, _ in runs)
    assert by_group < 0.6 * by_channel
    assert_allclose(runs[1][1]["quantisation"]["output_relative_rms"], by_group, rtol=1e-6)


def test_weights_that_are_narrow_already_keep_their_scales(wide):
    a, scales = wide[0], np.linspace(0.01, 0.1, 70, dtype=F32)
    b = np.random.default_rng(4).integers(-128, 128, (200, 70), np.int8)
    actual, run = matmul("--quantise --dtype s8", a=a, b=b, quant_scales=scales)
    assert relative_rms(actual, by_absolute_maximum(a, "s8", 200) @ b * scales) < 1e-6
    exact = a.astype(np.float64) @ b * scales
    assert_allclose(run["quantisation"]["output_relative_rms"], relative_rms(actual, exact), rtol=1e-6)


@pytest.mark.parametrize("flags", [
    "--chip 950pr --mx", "--chip 950pr --dtype e4m3", "--dtype s8", "--hf32 rint", "--dtype bf16", "--out-dtype f16",
])
def test_every_lossy_choice_reports_its_error(wide, flags):
    a, b = wide
    actual, run = matmul(flags, a=a, b=b)
    lost = run["quantisation"]
    assert_allclose(lost["output_relative_rms"], relative_rms(actual, a.astype(np.float64) @ b), rtol=1e-6)
    assert (lost["input_non_finite"], lost["output_non_finite"]) == (0, 0)


def test_a_choice_that_loses_nothing_reports_nothing():
    assert "quantisation" not in matmul("--dtype f16", a=np.eye(8, dtype=F32), b=np.eye(8, dtype=F32))[1]


@pytest.mark.parametrize("flags, value, counts", [
    ("--quantise --dtype s8", np.nan, (1, 70)), ("--quantise --dtype s8", np.inf, (1, 70)),
    ("--dtype f16", 1e6, (0, 70)),
])
def test_values_that_are_not_finite_are_counted(wide, flags, value, counts):
    a, b = wide
    a[1, 5, 7] = value
    lost = matmul(flags, a=a, b=b)[1]["quantisation"]
    assert (lost["input_non_finite"], lost["output_non_finite"]) == counts
    assert 0 < lost["output_relative_rms"] < 0.02


@pytest.mark.parametrize("flags, cure", [
    ("--quantise", "finds nothing to do"),
    ("--quantise --dtype s8 --group-size 32", "drop --group-size"),
    ("--quantise --dtype s8 --out-dtype s8 --quant-offset 3", "needs a scale"),
    ("--group-size 32", "--group-size is for"),
    ("--b-dtype s4 --a-dtype f16 --weight-zeros 1x64", "give both"),
    ("--b-dtype s4 --weight-scales 2x64 --weight-zeros 1x64", "give them one shape"),
    ("--b-dtype s4 --weight-scales 2x64 --group-size 16", "into 4 groups"),
    ("--a-dtype f16 --b-dtype s8", "--weight-scales"),
])
def test_refusals_name_the_cure(flags, cure):
    assert cure in refusal("matmul", *f"--m 64 --n 64 --k 64 {flags}".split())


@pytest.mark.parametrize("chip", CHIPS)
def test_an_emitted_program_gives_the_same_result_with_no_finding(chip):
    rng = np.random.default_rng(5)
    operands = {"a": rng.normal(size=(20, 128)).astype(np.float16), "b": rng.integers(-128, 128, (128, 48), np.int8),
                "weight_scales": rng.uniform(0, 0.1, (2, 48)).astype(F32), "token_scales": np.arange(20, dtype=F32)}
    expected = matmul(f"--chip {chip} --emit emitted.tile", **operands)[0]
    arguments = [f"--arg={name}={name}.npy" for name in operands]
    assert report("run", "emitted.tile", *arguments, "--save", "out=again.npy", "--strict")["findings"] == []
    assert_array_equal(np.load("again.npy"), expected)


def test_the_flags_are_keys_of_a_suite_whose_files_lie_beside_it(tmp_path):
    folder = tmp_path / "suite"
    folder.mkdir()
    np.save(folder / "scales.npy", np.ones((2, 64), F32))
    (folder / "suite.yaml").write_text(
        "version: 1\ncases:\n  - {name: w4, m: 8, n: 64, k: 64, b_dtype: s4, weight_scales: scales.npy, group_size: 32,"
        " token_scales: 8}\n")
    assert report("check", folder / "suite.yaml")["summary"]["ok"] == 1


def test_the_flags_are_columns_too(tmp_path):
    (tmp_path / "rows.csv").write_text(
        "name,m,n,k,a_dtype,b_dtype,token_scales,weight_scales,weight_zeros,quantise,group_size\n"
        "w8a8,8,64,64,s8,s8,8,,,,\nw4a16,8,64,64,f16,s4,,2x64,2x64,,\nchosen,8,64,64,bf16,s4,,,,true,32\n")
    assert report("sweep", "rows.csv", "--strict")["summary"]["ok"] == 3
