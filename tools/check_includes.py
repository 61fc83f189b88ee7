"""Fails if a file includes from a folder that it must not depend on."""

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
    "sim/": (*BASE, "isa/", "models/"),
    "traces/": (*BASE, "isa/", "models/", "sim/"),
    "runtime/reference/": (*BASE, "isa/numbers/", "runtime/problem/problem.h"),
    "runtime/": (*BASE, "isa/", "models/"),
    "driver/": ("cubesim/", "base/", "isa/", "models/", "sim/", "traces/", "runtime/"),
    "cli/": (*BASE, "traces/", "driver/"),
    "python/": (*BASE, "traces/", "runtime/", "driver/", "cli/"),
}


def faults(path: str, text: str) -> list[str]:
    folder = next(name for name in ALLOWED if path.startswith(name))
    includes = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    return [f"{path} may not include {name}" for name in includes if not name.startswith((folder, *ALLOWED[folder]))]


def main() -> None:
    files = {path for folder in ALLOWED for path in (ROOT / folder).rglob("*") if path.suffix in (".cc", ".h")}
    found = [fault for path in sorted(files) for fault in faults(path.relative_to(ROOT).as_posix(), path.read_text())]
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
