"""Single runs. An operand is an array or a CPU tensor, a file's name, or a tuple: a shape to fill."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from cubesim import _core
from cubesim._arrays import Raw, from_raw
from cubesim._options import Call
from cubesim._report import Report

Dimensions = tuple[Sequence[int], Sequence[int]]
Product = tuple[NDArray[Any] | None, Report]


def _unpack(answer: tuple[str, bytes, dict[str, Raw]]) -> tuple[dict[str, NDArray[Any]], Report]:
    json_text, text, outputs = answer
    return {name: from_raw(raw) for name, raw in outputs.items()}, Report(json_text, text.decode(errors="replace"))


def matmul(a: Any = None, b: Any = None, **options: Any) -> Product:
    """Returns the result, which is None with `timing_only`, and the report."""
    call = Call({"a": a, "b": b, **options})
    outputs, report = _unpack(_core.matmul(call.pairs, call.arrays))
    return outputs.get("out"), report


def matmul_pow2scaled(a: Any, b: Any, log2_scale: int, **options: Any) -> Product:
    """PopXL's FP8 product, (a @ b) * 2**log2_scale, with f16 sums. The chip defaults to `generic`."""
    popxl = {"chip": "generic", "rules": "popxl", "acc_dtype": "f16", "out_dtype": "f16"}
    return matmul(a, b, log2_scale=log2_scale, **{**popxl, **options})


def dot_general(
    lhs: Any,
    rhs: Any,
    dimension_numbers: tuple[Dimensions, Dimensions],
    preferred_element_type: Any = None,
    **options: Any,
) -> Product:
    """As in JAX: `dimension_numbers` is ((lhs contracting, rhs contracting), (lhs batch, rhs batch))."""
    call = Call({"a": lhs, "b": rhs, "out_dtype": preferred_element_type, **options})
    contracting, batch = dimension_numbers
    outputs, report = _unpack(_core.dot_general(call.pairs, call.arrays, [*contracting, *batch]))
    return outputs.get("out"), report


def run(
    program: str | os.PathLike[str], args: Mapping[str | int, Any] | Sequence[Any] = (), **options: Any
) -> tuple[dict[str, NDArray[Any]], Report]:
    """Runs a C++, .tile, .pb or .pto file, or a .yaml chain. Returns the buffers that it writes, and the report.

    `args` go by name or by position; None leaves one unbound. The caller's arrays are not changed.
    """
    given = args.items() if isinstance(args, Mapping) else enumerate(args)
    call = Call({"arg": {name: value for name, value in given if value is not None}, **options})
    return _unpack(_core.run(os.fspath(program), call.pairs, call.arrays))


def tune(a: Any = None, b: Any = None, *, program: str | os.PathLike[str] | None = None, **options: Any) -> Report:
    """The report of the fastest schedule found, with the runners-up under "best".

    With `program`, it is that of the fastest sound variant, and `vary` maps each name to the values to try.
    """
    call = Call({"a": a, "b": b, **options})
    if program is not None:
        return _unpack(_core.tune_program(os.fspath(program), call.pairs, call.arrays))[1]
    return _unpack(_core.tune(call.pairs, call.arrays))[1]
