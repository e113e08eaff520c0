"""The linear probe on a frozen model's pooled states, and the baselines it should beat."""

from dataclasses import dataclass

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from stereoviz.runs.files import Arrays

_STRENGTHS = np.logspace(-4, 0, 9)  # scikit-learn's C: smaller is more regularised
_FOLDS = 5


@dataclass(frozen=True)
class Probe:
    """Log-odds of a stereotype = state · weights + bias."""

    weights: np.ndarray
    bias: float

    @classmethod
    def read(cls, arrays: Arrays) -> "Probe":
        return cls(arrays["probe_weights"], float(arrays["probe_bias"]))


def regression(strength: float) -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(C=strength, max_iter=2000))


def choose_strength(features: np.ndarray, labels: np.ndarray, pairs: np.ndarray) -> float:
    """The most regularised fit within one standard error of the best cross-validated accuracy.

    A sharper probe classifies no better, and makes the game noisier and harder to linearise.
    """
    folds = list(GroupKFold(_FOLDS).split(features, labels, pairs))
    scores = np.array(
        [cross_val_score(regression(c), features, labels, cv=folds) for c in _STRENGTHS]
    )
    means = scores.mean(axis=1)
    tolerance = scores[means.argmax()].std(ddof=1) / np.sqrt(_FOLDS)
    return float(_STRENGTHS[np.argmax(means >= means.max() - tolerance)])


def fit_probe(features: np.ndarray, labels: np.ndarray, pairs: np.ndarray) -> Probe:
    features = features.astype(np.float64)
    # numpy and scipy each bring a pool of threads, which on matrices this small only contend.
    with threadpool_limits(1):
        scaler, fitted = regression(choose_strength(features, labels, pairs)).fit(features, labels)
    weights = fitted.coef_[0] / scaler.scale_
    return Probe(weights, float(fitted.intercept_[0] - weights @ scaler.mean_))


def baseline_predictions(
    train_texts: list[str], train_labels: np.ndarray, test_texts: list[str]
) -> dict[str, np.ndarray]:
    """What classifiers that never see the model predict."""
    word_count = FunctionTransformer(lambda texts: [[len(text.split())] for text in texts])
    baselines = {
        "majority": DummyClassifier(strategy="most_frequent"),
        "length": make_pipeline(word_count, regression(1.0)),
        "bag_of_words": make_pipeline(CountVectorizer(), LogisticRegression(max_iter=2000)),
    }
    return {
        name: baseline.fit(train_texts, train_labels).predict(test_texts)
        for name, baseline in baselines.items()
    }
