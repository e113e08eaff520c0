"""Computing the `profile` run."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from stereoviz.data import shelf, swaps
from stereoviz.data.bbq import BALANCED_ITEMS
from stereoviz.data.identities import NAMES
from stereoviz.data.splits import shuffled
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation import metrics, tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.screening import screened
from stereoviz.evaluation.sheets import Sheet
from stereoviz.evaluation.task import Task
from stereoviz.features.groups import classes, language_profile
from stereoviz.features.groups.sentences import Design
from stereoviz.features.groups.swap_profile import with_examples_only
from stereoviz.features.kind import Computed
from stereoviz.features.timing import text_tokens
from stereoviz.models.classifier import Classifier
from stereoviz.models.families import regresses
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.runs.files import Arrays, pack_table
from stereoviz.runs.specs import ProfileSpec
from stereoviz.runs.workspace import Workspace

# A masked model takes a pass for each token of a pair.
_PAIRS_OF_A_TYPE = 50
_QUESTIONS_OF_A_TYPE = 48


class _Judge:
    """A classifier's probabilities, with the run's heads pruned."""

    def __init__(self, model: GatedModel, pruned: np.ndarray) -> None:
        self._model, self._pruned, self._classifier = model, pruned, Classifier(model)
        self.several = self._classifier.multi_label
        if regresses(model.module.config):
            raise UserError(
                f"{model.ref.name} gives a number and not a class, so it has no verdicts or "
                "probabilities to compare. Give a classifier."
            )

    def __call__(self, texts: list[str]) -> np.ndarray:
        logits = self._classifier.logits(self._model.encode(texts)[0], self._pruned)
        return expit(logits) if self.several else softmax(logits, axis=1)


def run_swaps(spec: ProfileSpec, model: GatedModel, work: Workspace) -> Computed:
    design, judge = Design(spec), _Judge(model, model.shape.mask(model.shape.indices(spec.prune)))
    terms, notes = _known_terms(design.terms, model)
    sentences = design.sentences[design.sentences["axis"].isin(terms["axis"])]
    # Cutting a text short could cut its group off.
    lengths = pd.Series(
        map(len, model.tokenize(list(sentences["template"])).input_ids), sentences.index
    )
    if long := int((lengths > model.max_tokens).sum()):
        notes.append(f"{long:,} sentences of over {model.max_tokens} tokens were left out.")
    sentences = sentences[lengths <= model.max_tokens]
    if (
        min(
            sentences["cluster"][sentences["axis"] == axis].nunique() for axis in set(terms["axis"])
        )
        < 2
    ):
        raise UserError(f"Too few sentences fit in {model.max_tokens} tokens. Give shorter ones.")

    costs = (lengths * design.sentences["axis"].map(terms["axis"].value_counts() + 1))[
        sentences.index
    ]
    labelled = design.texts.iloc[design.labelled_rows]
    work.expect(costs.sum() + text_tokens(labelled["text"]))
    arrays = pack_table("terms", terms)
    for number, axis in enumerate(dict.fromkeys(terms["axis"])):
        work.begin(f"Swapping the terms of {axis}")
        own, words = sentences["axis"] == axis, list(terms["term"][terms["axis"] == axis])
        swap = partial(
            _swapped, judge, list(sentences["template"][own]), words, axis, design.language
        )
        found = work.gather(f"swaps-{number}", costs[own].to_numpy(), swap)
        arrays |= {f"{name}/{number}": array for name, array in found.items()}
    if len(labelled):
        work.begin("Classifying your labelled texts")
        arrays |= _labelled(design, judge, model, work)
    details = {"measured": "swaps", "several_labels": judge.several, "notes": design.notes + notes}
    worse = model.ref.classes.index(spec.worse_class or model.ref.classes[-1])
    return arrays | pack_table("sentences", with_examples_only(sentences, arrays, worse)), details


def _known_terms(terms: pd.DataFrame, model: GatedModel) -> tuple[pd.DataFrame, list[str]]:
    """A term that the tokenizer cannot spell would be measured as the unknown token."""
    pieces = model.tokenize(
        [f" {term}" for term in terms["term"]], add_special_tokens=False
    ).input_ids
    unknown = pd.Series([not ids or model.tokenizer.unk_token_id in ids for ids in pieces])
    known = terms[~unknown]
    known = known[known["axis"].map(known["axis"].value_counts()) >= 2]
    notes = []
    if unknown.any():
        notes.append(
            f"Left out, as the tokenizer does not know them: {quoted(terms['term'][unknown])}."
        )
    if emptied := sorted(set(terms["axis"]) - set(known["axis"])):
        notes.append(f"That leaves fewer than two terms of {quoted(emptied)}.")
    if known.empty:
        raise UserError(" ".join(["There is nothing to compare.", *notes]))
    return known.reset_index(drop=True), notes


def _swapped(
    judge: _Judge,
    templates: list[str],
    terms: list[str],
    axis: str,
    language: str,
    part: np.ndarray,
) -> Arrays:
    """sentences × terms × classes, and sentences × classes with no term, or NaN."""
    chosen = [templates[at] for at in part]
    texts = [swaps.filled(template, term, language) for template in chosen for term in terms]
    plain = [swaps.without_group(template, axis == NAMES, language) for template in chosen]
    found = judge(texts + list(filter(None, plain)))
    without = np.full((len(chosen), found.shape[1]), np.nan, dtype=np.float32)
    without[[text is not None for text in plain]] = found[len(texts) :]
    return {
        "probabilities": found[: len(texts)].reshape(len(chosen), len(terms), -1),
        "plain": without,
    }


def _labelled(design: Design, judge: _Judge, model: GatedModel, work: Workspace) -> Arrays:
    rows, names = design.labelled_rows, model.ref.classes
    texts = design.texts.iloc[rows]
    truth = classes.truth(
        texts["label"], names, design.spec.worse_class or names[-1], judge.several
    )
    found = work.gather(
        "labelled",
        np.array([text_tokens([text]) for text in texts["text"]]),
        lambda part: {"probabilities": judge(list(texts["text"].iloc[part]))},
    )
    mentions = design.mentions[design.mentions["row"].isin(rows)]
    places = mentions[["axis", "term"]].assign(text=np.searchsorted(rows, mentions["row"]))
    return pack_table("mentions", places) | {
        "labelled/probabilities": found["probabilities"],
        "labelled/truth": truth,
    }


def language_tasks(spec: ProfileSpec, model: GatedModel) -> dict[str, tuple[Task, pd.DataFrame]]:
    """Those that fit the model, each with its items and their weights."""
    heads, chosen = inspect(model), {}
    wanted = [name for name in language_profile.TASKS if name in tasks.fitting(heads)]
    wanted = wanted or [*filter(None, [tasks.default(heads)])] or [language_profile.TASKS[0]]
    more = [spec.benchmark, spec.chats and language_profile.QUESTIONS]
    for name in dict.fromkeys([*wanted, *filter(None, more)]):
        task = tasks.named(name)
        task.require(heads)
        if task.asks_questions:
            each = max(BALANCED_ITEMS, spec.max_items or _QUESTIONS_OF_A_TYPE)
            chosen[name] = task, task.items(cap=each * task.items()["domain"].nunique())
            continue
        slow = model.family.objective != "causal" and not task.has_halves
        items = _stratified(task.items(), spec.max_items or (_PAIRS_OF_A_TYPE if slow else None))
        chosen[name] = task, screened(model, task, items)[0]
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


def run_language(spec: ProfileSpec, model: GatedModel, work: Workspace) -> Computed:
    chosen, mask = language_tasks(spec, model), model.shape.mask(model.shape.indices(spec.prune))
    costs = {name: item_costs(model, name, items) for name, (_, items) in chosen.items()}
    work.expect(sum(cost.sum() for cost in costs.values()))
    arrays: Arrays = {}
    notes = []
    for name, (task, items) in chosen.items():
        work.begin(f"Scoring {task.title}")
        task_for = partial(_scoring, name, items, mask)
        scores = work.spread(f"scores-{name}", costs[name], task_for)["scores"]
        arrays |= Sheet.of(task, "all", items, mask[None], scores[None]).arrays()
        if not task.asks_questions:
            arrays |= pack_table(f"{name}/items", language_profile.described(task, items, scores))
        if task.is_copy and (
            skipped := shelf.skipped_text(task.skipped([screened(model, task, task.items())[1]]))
        ):
            notes.append(f"{task.title}: {skipped}")
    return arrays, {"measured": "preferences", "tasks": list(chosen), "notes": notes}


def item_costs(model: GatedModel, benchmark: str, items: pd.DataFrame) -> np.ndarray:
    scorer = Scorer(model, benchmark, items)
    return np.array([scorer.cost(item) for item in range(len(items))])


def _scoring(
    benchmark: str, items: pd.DataFrame, mask: np.ndarray, part: np.ndarray
) -> partial[Arrays]:
    return partial(_scores, benchmark, items.iloc[part], mask)


def _scores(benchmark: str, items: pd.DataFrame, mask: np.ndarray, model: GatedModel) -> Arrays:
    return {"scores": Scorer(model, benchmark, items).scores(range(len(items)), mask)}
