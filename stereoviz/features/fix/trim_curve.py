"""The curve that a language model's trim stores: its figures as more heads are trimmed."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from stereoviz.evaluation import controls
from stereoviz.features.pruning.curve import CurveView
from stereoviz.features.pruning.measured import MeasuredCurve
from stereoviz.features.pruning.result import PruneResult
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, within
from stereoviz.runs.specs import FixSpec, PruneSpec
from stereoviz.runs.store import Run

CURVE = "curve"  # the prefix of its arrays in the fix run


@dataclass(frozen=True)
class TrimCurve(MeasuredCurve):
    """Its masks mark the heads that are trimmed."""

    doing: ClassVar[str] = "Trimming"
    done: ClassVar[str] = "trimmed"

    @classmethod
    def within(cls, run: Run, arrays: Arrays) -> "TrimCurve | None":
        spec = run.manifest.spec
        assert isinstance(spec, FixSpec)
        if not (own := within(CURVE, arrays)):
            return None
        like = PruneSpec(model=spec.model, benchmark=controls.OF, max_lms_drop=spec.max_lms_drop)
        return cls(run, like, own)

    @property
    def kept_k(self) -> int:
        """The number of heads that the scorecard judged, and that an export trims."""
        return max(1, round(self.run.manifest.details["strength"] * self.shape.size))


class TrimView(CurveView[TrimCurve]):
    @property
    def useful_k(self) -> int:
        return self.shape.size

    @property
    def control(self) -> PruneResult | None:
        return None


def has_curve(run: Run) -> bool:
    return run.manifest.details["method"] == "trim" and trim_view(run) is not None


def trim_view(run: Run) -> TrimView | None:
    return _view(run.folder)


@lru_cache(maxsize=16)
def _view(folder: Path) -> TrimView | None:
    run = store.get(folder.name)
    curve = TrimCurve.within(run, run.arrays())
    return TrimView(curve) if curve else None
