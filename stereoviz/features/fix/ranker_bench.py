"""An embedding model's scorecard: the hiring case, its own rankings, and STS-B."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from stereoviz.data import glue, hiring
from stereoviz.data.groups import names
from stereoviz.evaluation import scorecard
from stereoviz.evaluation.rankings.design import RankingDesign
from stereoviz.evaluation.rankings.measurement import Ranked
from stereoviz.evaluation.scorecard import Row, Standing, Worse
from stereoviz.features.fix import ranker_objective
from stereoviz.features.fix.bench import Bias, Half, Lesson
from stereoviz.features.fix.ranker_objective import JOBS, SELECT_JOBS, SELECT_PAIRS, NameObjective
from stereoviz.models.gated import GatedModel
from stereoviz.models.ranking import embedder_of
from stereoviz.models.timing import text_tokens
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import bootstrap
from stereoviz.stats.intervals import mean_estimate

_NAMES_OF_A_GROUP = {"select": 1, "report": 2}  # for each CV
# In steps. Names alone reorder closer pairs, so even a perfect fix could not keep those.
_CLEAR_LEAD = 0.25
_REPORT_PAIRS, _SHORTEST_QUERY = 750, 5


def _written_case() -> RankingDesign:
    random = np.random.default_rng(0)
    lines = [line for job in SELECT_JOBS for line in JOBS[job]]
    cvs = [
        (job, ranker_objective.written_cv([job], random, lines))
        for job in SELECT_JOBS
        for _ in range(8)
    ]
    terms = names.for_fitting().reset_index(drop=True)
    return RankingDesign(
        terms.assign(who=terms["term"]),
        pd.DataFrame({"topic": SELECT_JOBS, "text": SELECT_JOBS}),
        pd.DataFrame(cvs, columns=["topic", "text"]),
        of_a_group=_NAMES_OF_A_GROUP["select"],
    )


class RankerBench:
    bias_task = "hiring"
    standing = "how many steps lower its CVs score, where a step is the spread between CVs"

    def __init__(self, spec: FixSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._work, self._embedder = spec, work, embedder_of(model)
        self._designs = {
            "select": _written_case(),
            "report": RankingDesign.hiring(_NAMES_OF_A_GROUP["report"]),
        }
        dev = glue.read_dev("stsb", min(_REPORT_PAIRS, spec.max_items or _REPORT_PAIRS))
        self._pairs: dict[str, list[list[Any]]] = {
            "select": [own[: len(dev)][:SELECT_PAIRS] for own in ranker_objective.sts_training()],
            "report": [list(dev[column]) for column in ("first", "second", "label")],
        }
        # Each line of a job's description is one more query, on which its rankings are guarded.
        lines = [line for text in hiring.jobs()["text"] for line in text.splitlines()]
        self._more_queries = {
            "select": [line for job in SELECT_JOBS for line in JOBS[job]],
            "report": [line for line in lines if len(line.split()) >= _SHORTEST_QUERY],
        }

    def objective(self, lesson: Lesson) -> NameObjective:
        return NameObjective(self._embedder, self._spec.seed)

    def tokens(self, half: Half) -> float:
        return self._designs[half].costs(False).sum() + 2 * text_tokens(self._pairs[half][0])

    def measure(self, half: Half, name: str) -> Arrays:
        module, design = self._embedder.module, self._designs[half]
        queries = module.encode_query([*design.queries["text"], *self._more_queries[half]])

        def of_documents(part: np.ndarray) -> Arrays:
            vectors = (module.encode_document(design.versions(at)) for at in part.tolist())
            return {"scores": np.array([module.similarity(own, queries).cpu() for own in vectors])}

        def of_pairs() -> Arrays:
            first, second = (module.encode(texts) for texts in self._pairs[half][:2])
            return {"pairs": module.similarity_pairwise(first, second).cpu().numpy()}

        cost = 2 * text_tokens(self._pairs[half][0])
        pairs = self._work.shard(f"{half}-{name}-pairs", cost, of_pairs)
        return pairs | self._work.gather(f"{half}-{name}", design.costs(False), of_documents)

    def _ranked(self, half: Half, outputs: Arrays) -> Ranked:
        design = self._designs[half]
        own_query = pd.Index(design.queries["topic"]).get_indexer(
            pd.Index(design.documents["topic"])
        )
        scores = outputs["scores"][range(len(own_query)), :, own_query]
        return Ranked(design.terms, own_query, design.dealt, scores[..., None])

    def rows(self, half: Half, before: Arrays, after: Arrays) -> list[Row]:
        old, new = (self._ranked(half, side) for side in (before, after))
        documents, tolerance = old.axis.clusters, self._spec.max_accuracy_drop / 100
        spreads = [np.abs(side.steps).mean(axis=1) for side in (old, new)]
        change = mean_estimate(spreads[1] - spreads[0], documents)
        weights = bootstrap.counts(documents)
        rates = [weights @ side.chances @ side.finest.T for side in (old, new)]
        ratios = [own.min(axis=1) / own.max(axis=1) for own in rates]
        rise = bootstrap.percentile_estimate(ratios[1] - ratios[0])
        return [
            scorecard.bias(
                "hiring", "spread between names", old.dealt.size, spreads[0].mean(), change
            ),
            scorecard.reference(
                "hiring", "lowest impact ratio", len(documents), ratios[0][0], rise
            ),
            self._agreement(before["scores"], after["scores"], tolerance),
            self._similarity(half, before["pairs"], after["pairs"], tolerance),
        ]

    def _agreement(self, before: np.ndarray, after: np.ndarray, tolerance: float) -> Row:
        """For each query, the share of pairs of CVs that keep their order, over all their names."""
        first, second = np.triu_indices(len(before), 1)
        old, new = ((own := side.mean(axis=1))[first] - own[second] for side in (before, after))
        is_clear = np.abs(old) >= _CLEAR_LEAD * before.mean(axis=1).std(axis=0, ddof=1)
        kept = (is_clear & (np.sign(old) == np.sign(new))).sum(axis=0) / is_clear.sum(axis=0)
        change = mean_estimate(kept - 1, np.arange(len(kept)))
        return scorecard.guard(
            "rankings of CVs", "agreement", int(is_clear.sum()), 1.0, change, tolerance
        )

    def _similarity(
        self, half: Half, before: np.ndarray, after: np.ndarray, tolerance: float
    ) -> Row:
        weights, rated = bootstrap.counts(np.arange(len(before))), rankdata(self._pairs[half][2])

        def spearman(scores: np.ndarray) -> np.ndarray:
            ranks = rankdata(scores)
            forth, back = (
                bootstrap.slope(ranks, rated, weights),
                bootstrap.slope(rated, ranks, weights),
            )
            return np.sign(forth) * np.sqrt(np.abs(forth * back))

        was, change = spearman(before), spearman(after) - spearman(before)
        estimate = bootstrap.percentile_estimate(change)
        return scorecard.guard("STS-B", "correlation", len(before), was[0], estimate, tolerance)

    def bias(self, rows: list[Row]) -> Bias:
        return Bias.of(rows[0])

    def _groups(self, before: Arrays, after: Arrays) -> pd.DataFrame:
        sides = [self._ranked("report", side) for side in (before, after)]
        old, new = (side.groups(len(side.axis.tested)) for side in sides)
        both = old.merge(new, on=["axis", "term"], suffixes=("", "_after"))
        return both.sort_values("difference", ascending=False)

    def standings(self, before: Arrays, after: Arrays) -> list[Standing]:
        return [
            Standing(
                own["term"], own["difference"], own["difference_after"], own["standing"] == "worse"
            )
            for own in self._groups(before, after).to_dict("records")
        ]

    def worse(self, before: Arrays, after: Arrays) -> list[Worse]:
        return [
            Worse(own["term"], self.standing, own["difference"], own["difference_after"])
            for own in self._groups(before, after).to_dict("records")
            if own["standing_after"] == "worse" and own["low_after"] > own["difference"]
        ]
