"""Whatever cubesim makes up, or loses of a user's data, it says so."""

import numpy as np
import pytest
from command import EXAMPLES, ROOT, cubesim, report


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notes_on(values, flags):
    np.save("a.npy", np.resize(values, (1, 64)))
    return " ".join(report("matmul", "--a", "a.npy", "--b", "64x16", "--chip", "generic", *flags.split())["notes"])


@pytest.mark.parametrize("values, dtype, said", [
    ([0.01, -0.2], "s8", "64 of the 64 non-zero values in a.npy round to 0 as s8"),
    ([1e-9, 0, 1, 1], "f16", "16 of the 48 non-zero values in a.npy round to 0 as f16"),
    ([1.5, 2.0], "s8", "32 value(s) in a.npy were rounded"),
    ([np.nan, 1, 1, 1], "s8", "16 NaN or infinite value(s) in a.npy were replaced"),
    ([np.inf, 1, 1, 1], "e4m3", "16 NaN or infinite value(s) in a.npy were replaced"),
    ([np.nan, 1, 1, 1], "e2m1", "16 NaN or infinite value(s) in a.npy were replaced"),
    ([np.nan, 1, 1, -np.inf], "f64", "a.npy holds 32 NaN or infinite value(s)"),
    ([300.0, 1], "s8", "32 value(s) in a.npy are outside the range of s8"),
])
def test_a_lossy_conversion_gets_a_note(values, dtype, said):
    assert said in notes_on(values, f"--dtype {dtype}")


@pytest.mark.parametrize("values, dtype", [([-128.0, 0, 127], "s8"), ([0.1, 1 / 3], "bf16"), ([0.1, 7], "c64")])
def test_ordinary_rounding_gets_none(values, dtype):
    assert notes_on(values, f"--dtype {dtype}") == ""


def test_the_error_of_quantising_does_not_hide_a_nan():
    assert "NaN scale" in notes_on([np.nan] + [1.0] * 63, "--mx")


def test_only_the_last_conversion_saturates():
    np.save("b.npy", np.full((1, 1), 0.5, np.float16))
    np.save("a.npy", np.array([[np.inf], [1e6], [np.nan], [4]], np.float32))
    cubesim(*"matmul --a a.npy --b b.npy --dtype f16 --saturate --out c.npy".split())
    assert np.load("c.npy")[:, 0].tolist() == [65504, 65504, 0, 2]


def test_true_is_one_and_not_a_code():
    np.save("a.npy", np.ones((32, 32), bool))
    cubesim(*"matmul --a a.npy --b a.npy --dtype e4m3 --chip 950pr --out c.npy".split())
    assert (np.load("c.npy") == 32).all()


def test_scales_that_are_made_up_for_a_file_get_a_note():
    said = notes_on(np.uint8([56]), "--dtype e4m3 --mx")
    assert "'a_scale' was given no data" in said and "b_scale" not in said
    assert "no data" not in notes_on([1.0], "--mx")


def test_an_argument_that_is_made_up_beside_a_file_gets_a_note():
    np.save("a.npy", np.ones((16, 16), np.float16))
    [note] = report("run", EXAMPLES / "tiny.tile", "--arg", "a=a.npy")["notes"]
    assert note.startswith("'b' was given no data")
    assert report("run", EXAMPLES / "tiny.tile")["notes"] == []


def test_a_sweep_shows_the_notes_of_its_rows(tmp_path):
    np.save("a.npy", np.full((16, 16), 0.1))
    (tmp_path / "w.csv").write_text("name,a,b,dtype\n" + "".join(f"{name},a.npy,16x16,s8\n" for name in "xyz"))
    assert "note on x and 2 more: 256 of the 256" in cubesim("sweep", "w.csv").stdout


def test_a_kernel_that_reads_its_block_index_asks_for_a_block_count(tmp_path):
    text = (ROOT / "tests" / "stored" / "inputs" / "linear.pto").read_text()
    (tmp_path / "plain.pto").write_text(text)
    assert report("run", "plain.pto", "--arg", "rows=20")["notes"] == []
    kernel = ROOT / "tests" / "end_to_end" / "quarter_per_block.pto"
    assert "--blocks" in report("run", kernel)["notes"][0]
    assert report("run", kernel, "--blocks", 1)["notes"] == []


@pytest.mark.parametrize("saved", ["saved.tile", "saved.pb"])
def test_a_saved_program_keeps_its_block_count(saved):
    cubesim("run", ROOT / "tests" / "end_to_end" / "quarter_per_block.pto", "--blocks", 4, "--emit", saved)
    assert report("run", saved, "--expect", "C=matmul(A,B)")["cores_used"] == 4
    cubesim("run", saved, "--blocks", 2, "--emit", "again.tile")
    assert report("run", "again.tile")["cores_used"] == 2


@pytest.mark.parametrize("change, calibrated", [
    ("cores: 500", False), ("cores: 24", True), ('name: "mine"', True), ('cores: 8 calibration: "my own"', True),
    ('product { inputs: "f16" sum: "f32" k_per_cycle: 1 }', False),
])
def test_a_changed_chip_is_not_called_calibrated(tmp_path, change, calibrated):
    (tmp_path / "chip").write_text(f'base: "910b2"\n{change}\n')
    assert report("run", EXAMPLES / "tiny.tile", "--chip", "chip")["calibrated"] == calibrated


@pytest.mark.parametrize("cores, calibrated", [(24, True), (8, False)])
def test_nor_is_a_printed_chip_that_was_edited(tmp_path, cores, calibrated):
    (tmp_path / "chip").write_text(cubesim("chips", "910b2").stdout.replace("\ncores: 24", f"\ncores: {cores}"))
    assert report("run", EXAMPLES / "tiny.tile", "--chip", "chip")["calibrated"] == calibrated
