"""Passing only a batch's distinct tokens through its linear layers.

Padding needs no product, and neither does a token whose state another token already has: the
options of one item share their context, and often their first words.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from stereoviz.models.batching import Tokens

# Gathering and scattering cost about half of this share of a product.
_WORTHWHILE_SAVING = 0.15


@dataclass(frozen=True)
class Distinct:
    computed: Tensor  # places in the flattened batch
    source: Tensor  # batch × tokens: the place in `computed` that stands for each token

    def through(self, layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        if x.shape[:-1] != self.source.shape:  # a pooler or the last layer sees one token a row
            return layer(x)
        outputs = layer(x.flatten(0, 1).index_select(0, self.computed))
        return outputs.index_select(0, self.source.flatten()).unflatten(0, self.source.shape)

    def among(self, rows: Tensor, positions: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:
        """Return the distinct ones of these tokens, and which of them stands for each."""
        places, stands_for = self.source[rows, positions].unique(return_inverse=True)
        flat, width = self.computed[places], self.source.shape[1]
        return (flat // width, flat % width), stands_for


def find(
    sequences: Sequence[Tokens], settings: Sequence[Hashable], device: torch.device
) -> Distinct | None:
    """Tokens are alike if their rows have equal `settings` and agree up to them.

    So where a token sees those after it, its row's setting must include the whole sequence.
    """
    width = max(map(len, sequences))
    known: dict[tuple[Hashable, int], int] = {}
    computed: list[int] = []
    source = []
    roots = {setting: -1 - number for number, setting in enumerate(settings)}
    for row, (tokens, setting) in enumerate(zip(sequences, settings, strict=True)):
        before, places = roots[setting], []
        for position, token in enumerate(tokens):
            before = known.setdefault((before, token), len(known))
            if before == len(computed):
                computed.append(row * width + position)
            places.append(before)
        source.append(places + [before] * (width - len(tokens)))
    if len(computed) > (1 - _WORTHWHILE_SAVING) * width * len(sequences):
        return None
    return Distinct(torch.tensor(computed, device=device), torch.tensor(source, device=device))
