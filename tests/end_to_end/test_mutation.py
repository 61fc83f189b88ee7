"""Deletes synchronisation from sound kernels.

The checker must fail exactly the mutants that race or hang, and the cure that it prints must make each sound again.
"""

import json
import re
from collections import Counter
from itertools import combinations

import pytest

from command import EXAMPLES, ROOT, SHARED, cubesim, needs_shared
from cures import edited, printed_edits, without
from oracle.interpreter import expand
from oracle.verdict import Oracle

CORES = 2
# The example, its blocks, and its integer arguments.
HAND_WRITTEN = {
    "k_loop_once": ("k_loop.tile", 1, {"k": 64}),
    "k_loop": ("k_loop.tile", 1, {"k": 192}),
    "gemm_deep": ("gemm.tile", 1, {"m": 16, "n": 32, "k": 192}),
    "gemm_tall": ("gemm.tile", 1, {"m": 272, "n": 16, "k": 32}),
    "gemm_two_rows": ("gemm.tile", 1, {"m": 2, "n": 272, "k": 32}),
    "gemm_ragged": ("gemm.tile", 2, {"m": 270, "n": 20, "k": 72}),
}
TILING = f"--cores {CORES} --tile-m 32 --tile-n 32 --tile-k 64"
# Each has work for both cores.
EMITTED = {
    "one_buffer": "--m 96 --n 32 --k 128 --buffers 1 --unit-flag off",
    "one_buffer_unit_flag": "--m 96 --n 32 --k 128 --buffers 1 --unit-flag on",
    "two_buffers": "--m 160 --n 32 --k 192 --buffers 2 --unit-flag off",
    "two_buffers_unit_flag": "--m 160 --n 32 --k 64 --buffers 2 --unit-flag on",
    "bias": "--m 160 --n 32 --k 128 --bias 32",
    "quant_scales": "--m 160 --n 32 --k 64 --dtype s8 --out-dtype f16 --quant-scales 32",
    "mx": "--m 96 --n 32 --k 192 --dtype e4m3 --mx --chip 950pr",
    "resident_ragged": "--m 90 --n 24 --k 100 --resident b",
    "split_k": "--m 12 --n 32 --k 128 --split-k 2",
    "alpha": "--m 160 --n 32 --k 64 --alpha 2",
}


class Mutable:
    """A sound kernel's text, and the flags that run it."""

    def __init__(self, path, text, flags, output):
        self.path, self.text, self.flags, self.output = path, text, flags, output
        self.mutants = {}
        self.right_values = self.run(text)[2]

    def run(self, text):
        """The findings, what was printed, and the output's bytes."""
        saved, report = self.path.with_suffix(".npy"), self.path.with_suffix(".json")
        saved.unlink(missing_ok=True)
        self.path.write_text(text)
        done = cubesim("run", self.path, *self.flags, "--json", report, "--save", f"{self.output}={saved}", status=None)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(report.read_text())["findings"], done.stdout, saved.exists() and saved.read_bytes()

    def mutant(self, deleted_lines):
        if deleted_lines not in self.mutants:
            self.mutants[deleted_lines] = self.run(without(self.text, deleted_lines))
        return self.mutants[deleted_lines]

    def findings(self, deleted_lines=()):
        return self.mutant(deleted_lines)[0]

    def quote(self, lines):
        return " and ".join(f"line {line} `{self.text.splitlines()[line - 1].strip()}`" for line in lines)

    def fault_of_cure(self, deleted_lines):
        findings, printed, values = self.mutant(deleted_lines)
        edits = printed_edits(printed)
        if findings:
            if not edits:
                return "no cure is printed"
            findings, _, values = self.run(edited(without(self.text, deleted_lines), edits))
        if findings:
            return f"{edits} leaves {findings[0]['message']}"
        return None if values == self.right_values else f"{edits} gives wrong values"

    def check_cures(self, deletions):
        faults = [
            f"without {self.quote(lines)}: {fault}" for lines in deletions if (fault := self.fault_of_cure(lines))
        ]
        assert not faults, "\n".join(faults)


class Kernel(Mutable):
    def __init__(self, name, folder):
        path = folder / f"{name}.tile"
        if name in HAND_WRITTEN:
            example, blocks, integers = HAND_WRITTEN[name]
            text = (EXAMPLES / example).read_text()
        else:
            blocks, integers = CORES, {}
            cubesim("matmul", *TILING.split(), *EMITTED[name].split(), "--emit", path)
            text = path.read_text()
        flags = ["--cores", CORES, "--threads", 1, "--blocks", blocks]
        for argument, value in integers.items():
            flags += ["--arg", f"{argument}={value}"]
        super().__init__(path, text, flags, "c" if name in HAND_WRITTEN else "out")
        self.oracle = Oracle(expand(self.text, blocks, integers))
        self.verdicts = {lines: self.oracle.judge(lines) for lines in self.oracle.deletions()}


def disagreement(verdict, findings):
    errors = [finding for finding in findings if finding["severity"] == "error"]
    kinds = {error["kind"] for error in errors}
    if bool(errors) != (verdict.name != "harmless") or verdict.hangs != ("deadlock" in kinds):
        return f"the oracle says {verdict.name}, but the errors are {sorted(kinds)}"
    if verdict.name == "race" and "race" not in kinds:
        return f"the race is reported only as {sorted(kinds)}"
    for error in errors:
        if error["kind"] == "race" and frozenset(error["lines"]) not in verdict.racing_lines:
            return f"lines {error['lines']} are reported, but do not race"
    return None


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutants")
    return {name: Kernel(name, folder) for name in [*HAND_WRITTEN, *EMITTED]}


@pytest.mark.parametrize("name", [*HAND_WRITTEN, *EMITTED])
def test_unmutated_kernel_is_clean(kernels, name):
    assert kernels[name].oracle.judge().name == "harmless"
    assert kernels[name].findings() == []


@pytest.mark.parametrize("name", [*HAND_WRITTEN, *EMITTED])
def test_checker_fails_exactly_the_mutants_that_race_or_hang(kernels, name):
    kernel = kernels[name]
    problems = [
        f"without {kernel.quote(lines)}: {problem}"
        for lines, verdict in kernel.verdicts.items()
        if (problem := disagreement(verdict, kernel.findings(lines)))
    ]
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("name", [*HAND_WRITTEN, *EMITTED])
def test_the_printed_cure_makes_every_mutant_sound(kernels, name):
    kernels[name].check_cures(kernels[name].verdicts)


def pto_deletions(text):
    """Each flag or barrier, each two flags between the same pipes, all of those, and all flags but the last."""
    channels = {}
    for number, line in enumerate(text.splitlines(), 1):
        if re.match(r"\s*pto\.((set|wait)_flag|barrier)", line):
            channels.setdefault(tuple(re.findall(r"PIPE_\w+", line)), []).append(number)
    flags = sorted(line for pipes, lines in channels.items() if len(pipes) == 2 for line in lines)
    sizes = [(lines, size) for lines in channels.values() for size in (1, 2, len(lines))]
    return sorted({some for lines, size in sizes for some in combinations(lines, size)} | {tuple(flags[:-1])})


@pytest.mark.parametrize("source, flags", [
    pytest.param(ROOT / "tests" / "end_to_end" / "two_slots.pto", "", id="two_slots"),
    pytest.param(SHARED / "pto" / "3_batched_dyn_flags.pto", "--arg count=5", id="dyn_flags", marks=needs_shared),
])
def test_the_printed_cure_makes_every_pto_mutant_sound(source, flags, tmp_path):
    kernel = Mutable(tmp_path / "mutant.pto", source.read_text(), ["--threads", 1, *flags.split()], "C")
    assert kernel.findings() == []
    deletions = pto_deletions(kernel.text)
    kernel.check_cures(deletions)
    kinds = {finding["kind"] for lines in deletions for finding in kernel.findings(lines)}
    assert {"race", "deadlock", "flag"} <= kinds


def test_mutants_of_every_class_occur(kernels, capsys):
    counts = Counter(verdict.name for kernel in kernels.values() for verdict in kernel.verdicts.values())
    with capsys.disabled():
        print(f"\n{counts.total()} mutants: {counts['race']} race, {counts['hang']} hang, "
              f"{counts['harmless']} harmless")
    assert counts["race"] and counts["hang"] and counts["harmless"]
