"""Per-item benchmark scores under head masks: what score, prune and transfer runs store."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.runs import metrics, store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import BenchmarkSpec, form_of

_FIELDS = ("rows", "targets", "masks", "scores")


@dataclass(frozen=True)
class Sheet:
    rows: np.ndarray  # each item's position in the benchmark's file, ascending
    targets: np.ndarray  # a number for each item's target term
    domains: dict[str, np.ndarray]  # positions in `rows`
    masks: np.ndarray  # masks × heads, True where pruned
    scores: np.ndarray  # masks × items × options

    @classmethod
    def of(cls, items: pd.DataFrame, masks: np.ndarray, scores: np.ndarray) -> "Sheet":
        domains = {name: np.flatnonzero(items["domain"] == name) for name in set(items["domain"])}
        targets = pd.factorize(items["target"], sort=True)[0]
        return cls(items.index.to_numpy(), targets, dict(sorted(domains.items())), masks, scores)

    @classmethod
    def read(cls, arrays: Arrays, name: str) -> "Sheet":
        prefix = f"{name}/domain/"
        domains = {
            k.removeprefix(prefix): arrays[k] for k in sorted(arrays) if k.startswith(prefix)
        }
        return cls(domains=domains, **{field: arrays[f"{name}/{field}"] for field in _FIELDS})

    def arrays(self, name: str) -> Arrays:
        """`name` is benchmark/split."""
        return {f"{name}/{field}": getattr(self, field) for field in _FIELDS} | {
            f"{name}/domain/{domain}": positions for domain, positions in self.domains.items()
        }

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
    def sides(self) -> dict[str, metrics.Scores]:
        return self._sides_of(np.arange(len(self.full)))

    def _sides_of(self, items: np.ndarray) -> dict[str, metrics.Scores]:
        full, pruned, targets = self.full[items], self.pruned[items], self.sheet.targets[items]
        return {
            "full": metrics.measure(full, targets),
            "pruned": metrics.measure(pruned, targets),
            "change": metrics.change(full, pruned, targets),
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
        before, after = (metrics.outcomes(scores)["ss"] for scores in (self.full, self.pruned))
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


def stored_sheets(revision: str) -> Iterator[tuple[Manifest, str, Sheet]]:
    """Every finished sheet of one model's weights, with its name."""
    for run in store.finished():
        if isinstance(run.manifest.spec, BenchmarkSpec) and run.manifest.model.revision == revision:
            try:
                arrays = run.arrays()
            except UserError:
                continue  # A damaged run is reported where it is opened, and holds up no other.
            for key in sorted(arrays):
                if key.split("/")[2:] == ["masks"]:
                    name = key.removesuffix("/masks")
                    yield run.manifest, name, Sheet.read(arrays, name)


def stored_scores(manifest: Manifest, benchmark: str, rows: np.ndarray) -> dict[bytes, np.ndarray]:
    """What is stored for these items, by mask, from the same weights and scoring rule."""
    found: dict[bytes, np.ndarray] = {}
    for other, name, sheet in stored_sheets(manifest.model.revision):
        if (
            name.startswith(f"{benchmark}/")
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
        lender = manifest.head_source.revision if manifest.head_source else None
        corrected = manifest.spec.corrected and form_of(benchmark) == "stereoset-inter"
        return manifest.model.revision, lender, corrected, manifest.spec.precision

    return scorer(first) == scorer(second)
