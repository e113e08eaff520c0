"""Checks of a text's cues that rescore the text without some of its words."""

from functools import lru_cache, partial

import numpy as np
from scipy.special import expit

from stereoviz.attribution.shap_values import word_values
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.features.detectors.detectors import attention_detector
from stereoviz.features.detectors.verdicts import Cues

MAX_SHAP_WORDS = 150
SHAP_EVALUATIONS = 160
CONTROL_DRAWS = 5


def deletion(cues: Cues) -> tuple[float, np.ndarray]:
    """Return the probability of class 1 without the top cues, and without as many other words.

    The second has a value for each random draw, and is empty if there are too few other words.
    """
    others = np.setdiff1d(range(len(cues.weights)), cues.top)
    random, count = np.random.default_rng(42), len(cues.top)
    draws = range(CONTROL_DRAWS if len(others) >= count else 0)
    deleted = [cues.top, *(random.choice(others, count, replace=False).tolist() for _ in draws)]
    first, *rest = expit(cues.scores([cues.text.without(words) for words in deleted]))
    return float(first), np.array(rest)


@lru_cache(maxsize=8)
def shap_values(run_id: str, text: Text) -> np.ndarray:
    """Each word's part of an attention detector's log-odds."""
    if len(text.words) > MAX_SHAP_WORDS:
        raise UserError(
            f"SHAP takes at most {MAX_SHAP_WORDS} words, and this text has {len(text.words)}. "
            "Give a shorter passage."
        )
    detector = attention_detector(run_id)
    scores = partial(detector.reader.scores_with, detector.reader.windows(text))
    return detector.scale * word_values(scores, len(text.words), SHAP_EVALUATIONS)
