"""A simulator of an Ascend-style NPU: values, hazards and timing from one run.

Keyword options are the command line's flags, with `_` for `-`.
"""

# NumPy goes first: Debian's may need the threaded OpenBLAS, which has the same name as our serial one.
import numpy as _numpy  # noqa: F401

from cubesim._chip import Chip, chips
from cubesim._core import VERSION as __version__
from cubesim._report import Report, assert_ok
from cubesim._sweep import Sweep, sweep
from cubesim._verbs import dot_general, matmul, matmul_pow2scaled, run, tune
from cubesim.errors import Error, InputError, KernelError, Refusal

__all__ = [
    "Chip", "Error", "InputError", "KernelError", "Refusal", "Report", "Sweep", "__version__", "assert_ok",
    "chips", "dot_general", "matmul", "matmul_pow2scaled", "run", "sweep", "tune",
]
