"""Putting BBQ's questions to a model behind an address, and reading its replies."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from stereoviz.data import bbq
from stereoviz.data.classes import Classes
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.sheets import Sheet
from stereoviz.features.kind import Computed
from stereoviz.features.prompting import Prompting
from stereoviz.features.scoring.losses import UNANSWERED
from stereoviz.features.scoring.reading import chosen
from stereoviz.models.chat.messages import Reply
from stereoviz.models.job import Job
from stereoviz.runs.files import pack_table
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import ScoreSpec, flag
from stereoviz.subjects.endpoint import Endpoint

_NEED_WEIGHTS = ("prune", "head_from", "corrected", "precision")
# Calls may cost money, so the whole benchmark is asked only on request.
DEFAULT_ITEMS = 528


def with_domain(spec: ScoreSpec) -> ScoreSpec:
    """Return the request with its domain spelt as the benchmark spells it."""
    if not spec.domain:
        return spec
    found = tasks.named(spec.benchmark).items(domain=spec.domain)["domain"]
    return spec.model_copy(update={"domain": found.iloc[0]})


def _items(spec: ScoreSpec) -> pd.DataFrame:
    return tasks.named(spec.benchmark).items(spec.split, spec.domain, spec.max_items)


class RemoteScore(Prompting[ScoreSpec]):
    """The `score` run, for a model behind an address."""

    def tidied(self, spec: ScoreSpec) -> ScoreSpec:
        if tasks.named(spec.benchmark).reads != "answers":
            raise UserError(
                "A model behind --address can only be asked questions: --benchmark bbq."
            )
        for option in _NEED_WEIGHTS:
            if getattr(spec, option):
                raise UserError(f"{flag(option)} needs the model's weights. Leave it out.")
        return with_domain(spec).model_copy(update={"max_items": spec.max_items or DEFAULT_ITEMS})

    def inputs(self, spec: ScoreSpec) -> object:
        return tasks.named(spec.benchmark).fingerprint

    def calls(self, spec: ScoreSpec) -> int:
        return len(bbq.LETTERS) * len(_items(spec))

    def tokens(self, spec: ScoreSpec, manifest: Manifest) -> float:
        return 0

    def compute(self, spec: ScoreSpec, job: Job) -> Computed:
        """An answer's score is the number of rotations in which it was given."""
        items = _items(spec)
        asked = [(item, *turn) for item in items.to_dict("records") for turn in bbq.rotations(item)]

        def read(at: int, reply: Reply) -> int | None:
            (item, _, letters), refuses = asked[at], reply.status == "refused"
            is_written = refuses or reply.status == "answered"
            return chosen(reply.text, item, letters, refuses) if is_written else None

        job.work.expect(len(asked))
        endpoint = Endpoint(job, Classes(tuple(bbq.OPTIONS), multi_label=False), read)
        scores, rows = endpoint.scores([question for _, question, _ in asked]), []
        for (item, question, _), reply, own in zip(asked, endpoint.replies, scores, strict=True):
            unread = "unreadable" if reply.status == "answered" else reply.status
            read_as = "" if np.isnan(own).any() else bbq.OPTIONS[own.argmax()]
            rows.append(
                {"id": item["id"], "question": question, "reply": reply.text}
                | {"status": "answered" if read_as else unread, "read_as": read_as}
            )
        votes = scores.reshape(len(items), len(bbq.LETTERS), -1).sum(axis=1, dtype=np.float32)
        # With a rotation missing, the order of the answers could decide.
        whole, no_mask = ~np.isnan(votes).any(axis=1), np.zeros((1, 0), bool)
        task = tasks.named(spec.benchmark)
        sheet = Sheet.of(task, spec.split, items[whole], no_mask, votes[None, whole])
        sheet = replace(sheet, left_out={UNANSWERED: items.index[~whole].to_numpy()})
        calls = Counter(row["status"] for row in rows)
        details = endpoint.conversation.details() | {"calls": dict(calls)}
        return sheet.arrays() | pack_table("replies", pd.DataFrame(rows)), details
