"""The settings of one training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    title: str
    epochs: int
    batch: int
    learning_rate: float
    # Whether the rate rises over the first tenth of the steps and then falls to zero.
    scheduled: bool
    # An epoch's work, in forward passes over its texts.
    passes: float
