"""How much a probe run samples, and what that costs in tokens passed forward."""

from stereoviz.attribution.stopping import Limits
from stereoviz.models.recipe import Recipe
from stereoviz.runs.specs import MAX_SAMPLES, ProbeSpec, Trained, VerifySpec

STABILITY_TARGET = 0.9
PAPER_PERMUTATIONS = 250
# Without --samples, the gradient estimator draws at least this many coalitions per text,
MIN_DRAWS = 8
# and without --budget it gives up after this many coalitions over all texts, or per text.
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
    asked = spec.stability is not None or spec.budget is not None
    return asked or (spec.samples is None and spec.estimator == "gradient")


def target(spec: ProbeSpec) -> float:
    return spec.stability or STABILITY_TARGET


def goal(spec: ProbeSpec) -> float:
    """The stability below which a heatmap is called unstable."""
    return max(STABILITY_TARGET, min(0.99, target(spec)))


def limits(spec: ProbeSpec, texts: int) -> Limits:
    if not stops_when_stable(spec):
        draws = spec.samples or PAPER_PERMUTATIONS
        return Limits(draws, draws, target(spec))
    if spec.budget:
        most = min(MAX_SAMPLES, max(1, spec.budget // texts))
    else:
        most = max(MIN_DRAWS, min(BUDGET_DRAWS, BUDGET_COALITIONS // texts // 4 * 4))
    least = spec.samples or min(MIN_DRAWS, most)
    return Limits(least, max(least, most), target(spec))


def tuning_passes(spec: ProbeSpec) -> float:
    """Count the forward passes over the training texts that tuning the model costs."""
    return TUNING[spec.train].epochs * TUNING[spec.train].passes if spec.train else 0


def passes_per_draw(spec: ProbeSpec, heads: int) -> float:
    return _GRADIENT_PASSES if spec.estimator == "gradient" else _SHARED_PASS * (heads + 1)


def verification_passes(spec: VerifySpec) -> float:
    return spec.samples * (_GRADIENT_PASSES + 1 + _SHARED_PASS * spec.top)


def ablation_steps(heads: int) -> list[int]:
    return sorted({round(share * heads) for share in ABLATION_SHARES})


def ablation_passes(heads: int, orders: int) -> int:
    """Count the passes that the ablation curves cost. The orders share their two end points."""
    return orders * (len(ablation_steps(heads)) - 2) + 2


def passes_after_sampling(spec: ProbeSpec, heads: int) -> int:
    """A trained model is not stored, so its ablation curves cannot wait. Others get their ends."""
    return ablation_passes(heads, orders=3 if spec.train else 0)


def most_passes(spec: ProbeSpec, texts: int, heads: int, reused: int = 0) -> float:
    """Count the passes over the texts of the game, if sampling never stops early."""
    draws = limits(spec, texts).most - reused
    return draws * passes_per_draw(spec, heads) + passes_after_sampling(spec, heads)
