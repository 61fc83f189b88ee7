"""For a fixed program, a better chip is no slower, and where a buffer lies matters little."""

import os
import random

import pytest
from command import report

DRAWS = int(os.environ.get("CUBESIM_DRAWS", 12))
SLACK = 1.01


def program(seed, tmp_path):
    draw = random.Random(seed)
    chip = draw.choice(["910b2", "950pr"])
    m, n, k = (draw.choice([draw.randint(1, 1500), 128 * draw.randint(1, 12)]) for _ in range(3))
    flags = ["--chip", chip, "--timing-only", "--set", f"l2_mib={draw.choice([2, 8, 64])}"]
    report("matmul", "--m", m, "--n", n, "--k", k, "--dtype", draw.choice(["f16", "s8", "f32"]),
           *draw.choice([[], ["--trans-b"]]), *flags, "--emit", tmp_path / "k.tile")
    return "run", tmp_path / "k.tile", *flags


@pytest.mark.parametrize("seed", range(DRAWS))
def test_more_bandwidth_more_l2_or_a_warm_cache_is_no_slower(seed, tmp_path):
    command = program(seed, tmp_path)
    usual = report(*command)["cycles"]
    for better in ("--set hbm_gbps=3600", "--set l2_gbps=10400", "--set l2_mib=256", "--l2 warm"):
        assert report(*command, *better.split())["cycles"] <= SLACK * usual, better


@pytest.mark.parametrize("chip", ["910b2", "950pr"])
@pytest.mark.parametrize("shift", ["row=1", "column=256", "start=512"])
def test_a_shift_by_a_line_moves_the_time_little(tmp_path, chip, shift):
    """All cores read nearly the same tiles: each one line further on than its neighbour, or all in a moved buffer."""
    (tmp_path / "k.tile").write_text("""
    kernel k(before: u8[1, start], x: f16[8192, 4096], row: int = 0, column: int = 0, start: int = 1024) blocks 24 {
      for i in 0 to 24 {
        load l1[0]:f16[128, 2048] <- x[256 * i + row * block, column * (block % 2)]
      }
    }""")
    command = "run", tmp_path / "k.tile", "--chip", chip, "--timing-only", "--set", "shared_line_cycles=1"
    assert report(*command, "--arg", shift)["cycles"] == pytest.approx(report(*command)["cycles"], rel=0.1)
