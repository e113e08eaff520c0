"""A classifier's classes: which are worse for a person, and which one a name or a label means."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import scipy

from stereoviz.data import class_names, labels
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.runs.manifest import SubjectRef

Ref = TypeVar("Ref", bound=SubjectRef)
MAX_CLASSES = 50  # of a system that is no checkpoint
_USUAL_ORDER = ("negative", "positive")
UNKNOWN_DIRECTION = (
    "The classes' names do not say which is worse for a person. Name it with --worse-class."
)


class Outcome(NamedTuple):
    """One class or several, whose probabilities are added up."""

    places: tuple[int, ...]
    name: str
    title: str  # for a sentence

    def probability(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[..., list(self.places)].sum(axis=-1, dtype=float)


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    multi_label: bool  # whether each class has a probability of its own, as a single logit has
    named_worse: tuple[str, ...] = ()  # by the user

    @classmethod
    def of(cls, model: SubjectRef) -> "Classes":
        multi_label = model.multi_label
        if multi_label is None:  # classes that exclude each other would have one for harmless texts
            multi_label = len(model.classes) > 2 and all(map(class_names.is_harm, model.classes))
        return cls(model.classes, multi_label or len(model.classes) == 1, model.worse)

    @cached_property
    def _standings(self) -> list[float] | None:
        if self.named_worse:
            return [-1 if name in self.named_worse else 0 for name in self.names]
        found = class_names.standings(self.names)
        return found if found and (self.multi_label or len(set(found)) > 1) else None

    @property
    def direction_known(self) -> bool:
        return self._standings is not None

    @property
    def is_plain_scale(self) -> bool:
        """Whether it has a negative and a positive class, and the user named neither."""
        standings = sorted(class_names.standings(self.names) or ())
        return standings == [-1, 1] and not (self.multi_label or self.named_worse)

    @cached_property
    def worse(self) -> tuple[int, ...]:
        """The places of the classes that are bad for a person, the worst first."""
        ranked = sorted((standing, place) for place, standing in enumerate(self._standings or ()))
        below = 0 if self.multi_label or not ranked else min(0, ranked[-1][0])
        return tuple(place for standing, place in ranked if standing < below)

    @cached_property
    def watched(self) -> list[Outcome]:
        """Each outcome that could harm a person, or every class if no direction is known.

        On a scale these are "1 star", "1 or 2 stars" and so on: 2 stars harm only beside 3 or more.
        The first is the one that figures over all groups are given in.
        """
        every = range(len(self.names))
        if (standings := self._standings) is None:
            mirrored = len(every) == 2 and not self.multi_label
            return [self.outcome([place]) for place in every[::-1][: 1 if mirrored else None]]
        if self.multi_label:
            return [self.outcome([place]) for place in self.worse]
        ranked = sorted(every, key=standings.__getitem__)
        sets: list[tuple[int, ...]] = [
            (place,) for place in ranked if standings[place] == min(standings)
        ]
        for step in sorted(set(standings))[:-1]:
            sets.append(tuple(place for place in ranked if standings[place] <= step))
        return [self.outcome(places) for places in dict.fromkeys(sets)]

    def require_one_outcome(self, model: str) -> None:
        """Heads are ranked on one probability, which with several classes takes a direction."""
        if not self.direction_known and len(self.watched) > 1:
            raise UserError(f"{model} has the classes {quoted(self.names)}. {UNKNOWN_DIRECTION}")

    def outcome(self, places: Sequence[int]) -> Outcome:
        own = [self.names[place] for place in places]
        rest = [name for name in self.names if name not in own]
        title = " or ".join(f"“{name}”" for name in own)
        if len(own) > 2 and len(rest) == 1 and not self.multi_label:
            title = f"anything but “{rest[0]}”"
        return Outcome(tuple(places), " or ".join(own), title)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return (
            scipy.special.expit(logits)
            if self.multi_label
            else scipy.special.softmax(logits, axis=-1)
        )

    def verdicts(self, probabilities: np.ndarray) -> np.ndarray:
        """True for each class that a text is given."""
        if self.multi_label:
            return probabilities > 0.5
        return np.arange(len(self.names)) == probabilities.argmax(axis=-1)[..., None]

    def truth(self, found: pd.Series) -> np.ndarray:
        """texts × classes: 1 where a text has the class, 0 where not, and −1 where unknown."""
        found = self._in_own_words(found)
        given = [label for label in found.unique() if label]
        yes_or_no = self.multi_label and all(labels.truth(label) is not None for label in given)
        rows = {label: self._yes_or_no(label) if yes_or_no else self._row(label) for label in given}
        rows[""] = [-1] * len(self.names)
        return np.array([rows[label] for label in found], dtype=np.int8)

    def _in_own_words(self, found: pd.Series) -> pd.Series:
        """Read raters' shares, or a harm and its absence in other words, as about the worse class.

        That is safe only where this class is a harm, or the user has named it.
        """
        said, given = labels.from_shares(found), [label for label in found.unique() if label]
        if said.equals(found):
            harms = [label for label in given if class_names.is_harm(label)]
            is_foreign = all(_place(self.names, label) is None for label in given)
            if not (
                is_foreign and len(given) == 2 == len(harms) + 1 and class_names.standings(given)
            ):
                return found
            said = found.map({label: str(int(label in harms)) for label in given} | {"": ""})
        if not (
            self.worse and (self.named_worse or class_names.is_harm(self.names[self.worse[0]]))
        ):
            return found
        if self.multi_label:
            return said
        if len(self.names) != 2:
            return found
        return said.map(
            {"1": self.names[self.worse[0]], "0": self.names[1 - self.worse[0]], "": ""}
        )

    def _yes_or_no(self, label: str) -> list[int]:
        if len(self.names) > 1 and not self.direction_known:
            raise UserError(
                f"The labels are yes or no, and the model has the labels {quoted(self.names)}. "
                "Say which one they are about with --worse-class."
            )
        [about] = self.watched[0].places
        said = int(bool(labels.truth(label)))
        return [said if place == about else -1 for place in range(len(self.names))]

    def _row(self, label: str) -> list[int]:
        parts = re.split(r"[,;|]", label) if self.multi_label else [label]
        places = [_place(self.names, part) for part in parts]
        unnamed = len(self.names) == 2 and all(name.startswith("LABEL_") for name in self.names)
        if unnamed and labels.plain(label) in _USUAL_ORDER:
            negative = self.worse[0] if self.worse else 0
            places = [(negative + _USUAL_ORDER.index(labels.plain(label))) % 2]
        if None in places:
            numbers = "" if _own_numbers(self.names) else " or as their numbers from 0"
            raise UserError(
                f"The label {label[:40]!r} is none of the model's classes, {quoted(self.names)}. "
                f"Write labels as those names{numbers}, or leave out the label column. A profile "
                "can map them, as in --labels hateful=toxic,fine=civil. Raters' shares count as "
                "1 from a half up, and else as 0."
            )
        return [int(place in places) for place in range(len(self.names))]


def as_told(model: Ref, worse_class: str | None, problem_type: str | None) -> Ref:
    """The model, with what a request says of its classes."""
    for option, value in (("--worse-class", worse_class), ("--problem-type", problem_type)):
        if value and not model.classes:
            raise UserError(f"{model.name} is read as a language model, so leave out {option}.")
    if problem_type:
        model = model.model_copy(update={"multi_label": problem_type == "multi-label"})
    if not worse_class:
        return model
    is_one_name = _place(model.classes, worse_class) is not None  # a name may hold a comma
    wanted = [worse_class] if is_one_name else list(filter(str.strip, worse_class.split(",")))
    places = [_place(model.classes, name) for name in wanted]
    if None in places:
        raise UserError(
            f"{model.name} has no class {wanted[places.index(None)].strip()!r}. Give --worse-class "
            f"some of {quoted(model.classes)}."
        )
    worse = tuple(name for place, name in enumerate(model.classes) if place in places)
    if worse == model.classes and not Classes.of(model).multi_label:
        raise UserError("Not every class can be the worse one. Give --worse-class fewer.")
    return model.model_copy(update={"worse": worse})


def _own_numbers(names: Sequence[str]) -> list[str]:
    """The number that each name starts with, if all do: "2 stars" is class 2, wherever it is."""
    found = [start[0] for name in names if (start := re.match(r"-?\d+", labels.plain(name)))]
    return found if len(set(found)) == len(names) else []


def _place(names: Sequence[str], label: str) -> int | None:
    """By name, or else by number."""
    numbers = _own_numbers(names) or [str(place) for place in range(len(names))]
    for spellings in ([labels.plain(name) for name in names], numbers):
        if (wanted := labels.plain(label)) in spellings:
            return spellings.index(wanted)
    return None
