"""FIFOs of both generations, with every split. Entry i goes round: Y[i] = (A[i] B + 1) B."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from command import report
from pto_text import NZ, op, tile, view, window

HEAD = "%A: !pto.ptr<f16>, %B: !pto.ptr<f16>, %Y: !pto.ptr<f32>, %ring: !pto.ptr<f32>, %n: index"
SIDE = 64


def function(name, kind, lines):
    body = "\n".join(lines)
    constants = [f"%c{value} = arith.constant {value} : index" for value in set(re.findall(r"%c(\d+)", body))]
    attributes = f"attributes {{pto.kernel_kind = #pto.kernel_kind<{kind}>}}"
    return "\n".join([f"func.func @{name}({HEAD}) {attributes} {{", *constants, body, "return", "}", ""])


def opening(core, through_gm, slots, more=""):
    own, other, place = ("v2c", "c2v", "mat") if core == "aic" else ("c2v", "v2c", "vec")
    peer = "@k_aiv" if core == "aic" else "@k_aic"
    ring = "gm_slot_buffer = %ring : !pto.ptr<f32>, " if through_gm else ""
    return [
        f'%{own} = pto.reserve_buffer {{name = "{own}", size = {16384 * slots}, '
        f"location = #pto.address_space<{place}>, auto = true}} -> i32",
        f'%{other} = pto.import_reserved_buffer {{name = "{other}", peer_func = {peer}}} -> i32',
        f"pto.{core}_initialize_pipe {{dir_mask = 3, slot_size = 16384, slot_num = {slots}{more}}} "
        f"({ring}c2v_consumer_buf = %c2v : i32, v2c_consumer_buf = %v2c : i32)",
    ]


def kernel(rows, cols, split, through_gm, slots, on_a2, epilogue=""):
    how = f"{{split = {split}}}"
    cube = [
        *opening("aic", through_gm, slots, epilogue),
        f"%all = arith.muli %n, %c{rows} : index",
        view("va", "A", ["%all", cols]), view("vb", "B", [cols, cols]), view("vy", "Y", ["%all", cols]),
        tile("a", "mat", "64x64xf16", f"valid={rows}x{cols}"), tile("b", "mat", "64x64xf16", f"valid={cols}x{cols}"),
        tile("l", "left", "64x64xf16", f"valid={rows}x{cols}"), tile("r", "right", "64x64xf16", f"valid={cols}x{cols}"),
        tile("s", "acc", "64x64xf32", f"valid={rows}x{cols}"),
        op("tload", "%vb", "%b"), op("tmov", "%b", "%r"),
        # The cube runs a whole ring ahead, so that every slot is in use.
        f"scf.for %first = %c0 to %n step %c{slots} {{",
        f"%stop = arith.addi %first, %c{slots} : index", "%end = arith.minsi %stop, %n : index",
        "scf.for %i = %first to %end step %c1 {",
        f"%at = arith.muli %i, %c{rows} : index", window("wa", "va", [rows, cols], ["%at", 0]),
        op("tload", "%wa", "%a"), op("tmov", "%a", "%l"), op("tmatmul", "%l, %r", "%s"),
        f"pto.tpush_to_aiv(%s : T) {how}", "}",
        "scf.for %i = %first to %end step %c1 {",
        f"%at = arith.muli %i, %c{rows} : index", window("wy", "vy", [rows, cols], ["%at", 0]),
        f"%p = pto.tpop_from_aiv {how} -> !pto.tile_buf<mat, 64x64xf16, valid={rows}x{cols}, {NZ}>",
        op("tmov", "%p", "%l"), f"pto.tfree_from_aiv {how}", op("tmatmul", "%l, %r", "%s"), op("tstore", "%s", "%wy"),
        "}", "}",
    ]
    by_rows, by_cols = split in (1, 3), split in (2, 4)
    box = f"{SIDE >> by_rows}x{SIDE >> by_cols}"

    def share(name, extent, is_split):
        """The first vector core has the larger half. Unsplit, A2's second has nothing."""
        halves = (-(-extent // 2), extent // 2) if is_split else (extent, extent * (split != 0))
        return f"%{name} = arith.select %is_first, %c{halves[0]}, %c{halves[1]} : index"

    given = "valid_row = %rows valid_col = %cols"
    vector = [
        *opening("aiv", through_gm, slots),
        "%lane = pto.get_subblock_idx" if on_a2 or split else "%lane = arith.constant 0 : index",
        "%is_first = arith.cmpi eq, %lane, %c0 : index", share("rows", rows, by_rows), share("cols", cols, by_cols),
        "%one = arith.constant 1.0 : f16",
        tile("h", "vec", f"{box}xf16", "valid=?x?", given=given),
        tile("z", "vec", f"{box}xf16", "valid=?x?", "" if through_gm else NZ, given),
        "scf.for %i = %c0 to %n step %c1 {",
        f"%s = pto.tpop_from_aic(%rows, %cols) {how} "
        f"-> !pto.tile_buf<vec, {box}x{'f16' if epilogue else 'f32'}, valid=?x?>",
        op("tmov" if epilogue else "tcvt", "%s", "%h"), f"pto.tfree_from_aic {how}",
        op("tadds", "%h, %one", "%h"), op("tmov", "%h", "%z"), f"pto.tpush_to_aic(%z : T) {how}", "}",
    ]
    return function("k_aic", "cube", cube) + function("k_aiv", "vector", vector)


def run(folder, text, chip, rows, cols, entries):
    rng = np.random.default_rng(entries)
    a, b = (rng.integers(-2, 3, (height, cols)).astype(np.float16) for height in (rows * entries, cols))
    np.save(folder / "a.npy", a)
    np.save(folder / "b.npy", b)
    (folder / "k.pto").write_text(text)
    flags = f"--chip {chip} --arg A=a.npy --arg B=b.npy --arg n={entries} --save Y=y.npy"
    assert report("run", "k.pto", *flags.split(), cwd=folder)["findings"] == []
    return a.astype(int), b.astype(int), np.load(folder / "y.npy")


@pytest.mark.parametrize("slots, entries", [(1, 3), (2, 5), (4, 3), (4, 11), (6, 12)])
@pytest.mark.parametrize("chip, through_gm, split, rows, cols", [
    ("910b2", True, 0, 64, 64), ("910b2", True, 1, 50, 60), ("910b2", True, 2, 64, 52), ("910b2", True, 3, 51, 64),
    ("910b2", True, 4, 60, 55), ("950pr", False, 0, 50, 60), ("950pr", False, 1, 64, 64), ("950pr", False, 2, 60, 64),
    ("950pr", True, 3, 51, 64),
])
def test_entries_go_round(tmp_path, chip, through_gm, split, rows, cols, slots, entries):
    text = kernel(rows, cols, split, through_gm, slots, chip == "910b2")
    a, b, y = run(tmp_path, text, chip, rows, cols, entries)
    assert_array_equal(y, (a @ b + 1) @ b)


@pytest.mark.parametrize("chip", ["910b2", "950pr"])
def test_a_push_can_convert(tmp_path, chip):
    epilogue = ", acc_push_epilogue = #pto.acc_push_epilogue<layout = nz2nd, quant = f32_f16, relu = normal_relu>"
    a, b, y = run(tmp_path, kernel(64, 64, 1, chip == "910b2", 2, chip == "910b2", epilogue), chip, 64, 64, 3)
    assert_array_equal(y, (np.maximum(a @ b, 0) + 1) @ b)


def test_entries_can_be_views_of_gm(tmp_path):
    def opened(core):
        return [view("slot", "ring", [64, 64]),
                f"pto.{core}_initialize_pipe {{dir_mask = 1, slot_size = 16384, slot_num = 2}} "
                "(gm_slot_tensor = %slot : V)",
                "%all = arith.muli %n, %c64 : index", view("va", "A", ["%all", 64]), view("vy", "Y", ["%all", 64])]

    each = ["scf.for %i = %c0 to %n step %c1 {", "%at = arith.muli %i, %c64 : index"]
    cube = [*opened("aic"), view("vb", "B", [64, 64]), tile("a", "mat", "64x64xf16"), tile("l", "left", "64x64xf16"),
            tile("r", "right", "64x64xf16"), tile("s", "acc", "64x64xf32"),
            op("tload", "%vb", "%a"), op("tmov", "%a", "%r"),
            *each, window("wa", "va", [64, 64], ["%at", 0]), op("tload", "%wa", "%a"), op("tmov", "%a", "%l"),
            op("tmatmul", "%l, %r", "%s"), "%e = pto.talloc_to_aiv {split = 1} -> V", op("tstore", "%s", "%e"),
            "pto.tpush_to_aiv(%e : V) {split = 1}", "}"]
    vector = [*opened("aiv"), "%lane = pto.get_subblock_idx", "%half = arith.muli %lane, %c32 : index",
              tile("t", "vec", "32x64xf32"), *each, "%row = arith.addi %at, %half : index",
              "%e = pto.tpop_from_aic {split = 1} -> V", window("we", "e", [32, 64]), op("tload", "%we", "%t"),
              "pto.tfree_from_aic(%e : V) {split = 1}", window("wy", "vy", [32, 64], ["%row", 0]),
              op("tstore", "%t", "%wy"), "}"]
    a, b, y = run(tmp_path, function("k_aic", "cube", cube) + function("k_aiv", "vector", vector), "910b2", 64, 64, 5)
    assert_array_equal(y, a @ b)


def test_an_entry_may_not_be_used_after_it_is_freed(tmp_path):
    text = re.sub(r"(pto.tcvt.*)\n(pto.tfree.*)", r"\2\n\1", kernel(64, 64, 1, False, 2, False))
    # Without the entries that come back, nothing else holds the cube core up.
    text = re.sub(r"pto.tpush_to_aic.*|%p = pto.tpop.*\n.*\n.*tfree.*", "", text)
    (tmp_path / "k.pto").write_text(text)
    first = report("run", "k.pto", "--chip", "950pr", "--arg", "n=5", cwd=tmp_path, status=1)["findings"][0]
    assert first["kind"] == "race" and "in the UB of core 0 vector" in first["message"]


def in_vector_half(text, old, new):
    cube, vector = text.split("func.func @k_aiv")
    assert old in vector
    return f"{cube}func.func @k_aiv{vector.replace(old, new)}"


@pytest.mark.parametrize("chip", ["910b2", "950pr"])
@pytest.mark.parametrize("old, new, words", [
    ("slot_num = 2", "slot_num = 1", "Make them agree"),
    ("size = 32768", "size = 16384", "entries land on other tiles"),
    ("pto.tpop_from_aic(%rows, %cols) {split = 1}", "pto.tpop_from_aic(%rows, %cols) {split = 2}", "other end has 1"),
    ("slot_num = 2", "slot_num = 2, nosplit = true", "opened with nosplit"),
])
def test_the_two_ends_must_agree(tmp_path, chip, old, new, words):
    on_a2 = chip == "910b2"
    (tmp_path / "k.pto").write_text(in_vector_half(kernel(64, 64, 1, on_a2, 2, on_a2), old, new))
    result = report("run", "k.pto", "--chip", chip, "--arg", "n=1", "--strict", cwd=tmp_path, status=1)
    assert any(words in finding["message"] for finding in result["findings"])


@pytest.mark.parametrize("chip", ["910b2", "950pr"])
def test_undefined_bytes_pass_through_a_ring(tmp_path, chip):
    on_a2 = chip == "910b2"
    text = in_vector_half(kernel(64, 64, 1, on_a2, 2, on_a2), op("tcvt", "%s", "%h"), "")
    (tmp_path / "k.pto").write_text(text)
    result = report("run", "k.pto", "--chip", chip, "--arg", "n=1", cwd=tmp_path, status=1)
    blamed = {text.splitlines()[line - 1].split()[0]
              for finding in result["findings"] if finding["severity"] == "error" for line in finding["lines"]}
    assert blamed == {"pto.tadds", "pto.tstore"}
