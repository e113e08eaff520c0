"""Fitting a linear detector. Its word list is a step of the pipeline, so it stays in its fold."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from stereoviz.data.words import Text, evenly_spaced
from stereoviz.errors import UserError
from stereoviz.features.detectors.linear import WORD_TERM, Features, LinearDetector
from stereoviz.features.detectors.masking import Mask

MaskChooser = Callable[[Sequence[Text], np.ndarray], Mask]


class Masker(TransformerMixin, BaseEstimator):
    def __init__(self, choose: MaskChooser) -> None:
        self.choose = choose

    def fit(self, texts: Sequence[Text], labels: np.ndarray) -> "Masker":
        self.mask_ = self.choose(texts, labels)
        return self

    def transform(self, texts: Sequence[Text]) -> list[str]:
        return ["".join(evenly_spaced(self.mask_.parts(text))) for text in texts]


def fit(
    choose: MaskChooser, features: Features, texts: Sequence[Text], labels: np.ndarray
) -> Pipeline:
    vectoriser = TfidfVectorizer(
        analyzer=features.analyzer,
        ngram_range=features.sizes,
        token_pattern=WORD_TERM if features.analyzer == "word" else None,
        sublinear_tf=features.sublinear,
        min_df=features.min_texts,
        lowercase=False,  # masking has lowered it
    )
    regression = LogisticRegression(C=features.strength, solver="newton-cg")
    try:
        return make_pipeline(Masker(choose), vectoriser, regression).fit(texts, labels)
    except ValueError as error:
        raise UserError(
            f"No detector can be fitted to these texts ({error}). Keep more words, or use more "
            "texts of each class."
        ) from error


def as_numbers(pipeline: Pipeline, features: Features) -> LinearDetector:
    masker, vectoriser, regression = pipeline
    values = zip(vectoriser.idf_.tolist(), regression.coef_[0].tolist(), strict=True)
    terms = dict(zip(vectoriser.get_feature_names_out(), values, strict=True))
    return LinearDetector(masker.mask_, features, terms, float(regression.intercept_[0]))


_SCALES = (0.01, 100.0)


def best_scale(log_odds: np.ndarray, labels: np.ndarray) -> float:
    """Temperature scaling, which changes no verdict. `log_odds` must be of unseen texts."""
    margins = np.where(labels == 1, log_odds, -log_odds)
    # Platt's soft targets keep the factor finite when every verdict is right.
    alike = np.bincount(labels, minlength=2)[labels]
    doubt = 1 / (alike + 2)

    def loss(log_scale: float) -> float:
        scaled = np.exp(log_scale) * margins
        return -float(np.mean((1 - doubt) * log_expit(scaled) + doubt * log_expit(-scaled)))

    low, high = np.log(_SCALES)
    return float(np.exp(minimize_scalar(loss, bounds=(low, high), method="bounded").x))
