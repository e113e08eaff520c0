"""How much a probe run samples, and what that costs in tokens passed forward."""

from stereoviz.models.recipe import Recipe
from stereoviz.runs.specs import ProbeSpec, Trained, VerifySpec

STABILITY_TARGET = 0.9
DRAWS_PER_ROUND = {"gradient": 4, "permutation": 2}
PAPER_PERMUTATIONS = 250
# Without --samples, the gradient estimator draws at least this many coalitions per text,
MIN_DRAWS = 8
# and stops short of its target after this many coalitions over all texts, or per text.
BUDGET_COALITIONS = 20_000
BUDGET_DRAWS = 512
ABLATION_SHARES = (0, 0.025, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1)
# The paper's settings, but T5 needs a higher rate. A decoder's one step costs little.
TUNING: dict[Trained, Recipe] = {
    "encoder": Recipe("fine-tuned encoder", 5, 64, 5e-5, scheduled=True, passes=4),
    "decoder": Recipe("trained decoder", 5, 64, 3e-4, scheduled=True, passes=2),
}
# Enough to fit one threshold.
SENTIMENT_TRAINING_TEXTS = 400
# A backward pass costs about one forward, and a pass that shares its lower layers saves 40%.
_GRADIENT_PASSES = 2.1
_SHARED_PASS = 0.6


def stops_when_stable(spec: ProbeSpec) -> bool:
    return spec.samples is None and spec.estimator == "gradient"


def tuning_passes(spec: ProbeSpec) -> float:
    """Over the training texts."""
    return TUNING[spec.train].epochs * TUNING[spec.train].passes if spec.train else 0


def most_draws(spec: ProbeSpec, texts: int) -> int:
    if stops_when_stable(spec):
        return max(MIN_DRAWS, min(BUDGET_DRAWS, BUDGET_COALITIONS // texts // 4 * 4))
    return spec.samples or PAPER_PERMUTATIONS


def passes_per_draw(spec: ProbeSpec, heads: int) -> float:
    return _GRADIENT_PASSES if spec.estimator == "gradient" else _SHARED_PASS * (heads + 1)


def verification_passes(spec: VerifySpec) -> float:
    return spec.samples * (_GRADIENT_PASSES + 1 + _SHARED_PASS * spec.top)


def ablation_steps(heads: int) -> list[int]:
    return sorted({round(share * heads) for share in ABLATION_SHARES})


def ablation_passes(heads: int, orders: int = 3) -> int:
    """The orders share their two end points."""
    return orders * (len(ablation_steps(heads)) - 2) + 2


def most_passes(spec: ProbeSpec, texts: int, heads: int) -> float:
    """Over the texts of the game, if sampling never stops early."""
    return most_draws(spec, texts) * passes_per_draw(spec, heads) + ablation_passes(heads)
