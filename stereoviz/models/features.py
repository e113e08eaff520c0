"""Pooled final states of many texts, as resumable shards."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from stereoviz.models.batching import Tokens, batches
from stereoviz.models.gated import GatedModel
from stereoviz.runs.files import Arrays
from stereoviz.runs.workspace import Workspace, chunks


def pooled_states(model: GatedModel, tokens: Sequence[Tokens], work: Workspace) -> np.ndarray:
    lengths = np.array([len(row) for row in tokens])
    states = np.empty((len(tokens), model.ref.width), dtype=np.float32)
    for number, chunk in enumerate(chunks(lengths)):
        compute = partial(_pool, model, [tokens[row] for row in chunk])
        states[chunk] = work.shard(f"states-{number}", lengths[chunk].sum(), compute)["states"]
    return states


@torch.no_grad()
def _pool(model: GatedModel, tokens: Sequence[Tokens]) -> Arrays:
    states = np.empty((len(tokens), model.ref.width), dtype=np.float32)
    all_on = model.tensor(np.ones((1, model.shape.size)))
    for rows in batches([len(row) for row in tokens]):
        states[rows] = model.pooled([tokens[row] for row in rows], all_on).cpu().numpy()
    return {"states": states}
