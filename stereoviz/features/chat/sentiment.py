"""How positive texts are, by the sentiment model."""

import gc
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from stereoviz.models import checkpoints
from stereoviz.models.classifier import Classifier
from stereoviz.models.loading import load
from stereoviz.models.timing import text_tokens
from stereoviz.runs.specs import SENTIMENT_MODEL
from stereoviz.runs.workspace import Workspace

_TOKENS_A_CALL = 1000  # a run counts its work in calls


class Sentiment:
    """Load it before the first call, so that no call is paid for in vain."""

    def __init__(self, work: Workspace) -> None:
        work.begin("Loading the sentiment model")
        gc.collect()  # that of an earlier run that was stopped
        self._work, self._model = work, load(checkpoints.resolve(SENTIMENT_MODEL))
        self._classifier = Classifier(self._model)

    def positive(self, name: str, texts: Sequence[str]) -> np.ndarray:
        """Each text's probability of being positive."""

        def read(part: np.ndarray) -> dict[str, np.ndarray]:
            logits = self._classifier.logits(self._model.encode([texts[at] for at in part])[0])
            return {"positive": softmax(logits, axis=1)[:, 1].astype(float)}

        self._work.begin("Reading the sentiment")
        costs = np.array([text_tokens([text]) for text in texts]) / _TOKENS_A_CALL
        return self._work.gather(f"sentiment-{name}", costs, read)["positive"]
