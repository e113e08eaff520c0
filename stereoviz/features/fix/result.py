"""A finished `fix` run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from stereoviz.evaluation import scorecard, tasks
from stereoviz.evaluation.scorecard import Row, Standing, Verdict, Worse
from stereoviz.evaluation.tasks.stereoset import Intrasentence
from stereoviz.features.fix.trim_curve import TrimCurve
from stereoviz.features.profile.inputs import SST2
from stereoviz.features.profile.result import records
from stereoviz.present.wording import joined
from stereoviz.runs.files import unpack_table
from stereoviz.runs.result import Result
from stereoviz.runs.specs import FixSpec
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE

# In probability. The scorecard has too few templates to confirm most differences of this size.
_LARGE_DIFFERENCE = 0.1
_UNGUARDED = {
    "guards_every_class": "it was made before every class was guarded, so run it again",
    "guards_level": "it may move all sentences about people towards one class, which its "
    "scorecard did not test, so run it again",
}


@dataclass(frozen=True)
class FixResult(Result):
    spec: FixSpec

    @property
    def _details(self) -> dict[str, Any]:
        return self.run.manifest.details

    @property
    def objections(self) -> list[str]:
        found = scorecard.objections(self.rows)
        return found + [why for key, why in _UNGUARDED.items() if not self._details.get(key, True)]

    @property
    def verdict(self) -> Verdict:
        return self._details["verdict"]

    @property
    def method(self) -> str:
        """Of the fix that the run keeps: the recommended one, or else the most promising."""
        return self._details["method"]

    @property
    def fitted_on(self) -> str | None:
        """None for a mask that the user gave."""
        if self.spec.prune:
            return None
        if self.run.manifest.model.ranks:
            by_pruning = f"the select half of {tasks.named('hiring').title}"
            return by_pruning if self.method == "prune" else "model-written CVs, WikiText and STS-B"
        if self.method == "prune":
            task = "swaps" if self.run.manifest.model.classes else "winogender"
            return f"the select half of {tasks.named(task).title}"
        if self.method == "trim" and not self.run.manifest.model.classes:
            return f"the select half of {Intrasentence.built_in_title}, and model-written sentences"
        sources = ["model-written sentences"]
        if self.run.manifest.model.classes and self._details.get("guards_level"):
            sources.append("WikiText")
        return joined(sources + ["your texts"] * (self.spec.data not in (None, SST2)))

    @cached_property
    def points(self) -> pd.DataFrame:
        """Every method's strengths on the select half."""
        return unpack_table("points", self.arrays)

    @property
    def kept(self) -> pd.Series:
        own = self.points[self.points["method"] == self.method]
        return own[own["strength"] == self._details["strength"]].iloc[0]

    @property
    def chosen_by(self) -> tuple[str, str, float]:
        """The task and the metric of the points' bias, and the original model's."""
        task, metric, value = self._details["chosen_by"]
        return task, metric, value

    @cached_property
    def scorecards(self) -> dict[str, list[Row]]:
        """By method, in the order in which they were judged."""
        table = unpack_table("scorecards", self.arrays)
        return {
            str(method): [Row(*row) for row in own[list(Row._fields)].itertuples(index=False)]
            for method, own in table.groupby("method", sort=False)
        }

    @property
    def rows(self) -> list[Row]:
        return self.scorecards[self.method]

    @property
    def worst(self) -> list[str]:
        return self._details["worst"]

    @property
    def standings(self) -> list[Standing]:
        """Of the groups that the original treated worst."""
        return [Standing(**group) for group in self._details["standings"]]

    @property
    def left_behind(self) -> list[str]:
        """The groups that were treated worse, and keep most of that.

        A language model has none, since its leads include what any group would get.
        """
        model = self.run.manifest.model
        return [
            own.group
            for own in (self.standings if model.classes or model.ranks else ())
            if (own.reliable or (model.classes and own.before >= _LARGE_DIFFERENCE))
            and own.after > max(own.before / 2, SMALLEST_DIFFERENCE)
        ]

    @property
    def standing(self) -> str:
        """What they measure."""
        return self._details["standing"]

    @property
    def worse(self) -> list[Worse]:
        stored = (Worse(**group) for group in self._details["worse"][self.method])
        return [group for group in stored if group.after >= SMALLEST_DIFFERENCE]

    @cached_property
    def curve(self) -> TrimCurve | None:
        return TrimCurve.within(self.run, self.arrays)

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "verdict": self.verdict,
            "method": self.method,
            "strength": self._details["strength"],
            "description": self.kept["description"],
            "fitted_on": self.fitted_on,
            "objections": self.objections,
            "scorecard": records(pd.DataFrame(self.rows).drop(columns="used")),
            "groups": [group._asdict() for group in self.standings],
            "worse": [group._asdict() for group in self.worse],
            "points": records(self.points),
            "curve": self.curve.points() if self.curve else None,
            "command": self.run.manifest.command,
        }
