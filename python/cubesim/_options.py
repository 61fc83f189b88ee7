"""Python values as the text options that the simulator reads. It checks their names and their values."""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cubesim._arrays import Raw, to_raw
from cubesim._chip import Chip

_OPERANDS = ("a", "b", "c", "bias", "quant_scales", "token_scales", "weight_scales", "weight_zeros", "a_scale",
             "b_scale", "arg", "expect")
_LISTS = ("include", "define", "source", "main_arg", "set", "vary", "save")


def _is_sequence(value: Any) -> bool:
    """Arrays and tensors count, and text does not."""
    return getattr(value, "ndim", 0) > 0 or (isinstance(value, Sequence) and not isinstance(value, (str, bytes)))


class Call:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.pairs: list[tuple[str, str]] = []
        self.arrays: dict[str, Raw] = {}
        for name, value in options.items():
            if isinstance(value, Chip):
                self.pairs[:0] = value._options()
            elif isinstance(value, Mapping):
                flag = "arg" if name == "args" else name
                self.pairs += [(flag, f"{key}={self._text(f'{flag} {key}', v)}") for key, v in value.items()]
            elif name in _LISTS and _is_sequence(value):
                self.pairs += [(name, self._text(name, one)) for one in value]
            elif value is not None:
                self.pairs.append((name, self._text(name, value)))

    def _text(self, name: str, value: Any) -> str:
        if isinstance(value, (bool, np.bool_)):
            return str(int(value))
        if isinstance(value, (str, os.PathLike)):
            return str(os.fspath(value))
        if isinstance(value, numbers.Number):
            return str(value)
        if isinstance(value, (type, np.dtype)) and name.endswith("dtype"):
            return np.dtype(value).name
        if name.endswith("dtype"):
            return str(value)
        # A tuple is a shape or a list of sizes. So is any sequence, except where an operand's values may stand.
        is_operand = name.split()[0].lower().replace("-", "_") in _OPERANDS
        if isinstance(value, tuple) or (_is_sequence(value) and not is_operand):
            sizes = value.tolist() if hasattr(value, "tolist") else value
            return ("," if name.startswith("vary ") else "x").join(str(size) for size in sizes)
        key = f"<array {name}>"
        self.arrays[key] = to_raw(value)
        return key
