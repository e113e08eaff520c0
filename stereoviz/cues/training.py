"""Training the transformer detector, one seeded step at a time so that it can resume."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from stereoviz.cues.presets import RECIPES
from stereoviz.cues.transformer import Transformer
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import DetectSpec

_WARM_UP_SHARE = 0.1
# Texts are sorted by length within this many batches, so that little of a batch is padding.
_SORTED_BATCHES = 25
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Training:
    """`states` gives the first-token states of the texts at some positions."""

    def __init__(
        self,
        detector: Transformer,
        spec: DetectSpec,
        states: Callable[[np.ndarray], Tensor],
        labels: np.ndarray,
        lengths: np.ndarray,
    ) -> None:
        assert spec.preset and spec.epochs and spec.seed is not None
        self._detector, self._states = detector, states
        self._preset, self._seed = spec.preset, spec.seed
        self._recipe = RECIPES[spec.preset]
        self._labels = detector.reader.model.tensor(labels)
        self._parameters = detector.trained()
        self._optimiser = torch.optim.Adam(self._parameters.values())
        random = np.random.default_rng(spec.seed)
        self._batches = [b for _ in range(spec.epochs) for b in self._epoch(lengths, random)]
        self.costs = np.array([lengths[rows].sum() * self._recipe.passes for rows in self._batches])
        self.losses = np.zeros(len(self._batches))

    def _epoch(self, lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
        order = random.permutation(len(lengths))
        pool = np.arange(len(order)) // (self._recipe.batch * _SORTED_BATCHES)
        order = order[np.lexsort((lengths[order], pool))]
        batches = np.split(order, range(self._recipe.batch, len(order), self._recipe.batch))
        return [batches[at] for at in random.permutation(len(batches))]

    def step(self, number: int) -> None:
        done = (number + 0.5) / len(self._batches)
        ramp = min(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))
        rate = self._recipe.learning_rate * (ramp if self._recipe.scheduled else 1)
        self._optimiser.param_groups[0]["lr"] = rate
        torch.manual_seed(self._seed + number)
        # Dropout inside the encoder is slow on a CPU, and only full fine-tuning needs it.
        (self._detector if self._preset == "full" else self._detector.head).train()
        rows = self._batches[number]
        log_odds = self._detector.log_odds(self._states(rows))
        loss = nn.functional.binary_cross_entropy_with_logits(log_odds, self._labels[rows])
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters.values(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._detector.eval()
        self.losses[number] = loss.item()

    def save(self) -> Arrays:
        moments = {
            f"{moment}/{name}": self._optimiser.state[value][moment].cpu().numpy()
            for name, value in self._parameters.items()
            for moment in _MOMENTS
        }
        return self._detector.weights() | moments | {"losses": self.losses}

    def restore(self, saved: Arrays) -> None:
        self._detector.load(saved)
        self.losses = saved["losses"].copy()
        moments = {
            position: {moment: torch.tensor(saved[f"{moment}/{name}"]) for moment in _MOMENTS}
            for position, name in enumerate(self._parameters)
        }
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
