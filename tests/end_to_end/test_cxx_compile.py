"""The compile step: flags, the cache and errors; and C++ in suites, sweeps, chains, tune and the views."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import EXAMPLES, cubesim, refusal, report

FOLDER = Path(__file__).resolve().parent / "cxx"
KERNELS = FOLDER / "kernels.cpp"
PRINTS = '#include "value.h"\nextern "C" int puts(const char*);\nint main() { puts(VALUE); }\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_the_cache_goes_by_content_and_needs_no_compiler(tmp_path):
    write(tmp_path, {"a.cpp": PRINTS, "lib/value.h": '#define VALUE "one"\n'})
    clang = tmp_path / "bin" / "clang++"
    write(tmp_path, {"bin/clang++": f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\nexec {shutil.which("clang++")} "$@"\n'})
    clang.chmod(0o755)
    environment = {**os.environ, "CUBESIM_CACHE": str(tmp_path / "bin" / "cache"),
                   "PATH": f"{clang.parent}:{os.environ['PATH']}"}

    def run():
        (tmp_path / "calls").write_text("")
        printed = cubesim("run", "a.cpp", "-Ilib", cwd=tmp_path, env=environment).stdout.splitlines()[0]
        return printed, (tmp_path / "calls").read_text().count("-shared"), (tmp_path / "calls").read_text().count(" -E")

    assert run() == ("one", 2, 2)
    assert run() == ("one", 0, 0)
    write(tmp_path, {"lib/value.h": '#define VALUE "two"\n'})
    assert run() == ("two", 2, 2)
    write(tmp_path, {"lib/value.h": '#define VALUE "one"  // again\n'})
    assert run() == ("one", 0, 2)
    write(tmp_path, {"value.h": '#define VALUE "nearer"\n'})
    assert run()[0] == "nearer"
    for index in (tmp_path / "bin" / "cache").glob("*.index"):
        index.write_text("damaged")
    assert run() == ("nearer", 0, 2)


def test_users_text_stays_text_and_files_are_linked(tmp_path):
    text = "$(touch x); `touch y` -o z"
    write(tmp_path, {"@a é.cpp": "void say();\nint main() { say(); }\n", "-b c/value.h": "",
                     "b.cc": "\ufeff" + PRINTS.replace("int main", "void say").replace("\n", "\r\n")})
    words = ["run", "@a é.cpp", "-I", "-b c", "-D", f'VALUE="{text}"']
    assert cubesim(*words, "b.cc", cwd=tmp_path).stdout.startswith(text + "\n")
    assert len(list(tmp_path.iterdir())) == 3
    assert "nothing defines say()" in refusal(*words, cwd=tmp_path)


@pytest.mark.parametrize("text, flags, message", [
    ("int main() {\n  return 1 +;\n}\n", [], "a.cpp:2: expected expression\n      2 | return 1 +;\n"),
    ("int main() {\n  cubesim::cxx::read<Parts>({});\n}\n", ["-DParts=long double"], "a.cpp:2: static"),
    ('\n#include "lib/matmul_intf.h"\n', [],
     "a.cpp:2: UNSUPPORTED: cubesim does not have the header lib/matmul_intf.h"),
    ('#include "mine.h"\n', [], "a.cpp:1: 'mine.h' file not found; give its folder with -I"),
    ("namespace AscendC {}\nvoid f() { AscendC::Sort(); }\n", [],
     "a.cpp:2: UNSUPPORTED: cubesim does not have AscendC::Sort"),
    ("#define N 1\n", ["-DN=2"], "a.cpp:1: this #define replaces the value that -D gives N"),
    ("void f() {\n  k<<<1, 0);\n}\n", [], "a.cpp:2: cannot read this launch"),
    ("", [], "neither a main nor a __global__ function"),
    ("", ["-D", "1x"], "-D '1x' does not define a macro"),
    ("", ["-I", "nowhere"], "-I nowhere: there is no such folder"),
])
def test_errors_are_short_and_at_the_users_line(text, flags, message, tmp_path):
    write(tmp_path, {"a.cpp": text})
    said = refusal("run", "a.cpp", *flags, cwd=tmp_path)
    assert message in said and len(said.splitlines()) <= 2


def test_without_clang_it_says_what_to_install(tmp_path):
    assert "apt install clang" in refusal("run", KERNELS, env={**os.environ, "PATH": str(tmp_path)})


def test_flags_for_cxx_are_refused_elsewhere():
    assert "-D is for C++" in refusal("run", EXAMPLES / "tiny.tile", "-DN=1")


def test_a_suite_and_a_sweep(tmp_path):
    write(tmp_path, {
        "suite.yaml": f"""cases:
  - {{name: copy, program: {KERNELS}, kernel: copy, define: {{CHUNK: 128}}, args: {{n: 128}}, expect: {{y: x}}}}
  - {{name: race, program: {KERNELS}, kernel: racy, findings: [race]}}
  - {{name: main, program: {FOLDER}/application.asc, main_arg: [exit, 3]}}
  - {{name: gone, program: {FOLDER}/application.asc, main_arg: vanish}}
""",
        "rows.csv": f"program,kernel,blocks,arg\n{KERNELS},copy,1,n=1024\n{KERNELS},copy,4,n=1024\n"})
    rows = report("check", tmp_path / "suite.yaml", "--threads", 2, status=2)["rows"]
    assert [row["status"] for row in rows] == ["ok", "ok", "failed", "error"]
    assert sum(cost["count"] for cost in report(
        "run", KERNELS, "--kernel", "copy", "-DCHUNK=128", "--arg", "n=128")["lines"]) == 2
    one, four = report("sweep", tmp_path / "rows.csv")["rows"]
    assert four["cycles"] < one["cycles"] / 2


def test_tune_varies_macros_and_blocks():
    words = ["tune", KERNELS, "--kernel", "copy", "--arg", "n=2048", "--expect", "y=x", "--budget", 200]
    assert report(*words, "--vary", "CHUNK=64,128", "--vary", "blocks=1,2")["best"][0]["flags"] == (
        "--define CHUNK=128 --blocks 2")
    assert "has no macro or parameter of that name" in refusal(*words, "--vary", "CHUNCK=64")


def test_a_chain_mixes_cxx_and_tile_programs(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(256, dtype=np.float32))
    write(tmp_path, {
        "double.tile": """kernel double(a: f32[1, 256], b: f32[1, 256]) blocks 1 infer_sync per_vector_core {
  tile t = ub[0]:f32[1, 256]
  load t <- a[0, 0]
  vadd t <- t, t
  store b[0, 0] <- t
}
""",
        "chain.yaml": f"""buffers: {{x: x.npy, y: "f32[256]", z: "f32[256]", w: "f32[256]"}}
launches:
  - {{program: {KERNELS}, kernel: copy, blocks: 2, define: [CHUNK=128], args: [x, y, 256]}}
  - {{program: double.tile, args: [y, z]}}
  - {{program: {KERNELS}, kernel: copy_row, blocks: 1, each: {{i: 4}}, args: [z, w, i]}}
"""})
    ran = report("run", "chain.yaml", "--strict", "--save", "w=w.npy", cwd=tmp_path)
    assert np.load(tmp_path / "w.npy").tolist() == list(range(0, 512, 2))
    assert [launch["vector_cores_used"] for launch in ran["launches"]] == [2, 1, 4]
    assert [tensor["name"] for tensor in ran["tensors"]] == ["x", "y", "z", "w"]
    assert report("run", "chain.yaml", "--timing-only", cwd=tmp_path)["cycles"] == ran["cycles"]


def test_the_trace_quotes_the_source(tmp_path):
    cubesim("run", KERNELS, "--kernel", "untyped", "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())
    events = events["traceEvents"] if isinstance(events, dict) else events
    (load,) = [event["args"] for event in events if event["name"] == "load"]
    text = (FOLDER / "bare.h").read_text().splitlines()[load["line"] - 1].strip()
    assert text.startswith('issue("load"') and load["source"] == f"{FOLDER}/bare.h: {text}"


@pytest.mark.parametrize("m, n, k, blocks", [(256, 384, 512, 4), (128, 128, 128, 1), (1024, 768, 256, 24)])
def test_one_gemm_in_three_languages_has_the_same_bits_and_cycles(m, n, k, blocks, tmp_path):
    given = dict(m=m, n=n, k=k, a=f"{m}x{k}", b=f"{k}x{n}", c=f"{m}x{n}")
    words = [word for name, value in given.items() for word in ("--arg", f"{name}={value}")]
    results, cycles = set(), []
    for program in FOLDER / "same_gemm.tile", FOLDER / "same_gemm.cpp", EXAMPLES / "gemm_pto.cpp":
        ran = report("run", program, *words, "--blocks", blocks, "--strict", "--expect", "c=matmul(a,b)",
                     "--save", f"c={tmp_path / 'c.npy'}")
        results.add((tmp_path / "c.npy").read_bytes())
        cycles.append(ran["cycles"])
    assert len(results) == 1 and max(cycles) <= 1.03 * min(cycles)
