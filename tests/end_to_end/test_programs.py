"""Runs each program in tests/programs, and holds it to the expectations in its own comments.

    # run FLAGS                       starts a run; the indented lines after it are about that run
    #   error KIND at @a @b: TEXT     a finding, as is `warning`. The run has just those listed, in this order.
    #                                 `at` gives its lines, by the marks in their comments; TEXT is part of its message
    #   cycles = 1 + 514 + 21         a number of the report, by its dotted key
    #   c[0, 1] = 5 * 16              an element of an argument after the run
    #   refused: TEXT                 the program is bad input
    #   mismatch                      the values are wrong

The exit status must be the one that these imply. `.pto` files write `//` for `#`.
"""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from command import ROOT, cubesim

PROGRAMS = ROOT / "tests" / "programs"
FINDING = re.compile(r"(error|warning) (\w+)(?: at ([@\w ]+))?(?:: (.+))?")
ELEMENT = re.compile(r"(\w+)\[([\d, ]+)\] = (.+)")
NUMBER = re.compile(r"([\w.]+) = (.+)")


def runs_of(path):
    """Each run's flags and its expectations."""
    runs = []
    for line in path.read_text().splitlines():
        if head := re.fullmatch(r"(?:#|//) run\b ?(.*)", line):
            runs.append((head[1], []))
        elif runs and (expectation := re.fullmatch(r"(?:#|//)   (\S.*)", line)):
            runs[-1][1].append(expectation[1])
    assert runs, f"{path} says nothing about how to run it"
    return runs


def marked_lines(path, marks):
    lines = path.read_text().splitlines()
    has = re.compile(rf"\S.*(?:#|//).*(?:{'|'.join(marks.split())})\b")
    return [number for number, line in enumerate(lines, 1) if has.match(line.strip()) and line[0] not in "#/"]


def arithmetic(text):
    return eval(text, {"__builtins__": {}, "nan": np.nan})


def check_findings(path, expected, findings):
    assert [(one["severity"], one["kind"]) for one in findings] == [(one[1], one[2]) for one in expected], findings
    for want, finding in zip(expected, findings):
        if want[3]:
            assert finding["lines"] == marked_lines(path, want[3])
        assert (want[4] or "") in finding["message"]


def cases():
    for path in sorted(path for path in PROGRAMS.rglob("*") if path.suffix in (".tile", ".pto")):
        for flags, expectations in runs_of(path):
            yield pytest.param(path, flags, expectations, id=f"{path.relative_to(PROGRAMS)} {flags}".strip())


@pytest.mark.parametrize("path, flags, expectations", list(cases()))
def test_program(path, flags, expectations, tmp_path):
    findings = [match for line in expectations if (match := FINDING.fullmatch(line))]
    elements = [match for line in expectations if (match := ELEMENT.fullmatch(line))]
    numbers = [match for line in expectations if (match := NUMBER.fullmatch(line))]
    refusals = [line.removeprefix("refused: ") for line in expectations if line.startswith("refused: ")]
    mismatch = "mismatch" in expectations
    assert len(findings + elements + numbers + refusals) + mismatch == len(expectations), "an expectation is misspelt"

    fails = mismatch or any(one[1] == "error" or "--strict" in flags for one in findings)
    saves = [word for name in {one[1] for one in elements} for word in ("--save", f"{name}={tmp_path / name}.npy")]
    done = cubesim("run", path, *shlex.split(flags), *saves, "--json", "-", status=2 if refusals else int(fails),
                   cwd=Path(path).parent)
    report = json.loads(done.stdout)
    for text in refusals:
        assert text in report["error"]
    check_findings(path, findings, report.get("findings", []))
    if mismatch:
        assert report["verification"]["mismatches"] > 0
    for name, index, value in (one.groups() for one in elements):
        element = np.load(tmp_path / f"{name}.npy")[tuple(map(int, index.split(",")))]
        np.testing.assert_equal(element, arithmetic(value), f"{name}[{index}]")
    for key, value in (one.groups() for one in numbers):
        found = report
        for part in key.split("."):
            found = found[int(part) if isinstance(found, list) else part]
        assert found == arithmetic(value), key
