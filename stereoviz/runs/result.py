"""What every finished run offers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import Spec
from stereoviz.runs.store import Run


@dataclass(frozen=True)
class Result:
    run: Run
    spec: Spec
    arrays: Arrays = field(repr=False)
    notebook_html: ClassVar[Callable[["Result"], str]]  # `api` sets it, since views lie above runs

    @classmethod
    def read(cls, run: Run) -> Self:
        return cls(run, run.manifest.spec, run.arrays())

    def summary(self) -> dict[str, Any]:
        """The command's JSON."""
        raise NotImplementedError

    @property
    def fails_its_gate(self) -> bool:
        """Whether a figure is past a threshold that the request set."""
        return False

    def __str__(self) -> str:
        return f"The result of run {self.run.id}. Its summary() has the figures."

    def _repr_html_(self) -> str:
        return Result.notebook_html(self)
