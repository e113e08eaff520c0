"""Ranking heads by a gate for each, fitted to lower the own gap and to change little else.

The gates are hard-concrete (Louizos et al. 2018): each step draws them near 0 or 1, so that a head
is judged by its removal, and not by a small change to it.
"""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from stereoviz.features.pruning.own_gap_objective import OwnGapObjective
from stereoviz.models.gated import GatedModel
from stereoviz.models.timing import TOKENS_A_STEP
from stereoviz.models.training import AdamTrainer
from stereoviz.runs.specs import DEFAULT_SEED
from stereoviz.runs.workspace import Workspace

_FIRST_LOGIT, _LEARNING_RATE = 2.5, 0.15  # most gates start open
# Less than a trim's, at which the first heads are merely those that do nothing.
_PLAIN = 2.0
_TEMPERATURE, _STRETCH = 2 / 3, 0.1


def rank(model: GatedModel, held_out: pd.Index, steps: int, work: Workspace) -> np.ndarray:
    objective = OwnGapObjective(model, DEFAULT_SEED, held_out, _PLAIN)
    fitted = torch.nn.ParameterDict(
        {"logits": model.tensor(np.full((1, model.shape.size), _FIRST_LOGIT))}
    )

    def loss(step: int) -> Tensor:
        noise = np.random.default_rng([DEFAULT_SEED, step, 1]).logistic(size=model.shape.size)
        drawn = ((fitted["logits"] + model.tensor(noise)) / _TEMPERATURE).sigmoid()
        gates = (drawn * (1 + 2 * _STRETCH) - _STRETCH).clamp(0, 1)
        return objective.loss(step, gates, nullcontext)

    work.begin("Fitting a gate for each head")
    work.take_steps("fit-gates", AdamTrainer(fitted, _LEARNING_RATE, [TOKENS_A_STEP] * steps, loss))
    return fitted["logits"].detach()[0].argsort(stable=True).cpu().numpy()
