"""Deletes synchronisation from sound kernels. The checker must fail exactly the mutants that race or hang."""

import json
from collections import Counter

import pytest

from command import EXAMPLES, cubesim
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


class Kernel:
    def __init__(self, name, folder):
        self.path = folder / f"{name}.tile"
        if name in HAND_WRITTEN:
            example, blocks, integers = HAND_WRITTEN[name]
            self.text = (EXAMPLES / example).read_text()
        else:
            blocks, integers = CORES, {}
            cubesim("matmul", *TILING.split(), *EMITTED[name].split(), "--emit", self.path)
            self.text = self.path.read_text()
        self.flags = ["--cores", CORES, "--threads", 1, "--blocks", blocks]
        for argument, value in integers.items():
            self.flags += ["--arg", f"{argument}={value}"]
        self.oracle = Oracle(expand(self.text, blocks, integers))
        self.verdicts = {lines: self.oracle.judge(lines) for lines in self.oracle.deletions()}

    def findings(self, deleted_lines=()):
        # Blanking a line keeps the numbers of the others, by which findings are compared.
        lines = ["" if number in deleted_lines else line for number, line in enumerate(self.text.splitlines(), 1)]
        self.path.write_text("\n".join(lines) + "\n")
        done = cubesim("run", self.path, *self.flags, "--json", "-", status=None)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)["findings"]

    def quote(self, lines):
        return " and ".join(f"line {line} `{self.text.splitlines()[line - 1].strip()}`" for line in lines)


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


def test_mutants_of_every_class_occur(kernels, capsys):
    counts = Counter(verdict.name for kernel in kernels.values() for verdict in kernel.verdicts.values())
    with capsys.disabled():
        print(f"\n{counts.total()} mutants: {counts['race']} race, {counts['hang']} hang, "
              f"{counts['harmless']} harmless")
    assert counts["race"] and counts["hang"] and counts["harmless"]
