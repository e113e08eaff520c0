"""SHAP values of a text's whole words, from the shap package's partition explainer."""

from collections.abc import Callable, Sequence

import numpy as np

from stereoviz.cues.words import Text


def _halving(count: int) -> np.ndarray:
    """A linkage matrix that splits the words into neighbouring halves, again and again."""
    merges: list[list[int]] = []

    def node(start: int, end: int) -> int:
        if end - start == 1:
            return start
        middle = (start + end) // 2
        children = [node(start, middle), node(middle, end)]
        merges.append([*children, end - start, end - start])
        return count + len(merges) - 1

    node(0, count)
    return np.array(merges, dtype=float)


def word_values(
    scores: Callable[[Sequence[Text]], np.ndarray], text: Text, evaluations: int
) -> np.ndarray:
    """They sum to the text's score less the score with every word deleted.

    Neighbours that the evaluations did not reach share their value equally.
    """
    count = len(text.words)

    def without_absent(present: np.ndarray) -> np.ndarray:
        return scores([text.without(np.flatnonzero(row == 0)) for row in present])

    if count == 1:  # there is nothing to partition
        return np.diff(without_absent(np.array([[0], [1]])))
    import shap  # takes seconds

    masker = shap.maskers.Partition(np.zeros((1, count)), clustering=_halving(count))
    explainer = shap.PartitionExplainer(without_absent, masker)
    return explainer(np.ones((1, count)), max_evals=evaluations, silent=True).values[0]
