"""The `accuracy` run: what pruning does to a classifier's own predictions."""

from functools import partial

import numpy as np
import pandas as pd

from stereoviz.data.splits import whole_pairs
from stereoviz.features.pruning import spacing
from stereoviz.features.pruning.result import order_of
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

    def classify(k: int, rows: np.ndarray) -> Arrays:
        pruned = model.shape.mask(order[:k])
        return {"logits": classifier.logits([tokens[row] for row in rows], pruned)}

    logits = []
    for k in points:
        work.begin(f"Classifying with {k} of its heads pruned")
        logits.append(work.gather(f"logits-{k}", lengths, partial(classify, k))["logits"])
    stacked, positive = np.array(logits), model.ref.classes.index(str(spec.positive_class))
    multi_label = classifier.classes.multi_label
    flagged = stacked[..., positive] > 0 if multi_label else stacked.argmax(axis=2) == positive
    return {
        "removed": np.array(points),
        "positive": flagged,
        "labels": texts["label"].to_numpy(),
        "pairs": texts["pair"].to_numpy(),
    }
