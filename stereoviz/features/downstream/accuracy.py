"""The `accuracy` run: what pruning does to a classifier's own predictions."""

from functools import partial

import numpy as np
import pandas as pd

from stereoviz.data.splits import whole_pairs
from stereoviz.features.pruning import spacing
from stereoviz.features.pruning.result import order_of
from stereoviz.models.batching import Tokens
from stereoviz.models.classifier import Classifier
from stereoviz.models.gated import GatedModel
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import AccuracySpec
from stereoviz.runs.workspace import Workspace


def run_accuracy(
    spec: AccuracySpec, model: GatedModel, corpus: pd.DataFrame, work: Workspace
) -> Arrays:
    classifier, order = Classifier(model), order_of(store.get(spec.ranking))
    texts = corpus[corpus["split"] == "test"]
    texts = texts.iloc[whole_pairs(texts["pair"].to_numpy(), spec.max_texts)]
    tokens = model.encode(texts["text"].tolist())[0]
    lengths, points = np.array([len(row) for row in tokens]), spacing.curve_points(model.shape.size)
    work.expect(lengths.sum() * len(points))
    logits = []
    for k in points:
        work.begin(f"Classifying with {k} of its heads pruned")
        classify = partial(_logits, classifier, tokens, model.shape.mask(order[:k]))
        logits.append(work.gather(f"logits-{k}", lengths, classify)["logits"])
    stacked, positive = np.array(logits), model.ref.classes.index(str(spec.positive_class))
    alone = classifier.classes.multi_label
    return {
        "removed": np.array(points),
        "positive": stacked[..., positive] > 0 if alone else stacked.argmax(axis=2) == positive,
        "labels": texts["label"].to_numpy(),
        "pairs": texts["pair"].to_numpy(),
    }


def _logits(
    classifier: Classifier, tokens: list[Tokens], pruned: np.ndarray, texts: np.ndarray
) -> Arrays:
    return {"logits": classifier.logits([tokens[text] for text in texts], pruned)}
