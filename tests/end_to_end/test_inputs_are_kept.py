"""No output destroys an input, however either is named."""

import json
import os
import shutil
import signal
import struct
import subprocess
import time

import numpy as np
import pytest
from command import BINARY, EXAMPLES, cubesim, refusal, report


def save_safetensors(path, names):
    entries = {name: {"dtype": "F32", "shape": [16, 16], "data_offsets": [1024 * i, 1024 * (i + 1)]}
               for i, name in enumerate(names)}
    header = json.dumps(entries).encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header + bytes(1024 * len(names)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "tiny.tile", "k.tile")
    for name in "abc":
        np.save(f"{name}.npy", np.ones((16, 16), np.float32))
    save_safetensors(tmp_path / "one.safetensors", ["c"])
    save_safetensors(tmp_path / "two.safetensors", ["c", "other"])
    texts = {
        "base.textproto": 'base: "910b2"\nclock_mhz: 1000\n',
        "chip.textproto": 'base: "base.textproto"\n',
        "w.csv": "name,m,n,k,a,b,chip\nfirst,16,16,16\nsecond,,,,a.npy,b.npy,chip.textproto\n",
        "programs.csv": "name,program,expect\nonly,k.tile,c=c.npy\n",
        "Memory.csv": "m,n,k\n16,16,16\n",
        "r.json.journal": "m,n,k\n16,16,16\n8,8,8\n",
        "measured.csv": "m,n,k,measured_us\n16,16,16,9\n",
        "s.yaml": "baseline: b.json\ncases:\n  - {program: k.tile, args: {a: a.npy}, expect: {c: c.npy}}\n",
        "b.json": '{"version": 1, "cases": {}}',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    os.symlink("k.tile", "link")
    os.symlink(".", "here")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("command, what", [
    ("run k.tile --json k.tile", "the program"),
    ("run k.tile --html link", "the program"),
    ("run link.tile --trace here/./k.tile", "the program"),
    ("run k.tile --emit k.tile --blocks 2", "the program"),
    ("run k.tile --expect c=c.npy --save c=c.npy", "--expect c"),
    ("run k.tile --arg c=c.npy --expect c=c.npy --save c=c.npy", "--expect c"),
    ("run k.tile --arg a=a.npy --save c=a.npy", "--arg a"),
    ("run k.tile --arg c=two.safetensors:c --save c=two.safetensors", "other tensors"),
    ("matmul --a a.npy --b b.npy --out b.npy", "--b"),
    ("matmul --a two.safetensors:other --b b.npy --out two.safetensors", "--a"),
    ("matmul --m 8 --n 8 --k 8 --chip chip.textproto --json base.textproto", "a base of the chip"),
    ("tune --a a.npy --b b.npy --json a.npy", "--a"),
    ("sweep w.csv --csv w.csv", "the workload"),
    ("sweep w.csv --filter first --junit a.npy", "w.csv:3"),
    ("sweep w.csv --html base.textproto", "a base of the chip"),
    ("sweep Memory.csv --vary chip=chip.textproto --json chip.textproto", "the chip's file"),
    ("sweep programs.csv --json k.tile", "programs.csv:2"),
    ("sweep Memory.csv --msprof .", "the workload"),
    ("sweep r.json.journal --json r.json", "the workload"),
    ("check s.yaml --junit s.yaml", "the suite"),
    ("check s.yaml --json b.json", "the baseline"),
    ("check s.yaml --csv c.npy", "--expect c"),
    ("calibrate measured.csv --out measured.csv", "a workload"),
    ("calibrate measured.csv --update measured.csv", "a workload"),
    ("calibrate measured.csv --chip chip.textproto --out base.textproto", "a base of the chip"),
])
def test_an_output_that_names_an_input_is_refused(folder, command, what):
    os.symlink("k.tile", "link.tile")
    before = contents(folder)
    said = refusal(*command.split())
    assert "would write over" in said and what in said
    assert contents(folder) == before


@pytest.mark.parametrize("flags", [
    "--json new --html ./new", "--json new --trace here/new", "--json - --emit -", "--json /dev/stdout --emit -",
    "--save a=new.npy --save c=./new.npy", "--msprof new --json new",
])
def test_two_outputs_cannot_share_a_file(folder, flags):
    assert "both write" in refusal("run", "k.tile", *flags.split())


@pytest.mark.parametrize("command, expected", [
    ("run k.tile --arg a=a.npy --arg b=b.npy --arg c=c.npy --save c=c.npy", 16),
    ("run k.tile --arg a=c.npy --arg b=b.npy --arg 2=c.npy --save c=./c.npy", 16),
    ("matmul --a a.npy --b b.npy --c c.npy --out c.npy", 17),
])
def test_an_operand_is_still_updated_in_place(folder, command, expected):
    cubesim(*command.split())
    assert (np.load("c.npy") == expected).all()


def test_a_file_of_one_tensor_is_updated_in_place(folder):
    cubesim(*"run k.tile --arg a=a.npy --arg b=b.npy --arg c=one.safetensors --save c=one.safetensors".split())
    assert (folder / "one.safetensors").read_bytes().endswith(struct.pack("<f", 16) * 256)


@pytest.mark.parametrize("flag, name", [("--update", "chip"), ("--update", "base"), ("--out", "chip")])
def test_a_chip_is_still_refitted_in_place(folder, flag, name):
    cubesim("calibrate", "measured.csv", "--chip", "chip.textproto", "--fit", "launch_us", flag, f"{name}.textproto")
    assert "# fitted" in (folder / f"{name}.textproto").read_text()
    assert report("run", "k.tile", "--chip", "chip.textproto")["calibrated"] == (name == "chip")


def test_a_file_that_is_named_like_a_chip_or_a_shape_is_no_input(folder):
    for name in ("910b2", "16x16"):
        (folder / name).write_text("earlier")
        cubesim("matmul", "--a", "16x16", "--b", "16x16", "--chip", "910b2", "--json", name)
        assert "cycles" in (folder / name).read_text()


def test_an_input_may_be_a_pipe(folder):
    chip, measured = (folder / "base.textproto").read_text(), (folder / "measured.csv").read_text()
    assert report("run", "k.tile", "--chip", "/dev/stdin", input=chip)["clock_mhz"] == 1000
    cubesim("calibrate", "/dev/stdin", "--fit", "launch_us", "--out", "fitted.textproto", input=measured)
    fitted, before = (report("sweep", "measured.csv", "--chip", name) for name in ("fitted.textproto", "910b2"))
    assert fitted["summary"]["mean_abs_error"] < before["summary"]["mean_abs_error"]


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "to_stdout"])
def test_standard_output_by_name_is_added_to(folder, name):
    os.symlink("/dev/stdout", "to_stdout")
    (folder / "log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([BINARY, "run", "k.tile", "--json", name], stdout=log, check=True)
    first, rest = (folder / "log").read_text().split("\n", 1)
    assert first == "earlier" and json.loads(rest)["status"] == "ok"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(folder, mode):
    os.chmod("c.npy", mode)
    cubesim("run", "k.tile", "--save", "c=c.npy", umask=0o022)
    assert os.stat("c.npy").st_mode & 0o777 == mode


def interrupt_after_one_row(command, journal):
    process = subprocess.Popen([BINARY, *command], stderr=subprocess.DEVNULL)
    while not (journal.exists() and journal.stat().st_size) and process.poll() is None:
        time.sleep(0.001)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


def test_a_sweep_runs_cxx_again_as_its_header_may_have_changed(folder):
    example = (EXAMPLES / "ascend_c/add_queues.asc").read_text().replace("int main(", "int checked(")
    (folder / "k.cpp").write_text(example + '#include "status.h"\nint main() { return checked() + kStatus; }\n')
    (folder / "status.h").write_text("constexpr int kStatus = 0;\n")
    slow_rows = "".join(f",2048,2048,{1024 + 256 * i}\n" for i in range(4))
    (folder / "long.csv").write_text("program,m,n,k\nk.cpp,,,\n" + slow_rows)
    command = "sweep long.csv --threads 1 --json out.json".split()
    interrupt_after_one_row(command, folder / "out.json.journal")
    (folder / "status.h").write_text("constexpr int kStatus = 1;\n")
    cubesim(*command, status=1)
    assert json.loads((folder / "out.json").read_text())["rows"][0]["findings"][0]["kind"] == "host"


def test_a_sweep_does_not_resume_once_a_base_of_its_chip_has_changed(folder):
    (folder / "long.csv").write_text("m,n,k,seed\n16,16,16\n" + "".join(f"4096,4096,4096,{i}\n" for i in range(6)))
    command = "sweep long.csv --timing-only --threads 1 --chip chip.textproto --json out.json".split()
    interrupt_after_one_row(command, folder / "out.json.journal")
    (folder / "base.textproto").write_text('base: "910b2"\nclock_mhz: 500\n')
    cubesim(*command)
    assert {row["clock_mhz"] for row in json.loads((folder / "out.json").read_text())["rows"]} == {500}
