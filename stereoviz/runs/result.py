"""What every finished run offers."""

from dataclasses import dataclass
from typing import Any, Self

from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import Spec
from stereoviz.runs.store import Run


@dataclass(frozen=True)
class Result:
    run: Run
    spec: Spec
    arrays: Arrays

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

    def _repr_html_(self) -> str:
        """Notebooks look for this name on the result itself, so the import has to point up."""
        from stereoviz.report.notebook import render

        return render(self)
