"""The game whose value is a model's own preference on a task. It needs no probe."""

from functools import cache

import numpy as np
import pandas as pd

from stereoviz.attribution.game import Payoff
from stereoviz.evaluation import switching, tasks
from stereoviz.evaluation.sentences import Rules
from stereoviz.evaluation.switching import Margin
from stereoviz.models.gated import GatedModel
from stereoviz.runs.specs import AttributeSpec


class TaskGame:
    """Its texts are the items, and its players are the heads of every stack."""

    def __init__(
        self,
        spec: AttributeSpec,
        name: str,
        items: pd.DataFrame,
        pairs: np.ndarray,
        model: GatedModel,
        only_samples: bool = False,
    ) -> None:
        task, rules, records = (
            tasks.named(name),
            Rules(model, spec.corrected),
            items.to_dict("records"),
        )
        self._model, self._mixed = model, spec.precision == "bfloat16"
        self._mixed_gradients = self._mixed or (only_samples and model.prefers_bfloat16)
        self.players = len(model.shape.names)
        self.payoffs = {"probability": Payoff(task.goal.payoff)}
        self.pairs = pairs

        @cache
        def margins(item: int) -> list[Margin]:
            sentences = task.scores(rules, records[item])
            return [Margin.of(signs, sentences) for signs in task.goal.contrasts]

        self._margins = margins

    def cost(self, text: int) -> int:
        """Tokens passed forward."""
        return sum(query.prompt.length for query in switching.queries_of(self._margins(text)))

    def margins_of(self, text: int, coalitions: np.ndarray) -> np.ndarray:
        asked = [self._margins(text)] * len(coalitions)
        return switching.values(self._model, asked, coalitions, self._mixed)

    def linearise(self, texts: np.ndarray, coalitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        asked = list(map(self._margins, texts))
        return switching.linearise(self._model, asked, coalitions, self._mixed_gradients)
