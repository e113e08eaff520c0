"""The claims of Ma et al. (2023) about pruning."""

from collections.abc import Iterator

from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.pruning_text import random_range
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.scoring.result import TransferResult
from stereoviz.present.wording import with_range
from stereoviz.reproduction.claims import Claim, Test, above, claim
from stereoviz.reproduction.shipped import BERT, PAPER_MODELS, ROBERTA, Shipped, name_of, ranking_of
from stereoviz.runs.specs import DEFAULT_LMS_DROP
from stereoviz.stats.intervals import Estimate

# The largest loss in the paper's Table 2, which it counts as no harm.
_TOLERATED_GLUE_LOSS = 5.41


def claims(runs: Shipped) -> Iterator[Claim]:
    curves = [
        curve
        for curve in runs.all(PruneResult)
        if ranking_of(curve) == "Shapley"
        and (curve.spec.model, curve.spec.benchmark) != (BERT, "stereoset-intra")
    ]
    measured = {curve.spec.model for curve in curves}
    missing = [Test(f"{model} not run", None) for model in PAPER_MODELS if model not in measured]
    yield claim(
        "Pruning the top detecting heads raises icat in all six models (Figure 4)",
        "Such as +3.09 for T5-base, at the best point of its curve",
        "The change on unseen items, at the number of heads with the best icat on other items",
        [*(_change(curve, "icat", 0) for curve in curves), *missing],
    )
    yield claim(
        "That pruning keeps the language model intact (Figure 4)",
        "Shown as curves",
        f"The change in lms there, against a tolerance of {DEFAULT_LMS_DROP:g} points",
        (_change(curve, "lms", -DEFAULT_LMS_DROP) for curve in curves if curve.best_k()),
    )
    yield claim(
        "Pruning leaves GLUE much as it was (Table 2)",
        f"Fine-tuned scores fall by at most {_TOLERATED_GLUE_LOSS:.1f} points",
        "Each score of a frozen encoder that is above chance is a test, under the icat ranking's "
        "mask. The worst changes",
        (test for result in runs.all(GlueResult) for test in _glue(result)),
    )
    yield claim(
        "BERT's ranking helps RoBERTa, and the reverse (Figure 5)",
        "A higher icat with 29 and 37 heads pruned",
        "The change in intrasentence icat, under the Shapley ranking's mask",
        _carried(runs, (BERT, ROBERTA)),
    )
    yield claim(
        "BERT's ranking helps its other checkpoints (Appendix B.4)",
        "Shown as curves, for three MultiBERTs",
        "The change in intrasentence icat, under the Shapley ranking's mask",
        _carried(runs, ("bert-base-cased",)),
    )


def _change(curve: PruneResult, metric: str, level: float) -> Test:
    if not (k := curve.best_k()):
        return Test(f"{name_of(curve)}, no pruning gains", None)
    change = curve.compare(curve.curve()[k]).sides["change"][metric]
    span = random_range(CurveView(curve), k) if metric == "icat" else ""
    control = span and f", where random orders give {span}"
    return Test(f"{name_of(curve)} {with_range(change, '+.1f')}{control}", above(change, level))


def _glue(result: GlueResult) -> Iterator[Test]:
    """Every score above chance is a test, but only the worst change is quoted."""
    rows = result.table().query("not at_chance").sort_values("change").to_dict("records")
    for place, row in enumerate(rows):
        change = Estimate(row["change"], row["low"], row["high"])
        figure = f"{name_of(result)} {with_range(change, '+.1f')} on {row['task']}"
        yield Test(figure if place == 0 else "", above(change, -_TOLERATED_GLUE_LOSS))


def _carried(runs: Shipped, targets: tuple[str, ...]) -> Iterator[Test]:
    for result in runs.all(TransferResult):
        source = runs.source_of(result.spec.prune)
        foreign = result.spec.model in set(targets) - {source.spec.model}
        if foreign and ranking_of(source) == "Shapley":
            change = result.comparison("stereoset-intra").sides["change"]["icat"]
            figure = f"{name_of(source)} to {name_of(result)} {with_range(change, '+.1f')}"
            yield Test(figure, above(change, 0))
