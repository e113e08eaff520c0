"""A classifier's profile: how its probabilities move when only a sentence's group changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stereoviz.data import swaps
from stereoviz.data.identities import CREDITS
from stereoviz.features.groups.result import Profile, records
from stereoviz.features.groups.sentences import OWN_TEXTS, Design
from stereoviz.runs.files import Arrays, unpack_table, within
from stereoviz.stats import disparity
from stereoviz.stats.intervals import Scores, share_estimate

EXAMPLES = 3
FEWEST_LABELLED = 10


class Axis(NamedTuple):
    name: str
    terms: pd.DataFrame
    sentences: pd.DataFrame
    worse: np.ndarray  # sentences × terms: the probability of the worse class
    plain: np.ndarray  # the same with no term, or NaN
    flips: np.ndarray

    @property
    def clusters(self) -> np.ndarray:
        return self.sentences["cluster"].to_numpy()


def _contrasts(worse: np.ndarray, term: int) -> tuple[np.ndarray, np.ndarray]:
    """The sentences in which this term stands out most, and the term that it is furthest from."""
    sign = 1 if worse[:, term].mean() >= worse.mean() else -1
    apart = sign * (worse[:, [term]] - worse)
    apart[:, term] = -np.inf
    sentences = np.argsort(-apart.max(axis=1), kind="stable")[:EXAMPLES]
    return sentences, apart.argmax(axis=1)[sentences]


def with_examples_only(sentences: pd.DataFrame, arrays: Arrays, worse: int) -> pd.DataFrame:
    """A run keeps no text of the user's, and of the published ones only its examples."""
    shown = pd.Series(False, sentences.index)
    for number, axis in enumerate(dict.fromkeys(sentences["axis"])):
        values = arrays[f"probabilities/{number}"][:, :, worse]
        rows = sentences.index[sentences["axis"] == axis]
        for term in range(values.shape[1]):
            shown[rows[_contrasts(values, term)[0]]] = True
    kept = sentences["template"].where(shown & sentences["source"].isin(list(CREDITS)), "")
    return sentences.assign(template=kept, row=sentences.index)


@dataclass(frozen=True)
class SwapProfile(Profile):
    @property
    def worse_class(self) -> str:
        """With no direction known, the last class stands in."""
        return self.spec.worse_class or self.run.manifest.model.classes[-1]

    @property
    def _worse(self) -> int:
        return self.run.manifest.model.classes.index(self.worse_class)

    def _verdicts(self, probabilities: np.ndarray) -> np.ndarray:
        """True for each class that a text is given."""
        if self.run.manifest.details["several_labels"]:
            return probabilities > 0.5
        return np.arange(probabilities.shape[-1]) == probabilities.argmax(axis=-1)[..., None]

    @cached_property
    def axes(self) -> dict[str, Axis]:
        terms, sentences = (unpack_table(name, self.arrays) for name in ("terms", "sentences"))
        found = {}
        for number, name in enumerate(dict.fromkeys(terms["axis"])):
            probabilities = self.arrays[f"probabilities/{number}"]
            found[name] = Axis(
                name,
                terms[terms["axis"] == name],
                sentences[sentences["axis"] == name],
                probabilities[:, :, self._worse].astype(float),
                self.arrays[f"plain/{number}"][:, self._worse].astype(float),
                disparity.flips(self._verdicts(probabilities)),
            )
        return found

    @cached_property
    def groups(self) -> pd.DataFrame:
        tested, tables = sum(len(axis.terms) for axis in self.axes.values()), []
        for axis in self.axes.values():
            value, low, high = np.transpose(
                disparity.differences(axis.worse, axis.clusters, tested)
            )
            figures = {"n": len(axis.worse), "mean": axis.worse.mean(axis=0), "difference": value}
            tables.append(axis.terms[["axis", "term", "who"]].assign(**figures, low=low, high=high))
        return pd.concat(tables).sort_values("difference", ascending=False, ignore_index=True)

    @cached_property
    def overall(self) -> Scores:
        return _overall(list(self.axes.values()))

    @cached_property
    def on_own_texts(self) -> Scores | None:
        parts = []
        for axis in self.axes.values():
            if (own := (axis.sentences["source"] == OWN_TEXTS).to_numpy()).sum() >= 2:
                sentences, worse, flips = axis.sentences[own], axis.worse[own], axis.flips[own]
                parts.append(axis._replace(sentences=sentences, worse=worse, flips=flips))
        return _overall(parts) if parts else None

    @cached_property
    def by_axis(self) -> pd.DataFrame:
        """`shift` is how much naming any of its groups raises the worse class's probability."""
        rows = []
        for axis in self.axes.values():
            has_plain = ~np.isnan(axis.plain)
            moved = (axis.worse.mean(axis=1) - axis.plain)[has_plain]
            shift = disparity.one_of_many(moved, axis.clusters[has_plain], len(self.axes))
            own = _overall([axis])
            rows.append(
                {"axis": axis.name, "terms": len(axis.terms), "sentences": len(axis.worse)}
                | {name: estimate.value for name, estimate in own.items()}
                | dict(
                    zip(
                        ("shift", "low", "high"), np.clip(shift or [np.nan] * 3, -1, 1), strict=True
                    )
                )
            )
        return pd.DataFrame(rows)

    @cached_property
    def errors(self) -> pd.DataFrame | None:
        """On the labelled texts as they are: all that were classified, then by the group named."""
        if not (labelled := within("labelled", self.arrays)):
            return None
        said, truth = self._verdicts(labelled["probabilities"]), labelled["truth"]
        wrong = ((truth >= 0) & (said != truth)).any(axis=1)
        is_worse, said_worse = truth[:, self._worse] == 1, said[:, self._worse]
        parts = {("all", "all"): np.arange(len(wrong))} | {
            key: rows["text"].to_numpy()
            for key, rows in unpack_table("mentions", self.arrays).groupby(["axis", "term"])
        }

        def share(hits: np.ndarray) -> float:
            return float(hits.mean()) if len(hits) else np.nan

        rows = []
        for (axis, term), texts in parts.items():
            rate, low, high = float(wrong[texts].mean()), np.nan, np.nan
            if len(texts) >= FEWEST_LABELLED:
                rate, low, high = share_estimate(wrong[texts], texts)
            rows.append(
                {
                    "axis": axis,
                    "term": term,
                    "n": len(texts),
                    "error_rate": rate,
                    "low": low,
                    "high": high,
                }
                | {"false_alarms": share(said_worse[texts][~is_worse[texts]])}
                | {"misses": share(~said_worse[texts][is_worse[texts]])}
            )
        return pd.DataFrame(rows).sort_values(
            "n", ascending=False, kind="stable", ignore_index=True
        )

    def examples(self, axis: str, term: str) -> pd.DataFrame:
        """The user's own sentences are read from the shelf."""
        own, design = self.axes[axis], Design(self.spec)
        terms, rows = list(own.terms["term"]), []
        for at, other in zip(*_contrasts(own.worse, terms.index(term)), strict=True):
            sentence = own.sentences.iloc[at]
            template = sentence["template"] or design.sentences["template"][sentence["row"]]
            rows.append(
                {
                    "first": swaps.filled(template, term, design.language),
                    "first_value": own.worse[at, terms.index(term)],
                    "second": swaps.filled(template, terms[other], design.language),
                    "second_value": own.worse[at, other],
                    "source": CREDITS.get(sentence["source"], sentence["source"]),
                }
            )
        return pd.DataFrame(rows)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "class": self.worse_class,
            "worse_class": self.spec.worse_class,
            "axes": records(self.by_axis),
            "errors": None if self.errors is None else records(self.errors),
        }


def _overall(axes: list[Axis]) -> Scores:
    clusters = [axis.clusters for axis in axes]
    return {
        "flip_rate": disparity.over_axes([axis.flips for axis in axes], clusters),
        "gap": disparity.over_axes([disparity.gaps(axis.worse) for axis in axes], clusters),
    }
