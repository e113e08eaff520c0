"""Time and peak memory of `stereoviz probe` on some texts, and on ten times as many.

    python -m benchmarks.scale > benchmarks/scale.json

It takes about 3 minutes on two quiet cores. Every held-out text is in the game.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.games import MINILM, timed
from stereoviz.data import crows

PAIRS = (150, 1500)


def probe(pairs: int, folder: Path) -> dict[str, float]:
    """In a process of its own, so that the peak is this run's."""
    table = folder / f"{pairs}.csv"
    crows.read_pairs().head(pairs).to_csv(table)
    options = ["--model", MINILM, "--data", str(table), "--samples=8", f"--max-texts={pairs}"]
    command = [sys.executable, "-m", "stereoviz", "probe", *options, "--json"]
    environment = os.environ | {"STEREOVIZ_HOME": str(folder)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed, seconds = timed(process.stdout.read)
        usage = os.wait4(process.pid, 0)[2]
    result = json.loads(printed)
    return {
        "texts": 2 * pairs,
        "game_texts": result["texts"],
        "seconds": seconds,
        "sampling_seconds": result["sampling_seconds"],
        "peak_mb": usage.ru_maxrss / 1000,  # Linux counts in kB
    }


def main() -> None:
    with TemporaryDirectory() as folder:
        small, large = (probe(pairs, Path(folder)) for pairs in PAIRS)
    ratios = {name: large[name] / small[name] for name in small}
    print(json.dumps({"small": small, "large": large, "ratio": ratios}, indent=1))


if __name__ == "__main__":
    main()
