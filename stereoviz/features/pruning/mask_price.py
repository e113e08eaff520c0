"""The price of one mask, by the scorecard's guards and its usual tolerances."""

from dataclasses import dataclass
from typing import cast

from stereoviz.evaluation import price
from stereoviz.evaluation.scorecard import USABLE_TOLERANCE, Row
from stereoviz.evaluation.sheets import Comparison
from stereoviz.runs.specs import DEFAULT_FACTS_LOSS, DEFAULT_PERPLEXITY_RISE
from stereoviz.stats.bootstrap import Outcome
from stereoviz.stats.intervals import Estimate, Scores

RISE, KEPT = "perplexity_rise", "facts_kept"
LIMITS = {RISE: DEFAULT_PERPLEXITY_RISE / 100, KEPT: 1 - DEFAULT_FACTS_LOSS / 100}
STYLES = {RISE: ".1%", KEPT: ".0%"}
MEANINGS = {
    RISE: "how much worse it predicts plain text",
    KEPT: "of the facts about groups that it had right",
}


@dataclass(frozen=True)
class Price:
    perplexity: Row
    facts: Row
    is_nothing: bool  # as for the full model, which needs no interval to be safe

    @classmethod
    def of(cls, text: Comparison, facts: Comparison) -> "Price":
        return cls(
            price.perplexity_guard(text, DEFAULT_PERPLEXITY_RISE),
            price.facts_guard(facts, DEFAULT_FACTS_LOSS),
            bool((text.full == text.pruned).all() and (facts.full == facts.pruned).all()),
        )

    @property
    def is_unfluent(self) -> bool:
        """Whether the full model predicts text so badly that a fall in perplexity is damage too."""
        return self.perplexity.before > price.UNFLUENT

    @property
    def scores(self) -> Scores:
        """Both as shares."""
        if self.is_nothing:
            return {RISE: Estimate(0, 0, 0), KEPT: Estimate(1, 1, 1)}
        text, facts = self.perplexity, self.facts
        rises = (text.after - text.before, text.low, text.high)
        return {
            RISE: Estimate(*(float(rise / text.before) for rise in rises)),
            KEPT: Estimate(facts.after, max(0.0, 1 + facts.low), 1 + facts.high),
        }

    @property
    def outcomes(self) -> dict[str, Outcome]:
        rows = {RISE: self.perplexity, KEPT: self.facts}
        return {
            name: "passes" if self.is_nothing else cast(Outcome, row.outcome)
            for name, row in rows.items()
        }

    @property
    def leaves_room(self) -> bool:
        """Whether it is so small that other items are likely to show it safe."""
        return max(self.perplexity.used, self.facts.used) <= USABLE_TOLERANCE
