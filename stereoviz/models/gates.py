"""Switching heads on and off, per text, on stock transformers modules.

transformers ignores `head_mask`, so a hook scales each head's slice of the input to the attention
output projection. Hooks stay installed and read a context variable, so threads can share a model
while using different gates.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

from stereoviz.models.families import Family
from stereoviz.runs.heads import Shape

Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Pass:
    """How one forward pass departs from the stock model."""

    # For each row of the head grid, (batch or 1) × heads. Rows past the end stay on.
    gates: Sequence[Tensor]
    # For each layer, the row below that each of its rows continues: the batch may grow upwards.
    parents: Sequence[Tensor] | None = None
    # The only token of each row whose final state is read; the last layer may skip the others.
    positions: Tensor | None = None
    # For each layer, the heads to compute at all (see `skipping`). None computes every head.
    computed: Sequence[Tensor] | None = None


def skipping(gates: Sequence[Tensor], family: Family, positions: Tensor) -> Pass:
    """Where one fixed mask serves the whole batch, pruned heads need not be computed."""
    if not family.head_inputs or len(gates[0]) > 1 or gates[0].requires_grad:
        return Pass(gates, positions=positions)
    # Attention cannot run with no heads, so an empty layer computes one and gates it off.
    computed = [gate[0].nonzero()[:, 0] if gate.any() else gate[0].argmax()[None] for gate in gates]
    kept_gates = [gate[:, heads] for gate, heads in zip(gates, computed, strict=True)]
    return Pass(kept_gates, positions=positions, computed=computed)


_current: ContextVar[Pass | None] = ContextVar("pass", default=None)


@contextmanager
def applying(settings: Pass) -> Iterator[None]:
    token = _current.set(settings)
    try:
        yield
    finally:
        _current.reset(token)


def by_row(gates: Tensor, shape: Shape) -> Sequence[Tensor]:
    """Split batch × head-index gates into the grid's rows."""
    return gates.split(shape.heads, dim=1)


def install(model: nn.Module, family: Family, shape: Shape) -> None:
    for row, path in enumerate(family.projections(shape)):
        model.get_submodule(path).register_forward_pre_hook(partial(_gate, row))
    blocks = list(model.get_submodule(f"{family.trunk}.{family.blocks}").children())
    for layer, block in enumerate(blocks):
        block.register_forward_pre_hook(partial(_branch, layer))
        if family.head_inputs:
            for path, axis in (
                dict.fromkeys(family.head_inputs, 0) | {family.projection: 1}
            ).items():
                linear: Any = block.get_submodule(path)
                linear.forward = partial(_linear_on_computed, linear, layer, axis, shape.heads)
    if family.token_wise_from:
        blocks[-1].get_submodule(family.token_wise_from).register_forward_pre_hook(_narrow)


def at_positions(states: Tensor, positions: Tensor) -> Tensor:
    """batch × tokens × width -> batch × width."""
    return states[torch.arange(len(states), device=states.device), positions]


def _gate(row: int, _module: nn.Module, arguments: Arguments) -> Arguments | None:
    settings = _current.get()
    if settings is None or row >= len(settings.gates):
        return None
    gate = settings.gates[row]
    heads = arguments[0].unflatten(-1, (gate.shape[1], -1))
    return ((heads * gate[:, None, :, None]).flatten(-2),)


def _linear_on_computed(linear: nn.Linear, layer: int, axis: int, heads: int, x: Tensor) -> Tensor:
    settings, weight, bias = _current.get(), cast(Tensor, linear.weight), cast(Tensor, linear.bias)
    if settings and settings.computed and len(kept := settings.computed[layer]) < heads:
        weight = (
            weight.unflatten(axis, (heads, -1)).index_select(axis, kept).flatten(axis, axis + 1)
        )
        bias = bias.unflatten(0, (heads, -1))[kept].flatten() if axis == 0 else bias
    return nn.functional.linear(x, weight, bias)


def _branch(layer: int, _module: nn.Module, arguments: Arguments) -> Arguments | None:
    settings = _current.get()
    if settings is None or settings.parents is None:
        return None
    return (arguments[0][settings.parents[layer]], *arguments[1:])


def _narrow(_module: nn.Module, arguments: Arguments) -> Arguments | None:
    settings = _current.get()
    if settings is None or settings.positions is None:
        return None
    return tuple(at_positions(states, settings.positions)[:, None] for states in arguments)
