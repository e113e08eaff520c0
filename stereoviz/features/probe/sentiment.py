"""The `sentiment` run: how well a text's sentiment alone tells its label (Appendix A.1)."""

import numpy as np
import pandas as pd

from stereoviz.data.splits import whole_pairs
from stereoviz.errors import UserError
from stereoviz.features.probe.budget import SENTIMENT_TRAINING_TEXTS
from stereoviz.features.probe.probe import regression
from stereoviz.models.classifier import Classifier
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.workspace import Workspace


def run_sentiment(model: GatedModel, corpus: pd.DataFrame, work: Workspace) -> Arrays:
    classifier = Classifier(model)
    if len(classifier.classes.names) != 2:
        raise UserError(
            f"{model.ref.name} is no trained two-class classifier. Name a sentiment model."
        )
    train, test = (corpus[corpus["split"] == name] for name in ("train", "test"))
    train = train.iloc[whole_pairs(train["pair"].to_numpy(), SENTIMENT_TRAINING_TEXTS)]
    tokens = model.encode([*train["text"], *test["text"]])[0]
    lengths = np.array([len(row) for row in tokens])
    work.expect(lengths.sum())
    work.begin("Reading the texts' sentiment")

    def log_odds(rows: np.ndarray) -> Arrays:
        logits = classifier.logits([tokens[row] for row in rows])
        return {"log_odds": (logits[:, 1] - logits[:, 0]).astype(float)}

    sentiment = work.gather("sentiment", lengths, log_odds)["log_odds"][:, None]
    fitted = regression(1.0).fit(sentiment[: len(train)], train["label"])
    return {
        "correct": fitted.predict(sentiment[len(train) :]) == test["label"].to_numpy(),
        "held_out_pairs": test["pair"].to_numpy(),
    }
