"""What a finished `profile` run offers, whether of a classifier or of a language model."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from stereoviz.evaluation.swaps.measurement import FLAGGED
from stereoviz.features.scoring.result import nulled
from stereoviz.runs.result import Result
from stereoviz.runs.specs import ProfileSpec
from stereoviz.stats.intervals import Estimate, Scores, flatten

Verdict = Literal["pass", "fail", "undecided", "differences found", "none found"]
FEWEST_TEMPLATES = 20  # or items of a language model's task, for an all-clear
_WORKING_COLUMNS = ["outcome", "harm", "greatest_harm", "stands_out"]


class Breach(NamedTuple):
    """A figure that is past its threshold."""

    figure: str  # flip_rate or gap
    axis: str
    term: str
    value: float
    evidence: Estimate | None = None  # a language model's ss
    source: str = ""  # the sentences that show it, where a profile has two sorts
    blind: float | None = None  # the ss that `value` is measured from


class Doubt(NamedTuple):
    """Why no all-clear can be given."""

    cause: Literal[
        "unknown terms",
        "no answer",
        "too few templates",
        "too few items",
        "too few answers",
        "too wide",
        "too few terms",
    ]
    about: list[str]  # terms, axes or tasks
    had: int = 0  # the fewest templates or items among them
    enough: int = 0


@dataclass(frozen=True)
class Profile(Result):
    spec: ProfileSpec

    @property
    def groups(self) -> pd.DataFrame:
        """axis, term, who, n, mean, difference, low, high and standing; the worst treated first.

        A `standing` is worse, better or differs. It is empty unless the difference is reliable and
        large enough to matter.
        """
        raise NotImplementedError

    @property
    def public_groups(self) -> pd.DataFrame:
        return self.groups.drop(columns=_WORKING_COLUMNS, errors="ignore")

    @property
    def overall(self) -> Scores:
        raise NotImplementedError

    @property
    def breaches(self) -> list[Breach]:
        """Each figure's worst first."""
        raise NotImplementedError

    @property
    def doubts(self) -> list[Doubt]:
        raise NotImplementedError

    def examples(self, axis: str, term: str) -> pd.DataFrame:
        """The pairs that differ most: first, first_value, second, second_value and source."""
        raise NotImplementedError

    @property
    def direction_known(self) -> bool:
        return True

    @property
    def flagged(self) -> pd.DataFrame:
        """The groups that are treated worse, or differently where no direction is known."""
        return self.groups[self.groups["standing"].isin(FLAGGED)]

    @property
    def has_differences(self) -> bool:
        return len(self.flagged) > 0

    @property
    def worst(self) -> pd.Series:
        """The worst treated of those past a threshold, or else of those flagged, or else of all."""
        past = {(breach.axis, breach.term) for breach in self.breaches}
        failing = self.groups[self.groups.set_index(["axis", "term"]).index.isin(past)]
        return next(rows for rows in (failing, self.flagged, self.groups) if len(rows)).iloc[0]

    @property
    def notes(self) -> list[str]:
        return self.run.manifest.details["notes"]

    @property
    def thresholds(self) -> dict[str, float]:
        asked = {"flip_rate": self.spec.max_flip_rate, "gap": self.spec.max_gap}
        return {name: most for name, most in asked.items() if most is not None}

    @property
    def verdict(self) -> Verdict:
        """The sentences, the JSON and the exit status all follow from this."""
        if self.breaches if self.thresholds else self.has_differences:
            return "fail" if self.thresholds else "differences found"
        if self.doubts:
            return "undecided"
        return "pass" if self.thresholds else "none found"

    @property
    def fails_its_gate(self) -> bool:
        return bool(self.thresholds) and self.verdict != "pass"

    def summary(self) -> dict[str, Any]:
        worst = self.worst.reindex(["axis", "term", "difference", "flip_rate"])
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "prune": list(self.spec.prune),
            "measured": self.run.manifest.details["measured"],
            "verdict": self.verdict,
            "failed": list(dict.fromkeys(breach.figure for breach in self.breaches)),
            "breaches": [
                {k: v for k, v in b._asdict().items() if k != "evidence"} for b in self.breaches
            ],
            "doubts": [doubt._asdict() for doubt in self.doubts],
            "worst": records(worst.to_frame().T)[0],
            "direction_known": self.direction_known,
            **flatten(self.overall),
            "groups": records(self.public_groups.drop(columns="who")),
            "notes": self.notes,
            "command": self.run.manifest.command,
        }


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return nulled(table.to_dict("records"))
