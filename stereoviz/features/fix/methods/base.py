"""The seam for methods of fixing. They import torch only inside `fit`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from stereoviz.features.fix.bench import Bench
from stereoviz.models.families import FAMILIES
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.workspace import Workspace

if TYPE_CHECKING:
    from stereoviz.models.gated import GatedModel

TOKENS_A_STEP = 1300  # passed forward: the original's pass, and the fitted one's both ways


@dataclass(frozen=True)
class Fitting:
    spec: FixSpec
    model: "GatedModel"
    bench: Bench
    work: Workspace


class Fix(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    strengths: tuple[float, ...] = (0.3, 0.6, 1.0)
    on_request: ClassVar[bool] = False  # whether it is tried only when --method names it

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
