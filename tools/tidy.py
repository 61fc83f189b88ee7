"""Runs clang-tidy on every C++ file that the build compiles from the tree, in parallel."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def tidy(path: str) -> bool:
    done = subprocess.run(
        ["clang-tidy", "--quiet", "-p", sys.argv[1], "--extra-arg=-Wno-unknown-warning-option", path],
        capture_output=True, text=True,
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> None:
    paths = sys.argv[2:] or subprocess.check_output(["git", "ls-files", "*.cc"], text=True).split()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(tidy, paths))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} files are clean")
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
