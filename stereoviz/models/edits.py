"""A change to a model's weights. Loading, scoring and export all apply it through `edited`.

Its arrays are named `PARAMETER/scale`, a factor, or `PARAMETER/left` and `PARAMETER/right`, whose
product is added.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from stereoviz.models.families import FAMILIES
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, within
from stereoviz.runs.manifest import ModelRef


def of_model(model: ModelRef) -> Arrays:
    """Empty for a model that has no fix."""
    return store.get(model.fix).weights("edit") if model.fix else {}


def of_head_scales(model: ModelRef, scales: np.ndarray) -> Arrays:
    """`scales` has a factor for every head. Pruning is a factor of 0."""
    paths = FAMILIES[model.family].projections(model.shape)
    rows = scales.astype(np.float32).reshape(-1, model.shape.heads)
    named = zip(paths, rows, strict=False)
    return {f"{path}.weight/scale": row for path, row in named if (row != 1).any()}


def parameters(edit: Arrays) -> list[str]:
    return list(dict.fromkeys(name.rpartition("/")[0] for name in edit))


def edited(model: ModelRef, edit: Arrays, name: str, weight: Tensor) -> Tensor:
    """In float32, since a narrower type would round a small change away."""
    parts = {
        key: torch.tensor(a, device=weight.device).float() for key, a in within(name, edit).items()
    }
    if "scale" in parts:
        axis = FAMILIES[model.family].heads_axis
        factors = parts["scale"].repeat_interleave(weight.shape[axis] // model.shape.heads)
        return weight * factors.unsqueeze(1 - axis).to(
            weight.dtype if _is_exact(factors) else torch.float32
        )
    return weight.float() + parts["left"] @ parts["right"]


def _is_exact(factors: Tensor) -> bool:
    return bool(((factors == 0) | (factors == 1)).all())


@torch.no_grad()
def apply(model: ModelRef, edit: Arrays, module: nn.Module) -> None:
    for name in parameters(edit):
        _replace(weight := module.get_parameter(name), edited(model, edit, name, weight))


def _replace(weight: nn.Parameter, values: Tensor) -> None:
    """Not in place, since the loaded tensor may be mapped from the checkpoint's file."""
    weight.data = values
    torch.autograd.graph.increment_version(weight)  # the tuned path keeps packed copies


@contextmanager
def applied(model: ModelRef, edit: Arrays, module: nn.Module) -> Iterator[None]:
    originals = {name: module.get_parameter(name).data for name in parameters(edit)}
    apply(model, edit, module)
    try:
        yield
    finally:
        for name, original in originals.items():
            _replace(module.get_parameter(name), original)
