"""Files that users stored with a release must open in every later one. Add to tests/stored; never rewrite it."""

import json

import pytest
from command import ROOT, cubesim, report

STORED = ROOT / "tests" / "stored"


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for entry in value for key in keys_of(entry, path)}
    if isinstance(value, dict):
        return {key for name, entry in value.items() for key in keys_of(entry, f"{path}.{name}")}
    return {path}


def test_programs_chip_suite_and_baseline_of_version_1():
    assert report("check", STORED / "v1" / "suite.yaml")["summary"]["ok"] == 3


def test_a_chain_of_version_1():
    run = report("run", STORED / "v1" / "chain" / "chain.yaml", "--expect", "y=2*x")
    assert run["verification"]["compared"] == 32 and [one["name"] for one in run["launches"]] == ["rows", "by task"]


def test_a_suite_of_version_1_may_expect_findings_that_are_now_left_out():
    assert report("check", STORED / "v1" / "gallery" / "suite.yaml")["summary"]["ok"] == 2


@pytest.mark.parametrize("name, kind", [
    ("one_row", "chip"), ("s32_nz", "chip"), ("f32_nz", "chip"), ("transposed_s4", "chip"),
    ("rows_off_fractal", "chip"), ("ragged_small", "barrier"),
])
def test_emitted_programs_that_break_later_rules_give_the_same_values(name, kind):
    program = STORED / "v1" / "later_rules" / f"{name}.tile"
    run = report("run", program, "--expect", f"out={program.with_suffix('.npy')}")
    assert run["verification"]["passed"]
    assert [(finding["severity"], finding["kind"]) for finding in run["findings"]] == [("warning", kind)]


def test_a_baseline_of_version_2():
    rows = report("check", STORED / "v2" / "suite.yaml")["rows"]
    stored = json.loads((STORED / "v2" / "baseline.json").read_text())["cases"]
    assert [row["fingerprint"]["outputs"] for row in rows] == [stored[row["name"]]["outputs"] for row in rows]


def test_reports_of_version_1_keep_their_keys_and_still_compare(tmp_path):
    fresh = {
        "report.json": report("matmul", *"--chip 950pr --a 2x20x100 --b 100x24 --mx --bias 24 --split-k 2".split()),
        "sweep.json": report("sweep", STORED / "v1" / "workload.csv"),
    }
    for name, values in fresh.items():
        assert keys_of(json.loads((STORED / "v1" / name).read_text())) <= keys_of(values)
        (tmp_path / name).write_text(json.dumps(values))
        cubesim("diff", STORED / "v1" / name, tmp_path / name)


@pytest.mark.parametrize("name, rows", [("dots.hlo", 3), ("dots.mlir", 2), ("tensile.yaml", 3)])
def test_other_libraries_files(name, rows):
    assert report("sweep", STORED / "inputs" / name, "--chip", "generic", "--strict")["summary"]["ok"] == rows


def test_pto_without_flags_says_that_its_order_was_inferred():
    run = report("run", STORED / "inputs" / "linear.pto", "--arg", "rows=20", "--expect", "y=matmul(x,w.T)")
    assert (run["sync"], run["findings"], run["verification"]["passed"]) == ("inferred", [], True)
