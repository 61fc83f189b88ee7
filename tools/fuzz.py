"""Fuzzes each reader in turn, starting from our own examples and stored files.

Usage: fuzz.py BUILD [SECONDS [READER...]]. SECONDS are of CPU time. Inputs that fail are left in BUILD/faults.
"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SEEDS = {
    "vector.pto": "pto/*.pto", "chain": "chain.yaml", "json": "models/*.json", "profile.csv": "kernel_details.csv",
    "expect": "expectations/*.txt", "tile": "*.tile", "pb": "*.pb", "pto": "inputs/*.pto", "hlo": "*.hlo",
    "mlir": "*.mlir", "npy": "*.npy", "safetensors": "*.safetensors", "csv": "[lw]*.csv", "textproto": "*.textproto",
    "suite": "suite.yaml", "yaml": "tensile.yaml",
}


def fuzz(build: Path, seconds: str, reader: str) -> bool:
    corpus, faults = build / "corpus" / reader, build / "faults"
    for folder in (corpus, faults):
        folder.mkdir(parents=True, exist_ok=True)
    for source in ("examples", "tests/stored"):
        for seed in (ROOT / source).rglob(SEEDS[reader]):
            shutil.copy(seed, corpus / f"{seed.parent.name}-{seed.name}")
    # The seed chain names this program.
    shutil.copy(ROOT / "tests/stored/v1/chain/rows.tile", build / "corpus")
    log = build / f"{reader}.log"
    with log.open("w") as output:
        status = subprocess.call(
            [build / "tests" / "fuzz", corpus, "-timeout=0", "-print_final_stats=1",
             f"-artifact_prefix={faults}/{reader}-"],
            env={**os.environ, "CUBESIM_READER": reader, "CUBESIM_CPU_SECONDS": seconds},
            cwd=build / "corpus", stdout=output, stderr=output,
        )
    inputs = re.findall(r"number_of_executed_units: *(\d+)", log.read_text(errors="replace"))
    outcome = f"{inputs[-1]} inputs" if status == 0 else f"FAULT, see {log}"
    print(f"{reader}: {outcome}", flush=True)
    return status == 0


def main() -> None:
    build, seconds = Path(sys.argv[1]).resolve(), (sys.argv[2:] or ["300"])[0]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        clean = list(pool.map(lambda reader: fuzz(build, seconds, reader), sys.argv[3:] or SEEDS))
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
