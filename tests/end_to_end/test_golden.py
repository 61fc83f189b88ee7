"""Whole reports, kept to show any change to them in review. They say what the model gives, not what is right.

The first line of each file in tests/golden is its command. `./dev goldens` writes the rest again.
"""

import os
import shlex

import pytest

from command import ROOT, cubesim


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "golden").glob("*.txt")), ids=lambda path: path.stem)
def test_report_is_unchanged(path):
    command = path.read_text().splitlines()[0]
    done = cubesim(*shlex.split(command)[2:], status=None, cwd=ROOT)
    text = f"{command}\n{done.stdout}exit status {done.returncode}\n"
    if os.environ.get("CUBESIM_REGENERATE"):
        path.write_text(text)
    assert text == path.read_text(), "if the change is meant, run ./dev goldens"
