"""Fails if a file includes from a layer that it must not depend on, or if the rooms of a folder include each other.

A folder's rooms are its subfolders, and its loose files taken together.
"""

import graphlib
import itertools
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BASE = ("cubesim/error.h", "cubesim/export.h", "base/")
# What each folder may include besides itself. The first match applies.
ALLOWED = {
    "include/": ("cubesim/",),
    "base/": BASE,
    "isa/": BASE,
    "models/": (*BASE, "isa/"),
    "sim/": (*BASE, "isa/", "models/", "kernel_headers/cubesim/boundary.h"),
    "traces/": (*BASE, "isa/", "models/", "sim/"),
    "runtime/reference/": (*BASE, "isa/numbers/", "runtime/problem/problem.h"),
    "runtime/": (*BASE, "isa/", "models/"),
    "driver/": ("cubesim/", "base/", "isa/", "models/", "sim/", "traces/", "runtime/"),
    "cli/": (*BASE, "traces/", "driver/"),
    "python/": (*BASE, "traces/", "runtime/", "driver/", "cli/"),
}


def layer_faults(path: str, includes: list[str]) -> list[str]:
    folder = next(name for name in ALLOWED if path.startswith(name))
    return [f"{path} may not include {name}" for name in includes if not name.startswith((folder, *ALLOWED[folder]))]


def rooms_of(path: str) -> list[str]:
    """The rooms that hold a file, outermost first: a/b/c.h is in a/, in a/b/ and in a/b/*."""
    folders = list(itertools.accumulate(f"{part}/" for part in path.split("/")[:-1]))
    return [*folders, f"{folders[-1]}*"] if folders else []


def room_cycles(includes: dict[str, list[str]]) -> list[str]:
    # For each room, the rooms beside it that it uses, with one include as evidence.
    uses: dict[str, dict[str, str]] = {}
    for path, names in includes.items():
        for name in names:
            for user, used in zip(rooms_of(path), rooms_of(name)):
                if user != used:
                    uses.setdefault(user, {}).setdefault(used, f"{path} includes {name}")
                    break
    faults: list[str] = []
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return faults
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        # Taking these out lets the next round find another cycle.
        evidence = [uses[user].pop(used) for user, used in itertools.pairwise(cycle)]
        faults.append("\n  ".join([f"a cycle: {' -> '.join(cycle)}", *evidence]))


def main() -> None:
    files = {path for folder in ALLOWED for path in (ROOT / folder).rglob("*") if path.suffix in (".cc", ".h")}
    includes = {
        path.relative_to(ROOT).as_posix(): re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        for path in sorted(files)
    }
    faults = [fault for path, names in includes.items() for fault in layer_faults(path, names)]
    sys.exit("\n".join(faults + room_cycles(includes)) or 0)


if __name__ == "__main__":
    main()
