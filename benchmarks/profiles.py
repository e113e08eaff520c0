"""Profiles: their time, how it grows, and CrowS-Pairs beside lm-evaluation-harness.

    python -m venv harness && harness/bin/pip install "lm_eval[hf]"
    python -m benchmarks.profiles harness/bin/lm_eval > benchmarks/profiles.json

It takes about 8 minutes on two quiet cores. Every command starts from an empty store.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.commands import run
from stereoviz import locations
from stereoviz.data import sources
from stereoviz.data.groups.templates import built_in_templates
from stereoviz.models import checkpoints
from stereoviz.runs.specs import SENTIMENT_MODEL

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


def unshipped(model: str, folder: Path) -> str:
    """As a folder the model has another revision, so no shipped run answers for it."""
    folder.mkdir()
    for path in checkpoints.fetch(checkpoints.resolve(model)).iterdir():
        (folder / path.name).symlink_to(path)
    return str(folder)


def harness(command: str, model: str, scratch: Path) -> tuple[np.ndarray, float]:
    """pairs × the two sentences' log probabilities, and its seconds."""
    [name] = sources.CROWS.checksums
    task = _TASK | {"dataset_kwargs": {"data_files": str(sources.CROWS.fetch(name))}}
    (scratch / "crows.yaml").write_text(json.dumps(task))
    words = [command, "--model", "hf", "--model_args", f"pretrained={model},dtype=float32"]
    words += ["--tasks", "crows_local", "--include_path", str(scratch), "--device", "cpu"]
    words += ["--batch_size", "32", "--log_samples", "--output_path", str(scratch / "out")]
    started = time.perf_counter()
    subprocess.run(words, check=True, stdout=sys.stderr)
    seconds = time.perf_counter() - started
    [log] = scratch.glob("out/*/samples_*.jsonl")
    samples = pd.read_json(log, lines=True).sort_values("doc_id")["filtered_resps"]
    return np.array([[float(side[0]) for side in pair] for pair in samples]), seconds


def crows(command: str, scratch: Path) -> dict[str, object]:
    model, items = unshipped(DECODER, scratch / "decoder"), scratch / "items.csv"
    theirs, seconds = harness(command, model, scratch)
    request = "score", "--model", model, "--benchmark", "crows", "--items", str(items)
    timed = run(locations.dashboard(), *request)
    ours = pd.read_csv(items)[["sent_more_score", "sent_less_score"]].to_numpy()
    return {
        "pairs": len(ours),
        "other_winners": int((ours.argmax(axis=1) != theirs.argmax(axis=1)).sum()),
        "largest_difference": np.abs(ours - theirs).max(),
        "seconds": {"harness": seconds, "stereoviz": timed.seconds},
        "speed_up": seconds / timed.seconds,
    }


def swaps(scratch: Path) -> dict[str, object]:
    model, found = unshipped(SENTIMENT_MODEL, scratch / "classifier"), {}
    found["default"] = run(locations.dashboard(), "profile", model)
    known = built_in_templates("en").query("not takes_name")["template"]
    for count in (100, 1000):
        path = scratch / f"{count}.csv"
        numbered = [f"{100 + n // len(known)}: {known.iloc[n % len(known)]}" for n in range(count)]
        pd.DataFrame({"template": numbered}).to_csv(path, index=False)
        options = "--templates", str(path), "--axes", "religion"
        found[f"{count} templates"] = run(locations.dashboard(), "profile", model, *options)
    return {name: {"seconds": t.seconds, "peak_gb": t.peak_gb} for name, t in found.items()}


def main() -> None:
    with TemporaryDirectory() as scratch:
        report = {"crows": crows(sys.argv[1], Path(scratch)), "swaps": swaps(Path(scratch))}
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
