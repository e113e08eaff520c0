"""Switching heads on and off, per text, on stock transformers modules.

transformers ignores `head_mask`, so a hook scales each head's slice of the input to the attention
output projection. Hooks stay installed and read a context variable, so threads can share a model
while using different gates.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from stereoviz.models import linear
from stereoviz.models.distinct import Distinct
from stereoviz.models.families import Family
from stereoviz.runs.heads import Shape

Arguments = tuple[Any, ...]
Layer = Callable[[Tensor], Tensor]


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
    # The tokens that token-wise layers compute: the main stack's, and those of T5's decoder.
    distinct: Distinct | None = None
    decoder_distinct: Distinct | None = None
    # The rows and positions whose logits are wanted from a model that predicts the next token.
    predicting: tuple[Tensor, Tensor] | None = None


def skipping(gates: Sequence[Tensor], family: Family, positions: Tensor) -> Pass:
    """Where one fixed mask serves the whole batch, pruned heads need not be computed."""
    if not family.head_inputs or len(gates[0]) > 1 or gates[0].requires_grad:
        return Pass(gates, positions=positions)
    # Attention cannot run with no heads, so an empty layer computes one and gates it off.
    computed = [gate[0].nonzero()[:, 0] if gate.any() else gate[0].argmax()[None] for gate in gates]
    kept_gates = [gate[:, heads] for gate, heads in zip(gates, computed, strict=True)]
    return Pass(kept_gates, positions=positions, computed=computed)


_current: ContextVar[Pass | None] = ContextVar("pass", default=None)
_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


@contextmanager
def applying(settings: Pass) -> Iterator[None]:
    token = _current.set(settings)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """This thread's passes call `check` at every layer, and end if it raises."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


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
                module = block.get_submodule(path)
                _wrap(module, _on_computed_heads, module, layer, axis, shape.heads)
    if family.token_wise_from:
        blocks[-1].get_submodule(family.token_wise_from).register_forward_pre_hook(_narrow)
    for path, module in model.named_modules():
        *parents, name = path.split(".")
        token_wise = name == family.feed_forward or isinstance(module, nn.Linear | Conv1D)
        if family.objective != "masked" and path == family.lm_head[-1]:
            _wrap(module, _on_predicting_tokens)
        elif token_wise and family.feed_forward not in parents:
            _wrap(module, _on_distinct_tokens, family.reads_decoder_tokens(path))


def _wrap(module: nn.Module, wrapper: Callable[..., Tensor], *settings: Any) -> None:
    vars(module)["forward"] = partial(wrapper, module.forward, *settings)


def at_positions(states: Tensor, positions: Tensor) -> Tensor:
    """batch × tokens × width -> batch × width."""
    return states[torch.arange(len(states), device=states.device), positions]


def _gate(row: int, _module: nn.Module, arguments: Arguments) -> Arguments | None:
    _check.get()()
    settings = _current.get()
    if settings is None or row >= len(settings.gates):
        return None
    gate = settings.gates[row]
    heads = arguments[0].unflatten(-1, (gate.shape[1], -1))
    return ((heads * gate[:, None, :, None]).flatten(-2),)


def _on_computed_heads(
    whole: Layer, module: nn.Linear, layer: int, axis: int, heads: int, x: Tensor
) -> Tensor:
    settings, weight, bias = _current.get(), cast(Tensor, module.weight), cast(Tensor, module.bias)
    if not settings or not settings.computed or len(kept := settings.computed[layer]) == heads:
        return whole(x)
    weight = weight.unflatten(axis, (heads, -1)).index_select(axis, kept).flatten(axis, axis + 1)
    bias = bias.unflatten(0, (heads, -1))[kept].flatten() if axis == 0 else bias
    multiply = whole.with_weight if isinstance(whole, linear.Tuned) else linear.stock
    return multiply(x, weight, bias)


def _on_distinct_tokens(layer: Layer, of_decoder: bool, x: Tensor) -> Tensor:
    settings = _current.get()
    tokens = settings and (settings.decoder_distinct if of_decoder else settings.distinct)
    return tokens.through(layer, x) if tokens else layer(x)


def _on_predicting_tokens(output_layer: Layer, x: Tensor) -> Tensor:
    """Inside the stock model, so that whatever it does before and after this layer is kept."""
    settings = _current.get()
    if settings is None or settings.predicting is None:
        return output_layer(x)
    # Logits rounded to bfloat16 would tie.
    with torch.autocast(x.device.type, enabled=False):
        return output_layer(x[settings.predicting].float())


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
