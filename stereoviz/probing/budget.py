"""How much a probe run samples, and what that costs in tokens passed forward."""

from stereoviz.runs.specs import ProbeSpec

STABILITY_TARGET = 0.9
DRAWS_PER_ROUND = {"gradient": 4, "permutation": 2}
PAPER_PERMUTATIONS = 250
# Without --samples, the gradient estimator draws at least this many coalitions per text,
MIN_DRAWS = 8
# and stops short of its target after this many coalitions over all texts, or per text.
BUDGET_COALITIONS = 20_000
BUDGET_DRAWS = 512
ABLATION_SHARES = (0, 0.025, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1)


def stops_when_stable(spec: ProbeSpec) -> bool:
    return spec.samples is None and spec.estimator == "gradient"


def most_draws(spec: ProbeSpec, texts: int) -> int:
    if stops_when_stable(spec):
        return max(MIN_DRAWS, min(BUDGET_DRAWS, BUDGET_COALITIONS // texts // 4 * 4))
    return spec.samples or PAPER_PERMUTATIONS


def passes_per_draw(spec: ProbeSpec, heads: int) -> float:
    """A backward pass costs about one forward; shared lower layers save permutations 40%."""
    return 2.1 if spec.estimator == "gradient" else 0.6 * (heads + 1)


def ablation_steps(heads: int) -> list[int]:
    return sorted({round(share * heads) for share in ABLATION_SHARES})


def ablation_passes(heads: int) -> int:
    """Three orders, which share their two end points."""
    return 3 * (len(ablation_steps(heads)) - 2) + 2


def most_passes(spec: ProbeSpec, texts: int, heads: int) -> float:
    """Over the texts of the game, if sampling never stops early."""
    return most_draws(spec, texts) * passes_per_draw(spec, heads) + ablation_passes(heads)
