"""Grouping token sequences into padded batches of similar length."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

Tokens = Sequence[int]
# Enough rows to keep matrix products efficient; BERT-base's backward pass then needs about 1 GB.
BATCH_TOKENS = 1536
# A longer row starts a new batch once padding would pass this share of a usefully full batch.
_PADDING_SHARE = 0.04
_USEFUL_TOKENS = 400


def batches(lengths: Sequence[int]) -> Iterator[np.ndarray]:
    """Positions of the sequences in each batch, shortest first."""
    batch: list[int] = []
    tokens = 0
    for position in np.argsort(lengths, kind="stable"):
        length = lengths[position]
        padded = length * (len(batch) + 1)
        wasteful = tokens >= _USEFUL_TOKENS and padded - tokens - length > _PADDING_SHARE * padded
        if batch and (padded > BATCH_TOKENS or wasteful):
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
