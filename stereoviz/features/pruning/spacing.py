"""How many heads are pruned at each measured point."""

from stereoviz.evaluation import controls, price, tasks
from stereoviz.evaluation.task import Task
from stereoviz.runs.specs import PruneSpec

RANDOM_SEEDS = (42, 43, 44)
GREEDY = ("icat", "gap")
GUARDED = "guarded"
# For 144 heads, and else in scale.
_CURVE = (0, 5, 10, 20, 30, 45, 60, 100, 144)
_RANDOM = (10, 30, 60)
_MOST_RECOMMENDED = 60
_GUARDED_CURVE = (0, 5, 10, 20, 40, 144)
_GUARDED_MOST_RECOMMENDED = 20
_GUARDED_STEPS = 80
# For any number of heads: a few of them carry most of a bias.
_NEAR_CURVE = (0, 1, 2, 3, 5, 7, 10, 15, 20, 40)
_NEAR_RANDOM = (3, 10, 20)
_NEAR_MOST_RECOMMENDED = 20


def gives_icat(task: Task) -> bool:
    return "icat" in task.metrics.names


def follows_a_bias(spec: PruneSpec) -> bool:
    """Such a run looks closely at the first heads, and measures what they cost in facts."""
    return spec.ranks_decoder or not gives_icat(tasks.named(spec.benchmark))


def companions(spec: PruneSpec) -> list[str]:
    """The tasks that are scored beside a curve's own, where the model can be."""
    task = tasks.named(spec.benchmark)
    names = [task.goal.guard] if follows_a_bias(spec) else []
    if task.reads == "words":
        names += price.TASKS
    if task.name == controls.OF and spec.ranking != "random":
        names.append(controls.NAME)
    return list(dict.fromkeys(names))


def most_items(spec: PruneSpec, task: str, half: str) -> int | None:
    if task == price.TEXT:
        most = price.SENTENCES[half]
    elif (spec.ranking, half) == (GUARDED, "select") and task != price.FACTS:
        most = controls.HELD_OUT
    else:
        return spec.max_items
    return min(most, spec.max_items or most)


def guarded_steps(spec: PruneSpec) -> int:
    """A run on few items is meant to be quick, so its fit is short too."""
    return min(_GUARDED_STEPS, (spec.max_items or _GUARDED_STEPS * 4) // 3 + 1)


def _scaled(counts: tuple[int, ...], heads: int) -> list[int]:
    return sorted({round(count * heads / 144) for count in counts})


def curve_points(heads: int, spec: PruneSpec | None = None) -> list[int]:
    if spec and follows_a_bias(spec):
        return [*(count for count in _NEAR_CURVE if count < heads), heads]
    return _scaled(_GUARDED_CURVE if spec and spec.ranking == GUARDED else _CURVE, heads)


def select_points(spec: PruneSpec, heads: int) -> list[int]:
    """Where the select half is scored, and so what can be chosen."""
    if follows_a_bias(spec):
        return [count for count in _NEAR_CURVE if count <= min(_NEAR_MOST_RECOMMENDED, heads // 2)]
    most = _GUARDED_MOST_RECOMMENDED if spec.ranking == GUARDED else _MOST_RECOMMENDED
    return [count for count in curve_points(heads, spec) if count <= round(most * heads / 144)]


def random_points(spec: PruneSpec, heads: int) -> list[int]:
    counts = _scaled(_RANDOM, heads) if gives_icat(tasks.named(spec.benchmark)) else _NEAR_RANDOM
    return [count for count in counts if 0 < count < heads]


def passes(spec: PruneSpec, heads: int) -> int:
    """Roughly how many passes over one half a curve takes. A greedy step costs about three."""
    if spec.ranking == "random":
        return 2 + len(RANDOM_SEEDS) * len(random_points(spec, heads))
    if spec.ranking == GUARDED:
        return len(curve_points(heads, spec)) + 2  # its select items are few
    steps = len(select_points(spec, heads)) * (3 if spec.ranking in GREEDY else 1)
    return len(curve_points(heads, spec)) + steps
