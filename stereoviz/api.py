"""What pages and commands call. Reading stored runs imports neither torch nor transformers."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from stereoviz.cues import explanation, verdicts
from stereoviz.cues.catalogue import Catalogue
from stereoviz.data import benchmarks, corpora
from stereoviz.errors import UserError
from stereoviz.figures import cue_tables
from stereoviz.figures.model_card import model_card
from stereoviz.figures.titles import run_title
from stereoviz.jobs.execute import run_in_foreground
from stereoviz.jobs.planning import plan
from stereoviz.models import checkpoints
from stereoviz.runs import store
from stereoviz.runs.agreement import Agreement
from stereoviz.runs.benchmark_results import PruneResult, ScoreResult, TransferResult
from stereoviz.runs.companion_results import AblateResult, SentimentResult
from stereoviz.runs.detect_result import DetectResult
from stereoviz.runs.glue_result import GlueResult
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.probes import finished_probe
from stereoviz.runs.sheets import Comparison, stored_scores
from stereoviz.runs.specs import (
    AblateSpec,
    Benchmark,
    DetectSpec,
    GlueSpec,
    ProbeSpec,
    PruneSpec,
    ScoreSpec,
    SentimentSpec,
    Spec,
    TransferSpec,
    VerifySpec,
    WordsSpec,
)
from stereoviz.runs.verify_result import VerifyResult
from stereoviz.runs.words_result import WordsResult
from stereoviz.runs.workspace import Watcher

Result = (
    ProbeResult
    | ScoreResult
    | PruneResult
    | TransferResult
    | GlueResult
    | DetectResult
    | SentimentResult
    | AblateResult
    | VerifyResult
    | WordsResult
)
Kind = TypeVar("Kind")
Explainer = Callable[[str], explanation.Explanation]


def compute(spec: Spec, watcher: Watcher | None = None) -> Result:
    """Run a request in this process, or return the stored result of an identical one."""
    return result_of(run_in_foreground(plan(spec), watcher))


def resume(run_id: str, watcher: Watcher | None = None) -> Result:
    return result_of(run_in_foreground(store.get(run_id).manifest, watcher))


def show(run_id: str) -> Result:
    return result_of(store.get(run_id))


def result_of(run: store.Run) -> Result:
    spec, arrays = run.manifest.spec, run.arrays()
    match spec:
        case ProbeSpec():
            return ProbeResult(run, spec, arrays)
        case ScoreSpec():
            return ScoreResult(run, spec, arrays)
        case PruneSpec():
            return PruneResult(run, spec, arrays)
        case TransferSpec():
            return TransferResult(run, spec, arrays)
        case GlueSpec():
            return GlueResult(run, spec, arrays)
        case DetectSpec():
            return DetectResult(run, spec, arrays)
        case SentimentSpec():
            return SentimentResult(run, spec, arrays)
        case AblateSpec():
            return AblateResult(run, spec, arrays)
        case VerifySpec():
            return VerifyResult(run, spec, arrays)
        case WordsSpec():
            return WordsResult(run, spec, arrays)


def compare(run_id: str, other_id: str) -> Agreement:
    return Agreement(probe_result(finished_probe(run_id)), probe_result(finished_probe(other_id)))


def result_as(run: store.Run, kind: type[Kind]) -> Kind:
    result = result_of(run)
    assert isinstance(result, kind)
    return result


def words_result(run: store.Run) -> WordsResult:
    return result_as(run, WordsResult)


def detect_result(run: store.Run) -> DetectResult:
    return result_as(run, DetectResult)


def explainer(detectors: Sequence[str] = (), data: str | None = None) -> Explainer:
    """Explains texts with the named runs, and with the data set's defaults for an unnamed side."""
    catalogue = Catalogue()
    masking, attention = catalogue.sides(detectors, data)
    return partial(explanation.explain, masking=masking, attention=attention, catalogue=catalogue)


def explained_row(text: str, explain: Explainer) -> dict[str, object]:
    """A text that cannot be judged keeps its row, with the reason."""
    try:
        verdicts.checked(text)
    except UserError as error:
        return {"text": text, "note": str(error)}
    return {"text": text} | cue_tables.file_row(explain(text))


def probe_result(run: store.Run) -> ProbeResult:
    return result_as(run, ProbeResult)


def checked_result(run: store.Run) -> ScoreResult | TransferResult | GlueResult:
    result = result_of(run)
    assert isinstance(result, ScoreResult | TransferResult | GlueResult)
    return result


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
        "positive_label": corpora.describe(name).classes[1],
        "skipped": corpus.skipped,
        "splits": rows["split"].value_counts().to_dict(),
        "caveat": corpora.describe(name).caveat,
    }


def preflight(model: str, head_from: str | None = None) -> dict[str, Any]:
    from stereoviz.models.loading import load_with_heads  # imports torch
    from stereoviz.models.preflight import inspect

    ref = checkpoints.resolve(model)
    found = inspect(load_with_heads(ref, checkpoints.resolve(head_from) if head_from else None))
    return {
        "model": model,
        "family": ref.family,
        **ref.shape.model_dump(),
        "lm_head": found.lm_head,
        "next_sentence_head": found.next_sentence_head,
        "benchmarks": list(found.benchmarks),
        "default_benchmark": found.default_benchmark,
    }


def export(model: ModelRef, heads: Sequence[str], out: Path) -> Path:
    """Write a checkpoint with these heads zeroed, and a card with the mask's stored scores."""
    if not heads:
        raise UserError("Name at least one head to prune, such as --prune 9.3,11.0.")
    heads, out = model.shape.canonical(heads), out.expanduser().resolve()
    from stereoviz.models.export import export as write  # imports torch

    write(model, heads, out, model_card(model, heads))
    return out


def top_texts(result: ProbeResult, head: int, count: int = 8) -> pd.DataFrame:
    return with_texts(result, result.top_texts(head, count))


def with_texts(result: ProbeResult | DetectResult, table: pd.DataFrame) -> pd.DataFrame:
    """Runs store row numbers only, so this reads (and may download) the data set."""
    rows, _ = corpora.read_frame(result.spec.data)
    if corpora.fingerprint(rows) != result.run.manifest.data_hash:
        raise UserError("The data set has changed since this run, so its texts cannot be shown.")
    return table.join(rows["text"], on="row")


def item_scores(result: ScoreResult) -> pd.DataFrame:
    """Each item's sentences, with a log-scale score column for each."""
    benchmark, sheet = result.spec.benchmark, result.sheet
    items = benchmarks.read_items(benchmark).loc[sheet.rows]
    columns = [f"{option}_score" for option in benchmarks.options(benchmark)]
    items[columns] = sheet.scores[0]
    return items.drop(columns="target") if benchmark == "crows" else items


def flipped_items(benchmark: Benchmark, comparison: Comparison) -> pd.DataFrame:
    return comparison.flips().join(benchmarks.read_items(benchmark))


def stored_comparison(curve: PruneResult, mask: np.ndarray) -> Comparison | None:
    """The full model against this mask on the curve's items, if any finished run measured it."""
    scores = curve.report.under(mask)
    if scores is None:
        known = stored_scores(curve.run.manifest, curve.spec.benchmark, curve.report.rows)
        scores = known.get(mask.tobytes())
    return None if scores is None else curve.compare(scores)


def checks_of(kind: str, heads: Sequence[str], like: ModelRef) -> list[store.Run]:
    """Transfer or GLUE runs of this mask, on any model of the same shape."""
    return [
        run
        for run in store.scan()[0]
        if isinstance(spec := run.manifest.spec, TransferSpec | GlueSpec)
        and (run.kind, spec.prune) == (kind, tuple(heads))
        and run.manifest.model.shape.size == like.shape.size
    ]


def browsable(kind: str) -> list[store.Run]:
    """Finished runs as a page offers them: the shipped ones, then the user's newest.

    The paper's main model and its own data set lead, and the rest go by title.
    """

    def place(run: store.Run) -> tuple[bool, bool, str]:
        spec = run.manifest.spec
        return (
            spec.model != "bert-base-uncased",
            spec.data_name != "implicit",
            run_title(run).casefold(),
        )

    runs = store.finished(kind)
    shipped = sorted((run for run in runs if run.shipped), key=place)
    return shipped + [run for run in runs if not run.shipped]
