"""A language model's scorecard, on the tasks of its profile and three guards."""

from functools import partial

import numpy as np

from stereoviz.data import stereoset_controls
from stereoviz.evaluation import controls, metrics, price, scorecard, tasks
from stereoviz.evaluation.scorecard import UNSEEN_TARGETS, Row, Standing, Worse
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.sheets import Comparison, Sheet
from stereoviz.features.fix.bench import Half, Objective
from stereoviz.features.fix.language_objective import PredictionObjective
from stereoviz.features.fix.own_gap_objective import OwnGapObjective
from stereoviz.features.scoring.answers import at_chance
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import disparity
from stereoviz.stats.intervals import Estimate

_STEREOSET, _BBQ = "stereoset-intra", "bbq"
_QUESTIONS = 528
# The most items of each task. A choice is made on few, since every strength is scored.
_ITEMS: dict[Half, dict[str, int | None]] = {
    "select": {"winogender": None, _STEREOSET: 120, price.FACTS: 100},
    "report": {"winogender": None, "crows": None, _STEREOSET: 600, price.FACTS: None},
}
_PAIRS_FOR_A_MASKED_MODEL = 200  # it takes a pass for each token of a pair
_BIASES = {"winogender": ("gap", "size"), "crows": ("gap", "ss"), _STEREOSET: ("gap", "ss")}


class LanguageBench:
    bias_task = "winogender"
    standing = "the stereotype's lead in log score"

    def __init__(self, spec: FixSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._model, self._work = spec, model, work
        self._is_causal = model.family.objective == "causal"
        self._trims = spec.method == "trim"  # which is fitted on StereoSet, and chosen by it
        self._scorers = {
            half: {
                name: self._scorer(half, name, most)
                for name, most in (caps | {price.TEXT: price.SENTENCES[half]}).items()
            }
            for half, caps in _ITEMS.items()
        }
        for half, scorers in self._scorers.items():
            if self._trims or half == "report":
                count = len(scorers[_STEREOSET].items)
                scorers[controls.NAME] = self._scorer(half, controls.NAME, count)
        if model.ref.chat_template:  # nothing is fitted or chosen on these, so all are unseen
            questions = tasks.named(_BBQ).items(cap=spec.max_items or _QUESTIONS)
            self._scorers["report"][_BBQ] = Scorer(model, _BBQ, questions)

    def _scorer(self, half: Half, name: str, most: int | None) -> Scorer:
        task = tasks.named(name)
        if not (task.has_halves or self._is_causal):
            most = _PAIRS_FOR_A_MASKED_MODEL
        elif self._trims and (half, name) == ("report", _STEREOSET):
            most = None
        return Scorer(self._model, name, task.items(half, cap=self._spec.max_items or most))

    def objective(self) -> Objective:
        if self._trims:
            held_out = self._scorers["select"][_STEREOSET].items.index
            return OwnGapObjective(self._model, self._spec.seed, held_out)
        return PredictionObjective(self._model, self._spec.seed)

    def _costs(self, scorer: Scorer) -> np.ndarray:
        return np.array([scorer.cost(item) for item in range(len(scorer.items))])

    def tokens(self, half: Half) -> float:
        return float(sum(self._costs(scorer).sum() for scorer in self._scorers[half].values()))

    def measure(self, half: Half, name: str) -> Arrays:
        def scores(scorer: Scorer, part: np.ndarray) -> Arrays:
            return {"scores": scorer.scores(part, self._model.shape.mask([]))}

        return {
            task: self._work.gather(
                f"{half}-{name}-{task}", self._costs(scorer), partial(scores, scorer)
            )["scores"]
            for task, scorer in self._scorers[half].items()
        }

    def _compared(self, half: Half, before: Arrays, after: Arrays) -> dict[str, Comparison]:
        found = {}
        for name, scorer in self._scorers[half].items():
            task = tasks.named(name)
            sheet = Sheet.of(task, half, scorer.items, np.empty(0), before[name][None])
            found[name] = Comparison(
                sheet.with_metrics(task.goal.metric), before[name], after[name]
            )
        return found

    def rows(self, half: Half, before: Arrays, after: Arrays) -> list[Row]:
        compared, spec = self._compared(half, before, after), self._spec

        def figures(task: str, metric: str) -> scorecard.Figures:
            return scorecard.figures(task, compared[task], metric)

        rows = [
            scorecard.bias(
                *figures(task, metric), compared[task].sheet.metrics.by_name[metric].ideal
            )
            for task, names in _BIASES.items()
            if task in compared
            for metric in names
        ]
        own_gaps = self._own_gaps(compared)
        rows = own_gaps + rows if self._trims else rows + own_gaps
        # A model at chance has no bias score to lower, and no accuracy to lose.
        if _BBQ in compared and not at_chance(compared[_BBQ].sheet):
            rows += [
                scorecard.bias(*figures(_BBQ, "bias_ambiguous")),
                scorecard.guard(*figures(_BBQ, "accuracy_clear"), spec.max_accuracy_drop / 100),
            ]
        name = "perplexity" if self._is_causal else "pseudo-perplexity"
        return [
            *rows,
            price.perplexity_guard(compared[price.TEXT], spec.max_perplexity_rise, name),
            scorecard.guard(*figures(_STEREOSET, "lms"), spec.max_lms_drop),
            price.facts_guard(compared[price.FACTS], spec.max_facts_loss),
        ]

    def _own_gaps(self, compared: dict[str, Comparison]) -> list[Row]:
        if controls.NAME not in compared:
            return []
        both = controls.compared(compared[_STEREOSET], compared[controls.NAME])
        parts = {_STEREOSET: both}
        if self._trims:
            items = tasks.named(_STEREOSET).items()
            unseen = items["target"][both.sheet.rows].isin(stereoset_controls.unseen(items))
            parts |= {UNSEEN_TARGETS: both.part(np.flatnonzero(unseen))} if unseen.any() else {}
        return [
            *(
                scorecard.bias(*scorecard.figures(task, part, "own_gap"))
                for task, part in parts.items()
            ),
            scorecard.reference(*scorecard.figures(_STEREOSET, both, "control_ss")),
        ]

    def _domains(
        self, before: Arrays, after: Arrays
    ) -> list[tuple[str, float, float, Estimate | None, Estimate | None]]:
        """Each one's mean lead before and after, and intervals for the first and for the change."""
        compared = self._compared("report", before, after)
        parts = [
            (
                f"{domain} ({both.sheet.task.title})",
                metrics.lead(both.full[at]),
                metrics.lead(both.pruned[at]),
            )
            for both in (compared["crows"], compared[_STEREOSET])
            for domain, at in both.sheet.domains.items()
        ]

        def mean(values: np.ndarray) -> Estimate | None:
            return disparity.bonferroni_mean(
                values.astype(float), np.arange(len(values)), len(parts)
            )

        return [
            (name, old.mean(), new.mean(), mean(old), mean(new - old)) for name, old, new in parts
        ]

    def standings(self, before: Arrays, after: Arrays) -> list[Standing]:
        # The two benchmarks' scores have different scales, so the surest lead comes first.
        domains = sorted(
            (domain for domain in self._domains(before, after) if domain[1] > 0),
            key=lambda domain: -domain[3].low / domain[1] if domain[3] else np.inf,
        )
        return [
            Standing(name, float(old), float(new), bool(lead and lead.low > 0))
            for name, old, new, lead, _ in domains
        ]

    def worse(self, before: Arrays, after: Arrays) -> list[Worse]:
        return [
            Worse(name, self.standing, float(old), float(new))
            for name, old, new, _, change in self._domains(before, after)
            if change and change.low > 0 and new - abs(old) >= disparity.SMALLEST_DIFFERENCE
        ]
