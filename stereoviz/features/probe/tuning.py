"""Training a model on the task before it is probed (Ma et al. 2023, Appendices B.3 and D)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from stereoviz.features.probe.budget import TUNING
from stereoviz.features.probe.probe import Probe
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel
from stereoviz.models.training import Learner, Training
from stereoviz.runs.specs import DEFAULT_SEED, Trained
from stereoviz.runs.workspace import Workspace


def tune(
    model: GatedModel, part: Trained, tokens: Sequence[Tokens], labels: np.ndarray, work: Workspace
) -> Probe:
    """Changes the model in place, and returns the linear head that was trained with it.

    The run's seed plays no part: it seeds only the draws.
    """
    torch.manual_seed(DEFAULT_SEED)
    head = nn.Linear(model.state_width, 1).to(model.device)
    stack = model.trunk if part == "encoder" else model.module.get_decoder()
    stack.requires_grad_(True)
    if part == "decoder":
        stack.embed_tokens.requires_grad_(False)  # the encoder shares them

    def log_odds(rows: np.ndarray) -> Tensor:
        return head(model.pooled([tokens[row] for row in rows]))[:, 0]

    learner = Learner(nn.ModuleDict({"stack": stack, "head": head}), stack, log_odds)
    lengths = np.array([len(row) for row in tokens])
    work.begin(f"Training the {part}")
    work.take_steps("tuning", Training(learner, TUNING[part], DEFAULT_SEED, labels, lengths))
    stack.requires_grad_(False)
    return Probe(head.weight[0].detach().cpu().numpy().astype(float), head.bias.item())
