"""The `detect` run: every fit of every member, from texts to stored arrays."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from stereoviz.data import corpora, splits
from stereoviz.data.words import Text
from stereoviz.features.detectors import attention_words, fitting
from stereoviz.features.detectors.fitting import best_scale
from stereoviz.features.detectors.folds import Fit, fits_of, transformer_passes
from stereoviz.features.detectors.linear import N_GRAMS, Features, LinearDetector, features_of
from stereoviz.features.detectors.masking import NO_MASK, choose_mask, word_counts
from stereoviz.features.detectors.presets import INNER_FOLDS
from stereoviz.features.detectors.transformer_fit import TransformerFit
from stereoviz.features.kind import Computed
from stereoviz.runs.files import Arrays, pack_table, prefixed, within
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import DetectSpec
from stereoviz.runs.store import WEIGHTS
from stereoviz.runs.workspace import Workspace


@dataclass(frozen=True)
class _Linear:
    choose: fitting.MaskChooser
    features: Features

    def fit(self, train: pd.DataFrame, test: pd.DataFrame, keep: bool = True) -> Arrays:
        texts, labels = train["parsed"].tolist(), train["label"].to_numpy()
        pipeline = fitting.fit(self.choose, self.features, texts, labels)
        scores = pipeline.decision_function(test["parsed"].tolist()) if len(test) else np.empty(0)
        weights = fitting.as_numbers(pipeline, self.features).arrays() if keep else {}
        return {"scores": scores} | prefixed(WEIGHTS, weights)

    def unseen_scores(self, train: pd.DataFrame) -> Arrays:
        """Each training text's score from a fit that left it out, to calibrate on."""
        fold, scores = splits.deal(train["unit"], INNER_FOLDS, "inner"), np.empty(len(train))
        for at in np.unique(fold):
            scores[fold == at] = self.fit(train[fold != at], train[fold == at], False)["scores"]
        return {"scores": scores}


def run_detect(spec: DetectSpec, manifest: Manifest, work: Workspace) -> Computed:
    corpus = corpora.load_corpus(spec.data).frame()
    corpus["parsed"] = corpus["text"].map(Text)
    fits = fits_of(spec, corpus)
    final, tested = fits[-1], pd.concat(fit.test for fit in fits)
    choose = partial(choose_mask, spec, corpora.describe(spec.data).language)
    masking = _Linear(choose, features_of(spec.masking_method))

    # Beside a transformer, the linear fits take no time worth counting.
    cost = 0 if spec.has_transformer else 1
    work.expect(len(fits) + INNER_FOLDS)
    work.begin("Fitting the masking detector")
    masked = [
        work.shard(f"masking-{at}", cost, partial(masking.fit, fit.train, fit.test))
        for at, fit in enumerate(fits)
    ]
    unseen = work.shard(
        "masking-unseen", cost * INNER_FOLDS, partial(masking.unseen_scores, final.train)
    )
    labels = final.train["label"].to_numpy()
    scale = best_scale(unseen["scores"], labels)
    arrays = {
        "rows": tested.index.to_numpy(np.int32),
        "labels": tested["label"].to_numpy(np.int8),
        "speeches": tested["speech"].to_numpy(np.int32),
        "log_odds/masking": scale * np.concatenate([shard["scores"] for shard in masked]),
        "scale/masking": np.array(scale),
        **prefixed(f"{WEIGHTS}/masking", within(WEIGHTS, masked[-1])),
        **pack_table("words", word_counts(final.train["parsed"].tolist(), labels)),
    }
    if spec.has_transformer:
        arrays |= _with_transformer(spec, manifest, fits, masked, work)
    used = pd.concat([final.train, final.test])
    details = {
        "train_texts": len(final.train),
        "texts": len(used),
        "words": sum(len(text.split()) for text in used["text"]),
    }
    return arrays, details


def _with_transformer(
    spec: DetectSpec, manifest: Manifest, fits: list[Fit], masked: list[Arrays], work: Workspace
) -> Arrays:
    ngrams = _Linear(lambda _texts, _labels: NO_MASK, N_GRAMS)
    tests: dict[str, list[np.ndarray]] = defaultdict(list)
    lifts = []
    for at, fit in enumerate(fits):
        which = f" (fit {at + 1} of {len(fits)})" if len(fits) > 1 else ""
        work.begin(f"Loading the model{which}")
        transformer = TransformerFit(spec, manifest.model, fit, str(at), work)
        if at == 0:
            used = pd.concat([fit.train, fit.test])
            work.expect(transformer.lengths(used).sum() * transformer_passes(spec))
        work.begin(f"Training the transformer{which}")
        weights, losses = transformer.train()

        work.begin(f"Calibrating{which}")
        linear = work.shard(f"ngrams-{at}", 0, partial(ngrams.fit, fit.train, fit.test))
        unseen = work.shard(f"ngrams-unseen-{at}", 0, partial(ngrams.unseen_scores, fit.train))
        scales = _scales(fit, unseen["scores"], transformer.calibration_scores())
        if len(fit.test):
            work.begin(f"Testing{which}")
            mask = LinearDetector.read(within(WEIGHTS, masked[at]), features_of("relfreq")).mask
            scores, overlap, found = transformer.test(mask)
            own = {"ngrams": linear["scores"], "transformer": scores}
            own = {member: scales[member] * values for member, values in own.items()}
            own["ensemble"] = scales["ensemble"] * (own["ngrams"] + own["transformer"])
            for name, values in (prefixed("log_odds", own) | {"overlap": overlap}).items():
                tests[name].append(values)
            lifts.append(found)
    return {
        **{name: np.concatenate(parts) for name, parts in tests.items()},
        **{f"scale/{member}": np.array(scale) for member, scale in scales.items()},
        **pack_table("lifts", attention_words.summarise(pd.concat(lifts))),
        **prefixed(f"{WEIGHTS}/ngrams", within(WEIGHTS, linear)),
        **prefixed(f"{WEIGHTS}/transformer", weights),
        "losses": losses,
    }


def _scales(fit: Fit, ngrams: np.ndarray, transformer: np.ndarray) -> dict[str, float]:
    """Calibrate each member and their sum. There are too few texts to weigh them unequally."""
    labels, aside = fit.train["label"].to_numpy(), fit.calibrating
    scales = {
        "ngrams": best_scale(ngrams, labels),
        "transformer": best_scale(transformer, labels[aside]),
    }
    total = scales["ngrams"] * ngrams[aside] + scales["transformer"] * transformer
    return scales | {"ensemble": best_scale(total, labels[aside])}
