"""Naming a model's attention heads."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from stereoviz.errors import UserError


class Shape(BaseModel, frozen=True):
    """A model's grid of heads.

    A head's index counts row by row: the main stack's layers, then (T5 only) the decoder's
    self-attention layers, then its cross-attention layers.
    """

    layers: int
    heads: int
    decoder_layers: int = 0

    @property
    def ranked_rows(self) -> int:
        """Only the main stack's heads are ranked, unless a decoder is the classifier."""
        return self.layers

    @property
    def size(self) -> int:
        """How many heads are ranked."""
        return self.ranked_rows * self.heads

    @property
    def row_names(self) -> list[str]:
        """Of the ranked rows."""
        return [name.removesuffix(".0") for name in self.names[: self.size : self.heads]]

    def same_grid(self, other: "Shape") -> bool:
        return self.names[: self.size] == other.names[: other.size]

    def with_decoder(self) -> "Shape":
        return _WithDecoder(**self.model_dump())

    @property
    def rows(self) -> int:
        return self.layers + 2 * self.decoder_layers

    @cached_property
    def names(self) -> list[str]:
        stacks = {"": self.layers, "dec.": self.decoder_layers, "cross.": self.decoder_layers}
        return [
            f"{prefix}{layer}.{head}"
            for prefix, layers in stacks.items()
            for layer in range(layers)
            for head in range(self.heads)
        ]

    def indices(self, names: Iterable[str]) -> list[int]:
        return [self._index(name) for name in names]

    def mask(self, indices: Iterable[int]) -> np.ndarray:
        """True for each pruned head, over all stacks."""
        return np.isin(np.arange(len(self.names)), list(indices))

    def canonical(self, names: Iterable[str]) -> tuple[str, ...]:
        """The same set of heads, in the one spelling that run ids are made from."""
        return self.names_in(self.mask(self.indices(names)))

    def names_in(self, mask: np.ndarray) -> tuple[str, ...]:
        return tuple(self.names[index] for index in np.flatnonzero(mask))

    def _index(self, name: str) -> int:
        # Downloads write 11.10 as L11H10, since a spreadsheet would read it as the number 11.1.
        name = re.sub(r"^L(\d+)H(\d+)$", r"\1.\2", name, flags=re.IGNORECASE)
        if name not in self.names:
            decoder = ", or dec.layer.head and cross.layer.head" if self.decoder_layers else ""
            raise UserError(
                f"This model has no head {name!r}. Write heads as layer.head, "
                f"from 0.0 to {self.names[self.size - 1]}{decoder}."
            )
        return self.names.index(name)


class _WithDecoder(Shape, frozen=True):
    @property
    def ranked_rows(self) -> int:
        return self.rows
