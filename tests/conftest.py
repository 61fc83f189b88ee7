import os
import signal
from pathlib import Path

# A shell starts its background jobs with Ctrl-C ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Compiled C++ is kept from run to run, but not among the user's own.
os.environ.setdefault("CUBESIM_CACHE", str(Path(__file__).resolve().parents[1] / "build" / "kernel_cache"))
