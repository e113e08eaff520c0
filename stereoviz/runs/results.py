"""Opening a finished run of any kind."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from stereoviz.runs import store
from stereoviz.runs.accuracy_result import AccuracyResult
from stereoviz.runs.benchmark_results import PruneResult, ScoreResult, TransferResult
from stereoviz.runs.companion_results import AblateResult, SentimentResult
from stereoviz.runs.detect_result import DetectResult
from stereoviz.runs.files import Arrays
from stereoviz.runs.glue_result import GlueResult
from stereoviz.runs.probe_result import ProbeResult
from stereoviz.runs.specs import AuditSpec
from stereoviz.runs.store import Run
from stereoviz.runs.verify_result import VerifyResult
from stereoviz.runs.words_result import WordsResult

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class AuditResult:
    """An audit only names its parts, which are runs of their own."""

    run: Run
    spec: AuditSpec
    arrays: Arrays

    @cached_property
    def parts(self) -> dict[str, "Result"]:
        """By their role in the audit."""
        return {role: result_of(store.get(part)) for role, part in self.run.parts.items()}

    def part(self, role: str, kind: type[Kind]) -> Kind | None:
        return found if isinstance(found := self.parts.get(role), kind) else None

    @property
    def notes(self) -> list[str]:
        """What was left out, and why."""
        return self.run.manifest.details["notes"]

    @property
    def order(self) -> list[str]:
        """Heads in the order that the audit prunes them."""
        ranking = self.parts.get("prune") or self.parts["probe"]
        return [self.run.manifest.model.shape.names[head] for head in order_of(ranking.run)]

    @property
    def recommended_k(self) -> int:
        curve = self.part("prune", PruneResult)
        return curve.recommended_k() if curve else 0

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "preset": self.spec.preset,
            "runs": self.run.parts,
            "recommended": self.order[: self.recommended_k],
            "notes": self.notes,
            "command": self.run.manifest.command,
        }


Result = (
    ProbeResult
    | ScoreResult
    | PruneResult
    | TransferResult
    | GlueResult
    | DetectResult
    | SentimentResult
    | AblateResult
    | VerifyResult
    | WordsResult
    | AccuracyResult
    | AuditResult
)
_BY_KIND: dict[str, Any] = {
    "probe": ProbeResult,
    "score": ScoreResult,
    "prune": PruneResult,
    "transfer": TransferResult,
    "glue": GlueResult,
    "detect": DetectResult,
    "sentiment": SentimentResult,
    "ablate": AblateResult,
    "verify": VerifyResult,
    "words": WordsResult,
    "accuracy": AccuracyResult,
    "audit": AuditResult,
}


def result_of(run: Run) -> Result:
    return _BY_KIND[run.kind](run, run.manifest.spec, run.arrays())


def result_as(run: Run, kind: type[Kind]) -> Kind:
    result = result_of(run)
    assert isinstance(result, kind)
    return result


def order_of(run: Run) -> list[int]:
    """The order in which a probe or a prune run removes heads."""
    if run.kind == "prune":
        return result_as(run, PruneResult).order
    return result_as(run, ProbeResult).values().ranking.tolist()
