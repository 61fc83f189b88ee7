"""Chains: several launches on one device."""

import json
import shutil

import numpy as np
import pytest

from command import EXAMPLES, ROOT, cubesim, refusal, report

BUFFERS = "buffers:\n  x: x.npy\n  h: f32[8, 64]\n  y: f32[8, 64]\n"
FIRST = "{program: scale.tile, blocks: 8, args: [x, h, 2.5e-1]}"
SECOND = "{program: scale.tile, blocks: 2, args: {x: h, y: y, factor: 8, first: i, BIAS: 1}, each: {i: 4}}"
X = np.random.default_rng(0).normal(size=(8, 64)).astype(np.float32)


@pytest.fixture
def chain(tmp_path):
    """Writes a chain whose launches start on line 6, and any programs given by name."""
    shutil.copy(ROOT / "tests/programs/chains/scale.tile", tmp_path)
    np.save(tmp_path / "x.npy", X)

    def write(*launches, head=BUFFERS, tail="", **programs):
        for name, text in programs.items():
            (tmp_path / f"{name}.tile").write_text(text)
        path = tmp_path / "chain.yaml"
        path.write_text(head + "launches:\n" + "".join(f"  - {one}\n" for one in launches) + tail)
        return path

    return write


def saved(path, name, *flags, status=0):
    run = report("run", path, "--save", f"{name}={path.parent}/saved.npy", *flags, status=status)
    return np.load(path.parent / "saved.npy"), run


def test_launches_share_buffers_and_add_up(chain):
    y, run = saved(chain(FIRST, SECOND), "y")
    np.testing.assert_array_equal(y, 2 * X + 1)
    first, second = run["launches"]
    assert (run["status"], run["findings"], first["tasks"], second["tasks"]) == ("ok", [], 1, 4)
    gap = round(run["launch_us"] * run["clock_mhz"])
    assert second["start_cycle"] == pytest.approx(first["cycles"] + gap, abs=1)
    assert run["cycles"] == second["start_cycle"] + second["cycles"]
    assert run["time_us"] == pytest.approx(first["time_us"] + second["time_us"], abs=1e-3)
    assert run["traffic"] == {key: first["traffic"][key] + second["traffic"][key] for key in run["traffic"]}
    assert sum(step["cycles"] for step in run["critical_path"]) == run["cycles"]
    assert [tensor["name"] for tensor in second["tensors"]] == ["h", "y"]
    # The second finds in L2 what the first stored, and its four tasks run side by side.
    assert (first["traffic"]["hbm_read"], second["traffic"]["hbm_read"]) == (X.nbytes, 0)
    assert second["cores_used"] == 4 and second["cycles"] < first["cycles"]
    assert report("run", chain(FIRST, SECOND), "--timing-only")["cycles"] == run["cycles"]
    assert report("run", chain(FIRST, SECOND), "--l2", "warm")["traffic"]["hbm_read"] == 0


def test_one_launch_is_the_program_run_alone(chain):
    path = chain(FIRST)
    alone = report("run", path.parent / "scale.tile", "--blocks", 8, "--arg", "factor=0.25")
    run = report("run", path)
    for key in ("cycles", "time_us", "traffic", "pipes", "lines", "critical_path"):
        assert run["launches"][0][key] == alone[key]
    assert run["notes"] == ["no launch uses the buffer 'y'"]


def test_flags_name_the_buffers(chain, tmp_path):
    path = chain(FIRST, SECOND)
    np.save(tmp_path / "ones.npy", np.ones(512))
    np.save(tmp_path / "threes.npy", np.full((8, 64), 3, np.float32))
    flags = ["--expect", f"y={tmp_path}/threes.npy"]
    assert report("run", path, *flags, "--arg", f"x={tmp_path}/ones.npy")["verification"]["compared"] == 512
    assert report("run", path, *flags, status=1)["verification"]["mismatches"] == 512
    assert report("run", path, "--expect", "h=0.25*x")["verification"]["passed"]
    assert "has no argument 'factor'; use one of x, h, y" in refusal("run", path, "--arg", "factor=1")


def test_a_shape_is_seeded_if_its_first_launch_only_reads_it(chain):
    head = "buffers:\n  x: f32[8, 64]\n  h: 8x64\n"
    path = chain("{program: scale.tile, blocks: 4, args: [x, h, 1]}", "{program: scale.tile, args: [h, x, 1]}",
                 head=head)
    h, x = saved(path, "h")[0], saved(path, "x")[0]
    assert x.any(axis=1).all() and np.array_equal(h[:4], x[:4]) and not h[4:].any()


def test_tile_pb_and_pto_in_one_chain(chain, tmp_path):
    shutil.copy(ROOT / "tests/stored/inputs/linear.pto", tmp_path)
    alone = report("run", "linear.pto", "--arg=rows=20", "--save=y=alone.npy", "--emit=linear.pb", cwd=tmp_path)
    assert [tensor["name"] for tensor in alone["tensors"]] == ["x", "w", "y"]
    cubesim("run", "linear.pto", "--arg=rows=20", "--save=x=in.npy", "--save=w=w.npy", cwd=tmp_path)
    shape = "x".join(map(str, np.load(tmp_path / "alone.npy").shape))
    path = chain("{program: linear.pto, args: {x: a, w: w, y: y, rows: 20}}",
                 "{program: linear.pb, args: {x: a, w: w, y: z, rows: 20}}", "{program: scale.tile, args: [x, x, 1]}",
                 head=f"buffers:\n  a: in.npy\n  w: w.npy\n  y: {shape}\n  z: {shape}\n  x: x.npy\n")
    for name in "yz":
        got, run = saved(path, name, "--expect", f"{name}=matmul(a,w.T)")
        np.testing.assert_array_equal(got, np.load(tmp_path / "alone.npy"))
    assert [one["sync"] for one in [run, *run["launches"]]] == ["inferred", "inferred", "inferred", "checked"]


def test_each_has_every_combination_and_each_task_its_own_blocks(chain):
    mark = """kernel k(out: s32[6, 2], i: int, j: real) blocks 2 {
                write out[i * 3 + int(j), block] <- 100 * i + int(10 * j) + blocks
              }"""
    out, _ = saved(chain("{program: mark.tile, args: [out, a, b], each: {a: 2, b: 3}}", mark=mark,
                         head="buffers:\n  out: s32[6, 2]\n"), "out", "--cores", 5)
    assert out.tolist() == [[100 * i + 10 * j + 2] * 2 for i in range(2) for j in range(3)]


@pytest.mark.parametrize("cores", [1, 24])
def test_tasks_that_touch_the_same_bytes_race(cores, chain):
    path = chain(FIRST, "{program: scale.tile, args: [h, y, i], each: {i: 3}}")
    (finding,) = report("run", path, "--cores", cores, status=1)["findings"]
    assert (finding["kind"], finding["launch"], finding["lines"]) == ("race", 1, [14])
    assert finding["program"] == str(path.parent / "scale.tile") and "factor = " in finding["message"]
    done = cubesim("run", path, status=1)
    assert f"{path.parent}/scale.tile:14: error: race" in done.stdout and "14 | store y[" in done.stdout
    assert "scale.tile:14: race" in done.stderr


def test_a_workspace_that_is_left_out_is_each_tasks_own(chain):
    text = """kernel k(out: s32[3], work: s32, i: int) {
                write work[5]:s32[1, 1] <- i + 1
                read x <- work[5]:s32[1, 1]
                write out[i] <- x
              }"""
    path = chain("{program: k.tile, args: [out, ~, i], each: {i: 3}}", k=text, head="buffers:\n  out: s32[3]\n")
    out, run = saved(path, "out")
    assert out.tolist() == [1, 2, 3] and not run["findings"]
    assert run["notes"] == ["launch 1 (k): 'work' was given no buffer, so it has one of its own, which holds zeros"]


def test_padding_that_one_launch_stores_and_another_sums(chain):
    pad = """kernel k(x: f32[8, 64], h: f32[8, 64]) per_vector_core {
               load ub[0]:f32[8, 64] <- x[0, 0] cols=60
               barrier all
               store h[0, 0] <- ub[0]:f32[8, 64]
             }"""
    total = """const COLS = 64
               kernel k(h: f32[8, 64], y: f32[8, 64]) per_vector_core {
                 load ub[0]:f32[8, COLS] pitch 64 <- h[0, 0]
                 barrier all
                 vsum ub[4096]:f32[8, 1] <- ub[0]:f32[8, COLS] pitch 64 init
                 barrier all
                 store y[0, 0] <- ub[4096]:f32[8, 1]
               }"""
    stores = "{program: pad.tile, args: [x, h]}"
    path = chain(stores, "{program: scale.tile, args: [x, y, 1]}", "{program: total.tile, args: [h, y]}",
                 pad=pad, total=total)
    error, warning = report("run", path, status=1)["findings"]
    assert (error["severity"], error["launch"], error["lines"], warning["launch"]) == ("error", 2, [5, 7], 0)
    assert f"that line 2 wrote in an earlier launch, of {path.parent}/pad.tile" in error["message"]
    path = chain(stores, "{program: total.tile, args: {h: h, y: y, COLS: 60}}")
    assert [one["severity"] for one in report("run", path)["findings"]] == ["warning"]


def test_timing_only_follows_a_count_that_an_earlier_launch_writes(chain):
    path = chain("{program: put.tile, args: [n]}", "{program: use.tile, args: [n]}", head="buffers:\n  n: s32[1]\n",
                 put="kernel k(n: s32[1]) {\nwrite n[0] <- 5000\n}",
                 use="kernel k(n: s32[1]) {\nread x <- n[0]\nfor i in 0 to x {\n}\n}")
    run = report("run", path, "--timing-only")
    assert run["launches"][1]["cycles"] > 5000 and "use.tile, line 3 depends" in "".join(run["notes"])
    assert "drop --l2 warm" in refusal("run", path, "--l2", "warm")


def test_nothing_runs_or_is_saved_after_a_hang(chain, tmp_path):
    path = chain(FIRST, "{program: hang.tile}", SECOND, hang="kernel k() {\nwait_flag mte2 -> mte1, 0\n}")
    run = report("run", path, "--save", f"y={tmp_path}/y.npy", status=1)
    assert [one["status"] for one in run["launches"]] == ["ok", "failed"]
    assert "the 1 launch(es) after the one that hung did not run" in run["notes"]
    assert not (tmp_path / "y.npy").exists()


def test_the_trace_runs_on_through_the_launches(chain, tmp_path):
    path = chain(FIRST, "{program: other.tile, name: '\"two\"', args: [y]}",
                 other="kernel k(y: f32[8, 64]) {\nwrite y[0, 0] <- 1\n}")
    run = report("run", path, "--trace", tmp_path / "t.json", "--msprof", tmp_path / "prof")
    slices = [one for one in json.loads((tmp_path / "t.json").read_text())["traceEvents"] if one["ph"] == "X"]
    first, second = (one for one in slices if one["name"].startswith("launch"))
    (write,) = (one for one in slices if one["name"] == "write")
    assert second["name"] == 'launch 2 ("two")' and write["args"]["source"] == "write y[0, 0] <- 1"
    assert first["ts"] + first["dur"] < second["ts"] <= write["ts"] < run["time_us"]


def test_the_chip_comes_from_the_flag_the_chain_or_the_programs(chain):
    programs = {name: f"chip {chip}\nkernel k(y: f32[8, 64]) {{\nwrite y[0, 0] <- 1\n}}"
                for name, chip in (("a", "950pr"), ("b", "910b4"))}
    a, b = "{program: a.tile, args: [y]}", "{program: b.tile, args: [y]}"
    assert report("run", chain(FIRST, a, **programs))["chip"] == "950pr"
    assert "chain.yaml:7: this program is for 910b4, and an earlier one for 950pr" in refusal("run", chain(a, b))
    assert report("run", chain(a, b, tail="chip: 910c\n"))["chip"] == "910c"
    assert report("run", chain(a, b, tail="chip: 910c\n"), "--chip", "910b1")["chip"] == "910b1"


def test_a_suite_checks_a_chain_against_its_baseline(chain, tmp_path):
    chain(FIRST, SECOND)
    suite = tmp_path / "suite.yaml"
    suite.write_text("baseline: base.json\ncases:\n  - {name: c, program: chain.yaml, expect: {h: 0.25*x}}\n")
    cubesim("check", suite, "--update-baseline")
    assert len(report("check", suite)["rows"][0]["launches"]) == 2
    assert "would write over" in refusal("check", suite, "--junit", tmp_path / "scale.tile")
    chain(FIRST, SECOND.replace("BIAS: 1", "BIAS: 2"))
    assert "the values of 'y' are not those of the baseline" in cubesim("check", suite, status=1).stdout


@pytest.mark.parametrize("flag, name", [("--json", "chain.yaml"), ("--html", "scale.tile"), ("--trace", "x.npy"),
                                        ("--save=x", "x.npy"), ("--save=y", "x.npy")])
def test_no_output_replaces_an_input(flag, name, chain, tmp_path):
    path = chain(FIRST, SECOND)
    before = (tmp_path / name).read_bytes()
    assert "would write over" in refusal("run", path, f"{flag}={tmp_path / name}")
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("name", ["scale.tile", "x.npy", "mine.textproto"])
def test_tune_writes_over_no_file_of_a_chain(name, chain, tmp_path):
    (tmp_path / "mine.textproto").write_text(cubesim("chips", "910b2").stdout)
    path = chain(FIRST, tail="chip: mine.textproto\n")
    before = (tmp_path / name).read_bytes()
    assert "would write over" in refusal("tune", path, "--vary", "h=8x64", "--json", tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("launch, complaint", [
    ("{program: scale.tile, arg: [x]}", "unknown key 'arg'"),
    ("{program: scale.tile, Blocks: 2}", "write it as 'blocks'"),
    ("{program: scale.tile, blocks: 1, blocks: 2}", "'blocks' is given twice"),
    ("{program: scale.tile, blocks: 0}", "from 1 to the limit of 65535"),
    ("{args: [x]}", "has no program"),
    ("scale.tile", "a launch must be a map"),
    ("{program: absent.tile}", "cannot read"),
    ("{program: chain.yaml}", "cannot be another chain"),
    ("{program: scale.tile, args: [x, h]}", "'factor' (position 2) has no value; add it to `args`"),
    ("{program: scale.tile, args: [x, h, 1, 0, 0]}", "has no argument '4'"),
    ("{program: scale.tile, args: [x, hh, 1]}", "'hh' is not one of those under `buffers`"),
    ("{program: scale.tile, args: [x, h, y]}", "'y' is given to the argument 'factor', which is a scalar"),
    ("{program: scale.tile, args: [x, h, 1, 0.5]}", "give a whole number"),
    ("{program: scale.tile, args: [x, h, [1]]}", "a single value is needed"),
    ("{program: scale.tile, args: {x: x, 0: h}}", "'x' is given twice"),
    ("{program: scale.tile, args: [x, h, 1], each: {i: 2}}", "no argument takes 'i'"),
    ("{program: scale.tile, args: [x, h, h], each: {h: 2}}", "'h' is a buffer"),
    ("{program: scale.tile, args: [x, h, i, j], each: {i: 300, j: 300}}", "more tasks than the limit"),
    ("{program: scale.tile, blocks: 300, args: [x, h, i], each: {i: 300}}", "90000 blocks"),
    ("{program: half.tile, args: [h]}", "the buffer 'h' is f32, and the argument 'a' is f16"),
    ("{program: turned.tile, args: [h]}", "it is declared 64x8 but was given 8x64"),
    ("{program: two.tile, args: [i], each: {i: 2}}", "choose it with `kernel:`"),
    ("{program: two.tile, kernel: b, args: [i], each: {i: 2}}", "the number of blocks depends on 'n'"),
    ("{program: two.tile, kernel: a, args: [i], each: {i: 2}}", "two.tile:2 has a flag for all cores"),
])
def test_a_bad_launch_is_refused_at_its_line(launch, complaint, chain):
    path = chain(FIRST, launch, half="kernel k(a: f16[8, 64]) {}", turned="kernel k(a: f32[64, 8]) {}",
                 two="kernel a(n: int) {\ncross_set mte2, 0 scope=all\n}\nkernel b(n) blocks n + 1 {}")
    message = refusal("run", path)
    assert "chain.yaml:7: " in message and complaint in message


@pytest.mark.parametrize("head, tail, complaint", [
    ("version: 2\nnew_key: 1\n", "", ":1: this cubesim reads version 1 of chains, not 2"),
    (BUFFERS, "---\nlaunches: []\n", ":7: a second YAML document"),
    (BUFFERS, "chips: 950pr\n", ":7: unknown key 'chips'"),
    (BUFFERS, "chip: 911\n", ":7: "),
    (BUFFERS + "  h: 3x3\n", "", ":5: 'h' is given twice"),
    (BUFFERS + "  z: f33[2]\n", "", ":5: unknown type 'f33'"),
    (BUFFERS + "  z: [2, 3]\n", "", ":5: 'z' has no type"),
    (BUFFERS + "  z: absent.npy\n", "", ":5: "),
    (BUFFERS + "  z:\n", "", ":5: 'z' has no value"),
    (BUFFERS + "  inf: 2x2\n", "", ":5: 'inf' is not a name"),
    (BUFFERS + "  z: f32[1000000, 1000000]\n", "", "past the limit"),
    (BUFFERS, "  - {program: scale.tile}\n" * 1000, "more launches than the limit of 1000"),
    (BUFFERS, "#" * 2**20, "larger than the limit of 1 MiB for a chain"),
    (BUFFERS, "  - &long {program: scale.tile, args: [" + "1," * 600 + "]}\n" + "  - *long\n" * 900,
     "with its aliases written out, this file is larger than the limit of 1 MiB"),
    (BUFFERS, "  - &endless [*endless]\n", "nests without end"),
], ids=range(15))
def test_a_bad_file_is_refused(head, tail, complaint, chain):
    assert complaint in refusal("run", chain(FIRST, head=head, tail=tail))


def test_an_alias_repeats_a_launch(chain):
    x, _ = saved(chain("&twice {program: scale.tile, blocks: 8, args: [x, x, 2]}", "*twice", "*twice"), "x")
    np.testing.assert_array_equal(x, 8 * X)


def test_a_suite_and_flags_for_one_program_are_refused(chain):
    assert "give it to `cubesim check`" in refusal("run", EXAMPLES / "suite.yaml")
    for flag in ("--blocks=2", "--kernel=scale", "--emit=k.pb"):
        assert flag.split("=")[0] in refusal("run", chain(FIRST), flag)


def test_a_cut_trace_of_a_timing_only_chain_has_the_start_of_every_core(chain, tmp_path):
    fills = "kernel k() blocks 2 per_vector_core {\nfor i in 0 to 100 {\nfill ub[0]:f32[8, 64]\n}\n}"
    path = chain("{program: fills.tile}", fills=fills)
    report("run", path, "--timing-only", "--trace", tmp_path / "t.json", "--trace-limit", 100)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    places = [(one["pid"], one["tid"]) for one in events if one["name"] == "fill"]
    assert len(set(places)) == 2 and abs(2 * places.count(places[0]) - len(places)) <= 2
