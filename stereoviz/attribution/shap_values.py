"""SHAP values of a text's whole words, from the shap package's permutation explainer."""

import threading
from collections.abc import Callable

import numpy as np

# shap draws from numpy's global generator.
_seeding = threading.Lock()


def passes(words: int, evaluations: int) -> int:
    """Count the model's passes. At least one permutation is walked, forwards and back."""
    walk = 2 * words + 1
    return walk * max(1, evaluations // walk)


def word_values(
    scores: Callable[[np.ndarray], np.ndarray], words: int, evaluations: int, seed: int = 42
) -> np.ndarray:
    """`scores` takes rows × words, True where a word is present.

    The values are unbiased, and sum to the score with every word less the score with none.
    """
    import shap  # takes seconds

    with _seeding:
        explainer = shap.PermutationExplainer(
            lambda present: scores(present == 1), np.zeros((1, words)), seed=seed
        )
        budget = passes(words, evaluations)
        return explainer(np.ones((1, words)), max_evals=budget, silent=True).values[0]


def shared_values(
    scores: Callable[[np.ndarray], np.ndarray], players: np.ndarray, evaluations: int, seed: int
) -> np.ndarray:
    """Words with one number in `players` come and go together, and share their value equally."""
    sizes = np.bincount(players)
    values = word_values(lambda present: scores(present[:, players]), len(sizes), evaluations, seed)
    return (values / sizes)[players]
