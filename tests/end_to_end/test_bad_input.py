"""Bad input gets one clear message and exit status 2, and loses nothing."""

import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from command import BINARY, EXAMPLES, cubesim, refusal, report

SMALL = "--m 16 --n 16 --k 16"


def capped(limit, size):
    return {"preexec_fn": lambda: resource.setrlimit(limit, (size, size))}


@pytest.mark.parametrize("flags, message", [
    ("--a 8x16 --b 17x8", "K = 16 but B (17x8) has K = 17"),
    ("--m 512 --n 512 --k 512 --tile-n 512 --tile-k 128", "L0B overflow"),
    (SMALL + " --chip 910z", "unknown chip '910z'"),
    (SMALL + " --dtpye f16", "did you mean 'dtype'"),
    (SMALL + " --cores 25", "from 1 to 24"),
    (SMALL + " --tile-m 0", "TILE: --tile-m"),
    (SMALL + " --set hbm_gbps=0", "hbm_gbps is 0"),
    (SMALL + " --timing-only --out /dev/null", "computes no result"),
    ("--m -1 --n 16 --k 16", "--m is -1"),
    ("--m 16 --n 16", "--k is missing"),
    ("--m 2000000000 --n 2000000000 --k 2000000000", "2^40 elements"),
    ("--m 300000 --n 300000 --k 300000", "--set memory_gib"),
    ("--m 90000 --n 90000 --k 90000 --timing-only", "--max-steps"),
    ("--m 30000 --n 30000 --k 30000", "--max-memory"),
])
def test_flags(flags, message):
    said = refusal("matmul", *flags.split(), **capped(resource.RLIMIT_AS, 2 << 30))
    assert message in said and said.count("\n") == 1


def test_a_text_with_more_symbols_than_fit_in_memory_is_named(tmp_path):
    (tmp_path / "commas.pto").write_text("," * 30_000_000)
    said = refusal("run", tmp_path / "commas.pto", **capped(resource.RLIMIT_AS, 1 << 30))
    assert "commas.pto: its words and symbols do not fit" in said


def test_calls_that_double_without_end_are_refused(tmp_path):
    functions = ["func.func private @f0() { return }"]
    for level in range(1, 31):
        call = f"func.call @f{level - 1}() : () -> ()\n"
        functions.append(f"func.func {'private' if level < 30 else ''} @f{level}() {{\n{call * 2}return }}")
    (tmp_path / "k.pto").write_text("\n".join(functions))
    assert "limit of 1000000 operations" in refusal("run", tmp_path / "k.pto", **capped(resource.RLIMIT_AS, 2 << 30))


def test_a_refusal_is_still_a_report_on_standard_output():
    assert report("matmul", "--a", "8x16", "--b", "17x8", status=2)["status"] == "error"


@pytest.mark.parametrize("damage, message", [
    (lambda data: data[:-5], "truncated"),
    (lambda data: data[:40], "truncated inside its header"),
    (lambda data: data.replace(b"(8, 8), }      ", b"(99999, 99999)}"), "promises 99999x99999"),
    (lambda data: b"8,8\n", "not a .npy file"),
])
def test_damaged_arrays(tmp_path, damage, message):
    path = tmp_path / "ä b.npy"
    np.save(path, np.ones((8, 8), np.float16))
    path.write_bytes(damage(path.read_bytes()))
    said = refusal("matmul", "--a", path, "--b", "8x8")
    assert message in said and path.name in said


def test_a_range_of_a_trillion_sizes(tmp_path):
    (tmp_path / "t.yaml").write_text(
        "BenchmarkProblems:\n- - {DataType: h}\n  - BenchmarkFinalParameters:\n    - ProblemSizes:\n"
        "      - Range: [[1, 1, 10000], [1, 1, 10000], [1, 1, 10000]]\n")
    assert "t.yaml:5: these sizes make more rows than the limit" in refusal("sweep", tmp_path / "t.yaml")


def test_an_unpruned_sparse_operand(tmp_path):
    np.save(tmp_path / "b.npy", np.ones((8, 8), np.int8))
    assert "prune it first" in refusal("matmul", "--a", "8x8", "--b", tmp_path / "b.npy", "--sparse", "b")


def test_a_bad_output_path_is_found_before_anything_is_written(tmp_path):
    said = refusal("matmul", *SMALL.split(), "--out", tmp_path / "c.npy", "--json", tmp_path / "no" / "r.json")
    assert "cannot write" in said and os.listdir(tmp_path) == []


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path):
    (tmp_path / "c.npy").write_text("earlier")
    flags = ["--m", 128, "--n", 128, "--k", 16, "--out", tmp_path / "c.npy"]
    assert "cannot write" in refusal("matmul", *flags, **capped(resource.RLIMIT_FSIZE, 1000))
    assert os.listdir(tmp_path) == ["c.npy"] and (tmp_path / "c.npy").read_text() == "earlier"


def test_ctrl_c_leaves_no_worker_and_the_sweep_resumes(tmp_path):
    (tmp_path / "w.csv").write_text("m,n,k,seed\n16,16,16\n" + "".join(f"4096,4096,4096,{i}\n" for i in range(12)))
    output = tmp_path / "r.json"
    output.write_text("earlier")
    command = ["sweep", tmp_path / "w.csv", "--timing-only", "--threads", "2", "--json", output]
    process = subprocess.Popen([BINARY, *command], start_new_session=True, stderr=subprocess.DEVNULL)
    journal = tmp_path / "r.json.journal"
    while not (journal.exists() and journal.stat().st_size) and process.poll() is None:
        time.sleep(0.001)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and output.read_text() == "earlier"
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert "resuming" in cubesim(*command).stderr
    assert sorted(os.listdir(tmp_path)) == ["r.json", "w.csv"]


def test_a_program_saved_on_windows(tmp_path):
    text = (EXAMPLES / "k_loop.tile").read_text()
    (tmp_path / "K.TILE").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert report("run", tmp_path / "K.TILE")["lines"] == report("run", EXAMPLES / "k_loop.tile")["lines"]


def test_yaml_line_ends_and_tabs(tmp_path):
    suite = "version: 1\ncases:\n  - {name: one, m: 8, n: 8, k: 8}\n"
    for ending in ("\r\n", "\r"):
        (tmp_path / "s.yaml").write_bytes(suite.replace("\n", ending).encode())
        assert [row["name"] for row in report("check", tmp_path / "s.yaml")["rows"]] == ["one"]
    (tmp_path / "s.yaml").write_text("version: 1\ndefaults:\n\tchip: 910b2\n")
    assert "spaces, not tabs" in refusal("check", tmp_path / "s.yaml")


def test_cxx_that_grows_past_the_limit_is_named(tmp_path):
    path = tmp_path / "grows.cpp"
    path.write_text(f'#define MEBIBYTE "{"a" * 2**20}"\nauto text = {"MEBIBYTE " * 64};\n')
    assert "grows.cpp, with its headers and its macros written out, is larger than" in refusal("run", path)
