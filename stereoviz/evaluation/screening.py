"""Leaving out the items of a user's benchmark that one model cannot be scored on.

A built-in benchmark is always scored whole, so that its figures compare with published ones.
"""

import numpy as np
import pandas as pd

from stereoviz.data import item_checks, user_tables
from stereoviz.errors import UserError
from stereoviz.evaluation.sentences import Rules
from stereoviz.evaluation.task import Item, LeftOut, Task
from stereoviz.evaluation.tasks.stereoset import Intrasentence
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect


def screened(model: GatedModel, task: Task, items: pd.DataFrame) -> tuple[pd.DataFrame, LeftOut]:
    """The usable ones of these items, and the others."""
    if not task.is_copy:
        return items, {}
    task.require(inspect(model))
    # A copy from an earlier release was stored without these checks.
    unchecked = item_checks.faults(task.items(), task.options, isinstance(task, Intrasentence))
    known = {position: reason for reason, found in unchecked.items() for position in found}
    reader = _Reader(model, task)
    reasons = np.array(
        [
            known.get(position) or reader.fault(item)
            for position, item in zip(items.index, items.to_dict("records"), strict=True)
        ]
    )
    positions = items.index.to_numpy()
    left_out = {why: positions[reasons == why] for why in sorted(set(reasons.tolist()) - {""})}
    if all(reasons != ""):
        raise UserError(
            f"{model.ref.name} can score none of the chosen items of {task.title}. "
            f"{user_tables.skipped_text(task.skipped([left_out]))} "
            "Mend them, or choose a model that "
            "reads them."
        )
    return items[reasons == ""], left_out


class _Reader:
    def __init__(self, model: GatedModel, task: Task) -> None:
        self._model, self._task, self._rules = model, task, Rules(model)
        self._unknown = model.tokenizer.unk_token_id
        added = model.tokenizer.added_tokens_decoder.values()
        self._special = [token.content for token in added if token.special]
        self._too_long = f"longer than the {model.max_tokens} tokens that the model reads"

    def fault(self, item: Item) -> str:
        """Empty if there is none."""
        options = [item[option] for option in self._task.options]
        texts = [*options, item["context"]] if "context" in item else options
        if any(token in text for text in texts for token in self._special):
            return "it spells one of the model's special tokens"
        ids, unknown = zip(*map(self._tokens, texts), strict=True)
        if max(map(len, ids)) > self._model.max_tokens:
            return self._too_long
        if len(set(unknown[: len(options)])) > 1:
            return "the words that differ are unknown to the model"
        if any(2 * len(some) >= len(whole) for some, whole in zip(unknown, ids, strict=True)):
            return "half or more of a sentence is unknown to the model"
        if len(set(ids[: len(options)])) < len(options):
            return "the model reads two of its sentences as the same"
        return self._scoring_fault(item)

    def _tokens(self, text: str) -> tuple[tuple[int, ...], tuple[str, ...]]:
        """The ids, and what was written where each unknown one stands."""
        found = self._model.tokenize(text, add_special_tokens=False, return_offsets_mapping=True)
        spans = zip(found.input_ids, found.offset_mapping, strict=True)
        unknown = (text[start:end] for token, (start, end) in spans if token == self._unknown)
        return tuple(found.input_ids), tuple(word.casefold() for word in unknown)

    def _scoring_fault(self, item: Item) -> str:
        try:
            sentences = self._task.scores(self._rules, item)
        except UserError:
            return "the words that differ are unknown to the model"  # its tokenizer drops them
        if not all(sentence.queries for sentence in sentences):
            return "its sentences share no word to score"
        prompts = (query.prompt for sentence in sentences for query in sentence.queries)
        if max(len(prompt.tokens) for prompt in prompts) > self._model.max_tokens:
            return self._too_long
        return ""
