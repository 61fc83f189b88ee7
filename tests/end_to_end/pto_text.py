"""Writes small `.pto` kernels for tests. A number stands for a constant of type index."""

import re

import numpy as np

from command import report

NZ = "blayout=col_major, slayout=row_major"
ZN = "slayout=col_major"
LAYOUTS = {"mat": NZ, "left": "slayout=row_major", "right": ZN, "acc": NZ + ", fractal=1024"}


def names(values):
    return ", ".join(value if isinstance(value, str) else f"%c{value}" for value in values)


def view(name, pointer, shape, strides=None, layout=None):
    attribute = f" {{layout = #pto.layout<{layout}>}}" if layout else ""
    strides = names(strides or [shape[1], 1])
    return f"%{name} = pto.make_tensor_view %{pointer}, shape = [{names(shape)}], strides = [{strides}]{attribute}"


def window(name, of, sizes, offsets=None):
    offsets = names(offsets or [0] * len(sizes))
    return f"%{name} = pto.partition_view %{of}, offsets = [{offsets}], sizes = [{names(sizes)}]"


def tile(name, place, box, more="", layout=None, given=""):
    fields = [place, box, LAYOUTS.get(place, "") if layout is None else layout, more]
    return f"%{name} = pto.alloc_tile {given} : !pto.tile_buf<{', '.join(filter(None, fields))}>"


def op(name, ins, out, attributes=""):
    return f"pto.{name} ins({ins}) outs({out}) {attributes}"


def flag(source, target):
    return "\n".join(f"pto.{end}_flag[<PIPE_{source}>, <PIPE_{target}>, <EVENT_ID0>]" for end in ("set", "wait"))


def product(m=32, k=64, n=32, operands="f16", sums="f32"):
    """The lines of C = A B, by name, so that a test can replace some."""
    return {
        "head": f"%A: !pto.ptr<{operands}>, %B: !pto.ptr<{operands}>, %C: !pto.ptr<{sums}>",
        "va": view("va", "A", [m, k]), "vb": view("vb", "B", [k, n]), "vc": view("vc", "C", [m, n]),
        "wa": window("wa", "va", [m, k]), "wb": window("wb", "vb", [k, n]), "wc": window("wc", "vc", [m, n]),
        "a": tile("a", "mat", f"{m}x{k}x{operands}"), "b": tile("b", "mat", f"{k}x{n}x{operands}"),
        "l": tile("l", "left", f"{m}x{k}x{operands}"), "r": tile("r", "right", f"{k}x{n}x{operands}"),
        "s": tile("s", "acc", f"{m}x{n}x{sums}"),
        "load_a": op("tload", "%wa", "%a"), "load_b": op("tload", "%wb", "%b"),
        "loaded": "",
        "move_a": op("tmov", "%a", "%l"), "move_b": op("tmov", "%b", "%r"),
        "moved": "",
        "multiply": op("tmatmul", "%l, %r", "%s"),
        "multiplied": "",
        "store": op("tstore", "%s", "%wc"),
    }


def text_of(lines):
    body = "\n".join(line for name, line in lines.items() if name != "head")
    constants = [f"%c{value} = arith.constant {value} : index" for value in sorted(set(re.findall(r"%c(\d+)", body)))]
    return "\n".join([f"func.func @k({lines['head']}) {{", *constants, body, "return", "}", ""])


def run(folder, lines, flags="", status=0, **arrays):
    """Returns the report, and C. Arrays are given as the arguments of their names."""
    (folder / "k.pto").write_text(text_of(lines))
    arguments = flags.split()
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
        arguments += ["--arg", f"{name}={name}.npy"]
    result = report("run", "k.pto", *arguments, "--save", "C=out.npy", status=status, cwd=folder)
    return result, np.load(folder / "out.npy") if status != 2 else None


def findings(result):
    return [f"{one['severity']} {one['kind']}: {one['message']}" for one in result["findings"]]


def packed_scales(codes):
    """MX scales as a .pto kernel takes them. Row i of `codes` is for A's row i, or B's column i."""
    lines, groups = -(-codes.shape[0] // 16) * 16, -(-codes.shape[1] // 2) * 2
    packed = np.full(lines * groups, 127, np.uint8)
    for (i, g), code in np.ndenumerate(codes):
        packed[i // 16 * 16 * groups + g // 2 * 32 + i % 16 * 2 + g % 2] = code
    return packed
