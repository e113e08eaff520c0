"""A language model's whole loss: StereoSet's own gap, widened by model-written sentences."""

from torch import Tensor

from stereoviz.features.fix.bench import Objective, Original

_SENTENCES = 0.5  # their weight, at every other step


class CombinedObjective:
    pace = 1.0

    def __init__(self, own_gap: Objective, sentences: Objective) -> None:
        self._own_gap, self._sentences = own_gap, sentences

    def loss(self, step: int, on: Tensor, original: Original) -> Tensor:
        loss = self._own_gap.loss(step, on, original)
        return loss + _SENTENCES * self._sentences.loss(step, on, original) if step % 2 else loss
