"""A `.pto` kernel that breaks one rule of the assembler or the chip gets one warning, which says so."""

import numpy as np
import pytest

from command import refusal, report
from pto_text import ZN, findings, op, product, run, text_of, tile, view, window

HEAD = product()["head"]
WITH_X = {"head": HEAD + ", %x: index"}
WIDE_A = {"va": view("va", "A", [64, 64]), "wa": window("wa", "va", [64, 64]), "a": tile("a", "mat", "64x64xf16")}


def unused(*tiles):
    return {"loaded": "\n".join(tiles)}


# Each has the lines that change, the warning's kind and part of its message.
ALWAYS = [
    (unused(tile("t", "mat", "7x64xf16")), "chip", "Declare it 16x64 with valid=7x64"),
    (unused(tile("t", "left", "16x48xi8")), "chip", "Declare it 16x64 with valid=16x48"),
    (unused(tile("t", "right", "12x16xf32")), "chip", "Declare it 16x16"),
    (unused(tile("t", "acc", "16x8xf32")), "chip", "Declare it 16x16"),
    (unused(tile("t", "mat", "1x20xf16", layout="")), "chip", "lines of 32 bytes"),
    (unused(tile("t", "right", "16x16xf16", layout="slayout=row_major")), "chip", "L0B has only one layout"),
    (unused(tile("t", "mat", "16x16xf16", "fractal=1024")), "chip", "with fractal=512"),
    (unused(tile("t", "mat", "16x16xf16", "valid=17x16")), "shape", "larger than its box"),
    (unused(tile("t", "mat", "16x16xf16", "compcat=1")), "ignored", "'compcat'"),
    (unused(tile("t", "mat", "16x16xf16", given="adr = %c0")), "ignored", "takes only addr"),
    (unused(tile("t", "mat", "16x16xf16", given="valid_row = %c7")), "ignored", "keeps the 16"),
    (unused("scf.for %i = %c0 to %c1 step %c1 {\n} {pto.unroll}"), "ignored", "'pto.unroll' on scf.for"),
    (unused(tile("t", "mat", "16x16xf16", given="addr = %c65536")), "chip", "every tile an addr, or none"),
    ({"load_a": op("tload", "%wa, %c1", "%a")}, "ignored", "only its first input"),
    ({"head": HEAD + " {llvm.noalias}"}, "ignored", "'llvm.noalias' on %C"),
    ({"store": op("tstore", "%s", "%wc", "{atomic_type = 1, relu}")},
     "ignored", "'atomic_type' or 'relu' on pto.tstore"),
    ({"multiply": op("tmatmul", "%l, %r", "%s", "{stPhase = #pto<st_phase final>}")}, "ignored", "'stPhase'"),
    ({"va": view("va", "A", [32, 64], layout="dn")}, "chip", "says dn but its constant strides say nd"),
    ({"vb": view("vb", "B", [64, 32], [1, 80]), "b": tile("b", "mat", "64x32xf16", layout=ZN)},
     "chip", "takes it for nd"),
    (WIDE_A, "chip", "pto.tmov needs equal boxes"),
    ({"r": tile("r", "right", "64x32xf16", "valid=48x32")}, "chip", "K is 64 in %l but 48 in %r"),
    ({"s": tile("s", "acc", "48x32xf32", "valid=?x32, compact=1", given="valid_row = %c32")},
     "chip", "M is 32 in %l but 48"),
    (unused(tile("t", "mat", "16x32xf16", "valid=16x16, pad=3"), op("tfillpad", "%t", "%t")),
     "chip", "only with zeros"),
    (unused(tile("t", "mat", "32x64xf16"), op("tfillpad", "%a", "%t")), "chip", "never reads %a"),
    (unused(tile("t", "mat", "1x8xf32", layout=""), tile("z", "bias", "1x8xf32"), op("tmov", "%t", "%z")),
     "chip", "units of 64"),
    (unused(tile("t", "mat", "16x32xi8"), tile("u", "right", "16x32xi8"), op("tmov", "%t", "%u")),
     "chip", "squares of 32"),
]
# These depend on %x, and have a value of it that is right and one that is wrong.
AT_RUN_TIME = [
    ({"va": view("va", "A", [32, 64], [128, "%x"])}, 1, 2, "chip", "stride along a row is 2"),
    ({"va": view("va", "A", [32, 64], ["%x", 1]), "vb": view("vb", "A", [64, 32])}, 64, 0,
     "limit", "stride from line to line is 0"),
    ({"va": view("va", "A", [64, 64]), "wa": window("wa", "va", [32, 64], [0, "%x"])}, 0, 8,
     "bounds", "8 to 71 of axis 1"),
    ({"vc": view("vc", "C", [64, 48]), "wc": window("wc", "vc", [32, 32], [0, "%x"])}, 16, 17,
     "bounds", "17 to 48 of axis 1"),
    ({"wc": window("wc", "vc", [32, "%x"])}, 32, 16, "shape", "stray copies"),
    ({"va": view("va", "A", [2, 32, 64], [2048, 64, 1]), "wa": window("wa", "va", ["%x", 32, 64])}, 1, 2,
     "shape", "2 matrices"),
    (WIDE_A | {"move_a": op("textract", "%a, %x, %c0", "%l")}, 16, 3, "alignment", "starts at [3, 0]"),
    ({"head": HEAD + ", %x: i8"}, 127, 128, "scalar", "i8, cannot hold"),
    ({"head": HEAD + ", %x: ui8"}, 255, 256, "scalar", "ui8, cannot hold"),
    ({"head": HEAD + ", %x: ui32"}, 0, -1, "scalar", "ui32, cannot hold"),
]


@pytest.mark.parametrize("changes, kind, text", ALWAYS, ids=[case[-1] for case in ALWAYS])
def test_rules_of_the_text(tmp_path, changes, kind, text):
    said = findings(run(tmp_path, product() | changes)[0])
    assert any(one.startswith(f"warning {kind}") and text in one for one in said), said


@pytest.mark.parametrize("changes, right, wrong, kind, text", AT_RUN_TIME, ids=[case[-1] for case in AT_RUN_TIME])
def test_rules_at_run_time(tmp_path, changes, right, wrong, kind, text):
    lines = product() | WITH_X | changes
    assert findings(run(tmp_path, lines, f"--chip 950pr --arg x={right}")[0]) == []
    (said,) = findings(run(tmp_path, lines, f"--chip 950pr --arg x={wrong}")[0])
    assert said.startswith(f"warning {kind}") and text in said


@pytest.mark.parametrize("saved", ["saved.tile", "saved.pb"])
def test_a_saved_program_keeps_the_rules(tmp_path, saved):
    lines = product() | WITH_X | AT_RUN_TIME[0][0] | {"store": op("tstore", "%s", "%wc", r'{"a \"b\" {}" = 1}')}
    run(tmp_path, lines, f"--arg x=1 --emit {saved}")
    expected = findings(run(tmp_path, lines, "--arg x=2")[0])
    assert len(expected) == 2
    assert findings(report("run", saved, "--arg", "x=2", cwd=tmp_path)) == expected


def test_a_saved_program_has_room_for_many_views_of_one_argument(tmp_path):
    views = {i: f"%p{i} = pto.addptr %C, %c{100 * i}\n" + view(f"v{i}", f"p{i}", [1, "%x"]) for i in range(1, 51)}
    run(tmp_path, product() | WITH_X | views, "--arg x=8 --emit saved.tile")
    report("run", "saved.tile", "--arg", "x=8", "--save", "C=again.npy", cwd=tmp_path)
    assert np.load(tmp_path / "again.npy").size == 100 * 50 + 8


def multiplied_with(tmp_path, first_lines, flags):
    """A, and the product of the rows from %last on with a cut identity: as it is written, and as it is saved."""
    a, b = np.arange(64 * 64).reshape(64, 64) % 7, np.eye(64, 32)
    lines = {"first": "\n".join(first_lines)} | product() | WITH_X | {"va": view("va", "last", [32, 64])}
    arrays = {"A": a.astype(np.float16), "B": b.astype(np.float16)}
    written = run(tmp_path, lines, flags + " --emit saved.tile", **arrays)[1]
    report("run", "saved.tile", *flags.split(), *"--arg A=A.npy --arg B=B.npy --save C=again.npy".split(), cwd=tmp_path)
    return a, written, np.load(tmp_path / "again.npy")


def test_a_long_run_of_maxima_can_be_saved(tmp_path):
    steps = [f"%m{i + 1} = arith.maxsi %m{i}, %c{i} : index".replace("%m0", "%x") for i in range(45)]
    a, written, saved = multiplied_with(tmp_path, [*steps, "%last = pto.addptr %A, %m45"], "--arg x=128")
    assert (written == a[2:34, :32]).all() and (saved == written).all()


def test_a_long_run_of_pointer_steps_is_read(tmp_path):
    steps = [f"%p{i + 1} = pto.addptr %p{i}, %x".replace("%p0", "%A") for i in range(1023)]
    a, written, saved = multiplied_with(tmp_path, [*steps, "%last = pto.addptr %p1023, %x"], "--arg x=1")
    assert (written == a[16:48, :32]).all() and (saved == written).all()


def test_only_resources_are_passed_over(tmp_path):
    text = text_of(product())
    resources = '{-#\n  dialect_resources: {builtin: {blob: "0x08"}}\n#-}\n'
    (tmp_path / "k.pto").write_text(text)
    cycles = report("run", tmp_path / "k.pto")["cycles"]
    for same in (text + resources, resources + text, "// see {-# below\n" + text):
        (tmp_path / "k.pto").write_text(same)
        assert report("run", tmp_path / "k.pto")["cycles"] == cycles


@pytest.mark.parametrize("line, cause", [
    ("{-#", "this list of resources is never closed; end it with #-}"),
    ("\x1b[1m%n = arith.constant 1 : index", "this is a terminal's colour code"),
    ("%r:1024 = test.many " * 1000, "pass the limit of 1000000"),
], ids=["resources", "colours", "results"])
def test_text_that_cannot_be_read_is_refused_at_its_line(tmp_path, line, cause):
    (tmp_path / "k.pto").write_text(f"func.func @k() {{\n{line}\nreturn\n}}\n")
    message = refusal("run", tmp_path / "k.pto")
    assert "k.pto:2:" in message and cause in message


def test_a_choice_between_two_arguments_is_refused(tmp_path):
    lines = product() | {"head": HEAD + ", %x: i1", "loaded": "%w = arith.select %x, %wa, %wb"}
    assert "views of two arguments" in run(tmp_path, lines, "--arg x=1", status=2)[0]["error"]
