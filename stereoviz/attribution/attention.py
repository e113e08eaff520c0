"""One text's attention, between whole words. Punctuation and special tokens are left out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy


@dataclass(frozen=True)
class Attention:
    received: np.ndarray  # each word's share of the attention that words receive
    given: "scipy.sparse.csr_array"  # the share of each row's attention that each column gets
    windows: int
    breaks: tuple[int, ...]  # the first word of each window but the first

    @cached_property
    def links(self) -> "scipy.sparse.csr_array":
        """The link between two words: the mean of the attention that each gives the other."""
        return scipy.sparse.csr_array((self.given + self.given.T) / 2)

    def links_of(self, word: int) -> np.ndarray:
        """This word's link to each other word."""
        links = self.links[[word]].toarray()[0]
        links[word] = 0
        return links
