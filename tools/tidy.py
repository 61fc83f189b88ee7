"""Runs clang-tidy on every C++ file that the build compiles from the tree, in parallel.

Usage: tidy.py BUILD_FOLDER [FILE...]
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(path: str) -> bool:
    done = subprocess.run(
        ["clang-tidy", "--quiet", "-p", sys.argv[1], "--config-file=.clang-tidy",
         "--extra-arg=-Wno-unknown-warning-option", path],
        capture_output=True, text=True,
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def units(build: Path) -> list[str]:
    """A folder's files are one unit, as they are for the compiler. Of what the build writes, only those are ours."""
    files = [Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())]
    return sorted({str(file) for file in files if file.parent.name == "Unity" or not file.is_relative_to(build)})


def main() -> None:
    paths = sys.argv[2:] or units(Path(sys.argv[1]).resolve())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(tidy, paths))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} units are clean")
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
