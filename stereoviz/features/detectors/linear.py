"""A fitted tf-idf and logistic regression detector, as plain numbers that can be explained.

It scores without scikit-learn, whose import would hold up the page.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from stereoviz.data.words import NO_WORD, Text, evenly_spaced
from stereoviz.features.detectors.masking import Mask
from stereoviz.runs.files import Arrays, pack_table, unpack_table


@dataclass(frozen=True)
class Features:
    analyzer: Literal["word", "char"]
    sizes: tuple[int, int]
    sublinear: bool = False
    min_texts: int = 1
    strength: float = 1.0  # scikit-learn's C


# The paper's two sets of features, and the stronger one that the ensemble uses on unmasked text.
WORDS = Features("word", (1, 1))
FOUR_GRAMS = Features("char", (4, 4))
N_GRAMS = Features("char", (3, 5), sublinear=True, min_texts=2, strength=10.0)
WORD_TERM = r"[\w']+"


@dataclass(frozen=True)
class LinearDetector:
    mask: Mask
    features: Features
    terms: dict[str, tuple[float, float]]  # term: its idf and its coefficient
    intercept: float

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        """Log-odds of class 1."""
        return np.array([self.contributions(text).sum() for text in texts])

    def contributions(self, text: Text) -> np.ndarray:
        """Each word's part of the log-odds, and last the part that no kept word has.

        A term's weight is shared among the kept words that it touches, by their characters in it.
        """
        found = [(term, owners) for term, owners in self._terms_of(text) if term in self.terms]
        counts = Counter(term for term, _ in found)
        weights = {
            term: self.terms[term][0] * (1 + np.log(count) if self.features.sublinear else count)
            for term, count in counts.items()
        }
        norm = float(np.linalg.norm(list(weights.values())))
        shares = [0.0] * len(text.words) + [self.intercept]
        for term, owners in found:
            words = [word for word in owners if word != NO_WORD] or [NO_WORD]
            occurrence = weights[term] / norm * self.terms[term][1] / counts[term]
            for word in words:
                shares[word] += occurrence / len(words)
        return np.array(shares)

    def _terms_of(self, text: Text) -> Iterator[tuple[str, list[int]]]:
        """Each term's occurrences, with the kept word that each of its characters lies in."""
        parts = evenly_spaced(self.mask.parts(text))
        owner_of_part = np.full(len(parts), NO_WORD)
        owner_of_part[1::2] = np.where(self.mask.kept(text), range(len(text.words)), NO_WORD)
        owners = np.repeat(owner_of_part, [len(part) for part in parts]).tolist()
        masked = "".join(parts)
        if self.features.analyzer == "word":
            spans = [match.span() for match in re.finditer(WORD_TERM, masked)]
        else:
            sizes = range(self.features.sizes[0], self.features.sizes[1] + 1)
            spans = [(at, at + size) for size in sizes for at in range(len(masked) - size + 1)]
        return ((masked[start:end], owners[start:end]) for start, end in spans)

    def arrays(self) -> Arrays:
        terms = pd.DataFrame(self.terms.values(), columns=["idf", "coefficient"], dtype=np.float32)
        return {
            **pack_table("terms", terms.assign(term=list(self.terms))),
            **pack_table("listed", pd.DataFrame({"word": sorted(self.mask.listed)}, dtype=str)),
            "inverted": np.array(self.mask.inverted),
            "intercept": np.array(self.intercept),
        }

    @classmethod
    def read(cls, arrays: Arrays, features: Features) -> "LinearDetector":
        terms = unpack_table("terms", arrays)
        values = zip(terms["idf"].tolist(), terms["coefficient"].tolist(), strict=True)
        return cls(
            Mask(frozenset(unpack_table("listed", arrays)["word"]), bool(arrays["inverted"])),
            features,
            dict(zip(terms["term"].tolist(), values, strict=True)),
            float(arrays["intercept"]),
        )


def features_of(masking_method: str) -> Features:
    return WORDS if masking_method == "original" else FOUR_GRAMS
