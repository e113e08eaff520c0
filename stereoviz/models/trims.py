"""Directions to take out of each head's output, while they are being fitted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from stereoviz.models.gated import GatedModel
from stereoviz.models.gates import Arguments
from stereoviz.runs.files import Arrays

_FIRST_LENGTH = 0.15  # of a direction; at 0 it would get no gradient


class Trims(nn.Module):
    """Of the main stack's heads. `free` is layers × heads × width × directions."""

    def __init__(self, model: GatedModel, directions: int, seed: int) -> None:
        super().__init__()
        shape, self._heads_axis = model.shape, model.family.heads_axis
        paths = model.family.projections(shape)[: shape.layers]
        # In a tuple, so that the model's weights do not become this module's.
        self._projections = tuple(map(model.module.get_submodule, paths))
        width = self._weight(0).shape[1] // shape.heads
        size = shape.layers, shape.heads, width, min(directions, max(1, width // 2))
        start = torch.randn(size, generator=torch.Generator().manual_seed(seed))
        self.free = nn.Parameter((_FIRST_LENGTH * start / width**0.5).to(model.device))
        self._means = self.free.new_zeros(size[:3])
        # The fit may move each mean, where the projection has a bias to hold it.
        self._has_bias = self._projections[0].bias is not None
        self.moved = nn.Parameter(torch.zeros_like(self._means), requires_grad=self._has_bias)
        self._share: Tensor | float = 1.0  # of each trim that is applied
        self._seen: list[list[Tensor]] | None = None

    def _weight(self, layer: int) -> Tensor:
        """outputs × inputs."""
        weight = self._projections[layer].get_parameter("weight")
        return weight if self._heads_axis else weight.T

    def _directions(self, layer: int) -> Tensor:
        """Of at most unit length, so that a direction is weakened or removed, and not reversed."""
        return self.free[layer] / self.free[layer].norm(dim=1, keepdim=True).clamp(min=1)

    def _trim(self, layer: int, _module: nn.Module, arguments: Arguments) -> Arguments | None:
        heads = arguments[0].unflatten(-1, self._means.shape[1:])
        if self._seen is not None:
            self._seen[layer].append(heads.float().flatten(0, -3).unique(dim=0))  # less the padding
            return None
        if isinstance(share := self._share, Tensor):
            share = share[layer, :, None]
        elif not share:
            return None
        directions = self._directions(layer)
        centred = heads - self._means[layer] - self.moved[layer]
        along = torch.einsum("...hd,hdr->...hr", centred, directions)
        return ((heads - torch.einsum("...hr,hdr->...hd", share * along, directions)).flatten(-2),)

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer, projection in enumerate(self._projections):
                hooks.enter_context(
                    projection.register_forward_pre_hook(partial(self._trim, layer))
                )
            yield

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """While entered, the model is the original."""
        share, self._share = self._share, 0.0
        yield
        self._share = share

    @contextmanager
    def centring(self) -> Iterator[None]:
        """Take each head's mean from the passes within. With no bias to hold it, it stays 0."""
        seen: list[list[Tensor]] = [[] for _ in self._projections]
        self._seen = seen
        yield
        self._seen = None
        if self._has_bias:
            self._means = torch.stack([torch.cat(own).mean(dim=0) for own in seen])

    def strongest_first(self, loss: Callable[[int], Tensor], steps: Iterable[int]) -> np.ndarray:
        """Rank heads by how the loss falls with their trim, halfway from no trims to all."""
        self._share = share = self.free.new_full(self.free.shape[:2], 0.5).requires_grad_()
        slopes = torch.stack([torch.autograd.grad(loss(step), share)[0] for step in steps])
        self._share = 1.0
        return slopes.sum(dim=0).flatten().argsort(stable=True).cpu().numpy()

    @torch.no_grad()
    def arrays(self) -> Arrays:
        """`written` is layers × heads × directions × outputs: each through its projection."""
        layers = range(len(self._projections))
        directions = torch.stack([self._directions(layer) for layer in layers])
        weights = torch.stack([self._weight(layer) for layer in layers])
        written = torch.einsum(
            "lohd,lhdr->lhro", weights.unflatten(-1, self._means.shape[1:]), directions
        )
        found = {"directions": directions, "written": written, "means": self._means + self.moved}
        return {name: values.cpu().numpy() for name, values in found.items()}
