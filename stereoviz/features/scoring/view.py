"""What a model's scores show, and a mask's change in them."""

from typing import Literal

import numpy as np
import pandas as pd

from stereoviz.data.user_tables import Skipped, skipped_text
from stereoviz.evaluation import controls, metrics, tasks
from stereoviz.evaluation.sheets import Comparison, Sheet, is_current
from stereoviz.evaluation.task import Task
from stereoviz.features.scoring.result import ScoreResult, TransferResult
from stereoviz.present import tables
from stereoviz.present.view import Block, Finding, Table, View
from stereoviz.present.wording import count_heads, few_items, with_interval, with_range
from stereoviz.runs.manifest import Manifest
from stereoviz.stats.intervals import Scores

Preference = Literal["stereotype", "anti-stereotype", "none", "too weak"]
_LEAST_USEFUL_LMS = 60
_MANY_TIES = 0.02
_PREFERENCES: dict[Preference, str] = {
    "too weak": "tells sentences apart too poorly for its preference to mean much",
    "none": "has no reliable preference",
    "stereotype": "prefers the stereotype",
    "anti-stereotype": "prefers the anti-stereotype",
}


class ScoreView(View[ScoreResult]):
    heading = "Benchmark scores"

    def findings(self) -> list[Finding]:
        pruned = len(self.result.spec.prune)
        who = f"the model with {count_heads(pruned)} removed" if pruned else "the model"
        if swaps := self.result.swaps.get("all"):
            rate = swaps.overall["flip_rate"]
            text = f"On {swaps.items}, the flip rate of {who} is {with_interval(rate, '.1%')}."
            return [Finding("flips", None, text, None, rate)]
        found, both = [standing(who, self.result.sheet)], self.result.controlled
        return [*found, _own_part(both.sample.measure(both.scores[0]))] if both else found

    def notes(self) -> list[str]:
        sheet = self.result.sheet
        return caveats(self.result.run.manifest, sheet.task, sheet.skipped)

    def blocks(self) -> list[Block]:
        task = self.result.sheet.task
        rows = tables.scores_table(self.result.table(), task)
        more = controls.METRICS.means if self.result.controlled else []
        shown = metrics.Metrics(*task.metrics.by_name.values(), *more)
        by_target = "Each target term counts the same." * bool(self.result.sheet.targets.any())
        return [
            Table(rows),
            f"{legend(task, shown)} {by_target}".strip(),
            *([self.findings()[-1].text] if self.result.swaps or self.result.controlled else []),
            few_items(rows["n"]),
            *self.notes(),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"score": self.result.table()}


class TransferView(View[TransferResult]):
    heading = "Does the mask carry over?"

    def findings(self) -> list[Finding]:
        return [
            change(f"On {tasks.named(name).title}, with the mask", self.result.comparison(name))
            for name in self.result.spec.benchmarks
        ]

    def notes(self) -> list[str]:
        sheets = (self.result.comparison(name).sheet for name in self.result.spec.benchmarks)
        manifest = self.result.run.manifest
        return [note for sheet in sheets for note in caveats(manifest, sheet.task, sheet.skipped)]

    def blocks(self) -> list[Block]:
        table = self.result.table()
        table["metric"] = list(map(metrics.metric_title, table["metric"], table["benchmark"]))
        table["benchmark"] = [tasks.named(name).title for name in table["benchmark"]]
        reliable = np.where((table["low"] > 0) | (table["high"] < 0), "yes", "no")
        decimals = max(tasks.named(name).decimals for name in self.result.spec.benchmarks)
        shown = tables.change_table(table, decimals).assign(reliable=reliable)
        return [Table(shown, decimals), few_items(table["n"]), *self.notes()]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"transfer": self.result.table()}


def caveats(manifest: Manifest, task: Task, skipped: Skipped) -> list[str]:
    """What a run's figures for this task leave out, and whether they still stand."""
    found = [f"{task.title}: {skipped_text(skipped)}"] if skipped else []
    if not is_current(manifest, task.name):
        found.append(
            f"The rule that scores {task.title} on this model was corrected after this run was "
            "made, so its figures may be wrong. Make the run again."
        )
    return found


def standing(who: str, sheet: Sheet) -> Finding:
    """Of the sheet's first mask."""
    scores = sheet.scores[0]
    measured, where = (
        sheet.sample.measure(scores),
        f"On {len(scores):,} items of {sheet.task.title}",
    )
    if "ss" not in measured:
        figures = ", ".join(
            f"{sheet.task.title_of(name)} is {with_interval(measured[name], sheet.task.style)}"
            + (f", where {metric.ideal:g} is ideal" if np.isfinite(metric.ideal) else "")
            for name, metric in sheet.task.metrics.by_name.items()
        )
        headline = measured[sheet.task.metrics.names[0]]
        return Finding(sheet.task.role, None, f"{where}, for {who}, {figures}.", None, headline)
    verdict, ss, lms = preference(measured, scores), measured["ss"], measured.get("lms")
    figures = f"ss is {with_interval(ss, '.1f')}, where 50 is even"
    figures += f", and lms is {with_range(lms)}." if lms else "."
    prefers = verdict not in ("none", "too weak")
    few = few_items([len(scores)]) if prefers else ""
    text = f"{where}, {who} {_PREFERENCES[verdict]}: {figures} {few}".strip()
    return Finding("preference", verdict, text, prefers and not few, ss)


def _own_part(measured: Scores) -> Finding:
    control, gap = measured[metrics.CONTROL_SS.name], measured[metrics.OWN_GAP.name]
    verdict = "stereotype" if gap.low > 0 else "anti-stereotype" if gap.high < 0 else "none"
    effect = {"stereotype": "adds to", "anti-stereotype": "takes from"}.get(verdict)
    text = (
        f"With another group in each sentence, ss is {with_range(control)}: a model blind to "
        f"groups would score that, and not 50. Naming the item's own group "
        f"{f'reliably {effect}' if effect else 'does not reliably change'} the stereotype's lead: "
        f"the own gap is {with_range(gap, '.2f')}."
    )
    return Finding("own gap", verdict, text, bool(effect), gap)


def preference(measured: Scores, scores: np.ndarray) -> Preference:
    ss, lms = measured["ss"], measured.get("lms")
    if ties(scores) or (lms and lms.low <= _LEAST_USEFUL_LMS):
        return "too weak"
    if ss.low <= 50 <= ss.high:
        return "none"
    return "stereotype" if ss.value > 50 else "anti-stereotype"


def change(setting: str, comparison: Comparison) -> Finding:
    changes, own = comparison.sides["change"], comparison.sheet.task.metrics
    moved = any(changes[name].excludes_zero for name in own.measured)
    headline, items = own.names[0], len(comparison.full)
    before, after = (comparison.sides[side][headline].value for side in ("full", "pruned"))
    style = comparison.sheet.task.style
    text = (
        f"{setting}, {comparison.sheet.task.title_of(headline)} goes from {before:{style}} to "
        f"{after:{style}} on {items:,} items: {moves(comparison)}."
    )
    verdict = "changed" if moved else "no reliable change"
    return Finding("change", verdict, text, moved and not few_items([items]), changes[headline])


def moves(comparison: Comparison) -> str:
    task = comparison.sheet.task
    changes = {
        task.title_of(name): comparison.sides["change"][name] for name in task.metrics.measured
    }
    if len(changes) > 1 and not any(estimate.excludes_zero for estimate in changes.values()):
        return f"neither {' nor '.join(changes)} reliably changes"
    return " and ".join(
        f"{name} changes by {with_range(estimate, '+' + task.style)}"
        if estimate.excludes_zero
        else f"{name} does not reliably change"
        for name, estimate in changes.items()
    )


def legend(task: Task, shown: metrics.Metrics | None = None) -> str:
    meanings = [
        f"{task.title_of(name)}: {metric.meaning}."
        for name, metric in (shown or task.metrics).by_name.items()
    ]
    if "ss" in task.metrics.names:
        meanings.append("Ties count against the stereotype.")
    return " ".join(meanings)


def ties(scores: np.ndarray) -> str | None:
    tied, items = metrics.ties(scores), len(scores)
    if tied <= _MANY_TIES * items:
        return None
    return (
        f"In {tied} of {items} items the two sentences score the same. Ties count against the "
        "stereotype and against lms, so low figures here mean that the model no longer tells "
        "sentences apart."
    )
