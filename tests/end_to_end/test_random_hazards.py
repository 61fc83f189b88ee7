"""Holds the checker's verdicts on seeded random kernels to the brute-force oracle's. CUBESIM_DRAWS sets how many."""

import json
import os
import re
from collections import Counter
from typing import NamedTuple

import pytest

from command import cubesim
from oracle.interpreter import expand
from oracle.verdict import Oracle, Verdict
from random_kernels import Kernel, draw

DRAWS = int(os.environ.get("CUBESIM_DRAWS", 500))
# These drop an instruction or end the checks, so a kernel with one would test nothing.
MALFORMED = {"bounds", "alignment", "shape", "scalar"}
FEATURES = [
    "per_vector_core", "atomic=add", "atomic=max", "unit_flag=2", "unit_flag=3", "scope=all", "scope=pair",
    "scope=group", "scope=one", "cross_wait .* pipe=", "get_buffer", "mode=1", "fixpipe ub", "store l1", "read ",
]
KINDS_OF_RACE = {
    "between blocks that run at one time": lambda race: (
        race.first.wave == race.second.wave and race.first.core.index != race.second.core.index
    ),
    "between blocks that share a core": lambda race: (
        race.first.wave != race.second.wave and race.first.core == race.second.core
    ),
    "between unlike atomics": lambda race: race.first_access.atomic and race.second_access.atomic,
    "with a store under the unit flag": lambda race: race.space == "x" and race.first.unit_flag,
    "between cores in UB": lambda race: race.space == "ub" and race.first.core != race.second.core,
    "between cores in L1": lambda race: race.space == "l1" and race.first.core != race.second.core,
}


class Case(NamedTuple):
    seed: int
    kernel: Kernel
    verdict: Verdict
    findings: list

    def reported(self, kind):
        return {frozenset(finding["lines"]) for finding in self.findings if finding["kind"] == kind}

    def vector_barriers(self):
        on_the_vector_pipe = {
            number for number, line in enumerate(self.kernel.text.splitlines(), 1)
            if line.lstrip().startswith(("vadd", "vmul", "fill ub"))
        }
        return {lines for lines in self.reported("barrier") if lines <= on_the_vector_pipe}

    def describe(self, problem):
        listing = "\n".join(f"{number:3} {line}" for number, line in enumerate(self.kernel.text.splitlines(), 1))
        return f"seed {self.seed}, --blocks {self.kernel.blocks} --cores {self.kernel.cores}: {problem}\n{listing}"


def judge(kernel):
    return Oracle(expand(kernel.text, kernel.blocks, {}, kernel.cores)).judge()


def findings_of(kernels, folder):
    """One sweep runs them all, to spare a process for each."""
    rows = ["name,program,blocks,cores"]
    for seed, kernel in enumerate(kernels):
        (folder / f"{seed}.tile").write_text(kernel.text)
        rows.append(f"seed {seed},{seed}.tile,{kernel.blocks},{kernel.cores}")
    (folder / "kernels.csv").write_text("\n".join(rows) + "\n")
    done = cubesim("sweep", folder / "kernels.csv", "--threads", 1, "--json", "-", status=None)
    assert done.returncode in (0, 1), done.stderr[-3000:]
    return [row.get("findings", []) for row in json.loads(done.stdout)["rows"]]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    kernels = [draw(seed) for seed in range(DRAWS)]
    findings = findings_of(kernels, tmp_path_factory.mktemp("kernels"))
    drawn = [Case(seed, kernel, judge(kernel), findings[seed]) for seed, kernel in enumerate(kernels)]
    # Where two pipes vie for one cross flag's counter, timing picks the outcome, so the kernel must be told just that.
    contested = [case for case in drawn if case.verdict.contested]
    check_all(contested, lambda case: not {"flag", "deadlock", "race"} & {one["kind"] for one in case.findings}
              and "a contested counter passes")
    decided = [case for case in drawn if not case.verdict.contested]
    check_all(decided, lambda case: [one for one in case.findings if "only timing says" in one["message"]])
    assert len(decided) > 0.9 * DRAWS
    return decided


def check_all(cases, problem_of):
    problems = sorted((case.describe(problem) for case in cases if (problem := problem_of(case))), key=len)
    assert not problems, f"{len(problems)} of {len(cases)} disagree. The shortest is {problems[0]}"


def mismatch(reported, true, must_report):
    """Repeats and symptoms may be folded away, so one true pair of lines stands for all."""
    if reported - true:
        return f"lines {[sorted(lines) for lines in reported - true]} are reported, but are in order"
    if true and must_report and not reported:
        return f"nothing is reported of lines {[sorted(lines) for lines in true]}"
    return None


def test_kernels_are_well_formed(cases):
    check_all(cases, lambda case: [each["message"] for each in case.findings if each["kind"] in MALFORMED])


def test_exactly_the_kernels_that_hang_deadlock(cases):
    def problem(case):
        return case.verdict.hangs != bool(case.reported("deadlock")) and f"the oracle says {case.verdict.name}"

    check_all(cases, problem)


def test_exactly_the_kernels_that_race_are_told_of_true_races(cases):
    check_all(cases, lambda case: mismatch(case.reported("race"), case.verdict.racing_lines, not case.verdict.hangs))


def test_dependent_vector_instructions_need_a_barrier_on_a2_alone(cases):
    def problem(case):
        unfenced = case.verdict.unfenced_lines if case.kernel.chip == "910b2" else set()
        return mismatch(case.vector_barriers(), unfenced, case.verdict.name == "harmless")

    check_all(cases, problem)


def verdict_counts(cases):
    return Counter(case.verdict.name for case in cases)


def test_clean_racing_and_hanging_kernels_are_all_common(cases):
    for name in ("harmless", "race", "hang"):
        assert verdict_counts(cases)[name] > len(cases) / 8, name


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_occurs_with_each_verdict(cases, feature):
    assert len(verdict_counts(case for case in cases if re.search(feature, case.kernel.text))) == 3


def test_more_blocks_than_cores_occur_with_each_verdict(cases):
    assert len(verdict_counts(case for case in cases if case.kernel.blocks > 2 * case.kernel.cores)) == 3


@pytest.mark.parametrize("kind", KINDS_OF_RACE)
def test_each_kind_of_race_occurs(cases, kind):
    assert any(KINDS_OF_RACE[kind](race) for case in cases if not case.verdict.hangs for race in case.verdict.races)


def test_missing_vector_barriers_occur_on_both_chips(cases):
    unfenced = [case for case in cases if case.verdict.unfenced_lines and case.verdict.name == "harmless"]
    assert {case.kernel.chip for case in unfenced} == {"910b2", "950pr"}
