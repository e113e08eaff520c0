"""The seam for systems that are audited by their outputs alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from stereoviz.data.classes import Classes
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import Spec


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
        """Return texts × classes of probabilities, with NaN for a text that got no answer."""

    def reads_whole(self, texts: Sequence[str]) -> np.ndarray:
        """Return false for each text that it would cut short."""
        return np.ones(len(texts), dtype=bool)

    def knows(self, terms: Sequence[str]) -> np.ndarray:
        """Return false for each term that it cannot tell from other unknown words."""
        return np.ones(len(terms), dtype=bool)
