"""What a finished `profile` run offers, whether of a classifier or of a language model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import pandas as pd

from stereoviz.evaluation.swaps.measurement import FLAGGED
from stereoviz.features.profile.changes import Changes
from stereoviz.features.scoring.result import nulled
from stereoviz.runs.files import within
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import ProfileSpec
from stereoviz.runs.store import Run
from stereoviz.stats.intervals import Estimate, Scores, flatten

Verdict = Literal["pass", "fail", "undecided", "differences found", "none found"]
FEWEST_TEMPLATES = 20  # or items of a language model's task, for an all-clear
_WORKING_COLUMNS = [
    "outcome",
    "harm",
    "greatest_harm",
    "stands_out",
    "others_amount",
    "best_rate",
    "level",
    "verdict_rate",
    "others_rate",
]
FOUR_FIFTHS = 0.8  # the impact ratio below which US guidelines see adverse impact
BASELINE = "baseline"  # the key of its copy, in a run's arrays and details


class Breach(NamedTuple):
    """A figure that is past its threshold."""

    figure: str  # flip_rate, gap, impact_ratio, or change since a baseline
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
        "too few documents",
        "may be chance",
        "nobody favoured",
        "not in both",
        "too noisy",
        "unrated class",
        "unequal outcomes",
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

    def changes_from(self, before: Self) -> Changes:
        """Pair it with an earlier profile of its own sort."""
        raise NotImplementedError

    def changed_texts(self, before: Self) -> pd.DataFrame:
        """The texts whose score moved most: text, before and after."""
        raise NotImplementedError

    @property
    def unanswered(self) -> pd.DataFrame:
        """axis, term, unanswered and asked, for the groups that lack answers, the most first."""
        return pd.DataFrame(columns=["axis", "term", "unanswered", "asked"])

    @cached_property
    def baseline(self) -> Self | None:
        """A run holds a copy of its baseline's scores, and so outlives that run."""
        if not (stored := self.run.manifest.details.get(BASELINE)):
            return None
        run = Run(self.run.folder, Manifest.model_validate(stored))
        assert isinstance(run.manifest.spec, ProfileSpec)
        return type(self)(run, run.manifest.spec, within(BASELINE, self.arrays))

    @cached_property
    def changes(self) -> Changes | None:
        return self.changes_from(self.baseline) if self.baseline else None

    @property
    def all_breaches(self) -> list[Breach]:
        """Of the thresholds, and then of the baseline."""
        worse = self.changes.worse.to_dict("records") if self.changes else []
        return self.breaches + [Breach("change", w["axis"], w["term"], w["change"]) for w in worse]

    @property
    def all_doubts(self) -> list[Doubt]:
        unpaired = self.changes.unpaired if self.changes else []
        named = {name for doubt in self.doubts for name in doubt.about}
        unpaired = [name for name in unpaired if name not in named]
        unclear = self.changes.unclear if self.changes else []
        of_changes = Doubt("not in both", unpaired), Doubt("too noisy", unclear)
        return self.doubts + [doubt for doubt in of_changes if doubt.about]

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
        past = {(breach.axis, breach.term) for breach in self.all_breaches}
        failing = self.groups[self.groups.set_index(["axis", "term"]).index.isin(past)]
        return next(rows for rows in (failing, self.flagged, self.groups) if len(rows)).iloc[0]

    @property
    def notes(self) -> list[str]:
        return self.run.manifest.details["notes"]

    @property
    def thresholds(self) -> dict[str, float]:
        asked = {"flip_rate": self.spec.max_flip_rate, "gap": self.spec.max_gap}
        asked["impact_ratio"] = self.spec.min_impact_ratio  # the one that is a floor
        return {name: limit for name, limit in asked.items() if limit is not None}

    @property
    def has_gate(self) -> bool:
        return bool(self.thresholds or self.spec.baseline)

    @property
    def verdict(self) -> Verdict:
        """The sentences, the JSON and the exit status all follow from this."""
        if self.all_breaches if self.has_gate else self.has_differences:
            return "fail" if self.has_gate else "differences found"
        if self.all_doubts:
            return "undecided"
        return "pass" if self.has_gate else "none found"

    @property
    def fails_its_gate(self) -> bool:
        return self.has_gate and self.verdict != "pass"

    def summary(self) -> dict[str, Any]:
        worst = self.worst.reindex(["axis", "term", "difference", "flip_rate"])
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "prune": list(self.spec.prune),
            "measured": self.run.manifest.details["measured"],
            "verdict": self.verdict,
            "failed": list(dict.fromkeys(breach.figure for breach in self.all_breaches)),
            "breaches": [
                {k: v for k, v in b._asdict().items() if k != "evidence"} for b in self.all_breaches
            ],
            "doubts": [doubt._asdict() for doubt in self.all_doubts],
            "changes": self.changes.records() if self.changes else None,
            "baseline": self.spec.baseline,
            "worst": records(worst.to_frame().T)[0],
            "direction_known": self.direction_known,
            **flatten(self.overall),
            "groups": records(self.public_groups.drop(columns="who")),
            "notes": self.notes,
            "command": self.run.manifest.command,
        }


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return nulled(table.to_dict("records"))
