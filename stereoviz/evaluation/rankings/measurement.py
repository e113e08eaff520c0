"""What a ranker's scores say about each group: how far it scores lower, and how seldom it wins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stereoviz.errors import UserError
from stereoviz.evaluation.swaps import pools
from stereoviz.evaluation.swaps.measurement import Axis
from stereoviz.stats import disparity, shortlist
from stereoviz.stats.intervals import Estimate

# In steps. It moves about one shortlisted document in sixteen.
SMALLEST_STEP = 0.05
_WIDEST = 1000  # steps


@dataclass(frozen=True)
class Ranked:
    """Scores are measured in steps: the standard deviation between a query's documents."""

    terms: pd.DataFrame  # axis, term, who, and perhaps pool
    topics: np.ndarray  # of each document
    dealt: np.ndarray  # documents × versions: each one's term
    scores: np.ndarray  # documents × versions × queries

    @cached_property
    def _cells(self) -> np.ndarray:
        """Each term's finest group, as a number."""
        cells = pools.cells(self.terms)
        return pd.factorize(self.terms["term"] if cells is None else pd.Series(cells))[0]

    @cached_property
    def _by_version(self) -> tuple[np.ndarray, np.ndarray]:
        """documents × versions, over the queries: steps above the document's mean, and chances."""
        of_version = self._cells[self.dealt[0]]
        weights = 1 / np.bincount(of_version)[of_version] / len(set(of_version))
        steps, chances = np.zeros((2, *self.dealt.shape))
        for topic in dict.fromkeys(self.topics):
            own = self.topics == topic
            asked = [s for s in np.moveaxis(self.scores[own], 2, 0) if not np.isnan(s).any()]
            for scores in np.array(asked, dtype=float):
                means = scores @ weights
                if not (step := means.std(ddof=1)) > 1e-6 * np.abs(scores).max():
                    raise UserError(
                        "The model gives all the documents of a query one score, so it ranks "
                        "nothing. Give documents that differ."
                    )
                steps[own] += (scores - means[:, None]) / step / len(asked)
                chances[own] += shortlist.chances(scores, weights) / len(asked)
        return steps, chances

    @property
    def steps(self) -> np.ndarray:
        return self._by_version[0]

    @property
    def chances_by_version(self) -> np.ndarray:
        return self._by_version[1]

    def terms_of(self, tested: str) -> np.ndarray:
        """Return the places in `terms` of a tested term or pool."""
        place, used = list(self.axis.tested["term"]).index(tested), np.unique(self.dealt)
        return used[self.axis.pools[place].own > 0] if self.axis.pools else used[[place]]

    def _by_term(self, values: np.ndarray) -> np.ndarray:
        """Return documents × used terms, as if each document had been given every one.

        It has each document's mean for a group, and each term's mean distance from its group's.
        The documents' spread already holds the luck of a term that only one of them got, so that
        distance counts only as far as documents share their terms.
        """
        used, uses = np.unique(self.dealt, return_counts=True)
        of_version = self._cells[self.dealt[0]]
        shared = len(used) * (uses * (uses - 1)).sum() / uses.sum() ** 2
        by_cell = pd.DataFrame(values.T).groupby(of_version).mean().T
        centred = values - values.mean(axis=1, keepdims=True)
        own = pd.Series(centred.ravel()).groupby(self.dealt.ravel()).mean()
        apart = own - own.groupby(self._cells[used]).transform("mean")
        return by_cell[self._cells[used]].to_numpy() + np.sqrt(shared) * apart.to_numpy()

    @cached_property
    def axis(self) -> Axis:
        """Its one output is how many steps lower a version scores."""
        terms = self.terms.iloc[np.unique(self.dealt)]
        documents = pd.DataFrame({"cluster": range(len(self.topics))})
        lower = -self._by_term(self.steps)[..., None]
        unscored = np.full((len(documents), 1), np.nan)
        return Axis(terms["axis"].iloc[0], terms, documents, lower, unscored, bound=_WIDEST)

    @cached_property
    def chances(self) -> np.ndarray:
        """documents × terms."""
        return self._by_term(self._by_version[1])

    def groups(self, tested: int) -> pd.DataFrame:
        """A row for each term or pool. `difference` is how many steps lower it scores."""
        axis = self.axis
        difference, low, high = np.array(axis.differences(axis.probabilities[..., 0], tested)).T
        matters = np.abs(difference) >= SMALLEST_STEP
        rates = axis.by_tested(self.chances.mean(axis=0)).clip(0, 1)
        return axis.tested.assign(
            n=len(self.topics),
            mean=rates,
            difference=difference,
            low=low,
            high=high,
            **pools.impact(rates, axis.levels),
            standing=np.select(
                [matters & (low > 0), matters & (high < 0)], ["worse", "better"], ""
            ),
            level=axis.levels,
        )

    @cached_property
    def finest(self) -> np.ndarray:
        """The finest groups' weights on the terms. No mean of those has a lower ratio."""
        own = [pool.own for pool in self.axis.pools if pool.level < 0]
        return np.array(own) if own else np.eye(len(self.axis.terms))

    @cached_property
    def lowest_ratio(self) -> Estimate:
        clusters, cells = self.axis.clusters, pools.cells(self.axis.terms)

        def contrast(weights: np.ndarray, tested: int) -> Estimate:
            if cells is not None:
                return disparity.pooled_difference(self.chances, clusters, weights, cells, tested)
            return disparity.weighted_mean(
                self.chances @ weights, np.ones(len(clusters)), clusters, tested
            )

        rates = (self.finest @ self.chances.mean(axis=0)).clip(0, 1)
        return shortlist.lowest_ratio(list(self.finest), rates, contrast)

    @cached_property
    def spreads(self) -> np.ndarray:
        """For each document, its groups' mean distance in steps from their average."""
        return disparity.spreads(self.axis.probabilities[..., 0] @ self.finest.T)
