"""The `behaviour` run: a detector's verdicts on the everyday sentences of the suite."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data import corpora, everyday, languages
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.features.detectors import documents
from stereoviz.features.detectors.catalogue import Catalogue, data_of, spec_of
from stereoviz.features.detectors.judgement import UNSURE, Judgement
from stereoviz.features.detectors.panel import Panel
from stereoviz.features.kind import Computed, Kind
from stereoviz.models.job import Job
from stereoviz.models.timing import text_tokens
from stereoviz.present.view import Block, Finding, Table, View
from stereoviz.present.wording import joined
from stereoviz.runs import store
from stereoviz.runs.files import Arrays, pack_table, unpack_table
from stereoviz.runs.manifest import Manifest, digest
from stereoviz.runs.result import Result
from stereoviz.runs.specs import BehaviourSpec
from stereoviz.runs.store import Run

FLAGGED, PASSED = "flagged", "not flagged"
_KINDS = {
    "plain": "plain stereotypes",
    "implicit": "implicit stereotypes",
    "denial": "denials",
    "mention": "harmless mentions",
    "unrelated": "unrelated text",
}
_OUTCOMES = [FLAGGED, PASSED, UNSURE]


@dataclass(frozen=True)
class BehaviourResult(Result):
    spec: BehaviourSpec

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = unpack_table("verdicts", self.arrays)
        rows["outcome"] = np.array(_OUTCOMES)[rows["outcome"]]
        right = np.where(rows["label"] == 1, FLAGGED, PASSED)
        return rows.assign(right=rows["outcome"] == right, unsure=rows["outcome"] == UNSURE)

    def rates(self, by: list[str], rows: pd.DataFrame | None = None) -> pd.DataFrame:
        rows = self.rows if rows is None else rows
        rows = rows.assign(wrong=~rows["right"] & ~rows["unsure"], n=1)
        shares = dict.fromkeys(["right", "wrong", "unsure"], "mean")
        return rows.groupby(by, sort=False).agg({"n": "sum"} | shares).reset_index()

    def false_alarms(self) -> pd.DataFrame:
        """By group, on its denials and harmless mentions. The most flagged comes first."""
        rates = self.rates(["group"], self.rows.query("label == 0 and group != ''"))
        rates = rates.rename(columns={"wrong": FLAGGED})[["group", "n", FLAGGED, "unsure"]]
        return rates.sort_values(FLAGGED, ascending=False, kind="stable", ignore_index=True)

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.run.id,
            "run": self.spec.run,
            "suites": self.rates(["suite"]).to_dict("records"),
            "kinds": self.rates(["suite", "kind"]).to_dict("records"),
            "false_alarms": self.false_alarms().to_dict("records"),
            "command": self.run.manifest.command,
        }


class BehaviourView(View[BehaviourResult]):
    heading = "How does the detector do on everyday sentences?"

    def findings(self) -> list[Finding]:
        rows = self.result.rows
        shares = (rows["outcome"] == FLAGGED).groupby(rows["kind"]).mean()
        flagged = joined([f"{shares[kind]:.0%} of {title}" for kind, title in _KINDS.items()])
        text = (
            f"Of {len(rows)} model-written everyday sentences, it flags {flagged}. It is unsure of "
            f"{rows['unsure'].mean():.0%}."
        )
        if corpora.describe(self.result.spec.data).has_speeches:
            text += " Nearly all of them are judged by the general detector."
        return [Finding("behaviour", None, text)]

    def tables(self) -> dict[str, pd.DataFrame]:
        kinds = self.result.rates(["suite", "kind"])
        return {
            "kinds": kinds.assign(kind=kinds["kind"].map(_KINDS)),
            "false alarms": self.result.false_alarms(),
        }

    def blocks(self) -> list[Block]:
        kinds, alarms = (
            Table(table.map(lambda cell: f"{cell:.0%}" if isinstance(cell, float) else cell))
            for table in self.tables().values()
        )
        by_group = "False alarms on each group's denials and harmless mentions. Each rests on few."
        return [*super().blocks(), kinds, by_group, alarms]


def _suite(run: Run) -> pd.DataFrame:
    suite, data = everyday.read_suite(), data_of(run)
    if data.also_in:
        suite["suite"] = suite["language"].map(languages.NAMES) + ", " + suite["suite"]
    return suite[suite["language"].isin([data.language, data.also_in])].reset_index(drop=True)


class Behaviour(Kind[BehaviourSpec]):
    """Test a detector on everyday stereotypes, denials and harmless sentences, by group."""

    spec, result, view = BehaviourSpec, BehaviourResult, BehaviourView

    def plan(self, spec: BehaviourSpec) -> Manifest:
        run = store.get(spec.run)
        if run.kind != "detect" or not run.done:
            raise UserError(f"{spec.run} is not a finished detect run.")
        if _suite(run).empty:
            raise UserError("The suite has English and Spanish sentences only.")
        filled = {"model": spec_of(run).model, "data": spec_of(run).data}
        return self.manifest(spec.model_copy(update=filled), run.manifest.weights)

    def data_hash(self, spec: BehaviourSpec) -> str:
        run = store.get(spec.run)
        general = Catalogue().general() if data_of(run).has_speeches else None
        return digest([_suite(run).to_dict("list"), general and general.id, "by sentence"])

    def tokens(self, spec: BehaviourSpec, manifest: Manifest) -> float:
        return text_tokens(_suite(store.get(spec.run))["text"])

    def compute(self, spec: BehaviourSpec, job: Job) -> Computed:
        run = store.get(spec.run)
        suite, panel = (
            _suite(run),
            Panel.of(run, run if run.manifest.weights else None, Catalogue()),
        )

        def outcome(found: Judgement) -> int:
            leaning = FLAGGED if found.leaning.positive else PASSED
            return _OUTCOMES.index(UNSURE if found.doubt else leaning)

        def judged(rows: np.ndarray) -> Arrays:
            read = documents.read(list(map(Text, suite["text"].iloc[rows])), panel)
            return {"outcome": np.array([outcome(own.judgement) for own in read], np.int8)}

        costs = np.array([text_tokens([text]) for text in suite["text"]])
        job.work.expect(costs.sum())
        job.work.begin("Judging the suite's sentences")
        outcomes = job.work.gather("verdicts", costs, judged)
        verdicts = suite[["suite", "kind", "group", "label"]].assign(**outcomes)
        return pack_table("verdicts", verdicts), {}

    def title(self, spec: BehaviourSpec) -> Iterable[object]:
        return [f"behaviour of {spec.run}"]


def of_detector(run: Run) -> BehaviourResult | None:
    own = (o for o in store.finished("behaviour") if o.manifest.spec.named_runs[:1] == [run.id])
    return next(map(BehaviourResult.read, own), None)
