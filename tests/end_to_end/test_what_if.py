"""Each time that --what-if gives is held to a run in which the change was really made."""

import os
import re

import pytest
from command import EXAMPLES, cubesim, report
from oracle.interpreter import expand
from oracle.verdict import Oracle
from random_kernels import draw

SLOW_GEMM = ["--arg", "M=512", "--arg", "N=512", "--arg", "K=1000", "--timing-only"]
RUNS = {
    "a tile program": ["run", EXAMPLES / "slow_gemm.tile", *SLOW_GEMM],
    "one without flags": ["run", EXAMPLES / "stream_gelu.tile", "--arg", "n=400000", "--l2", "warm"],
    "mixed cores": ["run", EXAMPLES / "pto" / "flash_attention.pto", "--blocks", 2, "--arg", "S=256"],
    "a chain": ["run", EXAMPLES / "two_layers.yaml"],
    "a schedule": "matmul --m 500 --n 700 --k 900 --tile-m 64 --buffers 1 --timing-only --set cube_speed=2".split(),
    "several kernels": "matmul --m 64 --n 64 --k 4096 --split-k 4 --activation gelu --chip 950pr".split(),
    "a C++ main": ["run", EXAMPLES / "ascend_c" / "add_queues.asc"],
}
# The second load does not have to wait for the sum, nor the first sum for the second load.
LOOSE = """kernel k(x: f32[64, 512], y: f32[64, 512]) per_vector_core {
  tile p = ub[0]:f32[16, 512]
  tile q = ub[32768]:f32[16, 512]
  tile r = ub[65536]:f32[16, 512]
  load p <- x[0, 0]
  load q <- x[16, 0]
  set_flag mte2 -> vector, 0
  wait_flag mte2 -> vector, 0
  vexp r <- p
  barrier vector
  vexp r <- r
  set_flag vector -> mte3, 0
  wait_flag vector -> mte3, 0
  store y[0, 0] <- r
}
"""


def entry(run, words):
    [found] = [one for one in run["what_if"] if words in one["change"]]
    return found


def edited(text, advice):
    """Makes the edit that the advice describes."""
    lines = text.splitlines()
    numbers = [int(number) for number in re.findall(r"\b\d+\b", advice)]
    if advice.startswith("remove"):
        for number in numbers:
            lines[number - 1] = ""
    else:
        moved, beside = numbers[:2]
        pair = [lines[beside - 1], lines[moved - 1]]
        lines[beside - 1] = "\n".join(pair if "just after" in advice else pair[::-1])
        lines[moved - 1] = ""
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("command", RUNS.values(), ids=RUNS)
def test_flags_reproduce_each_time_and_the_run_itself_is_unchanged(command):
    plain, asked = report(*command), report(*command, "--what-if")
    assert (asked["cycles"], asked["traffic"], asked["status"]) == (plain["cycles"], plain["traffic"], "ok")
    times = [one["time_us"] for one in asked["what_if"]]
    assert times == sorted(times) and times[0] < plain["time_us"]
    with_flags = [one for one in asked["what_if"] if "flags" in one]
    assert len(with_flags) >= 4
    for one in with_flags:
        assert report(*command, *one["flags"].split())["time_us"] == pytest.approx(one["time_us"], rel=1e-9), one


def test_padding_gives_the_time_of_a_padded_tensor():
    command = RUNS["a tile program"]
    padding = entry(report(*command, "--what-if"), "pad the rows of a from 2000 to 2048 B")
    assert padding["time_us"] == pytest.approx(report(*command, "--arg", "PITCH=1024")["time_us"], rel=1e-3)


def test_a_needless_barrier_is_named_with_the_time_without_it(tmp_path):
    text = (EXAMPLES / "slow_gemm.tile").read_text()
    flags = [*SLOW_GEMM, "--arg", "L1_SLOTS=2", "--arg", "L0_SLOTS=2", "--blocks", 2]
    run = report("run", EXAMPLES / "slow_gemm.tile", *flags)
    [wait] = run["needless_waits"]
    assert text.splitlines()[wait["line"] - 1].strip() == "barrier all"
    assert run["bound"] == "synchronisation" and wait["advice"] in run["verdict"] and not run["what_if"]
    (tmp_path / "k.tile").write_text(edited(text, wait["advice"]))
    assert report("run", tmp_path / "k.tile", *flags)["time_us"] == pytest.approx(wait["time_us"], rel=1e-9)


def test_a_set_that_comes_late_is_moved_up(tmp_path):
    (tmp_path / "k.tile").write_text(LOOSE)
    run = report("run", tmp_path / "k.tile", "--what-if")
    [wait] = run["needless_waits"]
    assert wait["advice"].startswith("move the set on line 7 up to just after line 5") and wait["line"] == 8
    (tmp_path / "k.tile").write_text(edited(LOOSE, wait["advice"]))
    moved = report("run", tmp_path / "k.tile", "--strict")
    assert moved["cycles"] < run["cycles"] and moved["time_us"] == pytest.approx(wait["time_us"], abs=0.002)


def test_a_wait_that_comes_early_is_moved_down(tmp_path):
    text = LOOSE.replace("  load q <- x[16, 0]\n", "").replace("  vexp r <- p", "  fill q p=1\n  vexp r <- p")
    (tmp_path / "k.tile").write_text(text)
    [wait] = report("run", tmp_path / "k.tile", "--what-if")["needless_waits"]
    assert wait["advice"].startswith("move the wait from mte2 to vector on line 7 down to just before line 9")
    (tmp_path / "k.tile").write_text(edited(text, wait["advice"]))
    assert report("run", tmp_path / "k.tile", "--strict")["time_us"] == pytest.approx(wait["time_us"], abs=0.002)


def test_edits_that_are_advised_leave_random_kernels_harmless_by_the_oracle(tmp_path):
    def verdict(kernel, text):
        found = Oracle(expand(text, kernel.blocks, {}, kernel.cores)).judge()
        return found.name, bool(found.unfenced_lines) and kernel.chip == "910b2"

    kernels = [draw(seed) for seed in range(int(os.environ.get("CUBESIM_DRAWS", 500)))]
    kernels = [kernel for kernel in kernels if verdict(kernel, kernel.text) == ("harmless", False)]
    rows = ["name,program,blocks,cores"]
    for number, kernel in enumerate(kernels):
        (tmp_path / f"{number}.tile").write_text(kernel.text)
        rows.append(f"{number},{number}.tile,{kernel.blocks},{kernel.cores}")
    (tmp_path / "kernels.csv").write_text("\n".join(rows) + "\n")
    advised = 0
    reports = report("sweep", tmp_path / "kernels.csv", "--what-if", status=None)["rows"]
    assert len(reports) == len(kernels) and not any("error" in row for row in reports)
    for kernel, row in zip(kernels, reports):
        without_all = kernel.text
        for wait in row.get("needless_waits", []):
            advised += 1
            if wait["advice"].startswith("remove"):
                without_all = edited(without_all, wait["advice"])
            assert verdict(kernel, edited(kernel.text, wait["advice"])) == ("harmless", False), (wait, kernel.text)
        assert verdict(kernel, without_all) == ("harmless", False), kernel.text
    assert advised >= 30


def test_blocks_are_offered_only_where_the_work_stays_the_same(tmp_path):
    assert entry(report(*RUNS["a tile program"], "--blocks", 2, "--what-if"), "launch 24 blocks, not 2")["flags"]
    (tmp_path / "k.tile").write_text(LOOSE.replace("y[0, 0]", "y[16 * block, 0]"))
    assert not [one for one in report("run", tmp_path / "k.tile", "--what-if")["what_if"] if "blocks" in one["change"]]


def test_a_run_that_values_steer_takes_the_same_path_again():
    program = EXAMPLES.parent / "tests" / "programs" / "scalars" / "vector_result_steers.tile"
    run = report("run", program, "--what-if")
    for one in run["what_if"]:
        if "flags" in one:
            assert report("run", program, *one["flags"].split())["time_us"] == pytest.approx(one["time_us"], rel=1e-9)
    assert "flags" in entry(run, "twice as fast: the vector unit")


@pytest.mark.parametrize("slots", [(1, 2), (2, 1)])
def test_a_close_call_between_parts_is_settled_by_trying_them(slots):
    command = ["run", EXAMPLES / "slow_gemm.tile", "--timing-only", "--blocks", 24, "--chip", "950pr"]
    for setting in ("M=1024", "K=1024", "TM=64", f"L1_SLOTS={slots[0]}", f"L0_SLOTS={slots[1]}"):
        command += ["--arg", setting]
    parts = {"the cube": "cube_speed", "MTE1": "mte1_speed", "MTE2": "mte2_speed"}
    best = min(parts, key=lambda part: report(*command, "--set", f"{parts[part]}=2")["cycles"])
    assert re.search(f"(bound by|slowest part is) {best}", report(*command)["verdict"])


def test_a_wrong_kernel_gets_no_experiments():
    run = report("run", EXAMPLES / "broken" / "no_flag_back.tile", "--what-if", status=1)
    assert not run["what_if"] and "yardstick_us" not in run
    assert any(note.startswith("--what-if tried nothing") for note in run["notes"])


def test_the_text_sets_the_users_changes_apart_from_the_chips():
    text = cubesim(*RUNS["a tile program"], "--what-if").stdout
    users, chips = text.split("what you can change")[1].split("what only another chip could")
    assert "(--l2 warm)" in users and "twice as fast" not in users
    assert "twice as fast: the cube (--set cube_speed=2)" in chips


@pytest.mark.parametrize("sizes", [(300, 520, 700), (1, 256, 512)])
def test_the_yardstick_is_the_default_matmul(sizes):
    arguments = [word for name, size in zip("mnk", sizes) for word in ("--arg", f"{name}={size}")]
    flags = [word for name, size in zip("mnk", sizes) for word in (f"--{name}", size)]
    common = ["--timing-only", "--chip", "910b3", "--l2", "warm"]
    run = report("run", EXAMPLES / "gemm.tile", *arguments, *common)
    assert run["yardstick_us"] == report("matmul", *flags, *common)["time_us"]


def test_other_kernels_have_no_yardstick():
    assert "yardstick_us" not in report(*RUNS["mixed cores"])


def test_a_cxx_kernel_is_tried_on_more_blocks():
    sizes = "m=1024 n=512 k=512 a=1024x512 bt=512x512 c=1024x512".split()
    command = "run", EXAMPLES / "ascend_c" / "gemm_static.cpp", *(f"--arg={size}" for size in sizes), "--timing-only"
    tried = report(*command, "--blocks", 4, "--what-if")["what_if"]
    (entry,) = (one for one in tried if one.get("flags") == "--blocks 8")
    assert entry["time_us"] == report(*command, "--blocks", 8)["time_us"]
