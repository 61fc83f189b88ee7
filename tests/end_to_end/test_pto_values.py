"""A `.pto` kernel computes what the chip would: layouts, windows, packing, planned tiles and chosen values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pto_text import NZ, ZN, findings, flag, op, packed_scales, product, run, tile, view, window
from small_floats import apply_block_scales, encode

CHIPS = ["--chip 910b2", "--chip 950pr"]


def whole(*shape):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(np.float32)


def in_fractals(matrix, line):
    rows, cols = matrix.shape
    return matrix.reshape(1, rows // 16, 16, cols // line, line).transpose(0, 3, 1, 2, 4).copy()


def fractal_view(name, pointer, rows, cols, line):
    shape = [1, cols // line, rows // 16, 16, line]
    return view(name, pointer, shape, [rows * cols, rows * line, 16 * line, line, 1], "nz")


def assert_clean_product(folder, lines, flags="", m=32, k=64, n=32):
    a, b = whole(m, k), whole(k, n) + 1
    result, c = run(folder, lines, flags, A=a, B=b)
    assert findings(result) == []
    assert_array_equal(c, a @ b)


@pytest.mark.parametrize("operands, sums, line", [("f16", "f32", 16), ("i8", "i32", 32), ("f32", "f32", 8)])
def test_a_window_of_nz_weights(tmp_path, operands, sums, line):
    a, b = whole(32, 64), whole(96, 64)
    lines = product(operands=operands, sums=sums) | {
        "vb": fractal_view("vb", "B", 96, 64, line),
        "wb": window("wb", "vb", [1, 32 // line, 4, 16, line], [0, 32 // line, 2, 0, 0])}
    result, c = run(tmp_path, lines, A=a, B=in_fractals(b, line))
    assert findings(result) == []
    assert_array_equal(c, a @ b[32:, 32:])


@pytest.mark.parametrize("operands, sums, stored, line", [
    ("f16", "f32", "f16", 16), ("f16", "f32", "f32", 16), ("f16", "f32", "f32", 8), ("i8", "i32", "i32", 16)])
def test_sums_stored_as_nz(tmp_path, operands, sums, stored, line):
    a, b = whole(32, 64), whole(64, 32)
    lines = product(operands=operands, sums=sums) | {
        "head": product(operands=operands, sums=stored)["head"],
        "vc": fractal_view("vc", "C", 32, 32, line), "wc": window("wc", "vc", [1, 32 // line, 2, 16, line])}
    result, c = run(tmp_path, lines, A=a, B=b)
    assert findings(result) == []
    assert_array_equal(c, in_fractals(a @ b, line))


def mx_product(m, k, n):
    scale, groups = "!pto.f8E8M0", k // 32
    zz, nn = "slayout=row_major, fractal=32", "blayout=col_major, slayout=col_major, fractal=32"
    lines = product(m, k, n, "f8E4M3FN")
    return lines | {
        "head": lines["head"] + f", %SA: !pto.ptr<{scale}>, %SB: !pto.ptr<{scale}>",
        "loaded": "\n".join([
            view("vsa", "SA", [m, groups]), view("vsb", "SB", [groups, n]),
            window("wsa", "vsa", [m, groups]), window("wsb", "vsb", [groups, n])]),
        "moved": "\n".join([
            tile("sa", "mat", f"{m}x{groups}x{scale}", layout=zz), tile("sl", "scaling", f"{m}x{groups}x{scale}", zz),
            tile("sb", "mat", f"{groups}x{n}x{scale}", layout=nn), tile("sr", "scaling", f"{groups}x{n}x{scale}", nn),
            op("tload", "%wsa", "%sa"), op("tload", "%wsb", "%sb"), op("tmov", "%sa", "%sl"), op("tmov", "%sb", "%sr"),
            op("tget_scale_addr", "%l", "%sl"), op("tget_scale_addr", "%r", "%sr")]),
        "multiply": op("tmatmul.mx", "%l, %sl, %r, %sr", "%s")}


@pytest.mark.parametrize("written_out", [False, True])
def test_mx_scales_are_packed(tmp_path, written_out):
    """The rank-5 form can cut K, so there the kernel takes the last 4 groups of 6."""
    m, k, n, groups = 48, 128, 32, 6 if written_out else 4
    a, b = whole(m, k), whole(k, n)
    rng = np.random.default_rng(1)
    sa, sb = np.uint8(rng.integers(125, 130, (m, groups))), np.uint8(rng.integers(125, 130, (n, groups)))
    lines = mx_product(m, k, n)
    if written_out:
        lines["loaded"] = "\n".join(
            view(f"vs{side}", f"S{side.upper()}", [1, count // 16, 3, 16, 2], [count * 6, 96, 32, 2, 1], layout) + "\n"
            + window(f"ws{side}", f"vs{side}", [1, count // 16, 2, 16, 2], [0, 0, 1, 0, 0])
            for side, count, layout in [("a", m, "mx_a_zz"), ("b", n, "mx_b_nn")])
    result, c = run(tmp_path, lines, "--chip 950pr", A=encode(a, "e4m3"), B=encode(b, "e4m3"),
                    SA=packed_scales(sa), SB=packed_scales(sb))
    assert findings(result) == []
    assert_array_equal(c, apply_block_scales(a, sa[:, -4:], 1) @ apply_block_scales(b, sb[:, -4:].T, 0))


def test_scales_need_their_address(tmp_path):
    lines = mx_product(32, 64, 32)
    lines["moved"] = lines["moved"].replace(op("tget_scale_addr", "%r", "%sr"), "")
    (said,) = findings(run(tmp_path, lines, "--chip 950pr")[0])
    assert "Add pto.tget_scale_addr ins(%r) outs(%sr)" in said


@pytest.mark.parametrize("chip", CHIPS)
def test_columns_with_run_time_strides(tmp_path, chip):
    a, b = whole(32, 64), whole(32, 64) + 1
    lines = product() | {"head": product()["head"] + ", %down: index, %across: index",
                         "vb": view("vb", "B", [64, 32], ["%down", "%across"], "dn"),
                         "b": tile("b", "mat", "64x32xf16", layout=ZN)}
    result, c = run(tmp_path, lines, f"{chip} --arg down=1 --arg across=64", A=a, B=b)
    assert findings(result) == []
    assert_array_equal(c, a @ b.T)


@pytest.mark.parametrize("chip, length", [("910b2", 64), ("950pr", 56)])
def test_a_loaded_line_is_the_windows_on_a2_and_the_valid_one_on_a5(tmp_path, chip, length):
    a, b = whole(32, 64), whole(64, 32)
    lines = product() | {"a": tile("a", "mat", "32x64xf16", "valid=20x56")}
    assert_array_equal(run(tmp_path, lines, f"--chip {chip}", A=a, B=b)[1], a[:, :length] @ b[:length])


def test_a_store_takes_the_valid_shape(tmp_path):
    a, b = whole(32, 64), whole(64, 32)
    result, c = run(tmp_path, product() | {"wc": window("wc", "vc", [20, 24])}, A=a, B=b)
    assert "overruns the window" in findings(result)[0]
    assert_array_equal(c, a @ b)


def test_nothing_is_stored_through_a_wider_window(tmp_path):
    lines = product() | {"vc": view("vc", "C", [32, 48]), "wc": window("wc", "vc", [32, 48])}
    result, c = run(tmp_path, lines, C=np.ones((32, 48), np.float32))
    assert "the chip stores nothing" in findings(result)[0]
    assert_array_equal(c, 1)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_transposing_move_of_bytes_always_packs(tmp_path, chip):
    lines = product(operands="i8", sums="i32") | {
        "b": tile("b", "mat", "64x96xi8", "valid=64x32"), "r": tile("r", "right", "64x96xi8", "valid=64x32")}
    assert_clean_product(tmp_path, lines, chip)


@pytest.mark.parametrize("compact, kinds", [(1, []), (0, ["pitch"]), (2, ["pitch"])])
def test_other_moves_pack_only_with_compact_1(tmp_path, compact, kinds):
    lines = product() | {"b": tile("b", "mat", "64x96xf16", "valid=64x32"),
                         "r": tile("r", "right", "64x96xf16", f"valid=64x32, compact={compact}")}
    assert [one["kind"] for one in run(tmp_path, lines, status=len(kinds))[0]["findings"]] == kinds


def test_sums_go_to_l1_at_the_pitch_of_their_box(tmp_path):
    lines = product(k=32) | {
        "s": tile("s", "acc", "48x32xf32", "valid=32x32, compact=1"),
        "multiplied": "\n".join([tile("h", "mat", "48x32xf16", "valid=32x32"), op("tmov", "%s", "%h"),
                                 op("textract", "%h, %c0, %c0", "%l"), op("tmatmul", "%l, %r", "%s")])}
    assert findings(run(tmp_path, lines, status=1)[0])[0].startswith("error pitch")


def test_a5_rounds_the_start_of_an_extract_down(tmp_path):
    a, b = whole(64, 64), whole(64, 32)
    lines = product() | {"va": view("va", "A", [64, 64]), "wa": window("wa", "va", [64, 64]),
                         "a": tile("a", "mat", "64x64xf16"), "move_a": op("textract", "%a, %c19, %c0", "%l")}
    result, c = run(tmp_path, lines, "--chip 950pr", A=a, B=b)
    assert "starts at [19, 0]" in findings(result)[0]
    assert_array_equal(c, a[16:48] @ b)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_matmul_of_one_valid_row(tmp_path, chip):
    tiles = [("a", "mat", 64, "f16"), ("l", "left", 64, "f16"), ("s", "acc", 32, "f32")]
    lines = product(m=1) | {name: tile(name, place, f"16x{cols}x{kind}", f"valid=1x{cols}")
                            for name, place, cols, kind in tiles}
    assert_clean_product(tmp_path, lines, chip, m=1)


def test_gemv_takes_k_from_the_right(tmp_path):
    a, b = whole(1, 256), whole(256, 32)
    lines = product(m=1, k=256) | {"a": tile("a", "mat", "1x256xf16", layout=""),
                                   "r": tile("r", "right", "256x32xf16", "valid=48x32"),
                                   "multiply": op("tgemv", "%l, %r", "%s")}
    assert_array_equal(run(tmp_path, lines, A=a, B=b)[1], a[:, :48] @ b[:48])


def test_an_accumulating_matmul_never_reads_its_first_input(tmp_path):
    a, b = whole(32, 64), whole(64, 32)
    lines = product() | {"moved": tile("other", "acc", "32x32xf32"),
                         "multiplied": op("tmatmul.acc", "%other, %l, %r", "%s")}
    result, c = run(tmp_path, lines, A=a, B=b)
    assert "never reads %other" in findings(result)[0]
    assert_array_equal(c, 2 * a @ b)


def two_right_tiles(order):
    """Each fills L0B, and the second gives C again."""
    steps = {"move": op("tmov", "%b", "%r"), "move2": op("tmov", "%b", "%r2"),
             "use": op("tmatmul", "%l, %r", "%s") + "\n" + op("tstore", "%s", "%wc"),
             "use2": op("tmatmul", "%l, %r2", "%s") + "\n" + op("tstore", "%s", "%wc"),
             "loop": "scf.for %i = %c0 to %c2 step %c1 {", "end": "}", "else": "} else {",
             "if": "%here = pto.get_block_idx\n%first = arith.cmpi eq, %here, %c0 : i64\nscf.if %first {",
             "new": tile("r", "right", "128x256xf16"), "new2": tile("r2", "right", "128x256xf16")}
    body = "\n".join(steps[word] for word in order.split())
    return product(16, 128, 256) | {"r": "", "move_b": "", "multiply": body, "store": ""}


@pytest.mark.parametrize("order", [
    "new new2 move use move2 use2", "loop new move use new2 move2 use2 end",
    "if new move use else new2 move2 use2 end", "new new2 loop move use end loop move2 use2 end"])
def test_planned_tiles_share_bytes_when_their_lives_do_not_overlap(tmp_path, order):
    assert_clean_product(tmp_path, two_right_tiles(order), "--blocks 1", 16, 128, 256)


@pytest.mark.parametrize("order", [
    "new new2 move move2 use use2", "new new2 loop move use move2 use2 end", "new if move use new2 move2 use2 end"])
def test_planned_tiles_that_live_together_overflow(tmp_path, order):
    assert "L0B overflow" in findings(run(tmp_path, two_right_tiles(order), status=1)[0])[0]


def test_tiles_that_fit_lie_end_to_end_on_the_chip_that_runs(tmp_path):
    run(tmp_path, two_right_tiles("new new2 move use move2 use2"), "--set l0b_kib=256 --emit k.tile")
    assert "l0b[65536]" in (tmp_path / "k.tile").read_text()


@pytest.mark.parametrize("form", ["scf.if", "arith.select"])
@pytest.mark.parametrize("upper", [0, 1])
def test_a_branch_chooses_a_view_and_a_tile(tmp_path, form, upper):
    a, b = whole(32, 64), whole(64, 32)
    choice = {"scf.if": "%w, %t = scf.if %upper -> (T, U) {\nscf.yield %top, %s\n} else {\nscf.yield %low, %twice\n}",
              "arith.select": "%w = arith.select %upper, %top, %low\n%t = arith.select %upper, %s, %twice"}
    lines = product() | {
        "head": product()["head"] + ", %upper: i1", "vc": view("vc", "C", [64, 32]),
        "wc": window("top", "vc", [32, 32]) + "\n" + window("low", "vc", [32, 32], [32, 0]),
        "multiplied": "\n".join([tile("twice", "acc", "32x32xf32"), op("tmatmul", "%l, %r", "%twice"),
                                 op("tmatmul.acc", "%twice, %l, %r", "%twice"), choice[form]]),
        "store": op("tstore", "%t", "%w")}
    _, c = run(tmp_path, lines, f"--arg upper={upper}", A=a, B=b)
    assert_array_equal(c, np.vstack([upper * a @ b, (1 - upper) * 2 * a @ b]))


def test_a_loop_carries_a_view_and_swaps_two_tiles(tmp_path):
    a, b = whole(32, 64), whole(64, 32)
    lines = product() | {
        "vc": view("vc", "C", [96, 32]),
        "multiplied": "\n".join([tile("twice", "acc", "32x32xf32"), op("tmatmul", "%l, %r", "%twice"),
                                 op("tmatmul.acc", "%twice, %l, %r", "%twice")]),
        "store": "\n".join([
            "%end:3 = scf.for %i = %c0 to %c2 step %c1 iter_args(%w = %wc, %x = %s, %y = %twice) -> (T, U, U) {",
            op("tstore", "%x", "%w"), window("next", "w", [32, 32], [32, 0]), "scf.yield %next, %y, %x", "}",
            op("tstore", "%end#1", "%end#0")])}
    result, c = run(tmp_path, lines, A=a, B=b)
    assert findings(result) == []
    assert_array_equal(c, np.vstack([a @ b, 2 * a @ b, a @ b]))


@pytest.mark.parametrize("late", [False, True])
def test_a_fill_belongs_before_the_flag_from_mte2(tmp_path, late):
    a, b = whole(32, 24), whole(24, 32)
    fills = [op("tfillpad", "%a", "%a") + "\n" + op("tfillpad", "%b", "%b"), flag("MTE2", "MTE1")]
    lines = product(k=24) | {
        "a": tile("a", "mat", "32x64xf16", "valid=32x24, pad=1"), "l": product()["l"],
        "b": tile("b", "mat", "64x32xf16", "valid=24x32, pad=1", NZ), "r": product()["r"],
        "loaded": "\n".join(fills[::-1] if late else fills), "moved": flag("MTE1", "M"), "multiplied": flag("M", "FIX")}
    result, c = run(tmp_path, lines, A=a, B=b)
    assert [said.split(",")[0] for said in findings(result)] == ["warning chip: pto.tfillpad runs on MTE2"] * 2 * late
    assert_array_equal(c, a @ b)


def test_an_event_class_stands_for_its_pipe(tmp_path):
    events = "\n".join(f"pto.{end}_event[#pto.sync_op_type<TMATMUL>, #pto.sync_op_type<TMOV_V2M>, <EVENT_ID3>]"
                       for end in ("record", "wait"))
    assert_clean_product(tmp_path, product() | {"loaded": flag("MTE2", "MTE1"), "moved": flag("MTE1", "M"),
                                                "multiplied": events})
