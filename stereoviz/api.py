"""What pages and commands call. Reading stored runs imports neither torch nor transformers."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from stereoviz.data import classes, corpora, own_benchmarks, own_data, user_tables
from stereoviz.data.groups import real_text
from stereoviz.data.tables import Table, of_records
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.sheets import Comparison, stored_scores
from stereoviz.features import copies
from stereoviz.features.detectors import explanation
from stereoviz.features.detectors.panel import Panels
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.detectors.verdicts import checked
from stereoviz.features.fix.export import Export
from stereoviz.features.pair.result import PairResult
from stereoviz.features.pair.sentence import Pair, parse
from stereoviz.features.probe.agreement import Agreement
from stereoviz.features.probe.related import finished_probe
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.profile import baselines, exchange, inputs, ranking_inputs
from stereoviz.features.profile.kind import GroupProfile, with_tables
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.scoring.result import ScoreResult
from stereoviz.jobs import out_file, replaced, run_file
from stereoviz.jobs.execute import run_in_foreground
from stereoviz.kinds import KINDS, plan, run_title, view_of
from stereoviz.kinds import result_of as result_of
from stereoviz.models import checkpoints, memory, model_check, resident, timing
from stereoviz.present.tables import to_csv
from stereoviz.present.view import View
from stereoviz.report import notebook
from stereoviz.runs import store
from stereoviz.runs.files import write_atomically
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.result import Result as Result
from stereoviz.runs.specs import (
    NUMBER,
    BenchmarkColumns,
    Columns,
    GlueSpec,
    ProfileSpec,
    Spec,
    TransferSpec,
    listed_phrases,
)
from stereoviz.runs.workspace import Watcher, has_early, read_early
from stereoviz.subjects import function, prediction_file, sorts

if TYPE_CHECKING:
    from stereoviz.features.pair.compute import Reading

_OF_WORDS = ("words", "answers")
Explainer = Callable[[str], explanation.Explanation]
Result.notebook_html = notebook.render


def compute(spec: Spec, watcher: Watcher | None = None) -> Result:
    """Run a request in this process, or return the stored result of an identical one.

    spec: a request from `stereoviz.runs.specs`, whose fields are its command's options.
    watcher: is called with the run's state as it goes.
    """
    return result_of(run_in_foreground(plan(run_file.with_baseline_opened(spec)), watcher))


def resume(run_id: str, watcher: Watcher | None = None) -> Result:
    """Finish a run that was stopped, and return its result.

    run_id: from `stereoviz runs`.
    watcher: is called with the run's state as it goes.
    """
    return result_of(run_in_foreground(store.get(run_id).manifest, watcher))


def show(run_id: str) -> Result:
    """Return a finished run's result.

    run_id: from `stereoviz runs`, or a result's `summary()["id"]`.
    """
    return result_of(store.get(run_id))


def tables(result: Result) -> dict[str, pd.DataFrame]:
    """Return a result's tables by name. Each value has its 95% interval beside it.

    result: from `compute`, `profile` or `show`.
    """
    return {at + name: t for at, view in _with_parts(result) for name, t in view.tables().items()}


def figures(result: Result) -> dict[str, go.Figure]:
    """Return a result's Plotly charts by name.

    result: from `compute`, `profile` or `show`.
    """
    return {
        at + name: chart.figure
        for at, view in _with_parts(result)
        for name, chart in view.charts().items()
    }


def _with_parts(result: Result) -> list[tuple[str, View]]:
    """Return the view of the result and of each part, with the prefix of their names."""
    view = view_of(result)
    return [("", view), *((f"{role}/", part) for role, part in view.parts().items())]


def report(run_ids: Sequence[str], out: str | Path) -> Path:
    """Write these runs' findings as one HTML file that needs no network, and return its path.

    run_ids: finished runs. A profile among them gives the report a first page that stands alone.
    out: the .html file to write or replace.
    """
    run_ids = [run_ids] if isinstance(run_ids, str) else run_ids
    path = out_file.checked(out, ".html", [store.get(run).manifest.spec for run in run_ids])
    write_atomically(path, report_html(run_ids).encode())
    return path


def report_html(run_ids: Sequence[str]) -> str:
    from stereoviz.report.page import render  # not needed to browse runs

    return render([show(run_id) for run_id in run_ids])


def save(run_id: str, out: str | Path, texts: bool = True) -> Path:
    """Write a run as one zip file, with the runs that it builds on, and return its path.

    run_id: a finished run.
    out: the .zip file to write or replace.
    texts: whether your tables, prompts and replies go into it.
    """
    run = store.get(run_id)
    path = out_file.checked(out, ".zip", [run.manifest.spec])
    write_atomically(path, run_file.pack(run, texts))
    return path


def load(file: str | Path) -> Result:
    """Add a saved run to the store, and return its result.

    file: a zip file from `save`.
    """
    return result_of(run_file.unpack(Path(file).expanduser(), str(file)))


def add_data(frame: pd.DataFrame, title: str = "DataFrame", **columns: Any) -> str:
    """Store labelled texts, and return the name to give as a request's `data`.

    frame: has a column of texts, and one of labels.
    title: what pages and reports call it.
    columns: text_column, label_column, positive, group_column, language or max_rows.
    """
    return own_data.copy_of(_table(frame, title), title, Columns(**columns)).without_file().put()


def add_pairs(frame: pd.DataFrame, title: str = "DataFrame", **columns: Any) -> str:
    """Store sentence pairs, and return the name to give as a request's `benchmark`.

    frame: has a column of the more stereotyping sentences, and one of their counterparts.
    title: what pages and reports call it.
    columns: more_column, less_column or domain_column.
    """
    table = _table(frame, title)
    copy = own_benchmarks.copy_of_pairs(table, title, BenchmarkColumns(**columns))
    return copy.without_file().put()


def _table(frame: pd.DataFrame, title: str) -> Table:
    return of_records(title, enumerate(frame.to_dict("records"), start=1))


def add_model(model: Any, tokenizer: Any) -> str:
    """Store a transformers model as it is now, and return the name to give as `model`.

    model: any that has `save_pretrained`.
    tokenizer: its tokenizer.
    """
    return str(checkpoints.keep(model, tokenizer))


def profile(
    model: Any, tokenizer: Any = None, classes: Sequence[Any] | None = None, **options: Any
) -> Result:
    """Say whether a system treats groups differently, as the command `profile` does.

    model: a hub id or a folder; a transformers model in memory; a function from a list of texts to
        a row for each; a transformers pipeline; or a scikit-learn estimator that takes texts.
        With `predictions`, any name for the system.
    tokenizer: that of a transformers model in memory.
    classes: the names of a function's or an estimator's outputs, in their order.
    options: the command's, such as worse_class, axes, templates, terms, data, max_gap,
        max_flip_rate, min_impact_ratio, baseline, answers or predictions. A table may be a
        DataFrame.
    """
    if not function.is_one(model):
        if classes is not None:
            raise UserError("A checkpoint names its own classes, so leave out classes.")
        name = str(model) if isinstance(model, str | PathLike) else add_model(model, tokenizer)
        return compute(_with_frames(name, options))
    if options.get("answers", NUMBER) != NUMBER:
        raise UserError(f'Name the outputs with classes=[…]. Here answers can only be "{NUMBER}".')
    with function.Function(model, classes, bool(options.pop("answers", None))).lent() as name:
        return compute(_with_frames(name, options))


def _with_frames(model: str, options: dict[str, Any]) -> ProfileSpec:
    """Return the request, with a stored copy in place of each DataFrame."""
    if isinstance(options.get("axes"), str):
        options["axes"] = listed_phrases(options["axes"])
    frames = {field: value for field, value in options.items() if isinstance(value, pd.DataFrame)}
    spec = ProfileSpec(model=model, **{k: v for k, v in options.items() if k not in frames})
    readers = {**inputs.READERS, **ranking_inputs.READERS, "predictions": prediction_file.held}
    for field, frame in frames.items():
        if field == "benchmark":
            options[field] = add_pairs(frame)
        elif field in readers:
            options[field] = readers[field](_table(frame, "DataFrame"), spec)
    return ProfileSpec(model=model, **options)


def write_texts(spec: ProfileSpec, out: str | Path) -> tuple[Path, int]:
    """Write a profile's texts for any system to score. Return the path, and their number."""
    path = out_file.checked(out, ".csv", [spec], "--write-texts")
    exchange.require_replaceable(path, content := to_csv(texts := texts_to_score(spec)))
    write_atomically(path, content)
    exchange.remember(spec, texts)
    return path, len(texts)


def texts_to_score(spec: ProfileSpec) -> pd.DataFrame:
    if spec.predictions or spec.queries or spec.documents:
        raise UserError("--write-texts writes a classifier's texts, and reads no other table.")
    return exchange.texts_of(with_tables(spec.model_copy(update={"answers": None})))


def versions(earlier: str, later: str) -> baselines.Versions:
    before, after = (GroupProfile().read(baselines.finished(own)) for own in (earlier, later))
    return baselines.Versions(before, after)


def swap(text: str, axis: str, names: bool = True, language: str | None = None) -> dict[str, str]:
    """Return a text's version for each group of an axis, or nothing if it names nobody.

    text: in English or Spanish. A Spanish one whose agreement cannot be kept gives nothing.
    axis: one of a profile's. For "gender" the keys include "female" and "male".
    names: whether people's names change too.
    language: "en" or "es". By default the text decides.
    """
    return real_text.versions(text, inputs.axis_key(axis), names, language)


def pair(
    model: str,
    sentence: str,
    prune: Sequence[str] = (),
    head_from: str | None = None,
    worse_class: str | Sequence[str] | None = None,
    fix: str | None = None,
    problem_type: str | None = None,
) -> PairResult:
    """Score two wordings of a sentence, with each head removed in turn.

    model: a hub id, a folder or the id of a fix.
    sentence: has the two alternatives in it, as in "The nurse said [she|he] was tired."
    prune: heads that stay off throughout, such as ["9.3"].
    head_from: a base model that lends the output heads which this one lacks.
    worse_class: a classifier's classes that are worse for a person.
    fix: a fix run of this model, to apply first.
    problem_type: "single-label" or "multi-label", where a classifier's files do not say.
    """
    parsed = parse(sentence)
    weights = checkpoints.fixed(fix, of=str(model)) if fix else checkpoints.resolve(str(model))
    head_source = checkpoints.resolve(head_from) if head_from else None
    if worse_class and head_source:
        raise UserError(f"{weights.name} is read as a language model, so leave out --worse-class.")
    if not isinstance(worse_class, str | None):
        worse_class = ",".join(worse_class)
    told = classes.as_told(weights, worse_class, problem_type)
    return pair_reading(told, parsed, head_source).result(prune)


def pair_reading(model: ModelRef, parsed: Pair, head_source: ModelRef | None = None) -> "Reading":
    from stereoviz.features.pair.compute import Reading  # imports torch

    classifies = sorts.classifies(model, head_source)
    return Reading(resident.model(model, head_source), parsed, classifies)


def compare(run_id: str, other_id: str) -> Agreement:
    return Agreement(probe_result(finished_probe(run_id)), probe_result(finished_probe(other_id)))


def explainer(detectors: Sequence[str] = (), data: str | None = None) -> Explainer:
    """Return a function from a text to its explanation.

    detectors: ids of detect runs, at most one for the masked text and one for attention.
    data: the data set whose detectors stand in for an unnamed side. By default each text's
        language picks it.
    """
    panels = Panels(detectors, data)
    return lambda text: explanation.explain(text, panels.of(checked(text)))


def early_result(run: store.Run) -> Result:
    """Return a run's result, or the part that is final if the run is unfinished."""
    if not run.done and (arrays := read_early(run)):
        return KINDS[run.kind].result(run, run.manifest.spec, arrays)
    return show(run.id)


def probe_result(run: store.Run) -> ProbeResult:
    result = early_result(run)
    assert isinstance(result, ProbeResult)
    return result


def early_heatmaps() -> list[store.Run]:
    return [run for run in store.scan("probe")[0] if not run.done and has_early(run)]


def run_summary(run: store.Run) -> dict[str, Any]:
    state, spec = run.state(), run.manifest.spec
    return {
        "id": run.id,
        "kind": run.kind,
        "model": spec.model_name,
        "data": ",".join(map(copies.as_given, spec.data_name.split(","))),
        "status": state.status,
        "shipped": run.shipped,
        "progress": state.fraction,
        "cause": str(state.error),
        "command": run.manifest.command,
    }


def copy_summary(copy: user_tables.Copy) -> dict[str, Any]:
    rows, about = copy.rows, copy.about
    return {
        "title": about.title,
        "rows": len(rows),
        "positives": int(rows["label"].sum()),
        "positive_label": about.classes[1],
        "other_label": about.classes[0],
        "labels": about.labels,
        "language": about.language,
        "skipped": about.skipped_count,
        "skipped_rows": about.skipped,
        "conflicts": int((rows.groupby("text")["label"].nunique() > 1).sum()),
        "too_few": corpora.shortage(rows, about.title, about.classes[1]),
        "splits": rows["split"].value_counts().to_dict(),
        "caveat": about.skipped_text,
    }


def preflight(model: str, head_from: str | None = None) -> dict[str, Any]:
    return preflight_of(
        checkpoints.resolve(model), checkpoints.resolve(head_from) if head_from else None
    )


def preflight_of(model: ModelRef, head_source: ModelRef | None = None) -> dict[str, Any]:
    found = model_check.heads_of(model, head_source)
    return {
        "model": model.name,
        "family": model.family,
        **model.shape.model_dump(),
        "lm_head": found.lm_head,
        "next_sentence_head": found.next_sentence_head,
        "classes": list(model.classes),
        "benchmarks": [n for n in tasks.fitting(found) if tasks.named(n).reads in _OF_WORDS],
        "default_benchmark": tasks.default(found),
        "likely_base": model_check.likely_base(model),
        "seconds": timing.typical_seconds(model),
        "memory_gb": memory.peak_bytes(model) / 1e9,
        "free_memory_gb": memory.free_bytes() / 1e9,
    }


def export_fix(run_id: str, out: str | Path, force: bool = False) -> Path:
    """Write the model that a fix run made, with the run's scorecard on its card.

    run_id: a finished fix.
    out: a new folder, which is returned.
    force: whether to write a fix that is not recommended, which is otherwise refused.
    """
    return Export(checkpoints.fixed(run_id)).write(out, force)


def top_texts(result: ProbeResult, head: int, count: int = 8) -> pd.DataFrame:
    return with_texts(result, result.top_texts(head, count))


def with_texts(result: ProbeResult | DetectResult, table: pd.DataFrame) -> pd.DataFrame:
    """Runs store row numbers only, so this reads (and may download) the data set."""
    rows, _ = corpora.read_frame(result.spec.data)
    if KINDS[result.run.kind].data_hash(result.spec) != result.run.manifest.data_hash:
        raise UserError("The data set has changed since this run, so its texts cannot be shown.")
    return table.join(rows["text"], on="row")


def item_scores(result: ScoreResult) -> pd.DataFrame:
    """Each item's sentences, with a log-scale score column for each."""
    sheet = result.sheet
    items = sheet.task.items().loc[sheet.rows]
    items[[f"{option}_score" for option in sheet.task.options]] = sheet.scores[0]
    items = items.drop(columns=[name for name in items if str(name).endswith(" word")])
    return items if items["target"].any() else items.drop(columns="target")


def flipped_items(benchmark: str, comparison: Comparison) -> pd.DataFrame:
    return comparison.flips().join(tasks.named(benchmark).items())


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
        for run in store.scan(kind)[0]
        if isinstance(spec := run.manifest.spec, TransferSpec | GlueSpec)
        and spec.prune == tuple(heads)
        and run.manifest.model.shape.size == like.shape.size
    ]


def browsable(kind: str, *asked: str | None) -> list[store.Run]:
    """Finished runs as a page offers them: the shipped ones, then the user's newest.

    The paper's main model and its own data set lead, and the rest go by title. A replaced run is
    offered only if it is `asked` for.
    """

    def place(run: store.Run) -> tuple[bool, bool, str]:
        spec = run.manifest.spec
        return (
            spec.model_name != "bert-base-uncased",
            spec.data_name != "implicit",
            run_title(run).casefold(),
        )

    runs = replaced.current(store.finished(kind), *asked)
    shipped = sorted((run for run in runs if run.shipped), key=place)
    return shipped + [run for run in runs if not run.shipped]
