"""A paper's claim, and the one rule that gives every verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, TypeAdapter

from stereoviz import locations
from stereoviz.stats.intervals import Estimate

Verdict = Literal["holds", "holds in part", "does not hold", "inconclusive", "not tested"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# True where an interval supports the claim, False where it rules it out, and else None.
Outcome = bool | None


class Test(NamedTuple):
    figure: str
    outcome: Outcome


class Claim(BaseModel, frozen=True):
    text: str
    theirs: str
    ours: str
    verdict: Verdict
    supporting: int
    tests: int

    @property
    def label(self) -> str:
        """The verdict, with the count of supporting tests if it holds only in part."""
        in_part = self.verdict == "holds in part"
        return f"holds in {self.supporting} of {self.tests}" if in_part else self.verdict


Papers = dict[str, list[Claim]]


def claim(text: str, theirs: str, measure: str, tests: Iterable[Test] = ()) -> Claim:
    """Judge a claim by its tests. A test without a figure counts, but is not quoted."""
    tests = list(tests)
    figures = "; ".join(test.figure for test in tests if test.figure)
    ours = f"{measure}: {figures}." if figures else f"{measure}."
    outcomes = [test.outcome for test in tests]
    return Claim(
        text=text,
        theirs=theirs,
        ours=ours,
        verdict=verdict(outcomes),
        supporting=sum(map(bool, outcomes)),
        tests=len(outcomes),
    )


def verdict(outcomes: Sequence[Outcome]) -> Verdict:
    if not outcomes:
        return "not tested"
    if any(outcomes):
        return "holds" if all(outcomes) else "holds in part"
    return "does not hold" if False in outcomes else "inconclusive"


def above(estimate: Estimate, level: float) -> Outcome:
    return None if estimate.low <= level <= estimate.high else bool(estimate.low > level)


def reaches(estimate: Estimate, published: float) -> bool:
    """A published figure has no interval, so one of ours that covers it is a tie."""
    return bool(estimate.high >= published)


def tally(claims: Sequence[Claim]) -> dict[Verdict, int]:
    counts = Counter(claim.verdict for claim in claims)
    return {name: counts[name] for name in VERDICTS if counts[name]}


def stored() -> Papers:
    """Read the saved output of `stereoviz reproduction --json`, which is too slow for a page."""
    return TypeAdapter(Papers).validate_json(
        (locations.dashboard() / "cache" / "claims.json").read_bytes()
    )
