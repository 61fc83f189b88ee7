"""Right kernels pass `--expect`, in any order of summation, and the same kernels with one wrong value do not."""

import json
import random

import numpy as np
import pytest

from command import cubesim

# The chip, and the types of the operands, the sums and the result.
KINDS = {
    "f32 sums": ("910b2", "f16", "f32", "f32"),
    "f32 sums to bf16": ("910b2", "bf16", "f32", "bf16"),
    "s32 sums": ("910b2", "s8", "s32", "s32"),
    "f16 sums": ("kirin9030", "f16", "f16", "f16"),
    "f64 sums": ("generic", "f64", "f64", "f64"),
}
DEPTHS = [16, 272, 4096, 65536]
FAULTS = ["dropped step", "swapped tile", "wrong offset", "no store"]
LONGEST_RUN = 256


def runs_of(begin, end):
    return [(begin, end)] if end > begin else []


def kernel(kind, k, order, fault, rng):
    """Makes c[16, 32] in two tiles. A fault touches one step of one tile, or the stores.

    A is stored as [K, 16], because no load takes a row of 65536.
    """
    chip, operand, sums, result = KINDS[kind]
    step = min(16, k // 2)
    victim, place = rng.randrange(2), rng.randrange(k // step) * step
    lines = []

    def accumulate(col, begin, end, shift):
        start = f"{end} - (i - {begin}) - depth" if order == "descending" else "i"
        lines.append(f"""for i in {begin} to {end} step {LONGEST_RUN} {{
            let depth = min({LONGEST_RUN}, {end} - i)
            load l1[0]:{operand}[depth, 16] <- a[{start} + {shift}, 0]
            load l1[65536]:{operand}[depth, 16] <- b[{start}, {col}]
            barrier all
            move l0a[0]:{operand}[16, depth] <- l1[0]:{operand}[16, depth] zn
            move l0b[0]:{operand}[depth, 16] <- l1[65536]:{operand}[depth, 16]
            barrier all
            mmad l0c[0]:{sums}[16, 16] <- l0a[0]:{operand}[16, depth], l0b[0]:{operand}[depth, 16] init=fresh
            barrier all
            let fresh = 0
          }}""")

    def store(tile):
        if fault != "no store" or tile != victim:
            col = 16 * (1 - tile if fault == "swapped tile" else tile)
            lines.append(f"fixpipe c[0, {col}] <- l0c[0]:{sums}[16, 16] {'atomic=add' if order == 'split' else ''}")
        lines.extend(["barrier all", "let fresh = 1"])

    for tile in range(2):
        parts = [(begin, end, 0) for begin, end in runs_of(0, place) + runs_of(place + step, k)]
        if tile != victim or fault != "dropped step":
            shift = (-1 if place else 1) if tile == victim and fault == "wrong offset" else 0
            parts.append((place, place + step, shift))
        for begin, end, shift in sorted(parts, reverse=order == "descending"):
            accumulate(16 * tile, begin, end, shift)
            if order == "split":
                store(tile)
        if order != "split":
            store(tile)
    body = "\n".join(lines)
    return (f"chip {chip}\nkernel k(a: {operand}[{k}, 16], b: {operand}[{k}, 32], c: {result}[16, 32]) {{\n"
            f"let fresh = 1\n{body}\n}}\n")


def verification(folder, text, *flags):
    (folder / "k.tile").write_text(text)
    done = cubesim("run", "k.tile", "--expect", "c=matmul(a.T,b)", "--json", "-", *flags, status=None, cwd=folder)
    assert done.returncode in (0, 1), done.stderr
    answer = json.loads(done.stdout)
    assert (done.returncode == 0) == answer["verification"]["passed"], answer["findings"]
    return answer["verification"]


@pytest.mark.parametrize("k", DEPTHS)
@pytest.mark.parametrize("kind", KINDS)
def test_on_generated_data_every_kernel_is_decided(tmp_path, kind, k):
    rng = random.Random(f"{kind} {k}")
    orders = ["ascending", "descending", "split"]
    for order, fault in [(order, None) for order in orders] + [(rng.choice(orders), fault) for fault in FAULTS]:
        check = verification(tmp_path, kernel(kind, k, order, fault, rng), "--seed", rng.randrange(1000))
        assert "inconclusive" not in check, (order, fault)
        assert check["passed"] == (fault is None), (order, fault, check)


def given_data(folder, k, draw):
    np.save(folder / "a.npy", draw((k, 16)))
    np.save(folder / "b.npy", draw((k, 32)))
    return "--arg", "a=a.npy", "--arg", "b=b.npy"


@pytest.mark.parametrize("k", DEPTHS)
@pytest.mark.parametrize("kind", ["f32 sums", "f16 sums"])
def test_on_given_data_only_the_right_kernel_passes(tmp_path, kind, k):
    rng = random.Random(f"{kind} {k}")
    flags = given_data(tmp_path, k, np.random.default_rng(k).standard_normal)
    for fault in [None, *FAULTS]:
        check = verification(tmp_path, kernel(kind, k, "ascending", fault, rng), *flags)
        # Only the rounding of long f16 sums can hide a fault from the bound.
        assert "inconclusive" not in check or (kind == "f16 sums" and k >= 4096), (fault, check)
        assert check["passed"] == (fault is None), (fault, check)


def test_f16_sums_of_given_data_in_another_order_are_inconclusive(tmp_path):
    flags = given_data(tmp_path, 4096, np.random.default_rng(1).standard_normal)
    text = kernel("f16 sums", 4096, "descending", None, random.Random(1))
    check = verification(tmp_path, text, *flags)
    assert not check["passed"] and check["mismatches"] == 0
    assert "leave out the data of a, b" in check["inconclusive"] and "--atol" in check["inconclusive"]
    assert verification(tmp_path, text, *flags, "--atol", 12)["passed"]


def rising_then_falling(shape):
    values = np.random.default_rng(2).uniform(0.5, 1, shape)
    if shape[1] == 16:
        values[shape[0] // 2:] *= -1
    return values


@pytest.mark.parametrize("order", ["ascending", "descending", "split"])
@pytest.mark.parametrize("draw", [lambda shape: np.full(shape, 0.1), np.random.default_rng(3).random,
                                  rising_then_falling], ids=["equal", "positive", "cancelling"])
def test_data_whose_roundings_pile_up_fails_no_right_kernel(tmp_path, draw, order):
    flags = given_data(tmp_path, 4096, draw)
    assert verification(tmp_path, kernel("f32 sums", 4096, order, None, random.Random(4)), *flags)["passed"]
    broken = kernel("f32 sums", 4096, order, "dropped step", random.Random(4))
    assert verification(tmp_path, broken, *flags)["mismatches"] > 0


def test_f16_sums_that_stop_growing_do_not_pass(tmp_path):
    # 2048 + 1 rounds to 2048.
    flags = given_data(tmp_path, 4096, np.ones)
    text = kernel("f16 sums", 4096, "ascending", None, random.Random(5))
    assert "inconclusive" in verification(tmp_path, text, *flags)
