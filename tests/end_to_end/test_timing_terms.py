"""Each term of the timing model, to the cycle, on a chip of round numbers. At 1 GHz a GB/s is a byte a cycle."""

import pytest
from command import cubesim, report

ROUND = """
base: "910b2" clock_mhz: 1000 hbm_gbps: 1e6 l2_gbps: 1e6 hbm_efficiency: 1 l2_efficiency: 1
hbm_row_bytes: 0 l2_fill_cost: 0 core_launch_us: 0
hit_bytes_per_cycle: 128 store_bytes_per_cycle: 64 vector_port_share: 0.5 row_cycles: 2 vector_row_cycles: 4
unaligned_load_cycles: 20 unaligned_store_cycles: 10 hit_latency_cycles: 100 miss_latency_cycles: 400
kib_in_flight: 1e6 requests_in_flight: 1e6 shared_line_cycles: 0 write_back_cost: 1 mte1_efficiency: 1
launch_us: 2 library_launch_us: 7 mixed_launch_us: 3 grouped_launch_us: 5 dispatch_us: 1
"""
ISSUE, HIT, MISS = 1, 100, 500


@pytest.fixture
def run(tmp_path):
    (tmp_path / "round.textproto").write_text(ROUND)

    def run(kernel, *flags, **changes):
        (tmp_path / "k.tile").write_text(kernel)
        sets = [word for name, value in changes.items() for word in ("--set", f"{name}={value}")]
        chip = "--chip", tmp_path / "round.textproto"
        return report("run", tmp_path / "k.tile", *chip, "--timing-only", *flags, *sets)
    return run


def load(pitch=1024, cols=512, to="l1", blocks=1, row="0", more=""):
    """Sixteen rows."""
    kind = "per_vector_core" if to == "ub" else ""
    return (f"kernel k(x: u8[64, {pitch}]) blocks {blocks} {kind} {{\n"
            f"  load {to}[0]:u8[16, {cols}] <- x[{row}, 0] {more}\n}}\n")


def store(pitch=1024, more=""):
    return f"kernel k(x: u8[64, {pitch}]) per_vector_core {{\n  store x[0, 0] <- ub[0]:u8[16, 512] {more}\n}}\n"


WARM = ("--l2", "warm")


@pytest.mark.parametrize("kernel, flags, changes, cycles", [
    # The port: bytes, rows, and a vector core's share.
    (load(), WARM, {}, 64 + 16 * 2 + HIT),
    (load(), (), {}, 64 + 16 * 2 + MISS),
    (load(to="ub"), WARM, {}, 128 + 16 * 4 + HIT),
    # A pitch on 128 bytes is two halvings of five short of 512.
    (load(pitch=640), WARM, {}, 64 + 16 * 2 + 16 * 8 + HIT),
    # What is in flight: two rounds of 4 KiB, or four of four requests. An idle core sends the first round at once.
    (load(), WARM, {"kib_in_flight": 4}, HIT + HIT),
    (load(), (), {"kib_in_flight": 4}, MISS + MISS),
    (load(to="ub"), (), {"kib_in_flight": 4}, 3 * MISS + MISS),
    (load(cols=128), (), {"requests_in_flight": 4}, 3 * MISS + MISS),
    (load(more="\n  load l1[8192]:u8[16, 512] <- x[16, 0]"), (), {"kib_in_flight": 4}, 3 * MISS + MISS),
    # At a pitch on 256 bytes a row is two requests, unless the chip needs no more than 128.
    (load(pitch=768), (), {"requests_in_flight": 4}, 7 * MISS + MISS),
    (load(pitch=768), (), {"requests_in_flight": 4, "aligned_pitch_bytes": 128}, 5 * MISS + MISS),
    # The fields that the first release fitted. A miss is never faster than a hit.
    (load(), (), {"miss_bytes_per_cycle": 32, "miss_row_cycles": 3}, 256 + 16 * 5 + MISS),
    (load(), (), {"miss_bytes_per_cycle": 1000}, 64 + 16 * 2 + MISS),
    # Stores. At an odd pitch the rows touch 79 sectors.
    (store(), (), {}, 256 + 16 * 4 + HIT),
    (store(pitch=1026), (), {}, 79 * 4 + 16 * 4 + 198 + HIT),
    # The tiers.
    (load(blocks=4, row="16 * block"), (), {"hbm_gbps": 32, "hbm_efficiency": 0.5}, 4 * 512 + MISS),
    (load(blocks=4, row="16 * block"), WARM, {"hbm_gbps": 32}, 64 + 16 * 2 + HIT),
    (load(blocks=4, row="16 * block"), WARM, {"l2_gbps": 32, "l2_efficiency": 0.5}, 4 * 512 + HIT),
    (load(), (), {"l2_gbps": 16, "l2_fill_cost": 0.5}, 768 + MISS),
    (load(cols=128), (), {"hbm_gbps": 16, "hbm_row_bytes": 64}, 192 + MISS),
    # Sixteen lines fit in an L2 of 64, but not in a sixteenth of it.
    (load(), WARM, {"l2_mib": 1 / 32, "l2_usable_share": 1}, 64 + 16 * 2 + HIT),
    (load(), WARM, {"l2_mib": 1 / 32, "l2_usable_share": 1 / 16}, 64 + 16 * 2 + MISS),
    (load(more="bypass_l2"), WARM, {}, 64 + 16 * 2 + MISS),
    (store(more="bypass_l2"), (), {"hbm_gbps": 16, "write_back_cost": 1.5}, 768 + HIT),
    # Lines that cores share: all of them, or half.
    (load(blocks=3), WARM, {"shared_line_cycles": 10}, 16 * 10 * 3 + HIT),
    (load(blocks=2, row="8 * block"), WARM, {"shared_line_cycles": 10}, 16 * 15 + HIT),
    (load(to="ub", blocks=4), WARM, {"shared_line_cycles": 10, "paired_vector_reads": "true"}, 16 * 10 * 2 + HIT),
])
def test_a_transfer(run, kernel, flags, changes, cycles):
    assert run(kernel, *flags, **changes)["cycles"] == ISSUE + cycles


def test_a_warm_l2_owes_no_write_back_for_the_launch_before(run):
    """The loads push out all that the launch before stored, and hit nothing."""
    kernel = """kernel k(x: f16[64, 256], y: f16[32, 256]) per_vector_core {
      load ub[0]:f16[32, 256] <- x[0, 0]
      load ub[16384]:f16[32, 256] <- x[32, 0]
      barrier all
      store y[0, 0] <- ub[0]:f16[32, 256]
    }"""
    cold, warm = (run(kernel, *flags, l2_mib=1 / 64, l2_usable_share=1, hbm_gbps=16) for flags in ((), WARM))
    assert (warm["cycles"], warm["traffic"]["hbm_write"]) == (cold["cycles"], 0)


def test_the_launch_depends_on_the_kind_of_kernel(run, tmp_path):
    mixed = "kernel k() {\n  cube {\n    fill l1[0]:f16[16, 16]\n  }\n  vector {\n    fill ub[0]:f16[16, 16]\n  }\n}\n"
    assert run(load())["launch_us"] == 2
    assert run(load(), "--launch", "library")["launch_us"] == 7
    assert run(load(blocks=4), core_launch_us=0.25)["launch_us"] == 2 + 1
    assert run(mixed)["launch_us"] == 2 + 3
    grouped = "matmul --groups 16,32 --n 32 --k 32 --timing-only --chip".split()
    assert report(*grouped, tmp_path / "round.textproto")["launch_us"] == 2 + 5


def test_the_profiler_counts_the_start_up_and_a_fixpipe_that_waits_under_the_unit_flag(run, tmp_path):
    kernel = """kernel k(c: f32[16, 16]) {
      mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 1600], l0b[0]:f16[1600, 16] init unit_flag=2
      barrier cube
      mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 16], l0b[0]:f16[16, 16] unit_flag=3
      fixpipe c[0, 0] <- l0c[0]:f32[16, 16] unit_flag=3
    }"""
    result = run(kernel, "--msprof", tmp_path)
    # It is issued at 4. The second mmad starts at 1 + 102 + 21, and hands over 21 later.
    waiting, busy = 145 - 4, 21 + HIT
    assert result["cycles"] == 145 + busy
    assert result["pipes"]["fixpipe"]["busy_ratio"] == pytest.approx(busy / result["cycles"])
    assert result["pipes"]["fixpipe"]["profiler_ratio"] == pytest.approx((waiting + busy) / (result["cycles"] + 1000))
    assert f"{(waiting + busy) / 1000:.6f}" in (tmp_path / "PipeUtilization.csv").read_text()


def moves(body):
    """A move of 128 x 128 takes 129 cycles, and a fill of that size as long."""
    return f"""kernel k(n: int = 1) infer_sync {{
      tile first = l1[0]:f16[128, 128]
      tile second = l1[32768]:f16[128, 128]
      tile left = l0a[0]:f16[128, 128]
      tile other = l0a[32768]:f16[128, 128]
      {body}
    }}"""


@pytest.mark.parametrize("body, extra", [
    ("fill first\n fill second\n move left <- first", 0),
    # The set goes behind the branch, and so behind the second fill.
    ("if n {\n fill first\n fill second\n }\n move left <- first", 129),
    ("for i in 0 to n {\n fill first\n fill second\n }\n move left <- first", 129),
    # Both ends are in one arm.
    ("if n {\n fill first\n fill second\n move left <- first\n }", 0),
])
def test_the_assembler_moves_flags_out_of_branches_and_loops(run, body, extra):
    assert run(moves(body))["cycles"] - run(moves(body), "--sync", "ideal")["cycles"] == extra


def test_the_assembler_puts_a_barrier_before_every_accumulating_product(run):
    kernel = """kernel k() infer_sync {
      for i in 0 to 5 {
        mmad l0c[0]:f32[128, 128] <- l0a[0]:f16[128, 64], l0b[0]:f16[64, 128] init=i==0
      }
    }"""
    assert run(kernel)["cycles"] - run(kernel, "--sync", "ideal")["cycles"] == 4 * 21


def test_a_note_says_when_the_time_leans_on_what_is_assumed(run):
    def notes(body):
        looped = run(f"kernel k() per_vector_core {{\n for i in 0 to 5000 {{\n {body}\n }}\n}}")
        return " ".join(looped["notes"])
    assert "scalar code and flags, whose costs are assumed" in notes("let x = i\n fill ub[0]:f16[1, 16]")
    assert "vector arithmetic, and no measured kernel" in notes("vexp ub[0]:f32[8, 64] <- ub[4096]:f32[8, 64]")
    assert not run(load()).get("notes")


def test_the_text_gives_the_range():
    flags = "--set library_time_low=0.5 --set library_time_high=2".split()
    product = "matmul --m 64 --n 64 --k 64 --timing-only".split()
    time = report(*product, *flags)["time_us"]
    assert f"{time / 2:.2f} to {time * 2:.2f} us" in cubesim(*product, *flags).stdout
