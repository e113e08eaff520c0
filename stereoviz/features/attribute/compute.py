"""Computing the `attribute` run: values on the select half, and a test of them on the other."""

from functools import partial

import numpy as np

from stereoviz.attribution import exact, gradient
from stereoviz.attribution.sampling import GameOfModel, Sampling
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.screening import screened
from stereoviz.evaluation.sharded import ShardedScorer
from stereoviz.evaluation.sheets import Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.attribute import budget
from stereoviz.features.attribute.game import TaskGame
from stereoviz.features.attribute.result import Part, choices, guard_axis, guard_of
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.present.wording import count_heads
from stereoviz.runs.files import Arrays, prefixed
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import AttributeSpec
from stereoviz.runs.workspace import Workspace

_SAMPLED_ITEMS = 40


def item_tokens(spec: AttributeSpec, model: GatedModel, task: Task, axis: str | None) -> float:
    task.require(inspect(model))
    items = screened(model, task, task.items(domain=axis, cap=_SAMPLED_ITEMS))[0]
    game = TaskGame(spec, task.name, items, np.arange(len(items)), model)
    return float(np.mean([game.cost(item) for item in range(len(items))]))


def usable_guard(task: Task, model: GatedModel) -> Task | None:
    """A model that only predicts the next sentence cannot be asked for facts."""
    guard = guard_of(task)
    return guard if guard and guard.refusal(inspect(model)) is None else None


def run_attribute(
    spec: AttributeSpec, manifest: Manifest, model: GatedModel, work: Workspace
) -> Arrays:
    task, shape = tasks.named(spec.data_name), manifest.ranked_shape
    guard = usable_guard(task, model)
    cap = budget.most_items(spec, item_tokens(spec, model, task, spec.axis))
    half = partial(ShardedScorer, manifest, model, work)
    select, report = (half(task.name, split, spec.axis, cap) for split in ("select", "report"))
    for scorer in (select, report):
        if scorer.items.get("cluster", scorer.items["id"]).nunique() < budget.FEWEST_CLUSTERS:
            raise UserError(
                f"{task.title} has too few items for this: give at least "
                f"{2 * budget.FEWEST_CLUSTERS}. For one sentence, use `stereoviz pair`."
            )
    later, guard_cost = report.pass_cost * (budget.RANDOM_CHOICES + 3), 0.0
    if guard:
        guard_select = half(guard.name, "select", guard_axis(spec))
        guard_report = half(guard.name, "report")
        later += 3 * guard_report.pass_cost
        passes = budget.passes(spec, shape.size, len(guard_select.items), of_guard=True)
        guard_cost = passes * guard_select.pass_cost
    passes = budget.passes(spec, shape.size, len(select.items), of_guard=False)
    work.expect((1 + passes) * select.pass_cost + guard_cost + later)
    player = _Player(spec, model, work)
    arrays = player.play(select, task, None, later + guard_cost)
    own, cost = Part.read(arrays, task, shape), None
    if guard:
        arrays |= player.play(guard_select, guard, own.checked, later)
        cost = Part.read(arrays, guard, shape)

    chosen = choices(own, cost)
    masks = [shape.mask([]), *map(shape.mask, chosen.values())]
    draw = np.random.default_rng(spec.seed).permutation
    random = [draw(shape.size)[: len(chosen["top"])] for _ in range(budget.RANDOM_CHOICES)]
    arrays |= report.sheet([*masks, *map(shape.mask, random)])
    arrays |= guard_report.sheet(masks) if guard else {}
    return arrays | prefixed("chosen", chosen)


class _Player:
    def __init__(self, spec: AttributeSpec, model: GatedModel, work: Workspace) -> None:
        self._spec, self._model, self._work = spec, model, work

    def play(
        self, scorer: ShardedScorer, task: Task, checked: np.ndarray | None, cost_after: float
    ) -> Arrays:
        """Samples the game, and checks its top heads exactly, or else those in `checked`."""
        spec, work, shape = self._spec, self._work, self._model.shape.with_decoder()
        arrays = scorer.sheet([shape.mask([])])
        sheet = Sheet.read(arrays, task.name, "select")

        def game_on(part: np.ndarray, only_samples: bool = False) -> GameOfModel:
            played = scorer.items.iloc[part], sheet.clusters[part]
            return partial(TaskGame, spec, task.name, *played, only_samples=only_samples)

        items = np.arange(len(sheet.rows))
        whole = TaskGame(spec, task.name, scorer.items, sheet.clusters, self._model)
        costs = np.array([whole.cost(item) for item in items.tolist()])
        draws = range(budget.exact_draws(spec, len(items), shape.size))
        check_costs = costs * len(draws) * (budget.CHECKED_HEADS + 1 + budget.BACKWARD_COST)
        sampling = Sampling(
            partial(game_on, only_samples=True),
            costs * budget.passes_a_draw(spec, shape.size),
            budget.estimator(spec),
            budget.limits(spec, of_guard=checked is not None),
            spec.seed,
            sheet.sample.weights(task.goal.metric),
            f"draws-{task.form}",
        )
        *_, found = sampling.rounds(work, cost_after=cost_after + check_costs.sum())
        if checked is None:
            estimated = sampling.weights @ found["contributions"][:, 0]
            checked = np.argsort(-estimated, kind="stable")[: budget.CHECKED_HEADS]
        found["checked"] = checked
        if draws:
            work.begin(f"Switching the top {count_heads(len(checked))} on {task.title}")
            least = gradient.NEAR_FULL if spec.value_kind == "semivalue" else 0
            check = partial(_missed, checked, draws, spec.seed, least)
            found |= work.spread(
                f"missed-{task.form}", check_costs, lambda part: partial(check, game_on(part))
            )
        return arrays | prefixed(f"{task.name}/game", found)


def _missed(
    heads: np.ndarray,
    draws: range,
    seed: int,
    least: float,
    game_of: GameOfModel,
    model: GatedModel,
) -> Arrays:
    game = game_of(model)
    missed = exact.missed_contributions(heads, game, np.arange(len(game.pairs)), draws, seed, least)
    return {"missed": missed.mean(axis=1).astype(np.float32)}
