"""What pages and commands call. Reading stored runs imports neither torch nor transformers."""

from typing import Any

import pandas as pd

from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.jobs.analyses import plan
from stereoviz.jobs.execute import run_in_foreground
from stereoviz.runs import store
from stereoviz.runs.head_values import Metric
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.specs import Spec
from stereoviz.runs.workspace import Watcher

Result = ProbeResult


def compute(spec: Spec, watcher: Watcher | None = None) -> Result:
    """Run a request in this process, or return the stored result of an identical one."""
    return result_of(run_in_foreground(plan(spec), watcher))


def resume(run_id: str, watcher: Watcher | None = None) -> Result:
    return result_of(run_in_foreground(store.get(run_id).manifest, watcher))


def show(run_id: str) -> Result:
    return result_of(store.get(run_id))


def result_of(run: store.Run) -> Result:
    return ProbeResult(run, run.manifest.spec, run.arrays())


def run_summary(run: store.Run) -> dict[str, Any]:
    state, spec = run.state(), run.manifest.spec
    return {
        "id": run.id,
        "kind": run.kind,
        "model": spec.model,
        "data": spec.data_name,
        "status": state.status,
        "shipped": run.shipped,
        "progress": state.fraction,
        "cause": state.cause,
        "command": run.manifest.command,
    }


def data_summary(name: str) -> dict[str, Any]:
    corpus = corpora.load_corpus(name)
    rows = corpus.frame()
    return {
        "title": corpora.describe(name).title,
        "rows": len(rows),
        "positives": int(rows["label"].sum()),
        "skipped": corpus.skipped,
        "splits": rows["split"].value_counts().to_dict(),
        "caveat": corpora.describe(name).caveat,
    }


def top_texts(result: ProbeResult, head: int, metric: Metric, count: int = 8) -> pd.DataFrame:
    """Runs store row numbers only, so this reads (and may download) the data set."""
    rows, _ = corpora.read_frame(result.spec.data)
    if corpora.fingerprint(rows) != result.run.manifest.data_hash:
        raise UserError("The data set has changed since this run, so its texts cannot be shown.")
    return result.top_texts(head, metric, count).join(rows["text"], on="row")
