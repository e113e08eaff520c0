"""Stored detectors, loaded and kept in memory. Only an attention detector imports torch."""

import gc
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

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


@dataclass(frozen=True)
class AttentionDetector:
    reader: "Reader"
    scale: float = 1.0
    # The ensemble's log-odds, from a text and this detector's log-odds. A probe has none.
    ensemble: Callable[[Text, float], float] | None = None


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
    scales = {member: result.scale(member) for member in result.members}

    def ensemble(text: Text, score: float) -> float:
        return float(scales["ensemble"] * (scales["ngrams"] * ngrams.scores([text])[0] + score))

    reader = replace(transformer.reader, lowers_capitals=True)
    return AttentionDetector(reader, scales["transformer"], ensemble)
