"""Chip rules that a program's own comments cannot test: chip files, operations and comparisons of runs."""

import json

import numpy as np
import pytest
from command import ROOT, refusal, report

PROGRAMS = ROOT / "tests" / "programs" / "chip_rules"


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def test_rules_are_lines_of_the_chip_file(tmp_path):
    chip = write(tmp_path, "chip.textproto", 'base: "910b2"\ntypes { of: "atomic_add" only: "u8" }\n')
    findings = report("run", PROGRAMS / "atomic_types.tile", "--chip", chip)["findings"]
    assert ["no atomic add of s8; use u8" in finding["message"] for finding in findings] == [True]
    assert report("run", PROGRAMS / "one_row.tile", "--set", "one_row_is_flat=false")["findings"] == []


def test_a_bad_types_line_is_named(tmp_path):
    chip = write(tmp_path, "chip.textproto", 'base: "910b2"\ntypes { of: "atomics" only: "u8" }\n')
    assert "chip.textproto:2:" in refusal("run", PROGRAMS / "one_row.tile", "--chip", chip)


@pytest.mark.parametrize("chip, value", [("910b2", 8), ("950pr", 32)])
@pytest.mark.parametrize("split", [1, 2])
def test_only_a2_shifts_by_the_quant_words_of_a_matmul(tmp_path, chip, value, split):
    np.save(tmp_path / "a.npy", np.ones((16, 64), np.int8))
    np.save(tmp_path / "b.npy", np.repeat([[1], [0]], 32, axis=0).astype(np.int8) * np.ones((1, 16), np.int8))
    np.save(tmp_path / "words.npy", np.full(16, 0x11_3F80_0000, np.uint64))
    flags = "--a a.npy --b b.npy --quant-scales words.npy --out-dtype f16 --out c.npy --strict"
    run = report("matmul", *flags.split(), "--chip", chip, "--split-k", split, cwd=tmp_path)
    assert (np.load(tmp_path / "c.npy") == value).all()
    assert ("which 950pr ignores" in json.dumps(run)) == (chip == "950pr")


@pytest.mark.parametrize("chip, dtype, bias",
                         [("910b2", "bf16", "f16"), ("950pr", "f16", "bf16"), ("950pr", "f32", "f16")])
def test_a_bias_is_widened_whatever_the_inputs(chip, dtype, bias):
    flags = f"--m 32 --n 32 --k 32 --bias 32 --chip {chip} --dtype {dtype} --bias-dtype {bias} --strict"
    assert report("matmul", *flags.split())["verification"]["passed"]


def timed(folder, text, *flags):
    return report("run", write(folder, "kernel.tile", text), "--timing-only", *flags)


def test_a_column_major_store_is_as_fast_as_a_row_major_one(tmp_path):
    kernel = "kernel k(c: f32[128, 128]) {{\n fixpipe c[0]:f32[128, 128] {} <- l0c[0]:f32[128, 128]\n}}"
    by_rows, by_columns = (timed(tmp_path, kernel.format(layout), "--chip", "950pr") for layout in ("nd", "dn"))
    assert by_rows["cycles"] == by_columns["cycles"]


def test_a_miss_is_never_faster_than_a_hit(tmp_path):
    kernel = "kernel k(a: f16[8192, 256]) {\n for i in 0 to 8192 step 256 {\n load l1[0]:f16[256, 256] <- a[i, 0]\n}\n}"
    warm, cold = (timed(tmp_path, kernel, "--set", "hit_bytes_per_cycle=10", "--l2", l2) for l2 in ("warm", "cold"))
    assert warm["cycles"] < cold["cycles"]


def test_the_peak_allows_for_every_type_that_ran(tmp_path):
    run = timed(tmp_path, """kernel k() {
        mmad l0c[0]:f32[16, 16] <- l0a[0]:f32[16, 16], l0b[0]:f32[16, 16] init
        mmad l0c[0]:f32[16, 16] <- l0a[0]:f16[16, 16], l0b[0]:f16[16, 16] init
    }""")
    # Two products of 16-cubed take 4 cycles in f32 and 1 in f16, on each of 24 cores at 1800 MHz.
    assert run["peak_tflops"] == pytest.approx(2 * 2 * 16**3 / (4 + 1) * 24 * 1800e6 / 1e12)


def test_the_critical_path_remembers_a_load_long_past(tmp_path):
    run = timed(tmp_path, """kernel k(a: f16[16, 256]) {
        load l1[0]:f16[16, 256] <- a[0, 0]
        set_flag mte2 -> mte1, 0
        for i in 0 to 20 {
            load l1[65536]:f16[1, 16] <- a[0, 0]
        }
        wait_flag mte2 -> mte1, 0
        for i in 0 to 20 {
            move l0b[0]:f16[64, 256] <- l1[0]:f16[64, 256]
        }
    }""")
    assert {step["line"] for step in run["critical_path"] if "line" in step} == {2, 9}
