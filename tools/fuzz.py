"""Fuzzes each reader in turn, starting from our own examples and stored files.

Usage: fuzz.py BUILD [SECONDS [READER...]]. Inputs that fail are left in BUILD/faults.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SEEDS = {
    "tile": "*.tile", "pb": "*.pb", "pto": "*.pto", "hlo": "*.hlo", "mlir": "*.mlir", "npy": "*.npy",
    "safetensors": "*.safetensors", "csv": "*.csv", "textproto": "*.textproto", "suite": "suite.yaml",
    "yaml": "tensile.yaml", "chain": "chain.yaml", "json": "deepseek-v3.json",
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
            [build / "tests" / "fuzz", corpus, f"-max_total_time={seconds}", "-timeout=25", "-max_len=6000",
             f"-artifact_prefix={faults}/{reader}-"],
            env={**os.environ, "CUBESIM_READER": reader}, cwd=build / "corpus", stdout=output, stderr=output,
        )
    outcome = log.read_text(errors="replace").splitlines()[-1] if status == 0 else f"FAULT, see {log}"
    print(f"{reader}: {outcome}", flush=True)
    return status == 0


def main() -> None:
    build, seconds = Path(sys.argv[1]).resolve(), (sys.argv[2:] or ["300"])[0]
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        clean = list(pool.map(lambda reader: fuzz(build, seconds, reader), sys.argv[3:] or SEEDS))
    sys.exit(0 if all(clean) else 1)


if __name__ == "__main__":
    main()
