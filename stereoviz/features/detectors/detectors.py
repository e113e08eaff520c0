"""Stored detectors, loaded and kept in memory. Only an attention detector imports torch."""

import gc
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from stereoviz.data.words import Text
from stereoviz.features.detectors.linear import N_GRAMS, LinearDetector, features_of
from stereoviz.features.detectors.result import DetectResult
from stereoviz.runs import store

if TYPE_CHECKING:
    from stereoviz.attribution.reader import Reader

# One model for each of the two Spanish tasks, the general one, and one more for another tab.
_MODELS_KEPT = 4
_loading = threading.Lock()


@dataclass(frozen=True)
class MaskingDetector:
    linear: LinearDetector
    scale: float
    vocabulary: frozenset[str]  # every word of its training texts

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        return self.scale * self.linear.scores(texts)


@dataclass(frozen=True)
class Ensemble:
    ngrams: LinearDetector
    ngrams_scale: float
    scale: float

    def score(self, text: Text, transformer_score: float) -> float:
        return self.scale * (self.ngrams_scale * self.ngrams.scores([text])[0] + transformer_score)


@dataclass(frozen=True)
class AttentionDetector:
    reader: "Reader"
    scale: float = 1.0
    ensemble: Ensemble | None = None

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        return self.scale * self.reader.scores(texts)


@lru_cache(maxsize=16)
def masking_detector(run_id: str) -> MaskingDetector:
    result = DetectResult.read(store.get(run_id))
    features = features_of(result.spec.masking_method)
    linear = LinearDetector.read(result.run.weights("masking"), features)
    return MaskingDetector(linear, result.scale("masking"), frozenset(result.word_counts()["word"]))


def attention_detector(run_id: str) -> AttentionDetector:
    with _loading:
        return _load(run_id)


@lru_cache(maxsize=_MODELS_KEPT)
def _load(run_id: str) -> AttentionDetector:
    from stereoviz.features.detectors.transformer import Transformer
    from stereoviz.features.probe.game import probe_reader
    from stereoviz.models.loading import load
    from stereoviz.models.training import load_weights

    gc.collect()  # a model's hooks refer back to it, so only this frees one that was dropped
    run = store.get(run_id)
    model = load(run.manifest.model)
    if run.kind == "probe":
        return AttentionDetector(probe_reader(run)(model))
    result = DetectResult.read(run)
    assert result.spec.preset
    transformer = Transformer(model, result.spec.preset)
    load_weights(transformer, run.weights("transformer"))
    ngrams = LinearDetector.read(run.weights("ngrams"), N_GRAMS)
    ensemble = Ensemble(ngrams, result.scale("ngrams"), result.scale("ensemble"))
    return AttentionDetector(
        replace(transformer.reader, lowers_capitals=True), result.scale("transformer"), ensemble
    )
