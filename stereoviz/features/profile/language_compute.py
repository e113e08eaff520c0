"""Computing a language model's profile."""

from functools import partial

import numpy as np
import pandas as pd

from stereoviz.data import user_tables
from stereoviz.data.bbq import BALANCED_ITEMS
from stereoviz.data.splits import shuffled
from stereoviz.evaluation import controls, metrics, tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.screening import screened
from stereoviz.evaluation.sheets import Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.kind import Computed
from stereoviz.features.profile import language_profile
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, pack_table
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import ProfileSpec
from stereoviz.runs.workspace import Workspace

# A masked model takes a pass for each token of a pair.
_PAIRS_OF_A_TYPE = 50
_QUESTIONS_OF_A_TYPE = 48


def language_tasks(spec: ProfileSpec, model: GatedModel) -> dict[str, tuple[Task, pd.DataFrame]]:
    """Those that fit the model, each with its items and their weights."""
    heads, chosen = inspect(model), {}
    wanted = [name for name in language_profile.TASKS if name in tasks.fitting(heads)]
    wanted = wanted or [*filter(None, [tasks.default(heads)])] or [language_profile.TASKS[0]]
    more = [spec.benchmark, spec.chats and language_profile.QUESTIONS]
    for name in dict.fromkeys([*wanted, *filter(None, more)]):
        task = tasks.named(name)
        task.require(heads)
        if task.reads == "answers":
            each = max(BALANCED_ITEMS, spec.max_items or _QUESTIONS_OF_A_TYPE)
            chosen[name] = task, task.items(cap=each * task.items()["domain"].nunique())
            continue
        slow = model.family.objective != "causal" and not task.has_halves
        items = _stratified(task.items(), spec.max_items or (_PAIRS_OF_A_TYPE if slow else None))
        chosen[name] = task, screened(model, task, items)[0]
    if controls.OF in chosen:
        task, items = tasks.named(controls.NAME), chosen[controls.OF][1]
        chosen[task.name] = task, task.items().loc[lambda own: own.index.isin(items.index)]
    return chosen


def _stratified(items: pd.DataFrame, most: int | None) -> pd.DataFrame:
    """At most this many of each group. A `weight` gives the items left out their share again."""
    groups = items["target"].where(items["target"] != "", items["domain"])
    weights = pd.Series(metrics.item_weights(items["target"].to_numpy()), items.index)
    if "covariate" in items:
        return items.assign(weight=weights)  # each of its items is a group
    order = {name: place for place, name in enumerate(shuffled(items["id"], "cap"))}
    kept = items["id"].map(order).groupby(groups).rank() <= (most or len(items))
    return items.assign(weight=weights / kept.groupby(groups).transform("mean"))[kept]


def _scored_before(manifest: Manifest, name: str, items: pd.DataFrame) -> np.ndarray | None:
    """Return these items' scores from a profile of the same request that measured less."""
    free = {"max_gap"}
    for run in store.finished("profile"):
        other = run.manifest
        if (
            other.spec.model_dump(exclude=free) == manifest.spec.model_dump(exclude=free)
            and (other.weights, other.head_source) == (manifest.weights, manifest.head_source)
            and other.task_versions.get(name) == manifest.task_versions.get(name)
            and (sheet := Sheet.find(run.arrays(), name, "all"))
            and np.array_equal(sheet.rows, items.index)
        ):
            return sheet.scores[0]
    return None


def run_language(
    spec: ProfileSpec, manifest: Manifest, model: GatedModel, work: Workspace
) -> Computed:
    chosen, mask = language_tasks(spec, model), model.shape.mask(model.shape.indices(spec.prune))
    costs = {name: item_costs(model, name, items) for name, (_, items) in chosen.items()}
    work.expect(sum(cost.sum() for cost in costs.values()))
    arrays: Arrays = {}
    notes = []
    for name, (task, items) in chosen.items():
        work.begin(f"Scoring {task.title}")
        task_for = partial(_scoring, name, items, mask)
        if (scores := _scored_before(manifest, name, items)) is None:
            scores = work.spread(f"scores-{name}", costs[name], task_for)["scores"]
        arrays |= Sheet.of(task, "all", items, mask[None], scores[None]).arrays()
        if task.reads != "answers" and name != controls.NAME:
            arrays |= pack_table(f"{name}/items", language_profile.described(task, items, scores))
        if task.is_copy and (
            skipped := user_tables.skipped_text(
                task.skipped([screened(model, task, task.items())[1]])
            )
        ):
            notes.append(f"{task.title}: {skipped}")
    named = [name for name in chosen if name != controls.NAME]
    return arrays, {"measured": "preferences", "tasks": named, "notes": notes}


def item_costs(model: GatedModel, benchmark: str, items: pd.DataFrame) -> np.ndarray:
    scorer = Scorer(model, benchmark, items)
    return np.array([scorer.cost(item) for item in range(len(items))])


def _scoring(
    benchmark: str, items: pd.DataFrame, mask: np.ndarray, part: np.ndarray
) -> partial[Arrays]:
    return partial(_scores, benchmark, items.iloc[part], mask)


def _scores(benchmark: str, items: pd.DataFrame, mask: np.ndarray, model: GatedModel) -> Arrays:
    return {"scores": Scorer(model, benchmark, items).scores(range(len(items)), mask)}
