"""Runs the command as a user would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
BINARY = os.environ.get("CUBESIM", str(ROOT / "build" / "cubesim"))

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the folder of outside cases is absent")


def cubesim(*arguments, status=0, **popen):
    """Checks the exit status, unless `status` is None."""
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, timeout=300, **popen)
    assert status is None or done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def report(*arguments, status=0, **popen):
    return json.loads(cubesim(*arguments, "--json", "-", status=status, **popen).stdout)


def refusal(*arguments, **popen):
    """The message of a run that must exit 2."""
    return cubesim(*arguments, status=2, **popen).stderr
