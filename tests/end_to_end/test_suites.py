"""What a suite's PASS is worth: findings, stray keys, the values column and baselines."""

import csv
import json
import shutil
import xml.etree.ElementTree as xml
from pathlib import Path

import numpy as np
import pytest
from command import EXAMPLES, ROOT, cubesim, refusal, report

TINY = (EXAMPLES / "tiny.tile").read_text()
MATMUL = "m: 16, n: 16, k: 16"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.tile").write_text(TINY)
    shutil.copy(EXAMPLES / "k_loop.tile", ".")


def suite(*cases, top=""):
    Path("s.yaml").write_text(top + "\ncases:\n" + "".join(f"  - {{{case}}}\n" for case in cases))
    return "s.yaml"


def before_the_end(statement):
    return TINY[:TINY.rindex("}")] + f"  {statement}\n}}\n"


@pytest.mark.parametrize("expected, status", [("matmul(a, b)", 0), ("matmul(b, a)", 1)])
def test_an_expected_warning_excuses_no_wrong_value(expected, status):
    Path("k.tile").write_text(before_the_end("set_flag mte2 -> mte1, 5"))
    cubesim("check", suite(f'program: k.tile, findings: flag, expect: {{c: "{expected}"}}'), status=status)


def test_an_expected_race_does_and_says_so():
    Path("k.tile").write_text(TINY.replace("barrier all", ""))
    np.save("c.npy", np.full((16, 16), 99, np.float32))
    kinds = sorted({finding["kind"] for finding in report("run", "k.tile", status=1)["findings"]})
    table = cubesim("check", suite(f"program: k.tile, findings: {kinds}, expect: {{c: c.npy}}")).stdout
    assert "race" in kinds and "wrong" in table and "excused" in table


@pytest.mark.parametrize("case, top, warning", [
    ("program: k.tile, dtype: s8", "", "s.yaml:3: warning: 'dtype' is ignored"),
    ("program: k.tile, tile_m: 16", "", "'tile-m' is ignored"),
    ("program: k.tile, define: N=1", "", "'define' is ignored: it is for C++, and k.tile is not"),
    ("program: k.tile, main_arg: x", "", "'main-arg' is ignored"),
    ("program: k.tile", "defaults: {include: .}", "the default 'include' is ignored"),
    (MATMUL + ", blocks: 9", "", "'blocks' is ignored"),
    (MATMUL + ", trans_b: 0, trans-b: 1", "", "another spelling"),
    (MATMUL, "defaults: {atol: 1}", "s.yaml:1: warning: the default 'atol' is ignored"),
    (MATMUL, "tolerance: 5%", "`tolerance` is ignored"),
])
def test_a_harmless_stray_key_gets_a_warning(case, top, warning):
    assert warning in cubesim("check", suite(case, top=top)).stderr


# The list on line 1 + n stands for 10**n words of two bytes, so line 9 is the first past 64 MiB.
ALIASES_OF_ALIASES = "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 10}]\n" for n in range(1, 30))


@pytest.mark.parametrize("verb", ["check", "sweep"], ids=["suite", "TensileLite"])
@pytest.mark.parametrize("text, message", [
    (ALIASES_OF_ALIASES, "9: with its aliases written out, this file is larger than the limit of 64 MiB"),
    ("a: 1\nb: &b {c: [*b]}", "2: this alias is inside what it names"),
    ("a: 1\nb: " + "[" * 40 + "]" * 40, "2: this nests past the limit of 40"),
    ("- " * 5000 + "x", "1: this nests past the limit of 40"),
], ids=["huge", "endless", "deep", "very deep"])
def test_yaml_that_stands_for_too_much_is_refused(verb, text, message):
    Path("s.yaml").write_text(text)
    assert f"s.yaml:{message}" in refusal(verb, "s.yaml")


def test_a_suite_has_far_more_room_for_aliases_than_a_chain():
    cases = [f"{MATMUL}, findings: &long {'x' * 10_000}", *[f"{MATMUL}, findings: *long"] * 999]
    assert cubesim("check", suite(*cases), "--list").stdout.count("\n") == 1000


def test_a_default_may_suit_only_some_cases():
    assert cubesim("check", suite("program: k.tile", MATMUL, top="defaults: {dtype: bf16, blocks: 1}")).stderr == ""


@pytest.mark.parametrize("key, message", [
    ("budget: {cycles: {}}", "bounds nothing"), ("save: {c: c.npy}", "give --save to `cubesim run`"),
    ("out: c.npy", "give --out to `cubesim matmul`"), ("junit: r.xml", "give --junit to `cubesim check`"),
    ("finding: race", "did you mean 'findings'"),
])
def test_a_refused_key_has_a_cure(key, message):
    assert message in refusal("check", suite(f"program: k.tile, {key}"))


def test_every_table_says_whether_values_were_compared():
    expect = 'program: k.tile, expect: {c: "matmul(%s)"}'
    cases = ["program: k.tile", expect % "a, b", expect % "b, a", expect % "b, a" + ", timing_only: true"]
    words = ["not compared", "match", "wrong", "not compared"]
    text = cubesim("check", suite(*cases), *"--csv t.csv --junit t.xml --html t.html".split(), status=1).stdout
    lines = [line for line in text.split("\n") if line.startswith("case ")]
    assert [line[16:28].strip() for line in lines] == words
    assert "values were compared in 2" in text and "note on case 4: the expected values were not compared" in text
    assert [row["values"] for row in csv.DictReader(Path("t.csv").read_text().splitlines())] == words
    assert [out.text.split("\n")[0].split("values: ")[1] for out in xml.parse("t.xml").iter("system-out")] == words
    assert Path("t.html").read_text().count('"values":"not compared"') == 2


def with_baseline(case):
    cubesim("check", suite(f"name: x, {case}", top="baseline: b.json"), "--update-baseline")
    cubesim("check", "s.yaml")


def edit_baseline(**changes):
    baseline = json.loads(Path("b.json").read_text())
    baseline["cases"]["x"].update(changes)
    Path("b.json").write_text(json.dumps(baseline))


def first_finding(*flags):
    return report("check", "s.yaml", *flags, status=1)["rows"][0]["findings"][0]["message"]


def crc64_xz(data):
    crc = 2**64 - 1
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xC96C5795D7870F42 * (crc & 1))
    return f"{crc ^ (2**64 - 1):016x}"


def test_a_baseline_notices_other_values_until_it_is_refreshed():
    np.save("a.npy", np.ones((16, 16), np.float16))
    with_baseline("program: k.tile, args: {a: a.npy, b: a.npy}")
    assert crc64_xz(b"123456789") == "995dc9bbdf1939fa"
    digests = json.loads(Path("b.json").read_text())["cases"]["x"]["outputs"]
    assert digests == {"c": crc64_xz(np.full(256, 16, np.float32).tobytes())}
    np.save("a.npy", np.eye(16, dtype=np.float16))
    cubesim("check", "s.yaml", "--timing-only", "--update-baseline")
    assert first_finding().startswith("the values of 'c' are not those of the baseline; ")
    assert "not checked against the baseline" in cubesim("check", "s.yaml", "--timing-only").stdout
    cubesim("check", "s.yaml", "--update-baseline")
    cubesim("check", "s.yaml")


def test_a_baseline_notices_work_that_shrinks_even_without_values():
    with_baseline("m: 16, n: 16, k: 4096")
    suite("name: x, m: 16, n: 16, k: 4080", top="baseline: b.json")
    assert "flops fell from 2097152 to 2088960" in first_finding("--timing-only")
    with_baseline("program: k.tile")
    Path("k.tile").write_text("\n".join(line for line in TINY.split("\n") if not line.strip().startswith("fixpipe")))
    assert "bytes written to c fell from 1024 to 0" in first_finding("--timing-only")


def test_a_slowdown_is_blamed_on_the_kernel_only_under_the_same_model():
    with_baseline(MATMUL)
    assert "the chip's fields are not those" in first_finding("--set", "hit_latency_cycles=9000")
    edit_baseline(costs={"cycles": 10})
    assert "may not be the cause" not in first_finding()
    edit_baseline(timing_model=0)
    assert "made with timing model 0" in first_finding()


def test_after_an_upgrade_a_verified_matmul_may_have_other_bits():
    with_baseline(MATMUL)
    edit_baseline(outputs={"out": "0"})
    assert "values of 'out'" in first_finding()
    edit_baseline(timing_model=0)
    assert "but match the reference" in cubesim("check", "s.yaml").stdout
    assert "values of 'out'" in first_finding("--no-verify")


def test_a_baseline_of_version_1_migrates_case_by_case():
    shutil.copytree(ROOT / "tests" / "stored" / "v1", "v1")
    old = json.loads(Path("v1/baseline.json").read_text())["cases"]
    cubesim("check", "v1/suite.yaml", "--filter", "text", "--update-baseline")
    new = json.loads(Path("v1/baseline.json").read_text())
    assert new["version"] == 2 and "out" in new["cases"]["text"]["outputs"]
    assert new["cases"]["protobuf"] == {"costs": old["protobuf"], "work": {}, "outputs": {}}
    assert "note on protobuf and 1 more: the baseline has no digest" in cubesim("check", "v1/suite.yaml").stdout


def test_a_baseline_of_version_1_still_catches_a_slowdown():
    Path("b.json").write_text('{"version": 1, "cases": {"x": {"cycles": 10}, "gone": {}}}')
    done = cubesim("check", suite(f"name: x, {MATMUL}", top="baseline: b.json"), status=1)
    assert "an earlier cubesim" in done.stdout and "the suite has no case 'gone'" in done.stderr


@pytest.mark.parametrize("text, message", [
    ('{"version": 3, "cases": {}}', "upgrade cubesim"), ("[]", "not a baseline"),
    ('{"version": 1, "cases": {"x": {"cycles": "many"}}}', "not a baseline"),
    ('{"version": 2, "cases": {"x": 1}}', "not a baseline"),
])
def test_a_file_that_is_no_baseline_is_left_alone(text, message):
    Path("b.json").write_text(text)
    assert message in refusal("check", suite(MATMUL, top="baseline: b.json"), "--update-baseline")
    assert Path("b.json").read_text() == text


def test_a_long_filter_is_refused_and_not_cut():
    path = suite(f"name: one, {MATMUL}", f"name: two, {MATMUL}")
    longest = "one|" + "x" * 992 + "|two"
    assert cubesim("check", path, "--list", "--filter", longest).stdout == "one\ntwo\n"
    assert "longer than the limit of 1000 bytes" in refusal("check", path, "--filter", "x|" + longest)
