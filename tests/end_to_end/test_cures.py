"""Each kind of cure, typed as it is printed. test_mutation.py tries the cures of many more mistakes."""

import pytest
from command import EXAMPLES, cubesim, report
from cures import edited, printed_edits

NO_FLAG_BACK = EXAMPLES / "broken" / "no_flag_back.tile"
PRODUCT = ("--expect", "c=matmul(a,b)")


@pytest.fixture
def cure(tmp_path):
    """The printed edits, after checking that they make the run clean."""
    def follow(text, *flags, status=1):
        path = tmp_path / "k.tile"
        path.write_bytes(text.encode())
        edits = printed_edits(cubesim("run", path, *flags, status=status).stdout)
        path.write_text(edited(text, edits))
        assert report("run", path, "--strict", *flags)["findings"] == []
        return edits
    return follow


def lines_without(text, *parts):
    return "".join(line for line in text.splitlines(True) if not any(part in line for part in parts))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_flag_back_is_primed_and_drained(cure, line_end):
    assert cure(NO_FLAG_BACK.read_text().replace("\n", line_end), *PRODUCT) == [
        ("insert_before", 10, "set_flag mte1 -> mte2, 0"),
        ("insert_before", 11, "wait_flag mte1 -> mte2, 0"),
        ("insert_after", 18, "set_flag mte1 -> mte2, 0"),
        ("insert_after", 24, "wait_flag mte1 -> mte2, 0"),
    ]


def test_the_report_and_the_tables_have_the_printed_edits(tmp_path):
    done = cubesim("run", NO_FLAG_BACK, status=1)
    (finding,) = report("run", NO_FLAG_BACK, status=1)["findings"]
    assert [(edit["action"], edit["line"], edit["text"]) for edit in finding["cure"]] == printed_edits(done.stdout)
    assert "tried these edits" in finding["trial"]
    (tmp_path / "s.yaml").write_text(f"version: 1\ncases: [{{name: k, program: {NO_FLAG_BACK}}}]\n")
    assert "after line 18, add `set_flag mte1 -> mte2, 0`" in cubesim("check", tmp_path / "s.yaml", status=1).stdout


def test_a_pb_file_is_cured_in_the_terms_of_its_text(tmp_path):
    (finding,) = report("run", NO_FLAG_BACK, "--emit", tmp_path / "k.pb", status=1)["findings"]
    assert report("run", tmp_path / "k.pb", status=1)["findings"][0]["cure"] == finding["cure"] != []


@pytest.mark.parametrize("name", ["unprimed_wait", "fb_on_mte1"])
def test_the_gallery(cure, name):
    assert cure((EXAMPLES / "broken" / f"{name}.tile").read_text())


def test_a_ring_has_an_id_for_each_slot_and_so_keeps_its_overlap(cure, tmp_path):
    flags = ("--blocks", 1, "--arg", "m=128", "--arg", "n=256", "--arg", "k=1024", *PRODUCT)
    edits = cure(lines_without((EXAMPLES / "gemm.tile").read_text(), "mte1 -> mte2"), *flags)
    assert [text for _, _, text in edits] == [
        "set_flag mte1 -> mte2, 0", "set_flag mte1 -> mte2, 1",
        "wait_flag mte1 -> mte2, outer", "set_flag mte1 -> mte2, outer",
        "wait_flag mte1 -> mte2, 0", "wait_flag mte1 -> mte2, 1",
    ]
    sound = report("run", EXAMPLES / "gemm.tile", *flags)["cycles"]
    assert report("run", tmp_path / "k.tile", *flags)["cycles"] == pytest.approx(sound, rel=0.01)


def test_a_kernel_with_no_flags_at_all(cure):
    assert cure(lines_without((EXAMPLES / "k_loop.tile").read_text(), "_flag"), *PRODUCT)


LOAD_AND_MOVE = """kernel k(a: f16[16, 16], never: int = 0) {{
  load l1[0]:f16[16, 16] <- a[0, 0]
  move l0a[0]:f16[16, 16] <- l1[0]:f16[16, 16]
  if never {{
{}  }}
}}
"""


@pytest.mark.parametrize("taken, texts", [
    (2, ["set_flag mte2 -> mte1, 2", "wait_flag mte2 -> mte1, 2"]),
    (6, ["barrier all"]),
])
def test_an_id_is_free_even_of_code_that_did_not_run(cure, taken, texts):
    flags = "".join(f"set_flag mte2 -> mte1, {id}\n" for id in range(taken))
    assert [text for _, _, text in cure(LOAD_AND_MOVE.format(flags))] == texts


READS_ITS_RESULT = """kernel k(c: s32[16, 16]) {
  fill l1[0]:s8[16, 32]
  barrier all
  move l0a[0]:s8[16, 32] <- l1[0]:s8[16, 32]
  move l0b[0]:s8[32, 16] <- l1[0]:s8[32, 16] zn
  barrier all
  mmad l0c[0]:s32[16, 16] <- l0a[0]:s8[16, 32], l0b[0]:s8[32, 16] init
  barrier all
  fixpipe c[0, 0] <- l0c[0]:s32[16, 16]
  read first <- c[0, 0]
}
"""


@pytest.mark.parametrize("chip, texts", [
    ("910b2", ["barrier all"]),
    ("950pr", ["set_flag fixpipe -> scalar, 0", "wait_flag fixpipe -> scalar, 0"]),
])
def test_only_flags_that_the_chip_has(cure, chip, texts):
    assert [text for _, _, text in cure(READS_ITS_RESULT, "--chip", chip)] == texts


def test_a_warning_has_a_cure_too(cure):
    load = "  load l1[0]:f16[16, 16] <- a[0, 0]\n"
    assert cure(f"kernel k(a: f16[16, 16]) {{\n{load * 2}}}\n", status=0) == [("insert_before", 3, "barrier mte2")]


def test_a_flag_that_orders_nothing_is_removed(cure):
    text = "kernel k() {\n  for i in 0 to 3 {\n    set_flag mte2 -> mte1, 0\n  }\n  fill l1[0]:f16[16, 16]\n}\n"
    assert cure(text, status=0) == [("remove", 3, "set_flag mte2 -> mte1, 0")]


def test_flags_between_cores_both_ways(cure, tmp_path):
    flags = "--cores 2 --tile-m 32 --tile-n 32 --m 320 --n 32 --k 64 --alpha 2"
    cubesim("matmul", *flags.split(), "--emit", tmp_path / "sound.tile")
    text = lines_without((tmp_path / "sound.tile").read_text(), "cross_")
    edits = cure(text, "--cores", 2, "--expect", "out=2*matmul(a,b)")
    assert {text.split()[0] for _, _, text in edits} == {"cross_set", "cross_wait"}


STORES = """kernel k(a: f16[16, 16], c: f16[16, 16], rounds: int = 1) blocks 2 {
  vector {
    load ub[0]:f16[16, 16] <- a[0, 0]
    barrier all
    store c[0, 0] <- ub[0]:f16[16, 16]
    for i in 0 to rounds {
    }
  }
}
"""


@pytest.mark.parametrize("rounds, why", [(1, "found no flags or barriers"), (2_000_000, "too long")])
def test_advice_that_was_not_tried_says_so(tmp_path, rounds, why):
    (tmp_path / "k.tile").write_text(STORES)
    (finding,) = report("run", tmp_path / "k.tile", "--arg", f"rounds={rounds}", status=1)["findings"]
    assert finding["cure"] == [] and "untried" in finding["trial"] and why in finding["trial"]


def test_a_kernel_that_steers_by_its_own_results_is_not_tried_without_them(tmp_path):
    loop = "  for i in 0 to first {\n    barrier all\n  }\n}\n"
    (tmp_path / "k.tile").write_text(READS_ITS_RESULT.removesuffix("}\n") + loop)
    (finding,) = report("run", tmp_path / "k.tile", status=1)["findings"]
    assert finding["cure"] == [] and "tried without values" in finding["trial"]


def test_a_cure_says_what_it_leaves(tmp_path):
    (tmp_path / "k.tile").write_text(NO_FLAG_BACK.read_text().replace("init=(i == 0)", ""))
    first = report("run", tmp_path / "k.tile", status=1)["findings"][0]
    assert first["kind"] == "race" and first["trial"].endswith("other kinds: unwritten.")


def test_a_suite_may_expect_a_symptom_but_not_a_kind_that_never_arose(tmp_path):
    for kinds, status in [("race, barrier", 0), ("Race, BARRIER", 0), ("race, deadlock", 1)]:
        case = f"{{name: k, program: {NO_FLAG_BACK}, findings: [{kinds}]}}"
        (tmp_path / "s.yaml").write_text(f"version: 1\ncases: [{case}]\n")
        cubesim("check", tmp_path / "s.yaml", status=status)
