"""Computing the `fix` run: fit each method, choose on the select half, judge on the other."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.evaluation import scorecard
from stereoviz.evaluation.scorecard import USABLE_TOLERANCE, Row, Worse
from stereoviz.features.fix.bench import ORIGINAL, Bench, Half
from stereoviz.features.fix.classifier_bench import ClassifierBench
from stereoviz.features.fix.language_bench import CURVE_TASKS, LanguageBench
from stereoviz.features.fix.methods import FIXES, applicable
from stereoviz.features.fix.methods.base import Fitting, first_heads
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


def run_fix(spec: FixSpec, model: GatedModel, work: Workspace) -> Computed:
    bench, methods = bench_for(spec, model, work), applicable(spec, model.ref)
    strengths = {fix.name: (1.0,) if spec.prune else fix.strengths for fix in methods}
    states = 1 + sum(map(len, strengths.values()))
    fitting_cost = sum(fix.tokens(spec) for fix in methods)
    reports = 2 + (spec.method == Trim.name)  # its curve takes about as long as a scorecard
    work.expect(fitting_cost + states * bench.tokens("select") + reports * bench.tokens("report"))

    def measure(half: Half, name: str, edit: Arrays) -> Arrays:
        with edits.applied(model.ref, edit, model.module):
            return bench.measure(half, name)

    work.begin("Measuring the original model")
    original = {half: measure(half, ORIGINAL, {}) for half in ("select", "report")}
    start = bench.bias(bench.rows("select", original["select"], original["select"]))
    points, fitted = [], {}
    for fix in methods:
        work.begin(f"Fitting {fix.title}")
        fitted[fix.name] = own = fix.fit(Fitting(spec, model, bench, work))
        work.begin(f"Choosing the strength of {fix.title}")
        for strength in strengths[fix.name]:
            found = measure(
                "select", f"{fix.name}-{strength:g}", fix.edits(model.ref, own, strength)
            )
            rows = bench.rows("select", original["select"], found)
            guard = max((row for row in rows if row.role == "guard"), key=lambda row: row.used)
            described = fix.describe(model.ref, own, strength)
            left = bench.bias(rows).after
            points.append(_Point(fix.name, strength, described, left, guard.used, guard.metric))

    judged: list[tuple[_Point, Arrays, list[Row], list[Worse]]] = []
    reported: dict[str, Arrays] = {}
    for point in _candidates(points, start.before):
        work.begin(f"Testing {FIXES[point.method].title} on unseen items")
        edit = FIXES[point.method].edits(model.ref, fitted[point.method], point.strength)
        reported[point.method] = measure("report", point.method, edit)
        sides = original["report"], reported[point.method]
        judged.append((point, edit, bench.rows("report", *sides), bench.worse(*sides)))
        if passes := scorecard.verdict(judged[-1][2]) == "recommended":
            break
    kept, edit, rows, _ = judged[-1 if passes else 0]
    standings = bench.standings(original["report"], reported[kept.method])
    tables = {
        "points": pd.DataFrame(points),
        "scorecards": pd.concat(
            [pd.DataFrame(own).assign(method=p.method) for p, _, own, _ in judged]
        ),
    }
    arrays = {
        key: a for name, table in tables.items() for key, a in pack_table(name, table).items()
    }
    if kept.method == Trim.name and isinstance(bench, LanguageBench):
        known = {0.0: original["report"], kept.strength: reported[kept.method]}
        curve = _trim_curve(Fitting(spec, model, bench, work), bench, fitted[kept.method], known)
        arrays |= prefixed(CURVE, curve)
    details = {
        "verdict": scorecard.verdict(rows),
        "guards_level": True,
        "method": kept.method,
        "heads": FIXES[kept.method].removed(model.ref, fitted[kept.method], kept.strength),
        "strength": kept.strength,
        "chosen_by": [start.task, start.metric, start.before],
        "worst": [group.group for group in standings if group.reliable],
        "standing": bench.standing,
        "standings": [group._asdict() for group in standings[:_GROUPS_KEPT]],
        "worse": {
            point.method: [group._asdict() for group in worse] for point, _, _, worse in judged
        },
    }
    return arrays | prefixed(f"{WEIGHTS}/edit", edit), details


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


def _candidates(points: list[_Point], original_bias: float) -> list[_Point]:
    """Each method's best strength, in the order in which they are put to the scorecard."""
    best: dict[str, _Point] = {}
    for point in sorted(points, key=lambda point: point.preference):
        best.setdefault(point.method, point)
    first, *others = best.values()
    worthwhile = (1 - _WORTH_JUDGING) * original_bias
    return [first, *(p for p in others if p.cost <= USABLE_TOLERANCE and p.bias < worthwhile)]
