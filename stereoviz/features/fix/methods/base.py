"""The seam for methods of fixing. They import torch only inside `fit`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from stereoviz.features.fix.bench import Bench, Lesson, Objective, Original, Watched
from stereoviz.models.families import FAMILIES
from stereoviz.models.timing import TOKENS_A_STEP
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace

if TYPE_CHECKING:
    from torch import Tensor, nn

    from stereoviz.models.gated import GatedModel


@dataclass(frozen=True)
class Fitting:
    spec: FixSpec
    model: "GatedModel"
    bench: Bench
    work: Workspace


def first_heads(fitted: Arrays, strength: float) -> np.ndarray:
    """Return this share of a fit's `order`."""
    return fitted["order"][: max(1, round(strength * len(fitted["order"])))]


class Fix(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    strengths: tuple[float, ...] = (0.3, 0.6, 1.0)
    lesson: ClassVar[Lesson] = "sentences"

    def refusal(self, model: ModelRef) -> str | None:
        return None

    @abstractmethod
    def tokens(self, spec: FixSpec) -> float:
        """The fit's cost."""

    @abstractmethod
    def fit(self, fitting: Fitting) -> Arrays:
        """It resumes through the workspace, and leaves the model as it was."""

    @abstractmethod
    def edits(self, model: ModelRef, fitted: Arrays, strength: float) -> Arrays:
        """By parameter name, as models/edits.py applies them."""

    def removed(self, model: ModelRef, fitted: Arrays, strength: float) -> list[str]:
        """The heads that it prunes, if that is all it does."""
        return []

    def describe(self, model: ModelRef, fitted: Arrays, strength: float) -> str:
        return self.title if strength == 1 else f"{self.title} at {strength:.0%} strength"


class Trained(Fix):
    """A method that descends the bench's objective."""

    steps: ClassVar[int]
    learning_rate: ClassVar[float]

    def refusal(self, model: ModelRef) -> str | None:
        if FAMILIES[model.family].decoder:
            return (
                f"{model.name} has an encoder and a decoder, so it can only be pruned or trimmed."
            )
        return None

    def step_count(self, spec: FixSpec) -> int:
        return spec.steps or self.steps

    def tokens(self, spec: FixSpec) -> float:
        return self.step_count(spec) * TOKENS_A_STEP

    def descend(
        self,
        fitting: Fitting,
        objective: Objective,
        module: "nn.Module",
        on: "Tensor",
        original: Original,
    ) -> None:
        """Fit the module's trained parameters. A user's --steps are all taken."""
        from stereoviz.models.training import AdamTrainer, EarlyStoppingTrainer

        def loss(step: int) -> "Tensor":
            return objective.loss(step, on, original)

        costs = [TOKENS_A_STEP] * self.step_count(fitting.spec)
        settings = module, self.learning_rate * objective.pace, costs, loss
        trainer = (
            EarlyStoppingTrainer(*settings, partial(objective.bias_left, on))
            if isinstance(objective, Watched) and not fitting.spec.steps
            else AdamTrainer(*settings)
        )
        fitting.work.take_steps(f"fit-{self.name}", trainer)
