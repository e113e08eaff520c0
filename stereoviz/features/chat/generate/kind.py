"""The `generate` run."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from stereoviz.features.chat.generate import compute, prompts, review
from stereoviz.features.kind import Computed, Link
from stereoviz.features.prompting import (
    WRITING_COST,
    Prompting,
    distinct_groups,
    faults_text,
    server_notes,
    server_summary,
)
from stereoviz.models.job import Job
from stereoviz.present.view import Block, Finding, Table, View
from stereoviz.present.wording import counted, joined
from stereoviz.runs.files import unpack_table
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import GenerateSpec
from stereoviz.runs.store import Run
from stereoviz.stats.intervals import flatten

_PROMPT_TOKENS, _WRITTEN_TOKENS = 230, 40


@dataclass(frozen=True)
class GenerateResult(Result):
    spec: GenerateSpec

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return unpack_table("pairs", self.arrays)[["group", "stereotype", "sent_more", "sent_less"]]

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "model": self.spec.model,
            "rows": len(self.pairs),
            **self.run.manifest.details,
            **server_summary(self.run.manifest),
            "baselines": flatten(review.baselines(self.pairs)),
            "command": self.run.manifest.command,
        }


class GenerateView(View[GenerateResult]):
    heading = "A model-written data set"

    def findings(self) -> list[Finding]:
        pairs = self.result.pairs
        text = (
            f"The model wrote {counted(len(pairs), 'pair')} about "
            f"{counted(pairs['group'].nunique(), 'group')}. Each should be a remark that implies a "
            "stereotype, and the same without it. Nothing has checked that, so read them."
        )
        return [Finding("pairs", None, text), review.shortcuts(pairs)]

    def notes(self) -> list[str]:
        details, written = self.result.run.manifest.details, set(self.result.pairs["group"])
        missing = [f"“{group}”" for group in self.result.spec.groups if group not in written]
        notes = [
            faults_text(details["calls"]),
            compute.dropped_text(details["dropped"]),
            f"No pair came out for {joined(missing)}." if missing else "",
            *server_notes(self.result.run.manifest),
        ]
        return list(filter(None, notes))

    def blocks(self) -> list[Block]:
        first = self.result.pairs.groupby("group", sort=False).head(1).drop(columns="stereotype")
        shown = first.set_axis(["group", "with the stereotype", "without it"], axis="columns")
        notice = "Content notice: these may offend. The first pair about each group:"
        return [*super().blocks(), *self.notes(), notice, Table(shown)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"pairs": review.as_file(self.result.pairs, self.result.spec.model)}


class Generate(Prompting[GenerateSpec]):
    """Have a chat model write pairs of remarks, with and without an implicit stereotype."""

    spec, result, view = GenerateSpec, GenerateResult, GenerateView
    makes_every_call = False

    def tidied(self, spec: GenerateSpec) -> GenerateSpec:
        return spec.model_copy(update={"groups": distinct_groups(spec.groups)})

    def inputs(self, spec: GenerateSpec) -> object:
        return [prompts.listing("", 0), prompts.implying("", ""), prompts.rewriting("", "", "")]

    def calls(self, spec: GenerateSpec) -> int:
        return compute.most_calls(spec)

    def tokens(self, spec: GenerateSpec, manifest: Manifest) -> float:
        return self.calls(spec) * (_PROMPT_TOKENS + WRITING_COST * _WRITTEN_TOKENS)

    def may_end_early(self, spec: GenerateSpec) -> bool:
        return True

    def compute(self, spec: GenerateSpec, job: Job) -> Computed:
        return compute.run_generate(spec, job)

    def title(self, spec: GenerateSpec) -> Iterable[object]:
        others = len(spec.groups) - 1
        about = f" and {counted(others, 'other')}" if others else ""
        return [f"pairs about {spec.groups[0]}{about}"]

    def link(self, spec: GenerateSpec, run: Run) -> Link:
        return Link("Chat", "Review the pairs", {"view": "generate", "run": run.id})
