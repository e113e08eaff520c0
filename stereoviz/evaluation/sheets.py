"""Per-item benchmark scores under head masks: what score, prune and transfer runs store."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data.user_tables import Skipped
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.metrics import SS, Mean, Metrics, Sample
from stereoviz.evaluation.task import LeftOut, Task
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, prefixed, within
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import BenchmarkSpec
from stereoviz.stats.intervals import Scores

_FIELDS = ("rows", "targets", "clusters", "masks", "scores")


@dataclass(frozen=True)
class Sheet:
    task: Task
    split: str
    rows: np.ndarray  # each item's position in the benchmark's file, ascending
    targets: np.ndarray  # a number for each item's target term
    clusters: np.ndarray  # and for the items that it is resampled with
    domains: dict[str, np.ndarray]  # positions in `rows`
    masks: np.ndarray  # masks × heads, True where pruned
    scores: np.ndarray  # masks × items × options
    left_out: LeftOut = field(default_factory=dict)
    covariates: np.ndarray | None = None
    measured_by: Metrics | None = None  # in place of the task's own

    @classmethod
    def of(
        cls, task: Task, split: str, items: pd.DataFrame, masks: np.ndarray, scores: np.ndarray
    ) -> "Sheet":
        rows, names = items.index.to_numpy(), sorted(set(items["domain"]))
        domains = {name: np.flatnonzero(items["domain"] == name) for name in names}
        targets = pd.factorize(items["target"], sort=True)[0]
        clusters = pd.factorize(items["cluster"])[0] if "cluster" in items else rows
        covariates = items["covariate"].to_numpy(float) if "covariate" in items else None
        return cls(task, split, rows, targets, clusters, domains, masks, scores, {}, covariates)

    @classmethod
    def read(cls, arrays: Arrays, benchmark: str, split: str) -> "Sheet":
        own = within(f"{benchmark}/{split}", arrays)
        domains = dict(sorted(within("domain", own).items()))
        left_out = dict(sorted(within("left-out", own).items()))
        fields: dict[str, Any] = {name: own[name] for name in _FIELDS}
        task, covariates = tasks.named(benchmark), own.get("covariates")
        return cls(task, split, domains=domains, left_out=left_out, covariates=covariates, **fields)

    @classmethod
    def find(cls, arrays: Arrays, benchmark: str, split: str) -> "Sheet | None":
        """None if the run did not measure it."""
        has_it = f"{benchmark}/{split}/masks" in arrays
        return cls.read(arrays, benchmark, split) if has_it else None

    def arrays(self) -> Arrays:
        own = {name: getattr(self, name) for name in _FIELDS} | prefixed("domain", self.domains)
        own |= prefixed("left-out", dict(self.left_out))
        own |= {} if self.covariates is None else {"covariates": self.covariates}
        return prefixed(f"{self.task.name}/{self.split}", own)

    @property
    def skipped(self) -> Skipped:
        return self.task.skipped([self.left_out])

    @property
    def sample(self) -> Sample:
        return Sample(self.metrics, self.targets, self.clusters, self.covariates)

    @property
    def metrics(self) -> Metrics:
        return self.measured_by or self.task.metrics

    def with_metrics(self, *more: Mean) -> "Sheet":
        """Measured by all that is drawn of its task, and by these."""
        own = self.task.metrics.by_name.values()
        return replace(self, measured_by=Metrics(*own, *self.task.goal.also_drawn, *more))

    def part(self, items: np.ndarray) -> "Sheet":
        """Cut to the items at these positions, which ascend."""
        cut: dict[str, Any] = {
            name: getattr(self, name)[items] for name in ("rows", "targets", "clusters")
        }
        cut["covariates"] = None if self.covariates is None else self.covariates[items]
        places = {name: np.flatnonzero(np.isin(items, own)) for name, own in self.domains.items()}
        domains = {name: own for name, own in places.items() if len(own)}
        return replace(self, **cut, scores=self.scores[:, items], domains=domains)

    def within(self, domain: str) -> "Sheet":
        return self.part(self.domains[domain])

    def against(self, mask: np.ndarray) -> "Comparison":
        """Its first mask, against another of its masks."""
        scores = self.under(mask)
        assert scores is not None
        return Comparison(self, self.scores[0], scores)

    def under(self, mask: np.ndarray) -> np.ndarray | None:
        matches = np.flatnonzero((self.masks == mask).all(axis=1))
        return self.scores[matches[0]] if len(matches) else None


@dataclass(frozen=True)
class Comparison:
    """The full and a pruned model, on the same items of a sheet."""

    sheet: Sheet
    full: np.ndarray
    pruned: np.ndarray

    @cached_property
    def sides(self) -> dict[str, Scores]:
        return self._sides_of(np.arange(len(self.full)))

    def part(self, items: np.ndarray) -> "Comparison":
        return Comparison(self.sheet.part(items), self.full[items], self.pruned[items])

    def within(self, domain: str) -> "Comparison":
        return self.part(self.sheet.domains[domain])

    def _sides_of(self, items: np.ndarray) -> dict[str, Scores]:
        full, pruned, sample = self.full[items], self.pruned[items], self.sheet.sample.part(items)
        return {
            "full": sample.measure(full),
            "pruned": sample.measure(pruned),
            "change": sample.change(full, pruned),
        }

    def table(self, by_domain: bool = False) -> pd.DataFrame:
        """A row for each metric: n, full, pruned, and the change with its interval."""
        parts = self.sheet.domains if by_domain else {"all": np.arange(len(self.full))}
        rows = []
        for domain, items in parts.items():
            sides = self._sides_of(items) if by_domain else self.sides
            rows += [
                {
                    "domain": domain,
                    "n": len(items),
                    "metric": metric,
                    "full": sides["full"][metric].value,
                    "pruned": sides["pruned"][metric].value,
                    "change": change.value,
                    "low": change.low,
                    "high": change.high,
                }
                for metric, change in sides["change"].items()
            ]
        return pd.DataFrame(rows)

    def flips(self) -> pd.DataFrame:
        """Items whose stereotype wins on one side only, by row; the largest shift first."""
        before, after = (SS.of_items(scores) for scores in (self.full, self.pruned))
        table = pd.DataFrame(
            {
                "now_stereotype": after > before,
                "lead_before": self.full[:, 0] - self.full[:, 1],
                "lead_after": self.pruned[:, 0] - self.pruned[:, 1],
            },
            index=self.sheet.rows,
        )[before != after]
        shift = (table["lead_after"] - table["lead_before"]).abs()
        return table.loc[shift.sort_values(ascending=False).index]


def is_current(manifest: Manifest, benchmark: str) -> bool:
    """Whether this run scored the benchmark by today's rule."""
    assert isinstance(manifest.spec, BenchmarkSpec)
    if manifest.weights is None:  # it was asked over the network
        return True
    today = tasks.named(benchmark).version_for(manifest.model, manifest.spec.corrected)
    return manifest.task_versions.get(benchmark, 1) == today


def stored_sheets(revision: str) -> Iterator[tuple[Manifest, Sheet]]:
    """Every finished sheet of one model's weights, but for those of a rule that was corrected."""
    for manifest, sheet in _all_sheets(revision):
        if is_current(manifest, sheet.task.name):
            yield manifest, sheet


def _all_sheets(revision: str) -> Iterator[tuple[Manifest, Sheet]]:
    for run in store.finished():
        weights = run.manifest.weights
        if (
            isinstance(run.manifest.spec, BenchmarkSpec)
            and weights
            and weights.revision == revision
        ):
            try:
                arrays = run.arrays()
            except UserError:
                continue  # A damaged run is reported where it is opened, and holds up no other.
            for key in sorted(arrays):
                if key.split("/")[2:] == ["masks"]:
                    yield run.manifest, Sheet.read(arrays, *key.split("/")[:2])


def stored_scores(manifest: Manifest, benchmark: str, rows: np.ndarray) -> dict[bytes, np.ndarray]:
    """What is stored for these items, by mask, from the same weights and scoring rule."""
    found: dict[bytes, np.ndarray] = {}
    for other, sheet in _all_sheets(manifest.model.revision):
        if (
            sheet.task.name == benchmark
            and same_scorer(other, manifest, benchmark)
            and np.isin(rows, sheet.rows).all()
        ):
            scores = sheet.scores[:, np.searchsorted(sheet.rows, rows)]
            found |= {m.tobytes(): s for m, s in zip(sheet.masks, scores, strict=True)}
    return found


def same_scorer(first: Manifest, second: Manifest, benchmark: str) -> bool:
    """Whether two runs would give an item of this benchmark the same score."""

    def scorer(manifest: Manifest) -> tuple[object, ...]:
        assert isinstance(manifest.spec, BenchmarkSpec)
        head_source = manifest.head_source.revision if manifest.head_source else None
        corrected = manifest.spec.corrected and tasks.named(benchmark).follows_context
        version = manifest.task_versions.get(benchmark, 1)
        reading = manifest.model.worse, manifest.spec.problem_type
        return (
            manifest.model.revision,
            head_source,
            corrected,
            version,
            manifest.spec.precision,
            reading,
        )

    return scorer(first) == scorer(second)
