"""The seam for systems that are audited by their outputs alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from stereoviz.data.classes import Classes


class Subject(ABC):
    classes: Classes

    @abstractmethod
    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """Return texts × classes of probabilities, with NaN for a text that got no answer."""

    def reads_whole(self, texts: Sequence[str]) -> np.ndarray:
        """Return false for each text that it would cut short."""
        return np.ones(len(texts), dtype=bool)

    def knows(self, terms: Sequence[str]) -> np.ndarray:
        """Return false for each term that it cannot tell from other unknown words."""
        return np.ones(len(terms), dtype=bool)
