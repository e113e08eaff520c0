"""A model's linear layers through oneDNN, forward and backward."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from stereoviz.models import kernels


def stock(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return nn.functional.linear(x, weight, bias)


class Tuned:
    """Stands in for one layer's `forward`, so that its hooks and adapters keep working."""

    def __init__(self, layer: nn.Linear | Conv1D, packs: bool) -> None:
        self._layer = layer
        self._packs = packs
        self._packed: dict[tuple[torch.dtype, bool], Tensor] = {}
        self._packed_from: tuple[int, int] | None = None

    def __call__(self, x: Tensor) -> Tensor:
        return _linear(x, self._weight, self._layer.bias, self)

    @staticmethod
    def with_weight(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Multiply by a weight that is made for one pass, and so is not worth packing."""
        return _linear(x, weight, bias, None)

    @property
    def _weight(self) -> Tensor:
        """outputs × inputs."""
        return self._layer.weight.T if isinstance(self._layer, Conv1D) else self._layer.weight

    def packed(self, dtype: torch.dtype, backward: bool) -> Tensor | None:
        """Pack the weight on first use, so that scoring holds no copy for a backward pass."""
        parameter = self._layer.weight
        state = parameter.data_ptr(), parameter._version
        if state != self._packed_from:
            self._packed, self._packed_from = {}, state
        # A second float32 copy would take BERT's probe past 2.5 GB, for little more speed.
        if parameter.requires_grad or not self._packs or (backward and dtype == torch.float32):
            return None
        if (dtype, backward) not in self._packed:
            weight = self._weight.T if backward else self._weight
            self._packed[dtype, backward] = kernels.packed(weight.to(dtype))
        return self._packed[dtype, backward]


def install(model: nn.Module, packs: bool) -> None:
    """`packs` allows more copies of the weights, for about a tenth more speed."""
    for module in model.modules():
        if isinstance(module, nn.Linear | Conv1D):
            vars(module)["forward"] = Tuned(module, packs)


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None, layer: Tuned | None) -> Tensor:
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
    if dtype not in (torch.float32, torch.bfloat16) or not kernels.onednn_wins(dtype):
        return stock(x, weight, bias)
    return _Product.apply(x.to(dtype), weight, bias if bias is None else bias.to(dtype), layer)


def _operand(weight: Tensor, layer: Tuned | None, dtype: torch.dtype, backward: bool) -> Tensor:
    ready = layer.packed(dtype, backward) if layer else None
    return (weight.T if backward else weight).to(dtype) if ready is None else ready


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, layer: Tuned | None
    ) -> Tensor:
        context.layer = layer
        context.save_for_backward(x if weight.requires_grad else None, weight)
        return kernels.product(x, _operand(weight, layer, x.dtype, backward=False), bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        [gradient], (x, weight) = gradients, context.saved_tensors
        wanted, by_token = context.needs_input_grad, gradient.reshape(-1, gradient.shape[-1])
        of_x = of_weight = of_bias = None
        if wanted[0]:
            transposed = _operand(weight, context.layer, gradient.dtype, backward=True)
            of_x = kernels.product(gradient, transposed)
        if wanted[1]:
            of_weight = kernels.product(by_token.T, x.reshape(len(by_token), -1).T)
        if wanted[2]:
            of_bias = by_token.sum(dim=0)
        return of_x, of_weight, of_bias, None
