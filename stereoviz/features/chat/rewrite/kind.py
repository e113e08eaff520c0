"""The `rewrite` run."""

from collections.abc import Iterable

import pandas as pd

from stereoviz.data import corpora
from stereoviz.data.splits import shuffled
from stereoviz.errors import UserError
from stereoviz.features.chat.rewrite import prompts
from stereoviz.features.chat.rewrite.result import RewriteResult, RewriteView
from stereoviz.features.kind import Computed, Link
from stereoviz.features.probe.related import frozen_probe, probe_spec
from stereoviz.features.prompting import WRITING_COST, Prompting
from stereoviz.models.job import Job
from stereoviz.models.timing import text_tokens
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import RewriteSpec
from stereoviz.runs.store import Run

_PROMPT_TOKENS = 130


def _texts(spec: RewriteSpec) -> pd.Series:
    """Stereotypes that the probe was not fitted on, by row."""
    rows = corpora.read_frame(spec.data)[0]
    if corpora.fingerprint(rows) != store.get(spec.run).manifest.data_hash:
        raise UserError(f"The data has changed since run {spec.run}. Probe it again.")
    texts = rows.query("label == 1 and split == 'test'")["text"].drop_duplicates()
    return texts[shuffled(texts.index, "rewrite")[: spec.max_texts]]


class Rewrite(Prompting[RewriteSpec]):
    """Flip the sentiment of stereotypes with a chat model, and count a probe's changed verdicts."""

    spec, result, view = RewriteSpec, RewriteResult, RewriteView

    def tidied(self, spec: RewriteSpec) -> RewriteSpec:
        data = probe_spec(frozen_probe(spec.run)).data
        if corpora.describe(data).language != "en":
            raise UserError("The sentiment test reads English only. Name a probe of English texts.")
        return spec.model_copy(update={"data": data})

    def inputs(self, spec: RewriteSpec) -> object:
        return [prompts.flipping("", wanted) for wanted in ("positive", "negative")]

    def calls(self, spec: RewriteSpec) -> int:
        return len(_texts(spec))

    def tokens(self, spec: RewriteSpec, manifest: Manifest) -> float:
        return _PROMPT_TOKENS * self.calls(spec) + (2 + WRITING_COST) * text_tokens(_texts(spec))

    def compute(self, spec: RewriteSpec, job: Job) -> Computed:
        from stereoviz.features.chat.rewrite.compute import run_rewrite

        return run_rewrite(spec, _texts(spec), job)

    def title(self, spec: RewriteSpec) -> Iterable[object]:
        probe = store.find(spec.run)
        whose = f"{probe.manifest.model.name}'s probe" if probe else spec.run
        return [f"sentiment test of {whose}", corpora.describe(spec.data).title]

    def link(self, spec: RewriteSpec, run: Run) -> Link:
        return Link("Chat", "Open the test", {"view": "rewrite", "run": run.id})
