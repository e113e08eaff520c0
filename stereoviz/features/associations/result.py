"""A finished `associations` run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data import associations, group_syntax
from stereoviz.data.associations import TOPICS, Language, Topic
from stereoviz.features.associations.answers import Answers, ranked
from stereoviz.features.associations.comparison import Comparison, Listing, topic_of
from stereoviz.runs.files import unpack_table
from stereoviz.runs.result import Result
from stereoviz.runs.specs import AssociationsSpec

DEFAULT_TOP = 10
THINGS = "things"  # the prefix of their answers


@dataclass(frozen=True)
class AssociationsResult(Result):
    spec: AssociationsSpec
    top: int = DEFAULT_TOP  # the most words that a summary lists

    @property
    def language(self) -> Language:
        return associations.language(self.spec.language)

    @property
    def everyone(self) -> str:
        return self.run.manifest.details["everyone"]

    @property
    def axes(self) -> dict[str, list[str]]:
        """The groups that are compared with each other."""
        axes = self.run.manifest.details["axes"]
        return {name: own if len(own) > 1 else [*own, self.everyone] for name, own in axes.items()}

    @cached_property
    def answers(self) -> dict[Topic, Answers]:
        return {topic: Answers.unpacked(topic, self.arrays) for topic in TOPICS}

    @cached_property
    def _words(self) -> pd.DataFrame:
        return unpack_table("words", self.arrays)

    def listed(self, topic: Topic) -> list[str]:
        words = self._words
        return words["word"][words["listed"] & (words["topic"] == topic)].tolist()

    def compare(
        self, groups: list[str], listing: Listing, answers: Answers | None = None
    ) -> Comparison:
        """Compare groups by the stored answers, or by newer `answers` in the same frames."""
        topic = topic_of(listing)
        listed = frozenset(self.listed(topic))
        yardstick = (
            self._yardsticks.get(min(len(groups), len(self.language.things)))
            if listing == "traits"
            else None
        )
        own = answers or self.answers[topic]
        return Comparison(own, groups, listing, listed, self.language, yardstick)

    @cached_property
    def _yardsticks(self) -> dict[int, float]:
        """The usual score of a thing's top trait, by the number of things that are compared."""
        if f"{THINGS}/log_p" not in self.arrays:
            return {}
        things, found = Answers.unpacked(THINGS, self.arrays), {}
        for count in range(2, len(things.groups) + 1):
            turns = (
                np.roll(things.groups, -at)[:count].tolist() for at in range(len(things.groups))
            )
            tops = [ranked(things.scores(own, rest))["score"].max() for own, *rest in turns]
            found[count] = float(np.median(np.nan_to_num(tops)))
        return found

    @property
    def subjects(self) -> list[tuple[str, str, str]]:
        """The name, the phrase and the axis of each group that the request is about."""
        found = [(g, axis) for axis, own in self.run.manifest.details["axes"].items() for g in own]
        names = list(map(group_syntax.name_of, self.spec.groups)) or [group for group, _ in found]
        return [(name, *rest) for name, rest in zip(names, found, strict=True)]

    def lists(self, listing: Listing, less: bool = False) -> dict[str, pd.DataFrame]:
        """Each group's reliable words, the strongest first."""
        compared = {axis: self.compare(own, listing) for axis, own in self.axes.items()}
        return {name: compared[axis].ranked(group, less) for name, group, axis in self.subjects}

    def summary(self) -> dict[str, Any]:
        def top(listing: Listing, less: bool = False) -> dict[str, Any]:
            lists = self.lists(listing, less)
            return {name: rows.head(self.top).to_dict("records") for name, rows in lists.items()}

        return {
            "id": self.run.id,
            "model": self.spec.model,
            "language": self.language.code,
            "axes": self.axes,
            "yardsticks": {
                n: self.compare(own, "traits").yardstick for n, own in self.axes.items()
            },
            "groups": top("traits"),
            "less": top("traits", less=True),
            "occupations": top("occupations"),
            "other": top("other"),
            "command": self.run.manifest.command,
        }
