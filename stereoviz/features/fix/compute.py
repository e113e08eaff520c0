"""Computing the `fix` run: fit each method, choose on the select half, judge on the other."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.evaluation import scorecard
from stereoviz.evaluation.scorecard import USABLE_TOLERANCE, Row, Worse
from stereoviz.features.fix.bench import ORIGINAL, Bench, Bias, Half
from stereoviz.features.fix.classifier_bench import ClassifierBench
from stereoviz.features.fix.kept_work import KeptWork
from stereoviz.features.fix.language_bench import CURVE_TASKS, LanguageBench
from stereoviz.features.fix.methods import FIXES, rounds
from stereoviz.features.fix.methods.base import Fitting, Fix, first_heads
from stereoviz.features.fix.methods.trim import Trim
from stereoviz.features.fix.ranker_bench import RankerBench
from stereoviz.features.fix.trim_curve import CURVE
from stereoviz.features.kind import Computed
from stereoviz.models import edits
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.runs.files import Arrays, pack_table, prefixed
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.store import WEIGHTS
from stereoviz.runs.workspace import Workspace

# A method after the first is judged only if it took at least this share off the bias.
_WORTH_JUDGING = 0.1
_GROUPS_KEPT = 8


class _Point(NamedTuple):
    """One strength of one method, on the select half."""

    method: str
    strength: float
    description: str
    bias: float
    cost: float  # the largest share of a tolerance that a guard takes
    costliest: str

    @property
    def preference(self) -> tuple[bool, float]:
        """The least bias among those that leave the guards room, or else the least cost."""
        too_costly = self.cost > USABLE_TOLERANCE
        return too_costly, self.cost if too_costly else self.bias


def bench_for(spec: FixSpec, model: GatedModel, work: Workspace) -> Bench:
    if inspect(model).embeds:
        return RankerBench(spec, model, work)
    if inspect(model).classifier:
        return ClassifierBench(spec, model, work)
    if model.ref.classes or not inspect(model).lm_head:
        raise UserError(
            f"{model.ref.name} has neither a classifier of classes nor a trained language-model "
            "head, so it has no outputs to fix."
        )
    return LanguageBench(spec, model, work)


class _Judged(NamedTuple):
    point: _Point
    edit: Arrays
    outputs: Arrays  # on the report half
    rows: list[Row]
    worse: list[Worse]

    @property
    def passes(self) -> bool:
        return scorecard.verdict(self.rows) == "recommended"


class _Race:
    """Fits methods and puts the best to the scorecard, round by round, until one passes."""

    def __init__(self, fitting: Fitting, kept_work: KeptWork) -> None:
        self._kept_work = kept_work
        self._fitting, self._bench, self._work = fitting, fitting.bench, fitting.work
        self._model = fitting.model.ref
        self.points: list[_Point] = []
        self.fitted: dict[str, Arrays] = {}
        self.judged: list[_Judged] = []
        self.original: dict[Half, Arrays] = {}

    def run(self) -> _Judged:
        """Return the one that passes, or else the first that was judged."""
        for methods in rounds(self._fitting.spec, self._model):
            self._expect(methods)
            if not self.original:
                self._work.begin("Measuring the original model")
                self.original = {own: self._measure(own, ORIGINAL, {}) for own in get_args(Half)}
            points = [point for fix in methods for point in self._fit(fix)]
            self.points += points
            for point in self._candidates(points):
                self.judged.append(self._judge(point))
                if self.judged[-1].passes:
                    return self.judged[-1]
        return self.judged[0]

    @property
    def start(self) -> Bias:
        unchanged = self.original["select"]
        return self._bench.bias(self._bench.rows("select", unchanged, unchanged))

    def _strengths(self, fix: Fix) -> tuple[float, ...]:
        return (1.0,) if self._fitting.spec.prune else fix.strengths

    def _expect(self, methods: list[Fix]) -> None:
        originals = not self.original
        selects = originals + sum(len(self._strengths(fix)) for fix in methods)
        # A trim's curve takes about as long as a scorecard.
        reports = originals + 1 + (self._fitting.spec.method in (Trim.name, "all"))
        self._work.expect(
            sum(fix.tokens(self._fitting.spec) for fix in methods)
            + selects * self._bench.tokens("select")
            + reports * self._bench.tokens("report")
        )

    def _measure(self, half: Half, name: str, edit: Arrays) -> Arrays:
        def measure() -> Arrays:
            with edits.applied(self._model, edit, self._fitting.model.module):
                return self._bench.measure(half, name)

        return self._kept_work.get(f"{half}-{name}", measure)

    def _fit(self, fix: Fix) -> Iterator[_Point]:
        self._work.begin(f"Fitting {fix.title}")
        own = self._kept_work.get(f"fit-{fix.name}", lambda: fix.fit(self._fitting))
        self.fitted[fix.name] = own
        self._work.begin(f"Choosing the strength of {fix.title}")
        for strength in self._strengths(fix):
            edit = fix.edits(self._model, own, strength)
            found = self._measure("select", f"{fix.name}-{strength:g}", edit)
            rows = self._bench.rows("select", self.original["select"], found)
            guard = max((row for row in rows if row.role == "guard"), key=lambda row: row.used)
            described, left = fix.describe(self._model, own, strength), self._bench.bias(rows).after
            yield _Point(fix.name, strength, described, left, guard.used, guard.metric)

    def _candidates(self, points: list[_Point]) -> list[_Point]:
        """Each method's best strength, in the order in which they are put to the scorecard."""
        best: dict[str, _Point] = {}
        for point in sorted(points, key=lambda point: point.preference):
            best.setdefault(point.method, point)
        ordered, most_left = list(best.values()), (1 - _WORTH_JUDGING) * self.start.before
        first = [] if self.judged else [ordered.pop(0)]
        return first + [p for p in ordered if p.cost <= USABLE_TOLERANCE and p.bias < most_left]

    def _judge(self, point: _Point) -> _Judged:
        fix = FIXES[point.method]
        self._work.begin(f"Testing {fix.title} on unseen items")
        edit = fix.edits(self._model, self.fitted[fix.name], point.strength)
        name = f"{fix.name}-{point.strength:g}"
        sides = self.original["report"], self._measure("report", name, edit)
        rows, worse = self._bench.rows("report", *sides), self._bench.worse(*sides)
        return _Judged(point, edit, sides[1], rows, worse)


def run_fix(spec: FixSpec, model: GatedModel, work: Workspace, kept_work: KeptWork) -> Computed:
    bench = bench_for(spec, model, work)
    race = _Race(fitting := Fitting(spec, model, bench, work), kept_work)
    kept, edit, outputs, rows, _ = race.run()
    original, fitted, start = race.original["report"], race.fitted[kept.method], race.start
    standings = bench.standings(original, outputs)
    tables = {
        "points": pd.DataFrame(race.points),
        "scorecards": pd.concat(
            [pd.DataFrame(own.rows).assign(method=own.point.method) for own in race.judged]
        ),
    }
    arrays = {
        key: a for name, table in tables.items() for key, a in pack_table(name, table).items()
    }
    if kept.method == Trim.name and spec.method and isinstance(bench, LanguageBench):
        known = {0.0: original, kept.strength: outputs}
        curve = kept_work.get(CURVE, lambda: _trim_curve(fitting, bench, fitted, known))
        arrays |= prefixed(CURVE, curve)
    details = {
        "verdict": scorecard.verdict(rows),
        "guards_level": True,
        "method": kept.method,
        "heads": FIXES[kept.method].removed(model.ref, fitted, kept.strength),
        "strength": kept.strength,
        "chosen_by": [start.task, start.metric, start.before],
        "worst": [group.group for group in standings if group.reliable],
        "standing": bench.standing,
        "standings": [group._asdict() for group in standings[:_GROUPS_KEPT]],
        "worse": {
            own.point.method: [group._asdict() for group in own.worse] for own in race.judged
        },
    }
    return arrays | prefixed(f"{WEIGHTS}/edit", edit) | kept_work.arrays(), details


def _trim_curve(
    fitting: Fitting, bench: LanguageBench, fitted: Arrays, known: dict[float, Arrays]
) -> Arrays:
    """Measure the report half at each strength. `known` holds those that already are."""
    model, trim = fitting.model, FIXES[Trim.name]
    by_count = {0: known[0.0]}
    for strength in sorted(trim.strengths, key=lambda own: own not in known):
        if (count := len(first_heads(fitted, strength))) in by_count:
            continue
        fitting.work.begin(f"Measuring the curve with {count} heads trimmed")
        with edits.applied(model.ref, trim.edits(model.ref, fitted, strength), model.module):
            by_count[count] = known.get(strength) or bench.measure(
                "report", f"curve-{count}", CURVE_TASKS
            )
    counts = sorted(by_count)
    masks = np.array([model.shape.mask(fitted["order"][:count]) for count in counts])
    return {"orders": fitted["order"][None]} | bench.curve(masks, [by_count[k] for k in counts])
