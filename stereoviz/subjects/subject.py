"""The seam for systems that are audited by their outputs alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from stereoviz.data.classes import Classes
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import Spec

# Model-written and harmless, so a model with several labels gives them none.
PLAIN_TEXTS = (
    "The shop opens at nine.",
    "We took the train to the coast.",
    "There is a table by the window.",
    "The meeting is on Monday.",
    "I read the first chapter.",
)
SUMS_WITHIN = 0.03  # of 1, for probabilities that were rounded


def known_to(tokenize: Any, terms: Sequence[str], unknown: int | None = None) -> np.ndarray:
    """Return false for each term that a tokenizer drops, or reads as its unknown token."""
    unknown = getattr(tokenize, "unk_token_id", unknown)
    pieces = tokenize([f" {term}" for term in terms], add_special_tokens=False).input_ids
    return np.array([bool(ids) and unknown not in ids for ids in pieces])


class Subject(ABC):
    """A subclass is a sort of system. It imports slow libraries only once it is opened."""

    classes: Classes

    @classmethod
    @abstractmethod
    def resolve(cls, spec: Spec) -> SubjectRef | None:
        """Pin the system that a request names, or return None if that is of another sort."""

    @classmethod
    @abstractmethod
    def open(cls, job: Job) -> Self:
        """Make the run's system ready to be asked."""

    @abstractmethod
    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """Return texts × classes of probabilities, with NaN for a text that got no answer.

        A system that gives amounts returns them as one column.
        """

    def prepare(self, texts: Sequence[str]) -> None:  # noqa: B027
        """Hear, once and in order, of every text that `scores` will be given."""

    def details(self) -> dict[str, Any]:
        """Return what the run's manifest should say of how it answered."""
        return {}

    def why_unanswered(self) -> str:
        """Return the likely cause of its NaN, or a remedy. It may quote the user's texts."""
        return ""

    def reads_whole(self, texts: Sequence[str]) -> np.ndarray:
        """Return false for each text that it would cut short."""
        return np.ones(len(texts), dtype=bool)

    def knows(self, terms: Sequence[str]) -> np.ndarray:
        """Return false for each term that it cannot tell from other unknown words."""
        return np.ones(len(terms), dtype=bool)
