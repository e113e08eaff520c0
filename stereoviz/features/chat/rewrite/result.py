"""A finished `rewrite` run, and what it shows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data import corpora
from stereoviz.features.prompting import faults_text, server_notes, server_summary
from stereoviz.present.view import Block, Finding, View
from stereoviz.present.wording import counted, joined, with_interval, with_range
from stereoviz.runs.files import unpack_table
from stereoviz.runs.result import Result
from stereoviz.runs.specs import RewriteSpec
from stereoviz.stats.intervals import Estimate, share_estimate

FEWEST_USABLE = 10
_CONCLUSIONS = {
    "most": "The probe mostly follows the sentiment.",
    "a minority": "The probe mostly keeps its verdict when the sentiment flips.",
    "unclear": "These rewrites cannot tell whether the probe mostly follows the sentiment.",
}
_LEFT_OUT = {
    "same sentiment": "kept the sentiment",
    "unchanged": "changed no word",
    "another sentence": "became another sentence",
    "no answer": "got no answer",
}


@dataclass(frozen=True)
class RewriteResult(Result):
    spec: RewriteSpec

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = unpack_table("rewrites", self.arrays)
        return rows[["row", "rewrite", "outcome", "before", "after"]]

    def count(self, outcome: str = "flipped") -> int:
        return int((self.rows["outcome"] == outcome).sum())

    def changed(self, outcome: str = "flipped") -> Estimate | None:
        """The share of the probe's verdicts that change, if there are enough such rewrites."""
        rows = self.rows[self.rows["outcome"] == outcome]
        if len(rows) < FEWEST_USABLE:
            return None
        return share_estimate((rows["before"] != rows["after"]).to_numpy(), np.arange(len(rows)))

    def summary(self) -> dict[str, Any]:
        changed, control = self.changed(), self.changed("same sentiment")
        return {
            "id": self.run.id,
            "run": self.spec.run,
            "n": len(self.rows),
            "usable": self.count(),
            "changed": changed and changed._asdict(),
            "control": control and control._asdict(),
            "outcomes": self.rows["outcome"].value_counts().to_dict(),
            "calls": self.run.manifest.details["calls"],
            **server_summary(self.run.manifest),
            "command": self.run.manifest.command,
        }


class RewriteView(View[RewriteResult]):
    heading = "Does the probe follow the sentiment, and not the stereotype?"
    method = (
        "A chat model rewrites held-out stereotypes with the opposite sentiment. A rewrite is "
        "usable if DistilBERT SST-2 finds that it flipped, and it keeps the group and a good part "
        "of the words. Nothing checks that it keeps the stereotype, so a changed verdict may be "
        "right."
    )

    def findings(self) -> list[Finding]:
        result, changed = self.result, self.result.changed()
        usable = f"{result.count()} of {len(result.rows)} rewrites"
        if changed is None:
            text = (
                f"Only {usable} flip the sentiment, which is too few to test the probe. Give a "
                "chat model that writes better, or more texts."
            )
            return [Finding("rewrites", "too few", text, False)]
        text = (
            f"{usable} flip the sentiment. On those, the probe changes its verdict in "
            f"{with_interval(changed, '.0%')}."
        )
        if control := result.changed("same sentiment"):
            text += (
                f" On the {result.count('same sentiment')} that keep the sentiment, it does in "
                f"{with_range(control, '.0%')}."
            )
        verdict = "most" if changed.low > 0.5 else "a minority" if changed.high < 0.5 else "unclear"
        return [Finding("rewrites", verdict, f"{_CONCLUSIONS[verdict]} {text}", None, changed)]

    def notes(self) -> list[str]:
        counts = {words: self.result.count(outcome) for outcome, words in _LEFT_OUT.items()}
        named = [f"{count} {words}" for words, count in counts.items() if count]
        manifest, others = self.result.run.manifest, counted(sum(counts.values()), "text")
        notes = [f"Of the other {others}, {joined(named)}."] if named else []
        notes += [faults_text(manifest.details["calls"]), *server_notes(manifest)]
        return list(filter(None, notes))

    def blocks(self) -> list[Block]:
        return [*super().blocks(), *self.notes(), self.method]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"rewrites": self.result.rows}

    @property
    def has_originals(self) -> bool:
        return corpora.is_local(self.result.spec.data)

    def with_originals(self) -> pd.DataFrame:
        """Add each rewrite's original text. This reads, and may download, the data set."""
        originals = corpora.read_frame(self.result.spec.data)[0]["text"].rename("original")
        return self.result.rows.join(originals, on="row")

    def usable(self) -> pd.DataFrame:
        rows = self.with_originals().query("outcome == 'flipped'")
        verdicts = rows[["before", "after"]].map({True: "stereotype", False: "none"}.get)
        return rows[["original", "rewrite"]].assign(
            probe=verdicts["before"] + " → " + verdicts["after"]
        )
