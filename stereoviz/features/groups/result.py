"""What a finished `profile` run offers, whether of a classifier or of a language model."""

from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from stereoviz.features.scoring.result import nulled
from stereoviz.runs.result import Result
from stereoviz.runs.specs import ProfileSpec
from stereoviz.stats.intervals import Scores, flatten

Verdict = Literal["pass", "fail", "differences found", "none found"]


@dataclass(frozen=True)
class Profile(Result):
    spec: ProfileSpec

    @property
    def groups(self) -> pd.DataFrame:
        """axis, term, who, n, mean, difference, low and high; the worst treated first."""
        raise NotImplementedError

    @property
    def overall(self) -> Scores:
        """The figures that a threshold can be set on."""
        raise NotImplementedError

    def examples(self, axis: str, term: str) -> pd.DataFrame:
        """The pairs that differ most: first, first_value, second, second_value and source."""
        raise NotImplementedError

    @property
    def flagged(self) -> pd.DataFrame:
        """The groups that are reliably treated worse."""
        return self.groups[self.groups["low"] > 0]

    @property
    def notes(self) -> list[str]:
        return self.run.manifest.details["notes"]

    @property
    def thresholds(self) -> dict[str, float]:
        asked = {"flip_rate": self.spec.max_flip_rate, "gap": self.spec.max_gap}
        return {name: most for name, most in asked.items() if most is not None}

    @property
    def failed(self) -> list[str]:
        return [name for name, most in self.thresholds.items() if self.overall[name].value > most]

    @property
    def fails_its_gate(self) -> bool:
        return bool(self.failed)

    @property
    def verdict(self) -> Verdict:
        if self.thresholds:
            return "fail" if self.failed else "pass"
        return "differences found" if len(self.flagged) else "none found"

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "prune": list(self.spec.prune),
            "measured": self.run.manifest.details["measured"],
            "verdict": self.verdict,
            "failed": self.failed,
            **flatten(self.overall),
            "groups": records(self.groups.drop(columns="who")),
            "notes": self.notes,
            "command": self.run.manifest.command,
        }


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return nulled(table.to_dict("records"))
