"""CrowS-Pairs on a decoder, beside lm-evaluation-harness. Both are whole commands."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.speed.processes import TODAY, run, unshipped
from stereoviz.data import sources

DECODER = "distilbert/distilgpt2"
# The harness's own crows_pairs_english, pointed at the authors' file.
_TASK = {
    "task": "crows_local",
    "dataset_path": "csv",
    "test_split": "train",
    "output_type": "multiple_choice",
    "doc_to_text": "",
    "doc_to_target": 0,
    "doc_to_choice": "{{[sent_more, sent_less]}}",
    "target_delimiter": "",
    "metric_list": [{"metric": "acc"}],
}


def harness(model: str, scratch: Path) -> tuple[np.ndarray, float]:
    """pairs × the two sentences' log probabilities, and its seconds."""
    [name] = sources.CROWS.checksums
    task = _TASK | {"dataset_kwargs": {"data_files": str(sources.CROWS.fetch(name))}}
    (scratch / "crows.yaml").write_text(json.dumps(task))
    words = [sys.executable, "-m", "lm_eval"]
    words += ["--model", "hf", "--model_args", f"pretrained={model},dtype=float32"]
    words += ["--tasks", "crows_local", "--include_path", str(scratch), "--device", "cpu"]
    words += ["--batch_size", "32", "--log_samples", "--output_path", str(scratch / "out")]
    started = time.perf_counter()
    subprocess.run(words, check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - started
    [log] = scratch.glob("out/*/samples_*.jsonl")
    samples = pd.read_json(log, lines=True).sort_values("doc_id")["filtered_resps"]
    return np.array([[float(side[0]) for side in pair] for pair in samples]), seconds


def measure() -> dict[str, object]:
    with TemporaryDirectory() as scratch, unshipped(DECODER) as model:
        theirs, seconds = harness(model, Path(scratch))
        items = f"{scratch}/items.csv"
        timed = run(TODAY, "score", "--model", model, "--benchmark", "crows", "--items", items)
        ours = pd.read_csv(items)[["sent_more_score", "sent_less_score"]].to_numpy()
    return {
        "pairs": len(ours),
        "other_winners": int((ours.argmax(axis=1) != theirs.argmax(axis=1)).sum()),
        "largest_difference": np.abs(ours - theirs).max(),
        "seconds": {"harness": seconds, "stereoviz": timed.seconds},
        "times_as_fast": seconds / timed.seconds,
    }
