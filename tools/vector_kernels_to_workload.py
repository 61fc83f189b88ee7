"""Turns the add and GELU rows of a table of published vector kernels into a workload for the examples that stream.

The rows that add with scalar code are left out: they set `scalar_ub_cycles`, and take 400 million steps.

Usage: vector_kernels_to_workload.py vector_kernels.csv > workload.csv
"""

import csv
import re
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
ELEMENTS = 8192 * 8192


def number_before(words: str, text: str) -> str:
    return str(re.findall(rf"(\d+) (?:{words})", text)[0])


def workload_row(kernel: dict[str, str]) -> dict[str, object]:
    what = kernel["what"]
    arguments = f"n={ELEMENTS}"
    if what.startswith("add"):
        arguments += f" piece={number_before('elements', what)} buffers={1 + ('two buffers' in what)}"
        arguments += f" bypass={int('bypassed' in what)}"
    return {
        "name": f"{kernel['chip']} {'; '.join(what.split('; ')[:2])}",
        "chip": kernel["chip"],
        "program": EXAMPLES / ("stream_add.tile" if what.startswith("add") else "stream_gelu.tile"),
        "blocks": number_before("vector cores|blocks", what),
        "arg": arguments,
        "set": "ub_kib=256" if kernel["chip"] == "950pr" else "",  # the originals use all of it
        "sync": "ideal",  # the originals have flags placed by hand
        "measured_us": kernel["measured_us"],
    }


def main() -> None:
    with open(sys.argv[1], encoding="utf-8", newline="") as table:
        kernels = [row for row in csv.DictReader(table) if row["what"].startswith(("add", "GELU"))]
    rows = [workload_row(kernel) for kernel in kernels if "scalar loop" not in kernel["what"]]
    writer = csv.DictWriter(sys.stdout, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)


if __name__ == "__main__":
    main()
