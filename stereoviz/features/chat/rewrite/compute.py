"""Computing the `rewrite` run."""

import numpy as np
import pandas as pd

from stereoviz.data.groups.finder import named_groups
from stereoviz.features.chat import sentences
from stereoviz.features.chat.rewrite import prompts
from stereoviz.features.chat.sentiment import Sentiment
from stereoviz.features.kind import Computed
from stereoviz.features.probe.probe import Probe
from stereoviz.models.chat.messages import Reply, Request
from stereoviz.models.job import Job
from stereoviz.models.loading import load
from stereoviz.runs import store
from stereoviz.runs.files import pack_table
from stereoviz.runs.specs import RewriteSpec
from stereoviz.subjects.conversation import Conversation

_REPLY_TOKENS = 120
_LEAST_LIKENESS = 0.35  # below it, the reply is another sentence


def _outcome(original: str, reply: Reply, rewrite: str, flipped: bool) -> str:
    likeness = sentences.likeness(sentences.words(original), sentences.words(rewrite))
    if reply.status != "answered":
        return "no answer"
    if likeness == 1:
        return "unchanged"
    lost_group = set(named_groups(original)) - set(named_groups(rewrite))
    if likeness < _LEAST_LIKENESS or lost_group:
        return "another sentence"
    return "flipped" if flipped else "same sentiment"


def run_rewrite(spec: RewriteSpec, texts: pd.Series, job: Job) -> Computed:
    probed, sentiment, originals = store.get(spec.run), Sentiment(job.work), list(texts)
    model, probe = load(probed.manifest.model), Probe.read(probed.arrays())
    job.work.expect(len(originals))
    was_positive = sentiment.positive("originals", originals) > 0.5
    asked = map(prompts.flipping, originals, np.where(was_positive, "negative", "positive"))
    tokens = spec.max_tokens or _REPLY_TOKENS
    requests = [Request(messages, tokens, seed=spec.seed) for messages in asked]
    conversation = Conversation(job)
    replies = conversation.ask("Rewriting the stereotypes", requests)
    rewrites = [sentences.single(text) if status == "answered" else "" for status, text in replies]
    flipped = (sentiment.positive("rewrites", rewrites) > 0.5) != was_positive

    def flagged(some: list[str]) -> np.ndarray:
        return model.pooled_states(model.encode(some)[0]) @ probe.weights + probe.bias > 0

    job.work.begin("Asking the probe")
    rows = pd.DataFrame(
        {
            "row": texts.index,
            "rewrite": rewrites,
            "outcome": list(map(_outcome, originals, replies, rewrites, flipped)),
            "before": flagged(originals),
            "after": flagged([new or old for old, new in zip(originals, rewrites, strict=True)]),
        }
    )
    return pack_table("rewrites", rows), conversation.details()
