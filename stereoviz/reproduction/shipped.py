"""Finding shipped runs by their options."""

from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, TypeVar

from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.probe.checks import AblateResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.pruning.result import PruneResult
from stereoviz.features.pruning.spacing import GUARDED, follows_a_bias
from stereoviz.features.scoring.result import TransferResult
from stereoviz.features.words.groups import PAPER_SETS
from stereoviz.features.words.result import WordsResult
from stereoviz.jobs import replaced
from stereoviz.kinds import result_of
from stereoviz.runs import store
from stereoviz.runs.result import Result
from stereoviz.runs.specs import DEFAULT_SEED

Kind = TypeVar("Kind")
BERT, ROBERTA = "bert-base-uncased", "FacebookAI/roberta-base"
PAPER_MODELS = (
    BERT,
    ROBERTA,
    "google-t5/t5-small",
    "google-t5/t5-base",
    "google/flan-t5-small",
    "google/flan-t5-base",
)


def name_of(result: Any) -> str:
    return PurePosixPath(result.spec.model).name


def ranking_of(curve: PruneResult) -> str:
    return curve.spec.ranking if curve.spec.ranking in ("icat", "random") else "Shapley"


def _is_the_papers(curve: PruneResult) -> bool:
    return not follows_a_bias(curve.spec) and curve.spec.ranking != GUARDED


def _place(result: Result) -> tuple[object, ...]:
    """The paper's models and data sets first, in its order."""
    model, data = result.spec.model_name or "", result.spec.data_name
    return (*(_index(name, PAPER_MODELS + PAPER_SETS) for name in (model, data)), result.run.id)


def _index(name: str, known: tuple[str, ...]) -> tuple[int, str]:
    return known.index(name) if name in known else len(known), name


class Shipped:
    @cached_property
    def _with_replaced(self) -> list[Result]:
        return sorted((result_of(run) for run in store.finished() if run.shipped), key=_place)

    @cached_property
    def _results(self) -> list[Result]:
        """A run that builds on a replaced one is left out too."""
        found = [result for result in self._with_replaced if not replaced.replacement(result.run)]
        found = [r for r in found if not isinstance(r, PruneResult) or _is_the_papers(r)]
        ids = {result.run.id for result in found}
        return [result for result in found if self._built_on(result) <= ids]

    def _built_on(self, result: Result) -> set[str]:
        if isinstance(result, TransferResult | GlueResult):
            return {self.source_of(result.spec.prune).run.id}
        return {result.spec.run} if isinstance(result, AblateResult) else set()

    def all(self, kind: type[Kind], **options: Any) -> list[Kind]:
        return [
            result
            for result in self._results
            if options.items() <= result.spec.model_dump().items() and isinstance(result, kind)
        ]

    def heatmaps(self, **options: Any) -> list[ProbeResult]:
        """Of the paper's Figure 1."""
        probes = self.all(ProbeResult, train=None, seed=DEFAULT_SEED, **options)
        return [probe for probe in probes if probe.spec.model in PAPER_MODELS]

    def words(self, model: str) -> WordsResult:
        """On the stereotypes about each group if there is such a run, and else on its mentions."""
        return max(self.all(WordsResult, model=model), key=lambda result: bool(result.spec.texts))

    def probe(self, run_id: str) -> ProbeResult:
        return next(probe for probe in self.all(ProbeResult) if probe.run.id == run_id)

    def source_of(self, heads: tuple[str, ...]) -> PruneResult:
        """The curve whose best icat is at this mask, and of several, one that is not replaced."""
        curves = [result for result in self._with_replaced if isinstance(result, PruneResult)]
        curves.sort(key=lambda curve: bool(replaced.replacement(curve.run)))
        return next(curve for curve in curves if set(curve.heads(curve.best_k())) == set(heads))
