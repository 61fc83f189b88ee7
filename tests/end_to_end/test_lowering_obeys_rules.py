"""Seeded operations at the edges of the chip's rules. None is refused, and each verifies with no finding."""

import random
import re

import pytest
from command import refusal, report

A2 = ["f16", "bf16", "f32", "s8", "s8", "s4", "s4"]
A5 = ["f16", "bf16", "f32", "s8", "s8", "hif8", "e4m3", "e5m2 --mx", "e2m1 --mx"]
TYPES = {"910b1": A2, "910b2": A2, "910b3": A2, "910b4": A2, "910c": A2, "950pr": A5, "950dt": A5,
         "kirin9030": ["f16"], "generic": A5 + ["s4", "f64", "e2m3 --mx"]}
LIMITS = ["max_store_rows=64", "max_nz_store_rows=64", "max_load_pitch=64", "max_load_gap_bytes=64",
          "max_ub_load_rows=16", "max_mmad_extent=64"]
DRAWS_FOR_EACH_CHIP = 30


def draw(chip, seed):
    rng = random.Random(f"{chip} {seed}")
    dtype = rng.choice(TYPES[chip])
    m = rng.choice([1, 1, 2, 17, 24, 33, 65, rng.randint(1, 130)])
    n = rng.choice([1, 16, 40, 48, 64, 144, 150, rng.randint(1, 200)])
    k = rng.choice([0, 1, 70, 128, 200, 300, rng.randint(1, 400)])
    flags = [f"--chip {chip} --dtype {dtype} --m {m} --n {n} --k {k} --seed {seed}"]

    def maybe(share, flag):
        taken = rng.random() < share
        flags.extend([flag] * taken)
        return taken

    turned = maybe(0.4, "--trans-a")
    a_is_nz = maybe(0.3, "--a-format nz")
    for share, flag in [(0.4, "--trans-b"), (0.3, "--b-format nz"), (0.5, "--out-format nz"), (0.2, "--batch 2"),
                        (0.2, "--relu"), (0.1, "--alpha 2"), (0.5, f"--unit-flag {rng.choice(['on', 'off'])}")]:
        maybe(share, flag)
    if dtype != "s4":
        maybe(0.3, f"--bias {n}")
    if dtype == "s8" and chip.startswith("910"):
        maybe(0.3, "--sparse b")
    scale = rng.choice(["--quant-scale 0.01", f"--quant-scales {n}"])
    if chip != "kirin9030" and not maybe(0.3, f"--out-dtype {rng.choice(['s8', 'u8'])} {scale}") and dtype[0] != "s":
        maybe(0.5, "--out-dtype f32")
    if maybe(0.25, f"--set {rng.choice(LIMITS)}"):
        return " ".join(flags).split()

    rows = 64 if turned else 16 if a_is_nz else rng.choice([1, 7, 24, 32])
    maybe(0.5, f"--tile-m {rows},{rows * rng.randint(1, 3)}")
    columns = rng.choice([16, 48, 144]) if dtype in ("f16", "bf16") else 64
    maybe(0.5, f"--tile-n {columns}")
    maybe(0.6, "--tile-k 64")
    maybe(0.2, f"--core-tile {rng.choice([17, 33])}x{rng.choice([16, 48, 64])}")
    maybe(0.2, "--split-k 2")
    return " ".join(flags).split()


@pytest.mark.parametrize("chip", TYPES)
def test_drawn_operations_are_lowered_with_no_finding(chip):
    for seed in range(DRAWS_FOR_EACH_CHIP):
        flags = draw(chip, seed)
        run = report("matmul", *flags, "--strict", "--threads", 1)
        assert (run["findings"], run["verification"]["passed"]) == ([], True), flags


def quantised_draw(chip, seed):
    """One of those operations, with its types and scales replaced."""
    rng = random.Random(f"quantised {chip} {seed}")
    text = " ".join(draw(chip, seed))
    m, n, k = (int(re.search(rf"--{name} (\d+)", text)[1]) for name in "mnk")
    text = re.sub(r"--(dtype|out-dtype|quant-scales?|sparse|bias) \S+|--mx|--relu", "", text)
    text = re.sub(r"--tile-n \d+", "--tile-n 64", text)
    groups = f"{-(-k // 48)}x{n}" if "--trans-b" not in text else f"{n}x{-(-k // 48)}"
    weights = f"--a-dtype f16 --b-dtype {rng.choice(['s4', 's8', 'e4m3', 'hif8'])}"
    forms = [f"{weights} --weight-scales {n} --token-scales {m}", f"{weights} --quantise --group-size 7",
             f"{weights} --weight-scales {groups} --weight-zeros {groups} --group-size 48 --activation silu"]
    if chip != "kirin9030":
        forms += ["--a-dtype s8 --b-dtype s4", f"--dtype s8 --quantise --bias {n}",
                  f"--dtype s8 --token-scales {m} --quant-scale 0.3", f"--dtype s8 --quant-scales {n} --out-dtype bf16"]
    return f"{text} {rng.choice(forms)}".split()


@pytest.mark.parametrize("chip", ["910b2", "950pr", "kirin9030", "generic"])
def test_drawn_quantised_operations_are_lowered_with_no_finding(chip):
    for seed in range(DRAWS_FOR_EACH_CHIP):
        flags = quantised_draw(chip, seed)
        run = report("matmul", *flags, "--strict", "--threads", 1)
        assert (run["findings"], run["verification"]["passed"]) == ([], True), flags


def test_an_nz_operand_too_tall_for_one_load():
    run = report("matmul", *"--m 66000 --n 16 --k 32 --a-format nz --strict".split())
    assert (run["findings"], run["verification"]["passed"]) == ([], True)


@pytest.mark.parametrize("flags, note", [
    ("--out-dtype f32 --out-format nz --unit-flag on", "the unit flag is off"),
    ("--tile-m 24,48", "the L0 tile has 32 rows, not 24"),
])
def test_a_schedule_that_a_rule_changes_says_so(flags, note):
    assert note in " ".join(report("matmul", *f"--m 64 --n 64 --k 64 --strict {flags}".split())["notes"])


@pytest.mark.parametrize("flags, field", [
    ("--set max_store_rows=16 --tile-m 32", "a store's rows is 32, past the limit of 16"),
    ("--set max_load_pitch=32 --tile-k 64", "a load's rows is 64, past the limit of 32"),
])
def test_tiles_past_a_limit_are_refused(flags, field):
    assert field in refusal("matmul", *f"--m 64 --n 64 --k 64 {flags}".split())
