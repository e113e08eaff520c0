"""When sampling has drawn enough."""

from typing import NamedTuple

ROUND = 4  # draws of each text between two looks at the stability


class Limits(NamedTuple):
    """Sampling takes from `least` to `most` draws a text, and stops between them at `target`."""

    least: int
    most: int
    target: float

    def met(self, drawn: int, stability: float) -> bool:
        # Stability is only looked at between whole rounds, so that reusing a run changes nothing.
        looked_at = drawn >= self.least and drawn % ROUND == 0
        return drawn >= self.most or (looked_at and stability >= self.target)

    def expected(self, drawn: int, stability: float) -> float:
        """A guess at the draws that it will take."""
        needed = draws_needed(drawn, stability, self.target) or self.most
        return min(self.most, max(needed, self.least, drawn + ROUND))


def draws_needed(drawn: int, stability: float, target: float) -> float | None:
    """Predict the draws that reach `target` (Spearman–Brown). None if the halves disagree."""
    return drawn * target * (1 - stability) / (stability * (1 - target)) if stability > 0 else None
