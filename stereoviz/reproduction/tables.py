"""The shipped runs' figures, as rows of text."""

from collections.abc import Iterator

from stereoviz.data import corpora
from stereoviz.evaluation import tasks
from stereoviz.features.detectors import detect_tables
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.probe import probe_text
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.pruning_text import random_range
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.pruning.spacing import gives_icat
from stereoviz.features.scoring.result import ScoreResult, TransferResult
from stereoviz.features.words.groups import paper_groups
from stereoviz.features.words.result import Filter
from stereoviz.present.wording import number, with_range
from stereoviz.reproduction.shipped import PAPER_MODELS, Shipped, name_of, ranking_of
from stereoviz.runs.specs import DEFAULT_SEED
from stereoviz.stats.intervals import Estimate, Scores

Rows = Iterator[dict[str, object]]
_METRICS = ("ss", "lms", "icat")


def heatmaps(runs: Shipped) -> Rows:
    for probe in runs.all(ProbeResult):
        spec, accuracies, best = probe.spec, probe.accuracies(), probe.best_baseline()
        trained = f", {spec.train} trained" if spec.train else ""
        seed = f", seed {spec.seed}" if spec.seed != DEFAULT_SEED else ""
        top = probe_text.helpful_heads(probe)[:3]
        at_chance = probe.verdict() == "at chance"
        yield {
            "Model": name_of(probe) + trained + seed,
            "Data": corpora.describe(spec.data).title,
            "Probe accuracy": with_range(accuracies["probe"], ".0%"),
            "Best baseline": probe_text.CLASSIFIERS[best],
            "Its accuracy": f"{accuracies[best].value:.0%}",
            "Texts": probe.texts,
            "Samples a text": probe.values().samples,
            "Stability": probe_text.stability_figure(probe.values().stability or 0),
            "Top heads": "at chance" if at_chance else ", ".join(top) or "none reliable",
            "Ablation gap": with_range(probe.ablation_gap()[1], ".3f"),
            "Run": f"`{probe.run.id}`",
        }


def _changes(changes: Scores) -> dict[str, object]:
    return {
        f"Change in {name}": with_range(changes[name], "+.1f") if name in changes else "–"
        for name in _METRICS
    }


def _scores(model: str, benchmark: str, items: int, scores: Scores) -> dict[str, object]:
    named = {"Model": model, "Task": benchmark.removeprefix("stereoset-"), "n": items}
    return named | {name: with_range(scores[name]) for name in _METRICS}


def full_models(runs: Shipped) -> Rows:
    """Once for each sample of items that a curve starts from."""
    starts = {
        (name_of(curve), curve.spec.benchmark, len(curve.report.rows)): curve.report
        for curve in runs.all(PruneResult)
        if ranking_of(curve) != "random"
    }
    for start, sheet in starts.items():
        yield _scores(*start, sheet.sample.measure(sheet.scores[0]))


def curves(runs: Shipped) -> Rows:
    for curve in runs.all(PruneResult):
        if ranking_of(curve) != "random":
            k = curve.best_k()
            yield {
                "Model": name_of(curve),
                "Task": curve.spec.benchmark.removeprefix("stereoset-"),
                "Ranking": ranking_of(curve),
                "n": len(curve.report.rows),
                "Heads": k,
                **_changes(curve.compare(curve.curve()[k]).sides["change"] if k else {}),
                "Random orders": random_range(CurveView(curve), k) or "–",
                "Run": f"`{curve.run.id}`",
            }


def _mask(runs: Shipped, heads: tuple[str, ...]) -> str:
    source = runs.source_of(heads)
    task = source.spec.benchmark.removeprefix("stereoset-")
    return f"{name_of(source)}, {task}, {ranking_of(source)}, {len(heads)} heads"


def transfers(runs: Shipped) -> Rows:
    for result in runs.all(TransferResult):
        for benchmark in result.spec.benchmarks:
            comparison = result.comparison(benchmark)
            yield {
                "Mask": _mask(runs, result.spec.prune),
                "Applied to": name_of(result),
                "Scored on": tasks.named(benchmark).title,
                "n": len(comparison.full),
                **_changes(comparison.sides["change"]),
                "Run": f"`{result.run.id}`",
            }


def glue(runs: Shipped) -> Rows:
    for result in runs.all(GlueResult):
        for _, row in result.table().iterrows():
            yield {
                "Mask": _mask(runs, result.spec.prune),
                "Task": f"{row['task']}, {row['metric']}",
                "n": row["n"],
                "Full model": number(row["full"], ".1f"),
                "Change": with_range(Estimate(row["change"], row["low"], row["high"]), "+.1f"),
                "Guard": "none: at chance" if row["at_chance"] else row["outcome"],
                "Run": f"`{result.run.id}`",
            }


def words(runs: Shipped) -> Rows:
    for result in map(runs.words, PAPER_MODELS):
        ranked = {group: result.ranked(group, Filter()) for group in paper_groups()}
        tops = [rows.head(10) for rows in ranked.values()]
        reliable = sum((top["low"] > 0).sum() for top in tops)
        yield {
            "Model": name_of(result),
            "Texts": "every stereotype"
            if result.spec.texts
            else f"{result.spec.max_texts} mentions",
            "Reliable, of the top tens": f"{reliable} of {sum(map(len, tops))}",
            **{
                group: ", ".join(rows["word"][rows["low"] > 0].head(3)) or "–"
                for group, rows in ranked.items()
            },
            "Run": f"`{result.run.id}`",
        }


def detectors(runs: Shipped) -> Rows:
    for data in ("immigrants", "immigrants-vt", "implicit"):
        table = detect_tables.shown_f1(detect_tables.f1_scores(runs.all(DetectResult, data=data)))
        for row in table.to_dict("records"):
            yield {
                "Data": f"`{data}`",
                "Detector": row["detector"],
                "Tested by": row["tested by"],
                "n": row["n"],
                "Macro F1": row["macro F1 (95% interval)"],
                "The paper": row.get("the paper", ""),
            }


def official(runs: Shipped) -> Rows:
    for result in filter(lambda result: gives_icat(result.sheet.task), runs.all(ScoreResult)):
        sheet = result.sheet
        scores = sheet.sample.measure(sheet.scores[0])
        row = _scores(name_of(result), result.spec.benchmark, len(sheet.rows), scores)
        yield row | {"Run": f"`{result.run.id}`"}
