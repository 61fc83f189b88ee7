"""check, tune, calibrate and diff."""

import re
import xml.etree.ElementTree as xml

import pytest
from command import EXAMPLES, SHARED, cubesim, needs_shared, refusal, report


def test_the_example_suite_passes():
    assert report("check", EXAMPLES / "suite.yaml")["summary"]["ok"] == 9


@pytest.mark.parametrize("name, cause", [
    ("no_flag_back", "They need a flag from mte1 to mte2"),
    ("unprimed_wait", "must be set once before the loop"),
    ("l0b_overflow", "takes 128 KiB and ends at byte 131072, but L0B has 64 KiB"),
    ("overlapping_tiles", "overwrites 224 bytes"),
    ("accumulator_pitch", "at a pitch of 16, but line 11 reads it at a pitch of 64"),
    ("fb_on_mte1", "A copy into FB runs on the fixpipe"),
])
def test_each_mistake_in_the_gallery_is_named(name, cause):
    assert cause in report("run", EXAMPLES / "broken" / f"{name}.tile", "--strict", status=1)["findings"][0]["message"]


def test_budgets_and_wrong_results_fail_their_own_cases(tmp_path):
    (tmp_path / "s.yaml").write_text(f"""
cases:
  - {{name: "<script>&", m: 16, n: 16, k: 16, budget: {{traffic.gm_to_l1: 1023}}}}
  - {{name: just within, m: 16, n: 16, k: 16, budget: {{traffic.gm_to_l1: 1024}}}}
  - {{name: wrong, program: {EXAMPLES}/tiny.tile, expect: {{c: "matmul(b, a)"}}}}
  - {{name: no race, program: {EXAMPLES}/tiny.tile, findings: race}}
""")
    cubesim("check", tmp_path / "s.yaml", "--junit", tmp_path / "j.xml", status=1)
    cases = xml.parse(tmp_path / "j.xml").findall(".//testcase")
    assert [(case.get("name"), case.find("failure") is not None) for case in cases] == [
        ("<script>&", True), ("just within", False), ("wrong", True), ("no race", True)]


def test_a_baseline_catches_a_slowdown_until_it_is_refreshed(tmp_path):
    suite = tmp_path / "s.yaml"
    text = "baseline: b.json\ncases:\n  - {name: x, m: 128, n: 128, k: 1024, tile_k: 64, buffers: %d}\n"
    suite.write_text(text % 2)
    assert "--update-baseline" in refusal("check", suite)
    cubesim("check", suite, "--update-baseline")
    cubesim("check", suite)
    suite.write_text(text % 1)
    [row] = report("check", suite, status=1)["rows"]
    assert any(finding["message"].startswith("cycles is") for finding in row["findings"])
    cubesim("check", suite, "--update-baseline")
    cubesim("check", suite)


def test_a_misspelt_key_names_its_line(tmp_path):
    (tmp_path / "s.yaml").write_text("cases:\n  - name: x\n    dtpye: f16\n")
    assert "s.yaml:3: a case has no key 'dtpye'" in refusal("check", tmp_path / "s.yaml")


def test_tune_keeps_what_is_given_and_its_winner_reproduces():
    problem = "--m 100 --n 700 --k 900 --buffers 1".split()
    tuned = report("tune", *problem)
    assert tuned["tried"] > 20 and tuned["cycles"] <= tuned["default"]["cycles"]
    assert all("--buffers 1" in entry["schedule"] for entry in tuned["best"])
    assert report("matmul", *problem, *tuned["schedule"].split())["cycles"] == tuned["cycles"]


def test_a_verdict_names_lines_only_of_a_kernel_that_the_user_has(tmp_path):
    lowered = report(*"matmul --m 1024 --n 1024 --k 1024 --dtype f32 --timing-only --emit".split(), tmp_path / "k.tile")
    assert lowered["bound"] == "cube" and "line" not in lowered["verdict"]
    line = int(re.search(r"on line (\d+)", report("run", tmp_path / "k.tile", "--timing-only")["verdict"])[1])
    assert "mmad" in (tmp_path / "k.tile").read_text().splitlines()[line - 1]


def test_if_the_verdict_is_hbm_a_faster_hbm_helps():
    problem = "matmul --m 16 --n 6400 --k 5120 --trans-b --timing-only --set".split()
    *slower, fast = (report(*problem, f"hbm_gbps={rate}") for rate in (1000, 1800, 2400, 2700, 3000, 8000))
    assert [run["bound"] == "hbm" for run in (slower[0], slower[1], fast)] == [True, True, False]
    assert all(fast["cycles"] < 0.98 * run["cycles"] for run in slower if run["bound"] == "hbm")


def test_the_default_loads_unaligned_rows_whole():
    shape = ("matmul", "--m", 777, "--n", 333, "--k", 555, "--timing-only")
    default, in_pieces = report(*shape), report(*shape, "--tile-k", "32,128,128")
    assert default["tensors"][0]["row_bytes"] % (2 * 555) == 0 and default["cycles"] < in_pieces["cycles"]


@needs_shared
def test_the_shipped_chips_keep_their_accuracy():
    summary = report("sweep", SHARED / "silicon" / "tiled_kernels.csv", "--timing-only")["summary"]
    assert summary["mean_abs_error"] <= 0.08 and summary["mean_abs_ratio_error"] <= 0.08


def test_diff_puts_the_largest_change_first(tmp_path):
    (tmp_path / "a").write_text('{"status": "ok", "cycles": 100, "traffic": {"x": 100, "y": 100, "z": 5}}')
    (tmp_path / "b").write_text('{"status": "ok", "cycles": 101, "traffic": {"x": 110, "y": 25, "z": 5}}')
    lines = cubesim("diff", tmp_path / "a", tmp_path / "b").stdout.split("\n")
    assert [(line.split()[0], line.split()[-1]) for line in lines if line] == [
        ("cycles", "+1.0%"), ("traffic.y", "-75.0%"), ("traffic.x", "+10.0%")]


@pytest.mark.parametrize("output", ["sizes.h", "link.json"])
@pytest.mark.parametrize("command", ["tune k.cpp --vary blocks=1 --json", "check s.yaml --junit", "sweep w.csv --csv"])
def test_no_report_replaces_a_header(tmp_path, command, output):
    files = {"sizes.h": "#define N 1\n", "k.cpp": '#include "sizes.h"\n', "s.yaml": "cases: [{program: k.cpp}]",
             "w.csv": "name,program\nk,k.cpp\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.json").symlink_to("sizes.h")
    assert f"would write over {output}" in refusal(*command.split(), output, cwd=tmp_path)
    assert (tmp_path / "sizes.h").read_text() == files["sizes.h"]


def test_tune_refuses_a_macro_for_a_tile_program_as_run_does():
    assert "-D is for C++" in refusal("tune", EXAMPLES / "tiny.tile", "--vary", "blocks=1", "--define", "N=1")
