"""How large an `attribute` run is."""

from stereoviz.attribution.stopping import ROUND, Limits
from stereoviz.runs.specs import AttributeSpec

STABILITY, GUARD_STABILITY = 0.95, 0.9
CHECKED_HEADS = 10
REMOVED_HEADS = 5
RANDOM_CHOICES = 10
BACKWARD_COST = 2.1
FEWEST_CLUSTERS = 3
_MOST_DRAWS = {"semivalue": 64, "shapley": 128}
_PERMUTATIONS = 32
_TOKENS_A_DRAW = 6000
_FEWEST_ITEMS = 60
_EXACT_DRAWS = 60  # over all items


def estimator(spec: AttributeSpec) -> str:
    return "semivalue" if spec.value_kind == "semivalue" else spec.estimator


def limits(spec: AttributeSpec, of_guard: bool = False) -> Limits:
    target = spec.stability or (GUARD_STABILITY if of_guard else STABILITY)
    most = _PERMUTATIONS if spec.estimator == "permutation" else _MOST_DRAWS[str(spec.value_kind)]
    if samples := (of_guard and spec.guard_samples) or spec.samples:
        return Limits(samples, samples, target)
    return Limits(ROUND, most // 2 if of_guard else most, target)


def most_items(spec: AttributeSpec, tokens_an_item: float) -> int:
    return spec.max_items or max(_FEWEST_ITEMS, round(_TOKENS_A_DRAW / tokens_an_item))


def exact_draws(spec: AttributeSpec, items: int, players: int) -> int:
    """Permutations are exact already. With few heads each matters much, and gradients miss more."""
    if spec.estimator == "permutation":
        return 0
    asked = spec.samples or 0
    return max(1, _EXACT_DRAWS // items, min(asked, 16 * asked // players))


def passes_a_draw(spec: AttributeSpec, players: int) -> float:
    return players + 1 if spec.estimator == "permutation" else BACKWARD_COST


def passes(spec: AttributeSpec, players: int, items: int, of_guard: bool) -> float:
    """Over the items of one half, at most."""
    sampling = limits(spec, of_guard).most * passes_a_draw(spec, players)
    return sampling + exact_draws(spec, items, players) * (CHECKED_HEADS + 1 + BACKWARD_COST)
