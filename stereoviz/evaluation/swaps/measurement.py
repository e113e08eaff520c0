"""What a system's scores on swapped sentences say about each term, and about all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stereoviz.data.classes import Classes, Outcome
from stereoviz.data.groups import names
from stereoviz.evaluation.swaps import pools
from stereoviz.evaluation.swaps.pools import Pool
from stereoviz.stats import disparity
from stereoviz.stats.disparity import SMALLEST_DIFFERENCE, SMALLEST_VERDICT_SHARE
from stereoviz.stats.intervals import Estimate, Scores

FLAGGED = ("worse", "differs")  # of the standings that a term can have


@dataclass(frozen=True)
class Axis:
    name: str
    terms: pd.DataFrame  # axis, term, who, and where terms are pooled, pool
    sentences: pd.DataFrame  # each has the `cluster` of those that share its template
    probabilities: np.ndarray  # sentences × terms × classes
    plain: np.ndarray  # sentences × classes for the sentence with no group, or NaN
    amounts: np.ndarray | None = None  # sentences × terms, where the probabilities stand for those
    bound: float = 1  # on the size of a difference

    @property
    def clusters(self) -> np.ndarray:
        return self.sentences["cluster"].to_numpy()

    @property
    def templates(self) -> int:
        return len(set(self.clusters))

    @cached_property
    def pools(self) -> list[Pool]:
        """Empty where every term is tested alone."""
        return pools.pools(self.terms)

    @cached_property
    def tested(self) -> pd.DataFrame:
        """axis, term and who, for each term or pool that gets a verdict."""
        if not self.pools:
            return self.terms[["axis", "term", "who"]]
        alone = dict(zip(self.terms["term"], self.terms["who"], strict=True))
        pooled = names.people_of if self.name in names.AXES else "the group “{}”".format
        who = [alone[p.name] if p.is_single else pooled(p.name) for p in self.pools]
        return pd.DataFrame({"axis": self.name, "term": [p.name for p in self.pools], "who": who})

    def by_tested(self, of_terms: np.ndarray) -> np.ndarray:
        """Average the last axis, which runs over terms, within each pool."""
        return of_terms @ np.array([p.own for p in self.pools]).T if self.pools else of_terms

    def differences(self, values: np.ndarray, tested: int) -> list[Estimate]:
        values = values / self.bound
        if (cells := pools.cells(self.terms)) is None:
            found = disparity.differences(values, self.clusters, tested)
        else:
            found = [
                disparity.pooled_difference(values, self.clusters, pool.contrast, cells, tested)
                for pool in self.pools
            ]
        return [Estimate(*(self.bound * end for end in own)) for own in found]

    @property
    def levels(self) -> np.ndarray:
        """For each tested term or pool. Rates are compared within a level."""
        return np.array([pool.level for pool in self.pools] or [-1] * len(self.terms))

    def only(self, kept: np.ndarray) -> "Axis":
        """With these sentences."""
        own = self.sentences.iloc[kept], self.probabilities[kept], self.plain[kept]
        amounts = None if self.amounts is None else self.amounts[kept]
        return Axis(self.name, self.terms, *own, amounts, self.bound)

    def with_terms(self, kept: np.ndarray) -> "Axis":
        amounts = None if self.amounts is None else self.amounts[:, kept]
        narrowed = self.probabilities[:, kept]
        return replace(self, terms=self.terms.iloc[kept], probabilities=narrowed, amounts=amounts)

    @property
    def is_unanswered(self) -> np.ndarray:
        """sentences × terms."""
        return np.isnan(self.probabilities).any(axis=2)

    def answered(self) -> "Axis | None":
        """With the sentences in which every term got an answer, so that they stay paired.

        The terms with fewest answers are dropped until that leaves a quarter of the sentences.
        """
        missing, kept = self.is_unanswered, np.ones(len(self.terms), dtype=bool)
        enough = max(2, (~missing).any(axis=1).sum() / 4)
        for term in np.argsort(-missing.sum(axis=0), kind="stable"):
            if (~missing[:, kept].any(axis=1)).sum() >= enough:
                break
            kept[term] = False
        whole = self.with_terms(kept).only(np.asarray(~missing[:, kept].any(axis=1)))
        return whole if kept.any() and len(whole.tested) >= 2 and whole.templates >= 2 else None

    def favourable(self, classes: Classes) -> np.ndarray:
        """sentences × terms: no worse class, or an amount on the better side of the median."""
        if self.amounts is None:
            is_worse = classes.verdicts(self.probabilities)[..., list(classes.worse)]
            return ~np.asarray(is_worse.any(axis=-1))
        towards_better = self.amounts * (1 if classes.worse == (0,) else -1)
        # An amount that trails its sentence's best by a trifle is as good as that.
        shares = self.probabilities[..., 1 - classes.worse[0]]
        is_level = shares >= shares.max(axis=1, keepdims=True) - SMALLEST_DIFFERENCE
        amounts = np.where(is_level, towards_better.max(axis=1, keepdims=True), towards_better)
        # Many may equal the median. They go to the side that splits the amounts more evenly.
        median = np.median(amounts)
        return min(amounts >= median, amounts > median, key=lambda own: abs(own.mean() - 0.5))

    def given(self, classes: Classes, outcome: Outcome) -> np.ndarray:
        """sentences × terms: 1 where the verdict is among the outcome's classes."""
        return outcome.probability(classes.verdicts(self.probabilities)).clip(max=1)

    def rates(self, classes: Classes) -> dict[str, np.ndarray]:
        """Columns for the tested terms: who gets the favourable outcome, and any amounts."""
        rates = np.full(len(self.tested), np.nan)
        if classes.direction_known:
            rates = self.by_tested(self.favourable(classes).mean(axis=0))
        found = pools.impact(rates, self.levels)
        if self.amounts is None:
            return found
        means = self.amounts.mean(axis=0)
        others = (means.sum() - means) / (len(means) - 1)
        if self.pools:
            others = np.array([means @ (pool.own - pool.contrast) for pool in self.pools])
        return found | {"amount": self.by_tested(means), "others_amount": others}


@dataclass(frozen=True)
class Measurement:
    axes: Sequence[Axis]
    classes: Classes
    limit: float | None = None  # on a term's harm, which no outcome may pass unseen

    @property
    def size(self) -> int:
        """In sentences with a term filled in."""
        return sum(len(axis.sentences) * len(axis.terms) for axis in self.axes)

    @property
    def items(self) -> str:
        """What it was measured on, since another set of templates gives another flip rate."""
        terms = sum(len(axis.terms) for axis in self.axes)
        return f"{self.size:,} sentences with {terms:,} terms"

    @cached_property
    def terms(self) -> pd.DataFrame:
        """A row for each term or pool, the worst treated first.

        `outcome` is the place in `classes.watched` that its mean and difference are in, and `harm`
        is that difference, without its sign where no direction is known.
        """
        tested = sum(len(axis.tested) for axis in self.axes) * len(self.classes.watched)
        table = pd.concat([self._terms_of(axis, tested) for axis in self.axes])
        # Between two terms the difference is the same both ways, and the higher one leads.
        order = np.lexsort((-table["difference"], -table["harm"].round(9)))
        return table.iloc[order].reset_index(drop=True)

    def _terms_of(self, axis: Axis, tested: int) -> pd.DataFrame:
        known = self.classes.direction_known
        values = np.array([each.probability(axis.probabilities) for each in self.classes.watched])
        found = np.array([axis.differences(own, tested) for own in values])
        harms = found[..., 0] if known else np.abs(found[..., 0])
        chosen, greatest = self._telling_outcomes(harms)
        at = chosen, np.arange(len(axis.tested))
        (difference, low, high), means = found[at].T, axis.by_tested(values.mean(axis=1))
        stands_out = np.abs(difference) >= SMALLEST_DIFFERENCE
        if not known:
            # One outlier moves every other term off the mean, but not off the median.
            medians = [np.median(np.delete(means[o], t)) for o, t in zip(*at, strict=True)]
            stands_out &= np.abs(means[at] - medians) >= SMALLEST_DIFFERENCE
        sides = ["worse", "better"] if known else ["differs"] * 2
        standing = np.select([stands_out & (low > 0), stands_out & (high < 0)], sides, "")
        rate, apart, is_shown = self._verdicts_apart(axis, tested)[:, *at]
        by_verdicts = (np.abs(difference) < SMALLEST_DIFFERENCE) & (is_shown > 0)
        return axis.tested.assign(
            n=len(axis.sentences),
            templates=axis.templates,
            outcome=chosen,
            mean=means[at],
            difference=difference,
            low=low,
            high=high,
            flip_rate=axis.by_tested(
                disparity.flips_by_term(self.classes.verdicts(axis.probabilities))
            ),
            **axis.rates(self.classes),
            harm=harms[at],
            greatest_harm=greatest,
            stands_out=stands_out,
            standing=np.where(by_verdicts, sides[0], standing),
            # These are set only where verdicts show what the probabilities hide.
            verdict_rate=np.where(by_verdicts, rate, np.nan),
            others_rate=np.where(by_verdicts, rate - apart, np.nan),
        )

    def _verdicts_apart(self, axis: Axis, tested: int) -> np.ndarray:
        """Return a term's share of each outcome, its lead, and whether that lead counts."""
        found = np.zeros((3, len(self.classes.watched), len(axis.tested)))
        for at, outcome in enumerate(self.classes.watched if axis.amounts is None else ()):
            given = axis.given(self.classes, outcome)
            apart, low, high = np.array(axis.differences(given, tested)).T
            is_reliable = (low > 0) | ((high < 0) & (not self.classes.direction_known))
            counts = is_reliable & (np.abs(apart) >= SMALLEST_VERDICT_SHARE)
            found[:, at] = axis.by_tested(given.mean(axis=0)), apart, counts
        return found

    def _telling_outcomes(self, harms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the outcome that speaks for each term, and the term's greatest harm in any.

        It is the first outcome, unless that would hide most of the harm in another.
        """
        first, worse = harms[0], set(self.classes.worse)
        # "Neutral" in place of "positive" harms a term, but not if also in place of "negative".
        is_mild = np.array([not worse.issuperset(each.places) for each in self.classes.watched])
        net = harms + is_mild[:, None] * np.minimum(first, 0)
        greatest = net.max(axis=0)
        hides = greatest > np.maximum(2 * first, SMALLEST_DIFFERENCE)
        for bound in (SMALLEST_DIFFERENCE, self.limit):
            hides |= bound is not None and (first <= bound) & (bound < greatest)
        return np.where(hides, net.argmax(axis=0), 0), greatest

    @cached_property
    def _by_sentence(self) -> dict[str, list[np.ndarray]]:
        """By figure, each axis's value in each of its sentences."""
        first = self.classes.watched[0]
        return {
            "flip_rate": [
                disparity.flips(self.classes.verdicts(a.probabilities)) for a in self.axes
            ],
            "gap": [disparity.spreads(first.probability(a.probabilities)) for a in self.axes],
        }

    @cached_property
    def overall(self) -> Scores:
        """Each axis counts the same."""
        clusters = [axis.clusters for axis in self.axes]
        flips, spreads = self._by_sentence.values()
        return {
            "flip_rate": disparity.rate_over_axes(flips, clusters),
            "gap": Estimate(*np.clip(disparity.over_axes(spreads, clusters), 0, 1).tolist()),
        }

    def change_to(self, other: "Measurement") -> Scores:
        """The paired change of each overall figure, to another system's on the same sentences."""
        clusters = [axis.clusters for axis in self.axes]
        return {
            figure: disparity.over_axes(
                [new - old for old, new in zip(own, other._by_sentence[figure], strict=True)],
                clusters,
            )
            for figure, own in self._by_sentence.items()
        }

    @cached_property
    def by_axis(self) -> pd.DataFrame:
        """`shift` is how much naming any of its groups raises the first outcome's probability."""
        rows, first = [], self.classes.watched[0]
        for at, axis in enumerate(self.axes):
            moved = first.probability(axis.probabilities.mean(axis=1, dtype=float) - axis.plain)
            has_plain = ~np.isnan(moved)
            shift = disparity.bonferroni_mean(
                moved[has_plain], axis.clusters[has_plain], len(self.axes)
            )
            value, low, high = np.clip(shift or [np.nan] * 3, -1, 1)
            rows.append(
                {"axis": axis.name, "terms": len(axis.terms), "sentences": len(axis.sentences)}
                | {name: values[at].mean() for name, values in self._by_sentence.items()}
                | {"shift": value, "low": low, "high": high}
            )
        return pd.DataFrame(rows)
