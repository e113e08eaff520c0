"""One fit of the transformer detector within a run: training, calibration and testing."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from stereoviz.data import corpora
from stereoviz.data.languages import stop_words
from stereoviz.features.detectors import attention_words
from stereoviz.features.detectors.folds import Fit
from stereoviz.features.detectors.masking import Mask
from stereoviz.features.detectors.presets import RECIPES
from stereoviz.features.detectors.transformer import Transformer
from stereoviz.models.batching import Tokens
from stereoviz.models.loading import load
from stereoviz.models.training import Learner, Training, load_weights, weights_of
from stereoviz.runs.files import Arrays, pack_table, unpack_table
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import DetectSpec
from stereoviz.runs.workspace import Workspace

_TEXTS_A_SHARD = 60


class TransformerFit:
    def __init__(
        self, spec: DetectSpec, model: ModelRef, fit: Fit, name: str, work: Workspace
    ) -> None:
        assert spec.preset
        self._spec, self._fit, self._name, self._work = spec, fit, name, work
        encoder = load(model)
        torch.manual_seed(spec.seed)
        self._detector = Transformer(encoder, spec.preset)
        self._reader = self._detector.reader

    def tokens(self, texts: pd.DataFrame) -> list[Tokens]:
        """Training reads only a text's first window, as the paper does."""
        return [self._reader.windows(text)[0].tokens for text in texts["parsed"]]

    def lengths(self, texts: pd.DataFrame) -> np.ndarray:
        return np.array([len(tokens) for tokens in self.tokens(texts)])

    def train(self) -> tuple[Arrays, np.ndarray]:
        """The weights as they are stored, and each step's loss."""
        spec, detector, model = self._spec, self._detector, self._reader.model
        assert spec.preset and spec.epochs and spec.seed is not None
        texts = self._fit.train[~self._fit.calibrating]
        tokens = self.tokens(texts)
        lengths = np.array([len(row) for row in tokens])
        if spec.preset == "frozen":
            pooled = self._work.gather(
                f"states-{self._name}",
                lengths,
                lambda part: {"states": model.pooled_states([tokens[row] for row in part])},
            )["states"]

        def log_odds(rows: np.ndarray) -> Tensor:
            if spec.preset == "frozen":
                return detector.log_odds(model.tensor(pooled[rows]))
            return detector.log_odds(model.pooled([tokens[row] for row in rows]))

        # Dropout inside the encoder is slow on a CPU, and only full fine-tuning needs it.
        learner = Learner(detector, detector if spec.preset == "full" else detector.head, log_odds)
        rate = spec.learning_rate or RECIPES[spec.preset].learning_rate
        recipe = replace(RECIPES[spec.preset], epochs=spec.epochs, learning_rate=rate)
        training = Training(learner, recipe, spec.seed, texts["label"].to_numpy(), lengths)
        self._work.take_steps(f"training-{self._name}", training)
        weights = {name: values.astype(np.float16) for name, values in weights_of(detector).items()}
        load_weights(detector, weights)  # what is measured is what is stored
        return weights, training.losses

    def calibration_scores(self) -> np.ndarray:
        texts = self._fit.train[self._fit.calibrating]
        return self._work.gather(
            f"calibration-{self._name}",
            self.lengths(texts),
            lambda rows: {"scores": self._reader.scores(texts["parsed"].iloc[rows].tolist())},
        )["scores"]

    def test(self, mask: Mask) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
        """Each test text's score and overlap with `mask`, and the rightly judged ones' lifts."""
        test = self._fit.test
        parts = [test.iloc[at : at + _TEXTS_A_SHARD] for at in range(0, len(test), _TEXTS_A_SHARD)]
        shards = [
            self._work.shard(
                f"test-{self._name}-{number}",
                self.lengths(part).sum(),
                partial(self._read, part, mask),
            )
            for number, part in enumerate(parts)
        ]
        scores = np.concatenate([shard["scores"] for shard in shards])
        overlap = np.concatenate([shard["overlap"] for shard in shards])
        return scores, overlap, pd.concat(unpack_table("lifts", shard) for shard in shards)

    def _read(self, texts: pd.DataFrame, mask: Mask) -> Arrays:
        stop = stop_words(corpora.describe(self._spec.data).language)
        scores, overlap, lifts = [], [], []
        for text, label in zip(texts["parsed"], texts["label"], strict=True):
            score, attention = self._reader.read(text)
            scores.append(score)
            overlap.append(attention_words.overlap(attention, mask.kept(text)))
            found = attention_words.lifts(text, attention, stop).assign(label=np.int8(label))
            lifts.append(found if (score > 0) == label else found.iloc[:0])
        arrays = {"scores": np.array(scores), "overlap": np.array(overlap, dtype=np.int32)}
        return arrays | pack_table("lifts", pd.concat(lifts))
