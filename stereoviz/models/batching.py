"""Grouping token sequences into padded batches of similar length."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from stereoviz.errors import UserError

Tokens = Sequence[int]
Output = TypeVar("Output")
# A longer row starts a new batch once padding would pass this share of a usefully full batch.
_PADDING_SHARE = 0.04
_USEFUL_TOKENS = 400


class Batcher:
    """Batches of at most `tokens` padded tokens, which shrink if the device runs out of memory."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def map(
        self, lengths: Sequence[int], compute: Callable[[np.ndarray], Output]
    ) -> Iterator[tuple[np.ndarray, Output]]:
        """Each batch's positions in `lengths`, and what `compute` makes of them."""
        waiting = list(batches(lengths, self.tokens))[::-1]
        while waiting:
            rows = waiting.pop()
            try:
                output = compute(rows)
            except RuntimeError as error:
                # CUDA has a class for this error, and MPS only these words.
                if "out of memory" not in str(error):
                    raise
            else:
                yield rows, output
                continue
            # Only here, outside the handler, are the failed pass's tensors free.
            if len(rows) == 1:
                raise UserError(
                    "The GPU has too little free memory for one text. Close what else uses it, "
                    "or set STEREOVIZ_DEVICE=cpu, and resume the run."
                )
            self.tokens = len(rows) * lengths[rows[-1]] // 2
            left = np.concatenate([rows, *waiting[::-1]])
            waiting = [left[at] for at in batches([lengths[i] for i in left], self.tokens)][::-1]


def batches(lengths: Sequence[int], most_tokens: int) -> Iterator[np.ndarray]:
    """Positions of the sequences in each batch, shortest first."""
    useful = max(_USEFUL_TOKENS, most_tokens // 4)
    batch: list[int] = []
    tokens = 0
    for position in np.argsort(lengths, kind="stable"):
        length = lengths[position]
        padded = length * (len(batch) + 1)
        wasteful = tokens >= useful and padded - tokens - length > _PADDING_SHARE * padded
        if batch and (padded > most_tokens or wasteful):
            yield np.array(batch)
            batch, tokens = [], 0
        batch.append(int(position))
        tokens += length
    if batch:
        yield np.array(batch)


def pad(sequences: Sequence[Tokens], filler: int, device: torch.device) -> torch.Tensor:
    width = max(map(len, sequences))
    return torch.tensor(
        [[*row, *[filler] * (width - len(row))] for row in sequences], device=device
    )


def attention_mask(sequences: Sequence[Tokens], device: torch.device) -> torch.Tensor:
    return pad([[1] * len(row) for row in sequences], 0, device)
