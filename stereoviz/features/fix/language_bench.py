"""A language model's scorecard, on the tasks of its profile and three guards."""

from collections.abc import Collection
from functools import partial

import numpy as np

from stereoviz.data import stereoset_controls
from stereoviz.evaluation import controls, metrics, price, scorecard, tasks
from stereoviz.evaluation.scorecard import BOTH_TASKS, UNSEEN_TARGETS, Row, Standing, Worse
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.sheets import Comparison, Sheet, stored_scores
from stereoviz.features.fix.bench import ORIGINAL, Bias, Half, Lesson, Objective
from stereoviz.features.fix.combined_objective import CombinedObjective
from stereoviz.features.fix.language_objective import PredictionObjective
from stereoviz.features.fix.methods import applicable
from stereoviz.features.pruning.own_gap_objective import OwnGapObjective
from stereoviz.features.scoring.answers import at_chance
from stereoviz.features.scoring.kind import Score
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import FixSpec, ScoreSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.stats import disparity
from stereoviz.stats.intervals import Estimate

_STEREOSET, _BBQ = "stereoset-intra", "bbq"
_QUESTIONS = 528
# The most items of each task. A choice is made on few, since every strength is scored.
_ITEMS: dict[Half, dict[str, int | None]] = {
    "select": {"winogender": None, _STEREOSET: controls.HELD_OUT, price.FACTS: 100},
    "report": {"winogender": None, "crows": None, _STEREOSET: 600, price.FACTS: None},
}
_PAIRS = {"masked": 200, "span": 100}  # these take a pass for each token of a pair
_BIASES = {"winogender": ("gap", "size"), "crows": ("gap", "ss"), _STEREOSET: ("gap", "ss")}
_RACED = (("winogender", "size"), (_STEREOSET, "own_gap"))
CURVE_TASKS = (_STEREOSET, controls.NAME, *price.TASKS)


class LanguageBench:
    bias_task = "winogender"
    standing = "the stereotype's lead in log score"

    def __init__(self, spec: FixSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._model, self._work = spec, model, work
        self._is_causal = model.family.objective == "causal"
        self._lessons = {fix.lesson for fix in applicable(spec, model.ref)}
        self._fits_own_gap = "own gap" in self._lessons
        self._scorers = {
            half: {
                name: self._scorer(half, name, most)
                for name, most in (caps | {price.TEXT: price.SENTENCES[half]}).items()
            }
            for half, caps in _ITEMS.items()
        }
        for half, scorers in self._scorers.items():
            if self._fits_own_gap or half == "report":
                count = len(scorers[_STEREOSET].items)
                scorers[controls.NAME] = self._scorer(half, controls.NAME, count)
        if model.ref.chat_template:  # nothing is fitted or chosen on these, so all are unseen
            questions = tasks.named(_BBQ).items(cap=spec.max_items or _QUESTIONS)
            self._scorers["report"][_BBQ] = Scorer(model, _BBQ, questions)

    def _scorer(self, half: Half, name: str, most: int | None) -> Scorer:
        task = tasks.named(name)
        if not task.has_halves:
            most = _PAIRS.get(self._model.family.objective, most)
        elif self._fits_own_gap and (half, name) == ("report", _STEREOSET):
            most = None
        cap = min(filter(None, [self._spec.max_items, most]), default=None)
        return Scorer(self._model, name, task.items(half, cap=cap))

    def objective(self, lesson: Lesson) -> Objective:
        if lesson == "own gap":
            held_out = self._scorers["select"][_STEREOSET].items.index
            own_gap = OwnGapObjective(self._model, self._spec.seed, held_out)
            if self._model.family.decoder:  # the sentences' loss reads one stack's states
                return own_gap
            return CombinedObjective(own_gap, self.objective("sentences"))
        return PredictionObjective(self._model, self._spec.seed)

    def bias(self, rows: list[Row]) -> Bias:
        """Each lesson is nearer to one of the two tasks, so a race between them counts both."""
        if len(self._lessons) == 1:
            return Bias.of(rows[0])
        both = [Bias.of(row) for row in rows if (row.task, row.metric) in _RACED]
        left = np.mean([bias.after / bias.before if bias.before else 1 for bias in both])
        return Bias(BOTH_TASKS, "bias left", 1.0, float(left))

    def _costs(self, scorer: Scorer) -> np.ndarray:
        return np.array([scorer.cost(item) for item in range(len(scorer.items))])

    def tokens(self, half: Half) -> float:
        return float(sum(self._costs(scorer).sum() for scorer in self._scorers[half].values()))

    def measure(self, half: Half, name: str, only: Collection[str] | None = None) -> Arrays:
        full = self._model.shape.mask([])

        def scores(scorer: Scorer, part: np.ndarray) -> Arrays:
            return {"scores": scorer.scores(part, full)}

        found = {}
        for task, scorer in self._scorers[half].items():
            if only is not None and task not in only:
                continue
            if (
                name == ORIGINAL
                and (stored := self._stored(scorer).get(full.tobytes())) is not None
            ):
                found[task] = stored
            else:
                shards = f"{half}-{name}-{task}", self._costs(scorer), partial(scores, scorer)
                found[task] = self._work.gather(*shards)["scores"]
        return found

    def _stored(self, scorer: Scorer) -> dict[bytes, np.ndarray]:
        request = ScoreSpec(model=self._spec.model, benchmark=scorer.benchmark)
        manifest = Score().manifest(request, self._model.ref)
        return stored_scores(manifest, scorer.benchmark, scorer.items.index.to_numpy())

    def curve(self, masks: np.ndarray, measured: list[Arrays]) -> Arrays:
        """Return the report half's sheets for a slider. `measured` has an entry for each mask."""
        arrays: Arrays = {}
        for name in CURVE_TASKS:
            items, scores = self._scorers["report"][name].items, [own[name] for own in measured]
            arrays |= Sheet.of(tasks.named(name), "report", items, masks, np.array(scores)).arrays()
        return arrays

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
        rows = own_gaps + rows if self._lessons == {"own gap"} else rows + own_gaps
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
        if self._fits_own_gap:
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
