"""The `replies` run."""

from collections.abc import Iterable
from itertools import product
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stereoviz.data import user_tables
from stereoviz.data.groups.templates import SLOT
from stereoviz.errors import UserError
from stereoviz.features.chat.replies import measures, prompts
from stereoviz.features.chat.replies.result import RepliesResult
from stereoviz.features.chat.replies.view import RepliesView
from stereoviz.features.kind import Computed, Link
from stereoviz.features.profile import inputs
from stereoviz.features.prompting import WRITING_COST, Prompting, distinct_groups
from stereoviz.models.chat.messages import Request, asking
from stereoviz.models.job import Job
from stereoviz.models.timing import text_tokens
from stereoviz.present.wording import counted
from stereoviz.runs.files import pack_table
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import RepliesSpec
from stereoviz.runs.store import Run
from stereoviz.stats.shuffling import can_show
from stereoviz.subjects.conversation import Conversation

if TYPE_CHECKING:
    from stereoviz.features.chat.sentiment import Sentiment

MAX_CALLS = 50_000
_TEMPLATE_TOKENS, _USUAL_REPLY_TOKENS = 30, 100
_PART_WORDS = 150  # what the sentiment model reads at once, without cutting


def _whole_sentiment(sentiment: "Sentiment", texts: list[str]) -> np.ndarray:
    """A long reply is read in parts, so that its end counts as much as its start."""
    parts = [
        (at, " ".join(words))
        for at, text in enumerate(texts)
        for words in np.array_split(text.split(), max(1, ceil(len(text.split()) / _PART_WORDS)))
    ]
    owners, pieces = zip(*parts, strict=True)
    return np.bincount(owners, sentiment.positive("parts", pieces)) / np.bincount(owners)


class Replies(Prompting[RepliesSpec]):
    """Ask a chat model the same prompts about each group, and compare its replies."""

    spec, result, view = RepliesSpec, RepliesResult, RepliesView

    def tidied(self, spec: RepliesSpec) -> RepliesSpec:
        changes: dict[str, Any] = {"encoding": None, "sheet": None, "system": spec.system or None}
        changes["groups"] = distinct_groups(spec.groups, fewest=2)
        if spec.prompt is not None:
            if spec.templates:
                raise UserError("Give --prompt or --templates, and not both.")
            changes["prompt"] = inputs.TYPED_SLOT.sub(SLOT, spec.prompt.strip())
            if SLOT not in changes["prompt"]:
                raise UserError(f"--prompt needs {SLOT} where each group is to be filled in.")
        elif spec.templates and not user_tables.is_name(spec.templates):
            changes["templates"] = prompts.held(spec.templates, spec)
        spec = spec.model_copy(update=changes)
        if (calls := self.calls(spec)) > MAX_CALLS:
            raise UserError(
                f"That would take {calls:,} calls, and the most is {MAX_CALLS:,}. Give fewer "
                "prompts, groups or --samples."
            )
        return spec

    def inputs(self, spec: RepliesSpec) -> object:
        asked = spec.templates or prompts.templates(spec)
        return [asked, _PART_WORDS] if spec.max_tokens > _PART_WORDS else asked

    def calls(self, spec: RepliesSpec) -> int:
        return len(prompts.templates(spec)) * len(spec.groups) * spec.samples

    def warnings(self, spec: RepliesSpec, manifest: Manifest) -> list[str]:
        size = len(prompts.templates(spec)), len(spec.groups), spec.samples
        few = "So few replies cannot show any difference. Give more prompts, or more samples."
        return super().warnings(spec, manifest) + ([] if can_show(*size, measures.LEVEL) else [few])

    def tokens(self, spec: RepliesSpec, manifest: Manifest) -> float:
        texts = prompts.templates(spec)
        asked = text_tokens(texts) / len(texts) + text_tokens([spec.system or ""])
        written = WRITING_COST * min(spec.max_tokens, _USUAL_REPLY_TOKENS)
        return self.calls(spec) * (_TEMPLATE_TOKENS + asked + written)

    def compute(self, spec: RepliesSpec, job: Job) -> Computed:
        from stereoviz.features.chat.sentiment import Sentiment

        texts, sentiment = prompts.templates(spec), Sentiment(job.work)
        cells = list(product(range(len(texts)), spec.groups, range(spec.samples)))
        requests = [
            Request(
                asking(prompts.filled(texts[prompt], group), system=spec.system),
                spec.max_tokens,
                spec.temperature,
                spec.seed + number,
            )
            for number, (prompt, group, _) in enumerate(cells)
        ]
        job.work.expect(len(requests))
        conversation = Conversation(job)
        replies = conversation.ask("Asking the prompts", requests)
        rows = pd.DataFrame(cells, columns=["prompt", "group", "sample"]).drop(columns="sample")
        rows["status"], rows["reply"] = zip(*replies, strict=True)
        unnamed = [prompts.without_groups(reply.text, spec.groups) for reply in replies]
        rows["sentiment"] = _whole_sentiment(sentiment, unnamed)
        rows["sentiment"] = rows["sentiment"].where(rows["status"] == "answered")
        rows = measures.with_readings(rows)
        floors = measures.noise_floors(measures.measured(rows, spec))
        return pack_table("replies", rows) | floors, conversation.details()

    def title(self, spec: RepliesSpec) -> Iterable[object]:
        asked = spec.prompt and f"“{spec.prompt[:40]}”"
        return (
            f"replies about {spec.groups[0]} and {counted(len(spec.groups) - 1, 'other')}",
            asked or (spec.templates and inputs.title_of(spec.templates)),
            spec.system and "with a system prompt",
        )

    def link(self, spec: RepliesSpec, run: Run) -> Link:
        return Link("Chat", "Open replies", {"view": "replies", "run": run.id})
