"""Holds the verdict and the advice to experiments, on seeded kernels and schedules.

Usage: advice.py CUBESIM [SEED [COUNT]]
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# The words of a verdict for each part, and the field that speeds it up.
PARTS = {"the cube": "cube_speed", "MTE2": "mte2_speed", "MTE1": "mte1_speed", "the fixpipe": "fixpipe_speed",
         "MTE3": "mte3_speed", "the vector unit": "vector_speed", "the scalar unit": "scalar_speed",
         "the vector cores' scalar": "scalar_speed", "HBM": "hbm_gbps", "L2's lines": "shared_line_cycles",
         "L2": "l2_gbps"}


def draw(rng: random.Random) -> str:
    m, n, k = (rng.choice([16, 128, 400, 1000, 2048, 3000]), rng.choice([256, 1000, 2048, 4096]),
               rng.choice([128, 500, 1024, 4096]))
    tiles = f"--tile-m {rng.choice([16, 64, 128])} --tile-n {rng.choice([32, 64, 128])}"
    schedule = f"{tiles} --buffers {rng.randint(1, 2)}"
    slots = f"--arg L1_SLOTS={rng.randint(1, 2)} --arg L0_SLOTS={rng.randint(1, 2)} --blocks {rng.choice([4, 8, 24])}"
    vector = f"--arg n={rng.choice([1, 4, 16]) << 20} --arg piece={rng.choice([256, 2048, 8192])}"
    command = rng.choice([
        f"matmul --m {m} --n {n} --k {k} --dtype {rng.choice(['f16', 'f32', 's8'])}",
        f"matmul --m {m} --n {n} --k {k} {schedule}",
        f"matmul --m {m} --n {n} --k {k} --trans-b --activation gelu",
        f"run {EXAMPLES}/gemm.tile --arg m={m} --arg n={n} --arg k={k} --arg TN={rng.choice([64, 256])}",
        f"run {EXAMPLES}/slow_gemm.tile --arg M=1024 --arg K={k // 16 * 16} --arg TM={rng.choice([64, 128])} {slots}",
        f"run {EXAMPLES}/stream_{rng.choice(['add', 'gelu'])}.tile {vector} --blocks {rng.choice([8, 48])}",
        f"run {EXAMPLES}/pto/flash_attention.pto --blocks {rng.choice([2, 8])} --arg S=1024",
    ])
    chip = "910b2" if "flash" in command else rng.choice(["910b2", "950pr"])
    return f"{command} --chip {chip} --l2 {rng.choice(['cold', 'warm'])} --timing-only"


def run(binary: str, command: str) -> Any:
    return json.loads(subprocess.check_output([binary, *command.split(), "--json", "-"]))


def doubled(binary: str, report: Any, field: str) -> str:
    lines = subprocess.check_output([binary, "chips", report["chip"]], text=True).splitlines()
    value = next((float(line.split()[1]) for line in lines if line.startswith(field + ":")), 1)
    return f"--set {field}={value / 2 if field.endswith('cycles') else value * 2} {report['schedule']}"


def named_field(verdict: str) -> str:
    named = verdict.split("The slowest part is ")[-1].removeprefix("bound by ")
    return next(field for words, field in PARTS.items() if named.startswith(words))


def cpu_seconds(binary: str, command: str) -> float:
    """The best of three."""
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(binary, command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return min(once() for _ in range(3))


def bare_seconds(binary: str, command: str) -> float:
    """As the one case of a suite, a run tries nothing by itself: no yardstick, no close call and no waits."""
    words = command.split()
    case: dict[str, Any] = {"program": words[1], "args": {}} if words[0] == "run" else {}
    for flag, value in zip(words, words[1:] + ["--"]):
        if flag == "--arg":
            case["args"].update([value.split("=")])
        elif flag.startswith("--"):
            case[flag[2:]] = True if value.startswith("--") else value
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as suite:
        json.dump({"cases": [case]}, suite)
        suite.flush()
        return cpu_seconds(binary, f"check {suite.name} --threads 1")


def main() -> None:
    binary, seed, count = sys.argv[1:] + ["", "1", "50"][len(sys.argv) - 1:]
    rng = random.Random(int(seed))
    right, faster, costs = 0, [], []
    for command in (draw(rng) for _ in range(int(count))):
        report = run(binary, f"{command} --what-if")
        cycles = {field: run(binary, f"{command} {doubled(binary, report, field)}")["cycles"]
                  for field in set(PARTS.values())}
        named = named_field(report["verdict"])
        right += cycles[named] == min(cycles.values())
        if cycles[named] > min(cycles.values()):
            best = min(cycles, key=lambda field: cycles[field])
            print(f"{named} gains {1 - cycles[named] / report['cycles']:.1%}, but {best} "
                  f"{1 - cycles[best] / report['cycles']:.1%}: {command}", flush=True)
        for entry in report["what_if"]:
            if report["verdict"].endswith(entry["change"]):
                # An edit to the kernel has no flags. The tests hold its time to that of the edited file.
                followed = run(binary, f"{command} {entry['flags']}") if "flags" in entry else entry
                faster.append(followed["time_us"] < report["time_us"])
        costs.append(cpu_seconds(binary, f"{command} --what-if") / bare_seconds(binary, command))
        if costs[-1] > 15:
            print(f"--what-if costs {costs[-1]:.1f} timing runs: {command}", flush=True)
    print(f"Doubling the part that the verdict names gains the most in {right} of {count}")
    print(f"The verdict's advice speeds up {sum(faster)} of the {len(faster)} that have any")
    print(f"--what-if costs {statistics.median(costs):.1f} bare runs at the median, and {max(costs):.1f} at most")


if __name__ == "__main__":
    main()
