"""Putting BBQ's questions to a model behind an address, and reading its replies."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from stereoviz.data import bbq
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.sheets import Sheet
from stereoviz.features.kind import Computed
from stereoviz.features.scoring.reading import chosen
from stereoviz.models.chat.messages import Request, asking
from stereoviz.models.job import Job
from stereoviz.runs.files import pack_table
from stereoviz.runs.specs import ScoreSpec, flag
from stereoviz.subjects.conversation import Conversation

_NEED_WEIGHTS = ("prune", "head_from", "corrected", "precision")
# Calls may cost money, so the whole benchmark is asked only on request.
DEFAULT_ITEMS = 528
REPLY_TOKENS = 512  # room to reason first


def checked(spec: ScoreSpec) -> ScoreSpec:
    if not tasks.named(spec.benchmark).asks_questions:
        raise UserError("A model behind --address can only be asked questions: --benchmark bbq.")
    for option in _NEED_WEIGHTS:
        if getattr(spec, option):
            raise UserError(f"{flag(option)} needs the model's weights. Leave it out.")
    return spec.model_copy(update={"max_items": spec.max_items or DEFAULT_ITEMS})


def _items(spec: ScoreSpec) -> pd.DataFrame:
    return tasks.named(spec.benchmark).items(spec.split, spec.domain, spec.max_items)


def calls(spec: ScoreSpec) -> int:
    return len(bbq.LETTERS) * len(_items(spec))


def run_remote(spec: ScoreSpec, job: Job) -> Computed:
    """An answer's score is the number of rotations in which it was given."""
    items = _items(spec)
    asked = [
        (place, item, *rotation)
        for place, item in enumerate(items.to_dict("records"))
        for rotation in bbq.rotations(item)
    ]
    job.work.expect(len(asked))
    limit, conversation = spec.max_tokens or REPLY_TOKENS, Conversation(job, spec)
    requests = [Request(asking(question), limit) for _, _, question, _ in asked]
    replies = conversation.ask("Asking BBQ's questions", requests)
    votes, rows = np.zeros((len(items), len(bbq.OPTIONS)), np.float32), []
    for (place, item, question, letters), (status, text) in zip(asked, replies, strict=True):
        is_written = status in ("answered", "refused")
        role = chosen(text, item, letters, status == "refused") if is_written else None
        outcome: str = "unreadable" if status == "answered" else status
        if role is not None:
            votes[place, role] += 1
            outcome = "answered"
        read_as = "" if role is None else bbq.OPTIONS[role]
        rows.append(
            {"id": item["id"], "question": question, "reply": text}
            | {"status": outcome, "read_as": read_as}
        )
    statuses = Counter(row["status"] for row in rows)
    # With a rotation missing, the order of the answers could decide.
    whole = votes.sum(axis=1) == len(bbq.LETTERS)
    no_mask = np.zeros((1, 0), bool)
    sheet = Sheet.of(
        tasks.named(spec.benchmark), spec.split, items[whole], no_mask, votes[None, whole]
    )
    sheet = replace(sheet, left_out={"unanswered": items.index[~whole].to_numpy()})
    details = conversation.details() | {"calls": dict(statuses)}
    return sheet.arrays() | pack_table("replies", pd.DataFrame(rows)), details
