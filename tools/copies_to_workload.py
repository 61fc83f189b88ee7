"""Turns the whole-chip rows of a table of published copy timings into a workload for examples/copy.tile.

Usage: copies_to_workload.py copies.csv > workload.csv
"""

import csv
import re
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent.parent / "examples" / "copy.tile"
CHIPS = {"910B1": ("910b1", 24), "950": ("950pr", 32)}


def workload_row(copy: dict[str, str]) -> dict[str, object]:
    rows, cols, height, width = re.findall(r"\d+", copy["variant"].removesuffix("; ND2NZ"))
    note = copy["note"]
    slices = 4 if "sliced" in note else 1
    repeats = 4 if "4 times" in note else 1
    sharing = 1 if "same order" in note else 2 if "staggered" in note else 0
    chip, cores = CHIPS[copy["chip"]]
    kernel = "to_l1" if copy["path"] == "GM->L1" else "to_ub"
    kind = ("", " together", " staggered")[sharing] + " x4" * (repeats > 1) + " sliced" * (slices > 1)
    return {
        "name": f"{chip} {kernel} {rows}x{cols} by {height}x{width}{kind}",
        "chip": chip,
        "program": PROGRAM,
        "kernel": kernel,
        "blocks": cores,
        "arg": f"rows={rows} cols={cols} height={height} width={width} "
        f"slices={slices} repeats={repeats} sharing={sharing}",
        "measured_us": copy["duration_us"],
    }


def main() -> None:
    with open(sys.argv[1], encoding="utf-8", newline="") as table:
        rows = [workload_row(copy) for copy in csv.DictReader(table) if copy["variant"].startswith("whole chip")]
    writer = csv.DictWriter(sys.stdout, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
