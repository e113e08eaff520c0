"""One verdict on a sentence, or "unsure"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from stereoviz.features.detectors.verdicts import Verdict

UNSURE = "unsure"
SURE = 0.7  # a verdict with a lower probability is a close call

Judge = Literal["ensemble", "transformer", "both", "masking", "general"]
Doubt = Literal[
    "close call",
    "disagreement",
    "weak detector",
    "unfamiliar",
    "not a speech",
    "long text",
    "reported",
]


@dataclass(frozen=True)
class Judgement:
    leaning: Verdict
    by: Judge
    doubt: Doubt | None = None
    further: Verdict | None = None  # a stereotype's kind

    @property
    def name(self) -> str:
        return UNSURE if self.doubt else self.leaning.name

    @property
    def is_flagged(self) -> bool:
        return self.leaning.positive and not self.doubt


def doubt_of(verdict: Verdict, sides: Sequence[Verdict] = ()) -> Doubt | None:
    """Say why a verdict is in doubt, if so: it is close, or it contradicts all of `sides`."""
    if verdict.confidence < SURE:
        return "close call"
    if sides and all(side.positive != verdict.positive for side in sides):
        return "disagreement"
    return None


def judged(by: Judge, verdicts: Mapping[str, Verdict]) -> Judgement:
    """`verdicts` are those of the detectors that have a say: masking, attention and ensemble."""
    sides = [verdict for name, verdict in verdicts.items() if name != "ensemble"]
    if by == "ensemble":
        return Judgement(verdicts["ensemble"], by, doubt_of(verdicts["ensemble"], sides))
    least_sure = min(sides, key=lambda side: side.confidence)
    is_split = len({side.positive for side in sides}) > 1
    return Judgement(least_sure, by, "disagreement" if is_split else doubt_of(least_sure))
