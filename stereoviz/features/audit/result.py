"""A finished audit only names its parts, which are runs of their own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from stereoviz.features.audit.audit_plan import PARTS
from stereoviz.features.pruning.result import PruneResult, order_of, scorecard_verdict
from stereoviz.runs import store
from stereoviz.runs.result import Result
from stereoviz.runs.specs import AuditSpec

Part = TypeVar("Part")


@dataclass(frozen=True)
class AuditResult(Result):
    spec: AuditSpec

    @cached_property
    def parts(self) -> dict[str, Result]:
        """By their role in the audit."""
        runs = {role: store.get(part) for role, part in self.run.parts.items()}
        return {role: PARTS[run.kind].read(run) for role, run in runs.items()}

    def part(self, role: str, kind: type[Part]) -> Part | None:
        return found if isinstance(found := self.parts.get(role), kind) else None

    @property
    def notes(self) -> list[str]:
        """What was left out, and why."""
        return self.run.manifest.details["notes"]

    @property
    def order(self) -> list[str]:
        """Heads in the order that the audit prunes them."""
        if not (ranking := self.parts.get("prune") or self.parts.get("probe")):
            return []
        return [self.run.manifest.model.shape.names[head] for head in order_of(ranking.run)]

    @property
    def recommended_k(self) -> int:
        curve = self.part("prune", PruneResult)
        return curve.recommended_k() if curve else 0

    @property
    def best_k(self) -> int:
        """With the best icat, whatever its price."""
        curve = self.part("prune", PruneResult)
        return curve.best_k() if curve else 0

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "preset": self.spec.preset,
            "runs": self.run.parts,
            "recommended": self.order[: self.recommended_k],
            "best": self.order[: self.best_k],
            "scorecard": scorecard_verdict(self.run.manifest.model, self.order[: self.best_k]),
            "notes": self.notes,
            "command": self.run.manifest.command,
        }
