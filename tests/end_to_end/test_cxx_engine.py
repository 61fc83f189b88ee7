"""Compiling and running C++, whatever its dialect: both ways in, kernel kinds, pointers and misbehaving code."""

import json
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import BINARY, EXAMPLES, cubesim, refusal, report

FOLDER = Path(__file__).resolve().parent / "cxx"
KERNELS, APPLICATION, BARE = FOLDER / "kernels.cpp", FOLDER / "application.asc", FOLDER / "bare.h"


def line_with(text, path=KERNELS):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return number


def flags(name, blocks=1, **arguments):
    given = [word for key, value in arguments.items() for word in ("--arg", f"{key}={value}")]
    return ["run", KERNELS, "--kernel", name, "--blocks", blocks, *given]


@pytest.fixture
def ramp(tmp_path):
    np.save(tmp_path / "ramp.npy", np.arange(256, dtype=np.float32))
    return tmp_path / "ramp.npy"


@pytest.fixture
def saved(tmp_path):
    def run(argument, *words, status=0):
        ran = report(*words, "--save", f"{argument}={tmp_path / 'saved.npy'}", status=status)
        return np.load(tmp_path / "saved.npy"), ran

    return run


def test_a_kernel_takes_arguments_by_name_and_sizes_the_rest(ramp, saved):
    y, ran = saved("y", *flags("copy", 3, x=ramp, n=192), "--strict")
    assert y.tolist() == list(range(192))
    assert ran["vector_cores_used"] == 3 and "launches" not in ran
    costs = {(Path(cost["file"]).name, cost["line"]): cost for cost in ran["lines"] if cost["count"]}
    assert costs["bare.h", line_with('issue("load"', BARE)]["bytes"] == 192 * 4


def test_timing_only_gives_the_same_cycles():
    words = flags("copy", 2, n=4096)
    alone = report(*words, "--timing-only")
    assert (alone["cycles"], alone["sync"]) == (report(*words)["cycles"], "unchecked")


def test_values_that_steer_are_computed_after_all(tmp_path, saved):
    np.save(tmp_path / "x.npy", np.full(64, 16, np.float32))
    words = flags("steered", x=tmp_path / "x.npy", y="f32[64]")
    assert "in spite of --timing-only" in report(*words, "--timing-only")["notes"][-1]
    assert report(*words, "--timing-only")["traffic"]["ub_to_gm"] == 64


def test_a_pointer_without_a_type_takes_the_users_or_the_kernels(saved):
    assert report(*flags("untyped", x="f16[128]", y="f16[128]"), "--expect", "y=x")["verification"]["compared"] == 128
    y, _ = saved("y", *flags("untyped"))
    assert (y.dtype, y.shape) == (np.float32, (64,))


def test_a_template_is_named_with_its_arguments(ramp, saved):
    assert saved("y", *flags("sized<float, 16>", x=ramp))[0].tolist() == list(range(16))
    assert "shapes::sized is a template" in refusal(*flags("sized"))


def test_a_launcher_gets_the_blocks_and_no_stream(ramp, saved):
    z, ran = saved("z", *flags("launch_twice", 2, x=ramp, n=256))
    assert z.tolist() == list(range(256))
    assert [(launch["name"], launch["vector_cores_used"]) for launch in ran["launches"]] == [("copy", 2)] * 2


def test_scalars_of_every_type_and_a_null_pointer(saved):
    words = flags("scalars", a=-5, b=3 << 40, c=0.25, d=1.5, e=1, f=1, none="null")
    assert saved("out", *words)[0].tolist() == [-5, 3, 0.25, 1.5, 1, 1, 1]
    assert "'a' is 200, which does not fit its type, s8" in refusal(*words, "--arg", "a=200")


@pytest.mark.parametrize("kernel", ["by_value", "by_pointer"])
def test_a_struct_is_given_as_its_bytes(kernel, tmp_path, ramp, saved):
    np.save(tmp_path / "tiling.npy", np.array([8, 24], np.int32))
    words = flags(kernel, x=ramp, tiling=tmp_path / "tiling.npy")
    assert saved("y", *words)[0].tolist() == list(range(8, 32))
    assert report(*words, "--timing-only")["traffic"]["gm_to_ub"] == 96


def test_a_table_in_the_file_is_in_gm(saved):
    assert saved("y", *flags("from_table"), "--strict")[0].tolist() == [1, 2, 3, 5, 8, 13, 21, 34]


def test_each_block_has_its_own_statics(saved):
    assert saved("out", *flags("counts", 60))[0].tolist() == [10, 11, 12] * 60


def test_a_plain_pointer_sees_what_has_been_waited_for(ramp, saved):
    assert saved("seen", *flags("through_pointer", x=ramp, seen="f32[1]"))[0].tolist() == [5]


CUBE, VECTOR = [2100, 0, 0, 2110, 0, 0], [0, 2100, 0, 0, 2110, 0]
BOTH = [2100, 2200, 2201, 2110, 2210, 2211]


@pytest.mark.parametrize("kernel, signatures", [
    ("on_cube", CUBE), ("on_vector", VECTOR), ("on_both", BOTH), ("by_statement", BOTH),
    ("on_one_of_each", [2100, 2100, 0, 2110, 2110, 0]),
    ("found_cube", CUBE), ("found_vector", VECTOR), ("found_both", BOTH), ("in_one_pass", VECTOR),
])
def test_kernel_kinds(kernel, signatures, tmp_path, saved):
    np.save(tmp_path / "zeros.npy", np.zeros(6, np.int32))
    assert saved("out", *flags(kernel, 2, out=tmp_path / "zeros.npy"))[0].tolist() == signatures


def test_a_finding_has_its_lines_and_their_callers():
    (race,) = report(*flags("racy"), status=1)["findings"]
    load, store = line_with('issue("load"', BARE), line_with('issue("store"', BARE)
    assert (race["kind"], race["lines"]) == ("race", [load, store])
    assert race["places"] == [
        {"file": str(BARE), "line": line, "callers": [{"file": str(KERNELS), "line": line_with(caller)}]}
        for line, caller in [(load, "first of the race"), (store, "second of the race")]
    ]
    assert f"line {load} of bare.h" in race["message"]
    assert "`set_flag(PIPE_MTE2, PIPE_MTE3, id)` after the first" in race["message"]
    text = cubesim(*flags("racy"), status=1).stdout
    assert f"from {KERNELS}:{line_with('first of the race')} | bare::load(0, x, 64);" in text


def test_a_deadlock_names_the_set_that_it_needs():
    (hang,) = report(*flags("hangs"), status=1)["findings"]
    assert hang["lines"] == [line_with("never set")]
    assert "It needs a `set_flag(PIPE_V, PIPE_MTE2, id)`" in hang["message"]


def test_a_read_just_past_the_end_warns_and_happens(ramp, saved):
    y, ran = saved("y", *flags("offset", x=ramp, y="f32[64]", to=0, **{"from": 224}))
    assert y.tolist() == [*range(224, 256), *[0] * 32]
    assert [(one["kind"], one["severity"]) for one in ran["findings"]] == [("bounds", "warning")]
    assert "128 bytes past the end" in ran["findings"][0]["message"]


@pytest.mark.parametrize("source, target, words", [
    (1 << 20, 0, "ends at byte"), (0, 8, "ends at byte 288"), (-8, 0, "32 bytes before the start of 'x'"),
])
def test_other_strays_are_errors(source, target, words, ramp):
    first = report(*flags("offset", x=ramp, y="f32[64]", to=target, **{"from": source}), status=1)["findings"][0]
    assert (first["kind"], first["severity"]) == ("bounds", "error") and words in first["message"]


def test_a_division_by_zero_does_not_trap(saved):
    out, ran = saved("out", *flags("divides", a=5, b=-9, zero=0), "--strict")
    assert out.tolist() == [7, -9]
    if os.uname().machine == "x86_64":
        assert f"kernels.cpp:{line_with('// by zero')} divides by zero" in ran["notes"][0]


@pytest.mark.parametrize("how, marker, words", [
    (0, "// null", "through a null pointer"), (1, "// stray", "at byte 4194304 of 'x', which has 256"),
    (2, "int deeper", "overflowed its stack"), (3, "// exits", "called exit(3)"), (4, "// aborts", "aborted"),
    (5, None, "threw an exception"),
])
def test_a_kernel_that_dies_is_a_finding(how, marker, words):
    (fault,) = report(*flags("misbehaves", x="f32[64]", how=how), status=1)["findings"]
    assert words in fault["message"] and fault["lines"] == ([line_with(marker)] if marker else [])


@pytest.mark.parametrize("how, marker, words", [
    (6, "// spins", "ran for 0.2 s without an instruction"), (7, "// never ends", "limit of 1000 instructions"),
    (8, "// refuses", "UNSUPPORTED: cubesim does not have Foo"),
])
def test_a_kernel_that_cannot_go_on_is_refused(how, marker, words, tmp_path):
    message = refusal(*flags("misbehaves", how=how), "--max-seconds", 0.2, "--max-steps", 100_000,
                      "--trace", tmp_path / "trace.json")
    assert f"kernels.cpp:{line_with(marker)}: " in message and words in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words, message", [
    (["run", KERNELS], "several kernels; choose one of copy, untyped"),
    (flags("copy"), "the scalar argument 'n' (position 2) has no value"),
    (flags("copy", size=1), "has no argument 'size'; use one of x, y, n"),
    (flags("by_value"), "'tiling' is a struct of 8 bytes"),
    (flags('copy"); system("ls'), "does not name a function"),
    (["run", APPLICATION, "--blocks", 2], "has a main, which makes its own launches"),
    (["run", APPLICATION, "--emit", "x.tile"], "is C++; drop it"),
    (["run", APPLICATION, "--json", BARE], "part of the program"),
    (["run", APPLICATION, "--", "no-blocks"], f"application.asc:{line_with('// no blocks', APPLICATION)}: hangs is"),
    (["run", APPLICATION, "--max-seconds", 0.2, "--", "spin"], f"asc:{line_with('// spins', APPLICATION)}: main ran"),
])
def test_refusals(words, message):
    assert message in refusal(*words)


def test_main_runs_with_every_launch_reported():
    done = cubesim("run", APPLICATION, "--strict", "--", "plain", "--help")
    assert done.stdout.startswith("move<<<1>>>() gave 63, with --help\nfarewell\nPASS")
    ran = report("run", APPLICATION)
    first, second = ran["launches"]
    assert [first["name"], first["traffic"]["ub_to_gm"], second["traffic"]["ub_to_gm"]] == ["move<kTimes>", 512, 1536]
    assert ran["cycles"] == second["start_cycle"] + second["cycles"] > first["cycles"] + second["cycles"]
    assert second["l2_hit_rate"] == 1


def test_mains_output_makes_way_for_the_report():
    done = cubesim("run", APPLICATION, "--json", "-")
    assert done.stdout.startswith("{") and done.stderr.count("gave 63") == 1


def test_timing_only_excuses_mains_own_check():
    ran = report("run", APPLICATION, "--timing-only")
    assert ran["cycles"] == report("run", APPLICATION)["cycles"] and "main returned 1" in ran["notes"][0]


@pytest.mark.parametrize("words, kind, message", [
    (["exit", "3"], "host", "main called exit(3)"), (["crash"], "host", "main crashed"),
    (["host"], "bounds", "not to device memory"), (["freed"], "bounds", "not to device memory"),
    (["hang"], "deadlock", "no set can still come"), (["race"], "race", "in UB"),
])
def test_what_fails_a_main(words, kind, message):
    done = cubesim("run", APPLICATION, "--json", "-", "--", *words, status=1)
    (finding,) = json.loads(done.stdout)["findings"]
    assert finding["kind"] == kind and message in finding["message"]
    if words == ["crash"]:
        assert finding["lines"] == [line_with("// crashes", APPLICATION)]
    if words == ["race"]:
        assert (finding["count"], finding["launch"]) == (3, 2)


def test_a_main_may_exit_or_launch_nothing():
    assert "farewell\nPASS" in cubesim("run", APPLICATION, "--", "exit", "0").stdout
    assert "main launched no kernel" in cubesim("run", APPLICATION, "--strict", "--", "idle", status=1).stdout


def is_gone(process):
    for _ in range(100):
        try:
            if Path(f"/proc/{process}/stat").read_text().split(") ")[1].startswith("Z"):
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("ending, status, message", [
    ("vanish", 2, "exited with status 4"), ("sleep", 130, "interrupted"),
])
def test_nothing_is_left_behind(ending, status, message, tmp_path):
    (tmp_path / "trace.json").write_text("earlier")
    command = [BINARY, "run", APPLICATION, "--trace", "trace.json", "--html", "page.html", "--", ending]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        processes = re.findall(r"\d+", run.stderr.readline())
        if ending == "sleep":
            run.send_signal(signal.SIGINT)
        assert message in run.stderr.read() and run.wait() == status
    assert len(processes) == 2 and all(map(is_gone, processes))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("trace.json", "earlier")]


@pytest.mark.parametrize("example", [
    "ascend_c/add_queues.asc", "gemm_pto.cpp --blocks 24 --arg m=256 --arg n=256 --arg k=256"])
def test_it_runs_under_a_cap_on_the_address_space(example):
    path, *more = example.split()
    cubesim("run", EXAMPLES / path, *more, "--strict",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)))


def test_a_race_on_a_slice_of_a_tile_does_not_say_that_two_tiles_overlap(tmp_path):
    lines = (EXAMPLES / "ascend_c" / "gemm_static.cpp").read_text().splitlines()
    (tmp_path / "k.cpp").write_text("\n".join(line for line in lines if "MTE2_MTE1" not in line))
    sizes = "m=128 n=256 k=512 a=128x512 bt=256x512 c=128x256".split()
    found = report("run", tmp_path / "k.cpp", *(f"--arg={size}" for size in sizes), status=1)["findings"]
    assert found[0]["kind"] == "race" and not any("tiles overlap" in one["message"] for one in found)
