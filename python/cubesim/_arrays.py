"""Arrays to and from the simulator's raw bytes."""

import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cubesim import _core
from cubesim.errors import InputError

Raw = tuple[str, Sequence[int], Any]  # type, shape, and a buffer of the bytes

_NUMPY_NAMES = {
    "f64": "float64", "f32": "float32", "f16": "float16", "s64": "int64", "s32": "int32", "s16": "int16",
    "s8": "int8", "u64": "uint64", "u32": "uint32", "u16": "uint16", "u8": "uint8",
    "c64": "complex64", "c128": "complex128",
}
_ML_DTYPES_NAMES = {
    "bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz", "e2m3": "float6_e2m3fn", "e3m2": "float6_e3m2fn", "e2m1": "float4_e2m1fn",
    "e8m0": "float8_e8m0fnu", "s4": "int4",
}


def _as_numpy(value: Any) -> tuple[NDArray[Any], str]:
    """The elements, and the name of their type."""
    if hasattr(value, "detach"):
        # PyTorch will not hand NumPy a type that NumPy lacks. Its codes go instead, under its name.
        value = value.detach()
        name = str(value.dtype).removeprefix("torch.")
        if name in _ML_DTYPES_NAMES.values():
            import torch

            codes = value.contiguous().view(torch.int16 if value.element_size() == 2 else torch.uint8)
            return np.asarray(codes), name
    only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    array = np.from_dlpack(value) if only_dlpack else np.asarray(value)
    return array, array.dtype.name


def to_raw(value: Any) -> Raw:
    try:
        array, name = _as_numpy(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InputError(f"this {type(value).__name__} is not an array on the CPU: {error}") from error
    if name not in _NUMPY_NAMES.values() and name not in _ML_DTYPES_NAMES.values():
        raise InputError(f"cubesim has no type {name}; convert the array, for example to float32")
    native = np.ascontiguousarray(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="))
    return name, array.shape, native.reshape(-1).view(np.uint8)


def from_raw(raw: Raw) -> NDArray[Any]:
    """In its own type where NumPy or ml_dtypes has one; otherwise widened exactly."""
    name, shape, codes = raw
    if name in _NUMPY_NAMES:
        return np.frombuffer(codes, _NUMPY_NAMES[name]).reshape(shape)
    if name in _ML_DTYPES_NAMES and importlib.util.find_spec("ml_dtypes"):
        dtype = getattr(importlib.import_module("ml_dtypes"), _ML_DTYPES_NAMES[name])
        values: NDArray[Any] = np.frombuffer(codes, np.uint8).view(dtype)
        return values.reshape(shape)
    return np.frombuffer(_core.widen(*raw), "int8" if name in ("s4", "u4") else "float32").reshape(shape)
