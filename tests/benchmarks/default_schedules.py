"""Holds the default schedule to `tune` on seeded shapes, and to itself on smaller chips.

Usage: default_schedules.py CUBESIM [SEED [SHAPES [SECONDS]]]
"""

import json
import math
import random
import statistics
import subprocess
import sys
import time

BOTH = ["f16", "bf16", "s8", "f32", "s8 --out-dtype bf16 --token-scales {m} --quant-scales {n}",
        "bf16 --b-dtype s4 --weight-scales {n}"]
TYPES = {"910b2": BOTH, "950pr": [*BOTH, "e4m3", "e4m3 --mx", "e2m1 --mx"]}
SMALLER = {
    "half the L1": {"910b2": "--set l1_kib=256", "950pr": "--set l1_kib=256"},
    "a quarter of the L2": {"910b2": "--set l2_mib=48", "950pr": "--set l2_mib=32"},
    "three quarters of the cores": {"910b2": "--cores 18", "950pr": "--cores 24"},
}


def draw(rng: random.Random) -> tuple[str, str]:
    def extent(least: int, most: int) -> int:
        size = round(math.exp(rng.uniform(math.log(least), math.log(most))))
        return size if size < 128 or rng.random() < 0.4 else size // 128 * 128

    chip = rng.choice(sorted(TYPES))
    dtype = rng.choice(TYPES[chip])
    m, n, k = extent(1, 4096), extent(64, 8192), extent(64, 8192)
    if "--mx" in dtype or "s4" in dtype:
        n, k = n // 64 * 64, k // 64 * 64
    more = " --trans-b" * (rng.random() < 0.5) + f" --batch {rng.randint(2, 12)}" * (rng.random() < 0.15 and m < 1024)
    return chip, f"--chip {chip} --dtype {dtype.format(m=m, n=n)} --m {m} --n {n} --k {k}{more}"


def time_us(binary: str, command: str) -> float:
    return float(json.loads(subprocess.check_output([binary, *command.split(), "--json", "-"]))["time_us"])


def choosing_over_allowance(binary: str, flags: str) -> float:
    """The allowance is the time of the run with its schedule given, or 20 ms."""
    def seconds(command: str) -> float:
        start = time.perf_counter()
        subprocess.check_output([binary, *command.split()])
        return time.perf_counter() - start

    command = f"matmul {flags} --timing-only --json -"
    schedule = json.loads(subprocess.check_output([binary, *command.split()]))["schedule"]
    chosen, given = (min(seconds(f"{command} {more}") for _ in range(3)) for more in ("", schedule))
    return (chosen - given) / max(given, 0.02)


def summarise(title: str, ratios: dict[str, float]) -> None:
    worst = max(ratios, key=lambda flags: ratios[flags])
    mean = statistics.mean(ratios.values())
    print(f"{title}: {mean:.3f} on average, {ratios[worst]:.3f} at worst ({worst})", flush=True)


def main() -> None:
    binary, seed, count, seconds = sys.argv[1:] + ["", "1", "100", "3"][len(sys.argv) - 1:]
    rng = random.Random(int(seed))
    shapes = [draw(rng) for _ in range(int(count))]
    default = {flags: time_us(binary, f"matmul {flags} --timing-only") for _, flags in shapes}
    summarise("Choosing over its allowance", {flags: choosing_over_allowance(binary, flags) for _, flags in shapes})
    summarise("The default's time over tune's", {
        flags: default[flags] / time_us(binary, f"tune {flags} --budget {seconds}") for _, flags in shapes})
    for title, changes in SMALLER.items():
        summarise(f"The default's time over that with {title}", {
            flags: default[flags] / time_us(binary, f"matmul {flags} --timing-only {changes[chip]}")
            for chip, flags in shapes})


if __name__ == "__main__":
    main()
