"""Files that users stored with a release must open in every later one. Add to tests/stored; never rewrite it."""

import json

import numpy as np
import pytest
from command import ROOT, cubesim, refusal, report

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
    assert {row["name"]: row["fingerprint"]["outputs"] for row in rows} == {
        name: case["outputs"] for name, case in stored.items()}


@pytest.mark.parametrize("program, chip", [
    ("program.tile", "950pr"), ("program.pb", "950pr"), ("program.pb", STORED / "v1" / "chips" / "printed.textproto"),
], ids=["text", "protobuf", "printed chip"])
def test_programs_of_version_1_with_vector_instructions_and_real_scalars(tmp_path, program, chip):
    rng = np.random.default_rng(1)
    a, b = (rng.integers(-2, 3, shape).astype(np.float16) for shape in [(16, 32), (32, 32)])
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    sums = a.astype(np.float64) @ b / 2
    expected = {"softmax": np.exp(sums) / np.exp(sums).sum(axis=1, keepdims=True), "sorted": -np.sort(-sums),
                "floored": np.floor(np.maximum(sums, -1.5)), "corner": sums[:1, :1] - 1.5}
    cubesim("run", STORED / "v1" / "vector" / program, "--chip", chip, "--strict", "--arg=a=a.npy", "--arg=b=b.npy",
            *(f"--save={name}={name}.npy" for name in expected), cwd=tmp_path)
    for name, values in expected.items():
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), values, rtol=1e-6, err_msg=name)


def test_a_chip_of_version_1_that_changes_lines_of_its_base():
    chip = STORED / "v1" / "chips" / "changed.textproto"
    printed = cubesim("chips", chip).stdout
    for line in chip.read_text().splitlines():
        assert line.startswith("base:") or line.removesuffix("}") in printed
    assert "no route from L0C to UB" in refusal("run", STORED / "v1" / "vector" / "program.pb", "--chip", chip)


def test_a_suite_and_a_chain_of_version_1_with_cxx():
    rows = report("check", STORED / "v1" / "cxx" / "kernels.yaml")["rows"]
    assert [row["verification"]["compared"] for row in rows] == [64, 64, 8 * 64]


@pytest.mark.parametrize("name, command, status", [
    ("report.json", "matmul --chip 950pr --a 2x20x100 --b 100x24 --mx --bias 24 --split-k 2", 0),
    ("sweep.json", "sweep workload.csv", 0),
    ("reports/chain.json", "run chain/chain.yaml", 0),
    ("reports/cure.json", "run gallery/no_flag_back.tile", 1),
    ("reports/what_if.json", "run reports/needless.tile --what-if", 0),
    ("reports/points.json", "sweep reports/counted.csv --vary cores=1,2", 0),
    ("reports/suite.json", "check ../v2/suite.yaml --filter matmul", 0),
])
def test_reports_of_version_1_keep_their_keys_and_still_compare(tmp_path, name, command, status):
    stored, fresh = STORED / "v1" / name, tmp_path / "fresh.json"
    cubesim(*command.split(), "--json", fresh, status=status, cwd=STORED / "v1")
    assert keys_of(json.loads(stored.read_text())) <= keys_of(json.loads(fresh.read_text()))
    cubesim("diff", stored, fresh)


@pytest.mark.parametrize("name, rows", [("dots.hlo", 3), ("dots.mlir", 2), ("tensile.yaml", 3)])
def test_other_libraries_files(name, rows):
    assert report("sweep", STORED / "inputs" / name, "--chip", "generic", "--strict")["summary"]["ok"] == rows


def test_pto_without_flags_says_that_its_order_was_inferred():
    run = report("run", STORED / "inputs" / "linear.pto", "--arg", "rows=20", "--expect", "y=matmul(x,w.T)")
    assert (run["sync"], run["findings"], run["verification"]["passed"]) == ("inferred", [], True)
