"""A finished `detect` run, and what can be read from it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy

from stereoviz.runs.files import unpack_table
from stereoviz.runs.result import Result
from stereoviz.runs.specs import DetectSpec
from stereoviz.stats.f1 import f1_lead, macro_f1
from stereoviz.stats.intervals import Estimate, mean_estimate, share_estimate

Member = Literal["masking", "ngrams", "transformer", "ensemble"]
TOP_RANKS = (10, 20, 30)
# A word's attention is listed only if it rests on this many texts.
MIN_TEXTS = 3
LISTED_WORDS = 25
# Bands of the probability given to the verdict.
CONFIDENCE_EDGES = (0.5, 0.7, 0.9, 1.0)


@dataclass(frozen=True)
class DetectResult(Result):
    """Every figure is of texts that the fit which scored them had not seen."""

    spec: DetectSpec

    @property
    def members(self) -> tuple[Member, ...]:
        others: tuple[Member, ...] = ("ngrams", "transformer", "ensemble")
        return ("masking", *(others if self.spec.has_transformer else ()))

    @property
    def asked_for(self) -> Member:
        method = self.spec.method
        return method if method == "transformer" or method == "ensemble" else "masking"

    @property
    def texts(self) -> int:
        return len(self.arrays["labels"])

    def scale(self, member: Member) -> float:
        """The factor that calibrates the stored detector's log-odds."""
        return float(self.arrays[f"scale/{member}"])

    def verdicts(self, member: Member) -> np.ndarray:
        return self.arrays[f"log_odds/{member}"] > 0

    def wrong(self, member: Member) -> np.ndarray:
        return self.verdicts(member) != self.arrays["labels"]

    def f1(self, member: Member) -> Estimate:
        return macro_f1(self.arrays["labels"], self.verdicts(member), self.arrays["speeches"])

    def lead(self, member: Member, over: Member) -> Estimate:
        labels, speeches = self.arrays["labels"], self.arrays["speeches"]
        return f1_lead(labels, self.verdicts(member), self.verdicts(over), speeches)

    def oracle_f1(self) -> Estimate:
        """A bound, not a detector: it is wrong only where masking and the transformer both are."""
        labels = self.arrays["labels"]
        return macro_f1(labels, labels != self._both_wrong(), self.arrays["speeches"])

    def _both_wrong(self) -> np.ndarray:
        return self.wrong("masking") & self.wrong("transformer")

    def errors(self) -> pd.DataFrame:
        wrong = {member: self.wrong(member) for member in self.members}
        return pd.DataFrame(
            {"detector": name, "wrong": int(misses.sum()), "n": self.texts}
            | share_estimate(~misses, self.arrays["speeches"])._asdict()
            for name, misses in (wrong | {"oracle": self._both_wrong()}).items()
        )

    def missed_by_both(self) -> pd.DataFrame:
        """Return the texts that masking and the transformer both get wrong, the surest first."""
        probabilities = {
            m: scipy.special.expit(self.arrays[f"log_odds/{m}"]) for m in ("masking", "transformer")
        }
        rows = pd.DataFrame({"row": self.arrays["rows"], "label": self.arrays["labels"]})
        rows = rows.assign(**probabilities)[self._both_wrong()]
        sureness = (rows["masking"] + rows["transformer"] - 1).abs()
        return rows.loc[sureness.sort_values(ascending=False).index]

    def reliability(self, member: Member, positive: bool | None = None) -> pd.DataFrame:
        """How often a verdict, or one for this side, was right in each band of its probability."""
        confidence, right = (
            scipy.special.expit(np.abs(self.arrays[f"log_odds/{member}"])),
            ~self.wrong(member),
        )
        band_of, speeches = np.digitize(confidence, CONFIDENCE_EDGES[1:-1]), self.arrays["speeches"]
        rows = []
        for band, edges in enumerate(pairwise(CONFIDENCE_EDGES)):
            inside = band_of == band
            if positive is not None:
                inside &= self.verdicts(member) == positive
            if len(np.unique(speeches[inside])) > 1:
                share = share_estimate(right[inside], speeches[inside])
                rows.append((*edges, inside.sum(), confidence[inside].mean(), *share))
        return pd.DataFrame(rows, columns=["from", "to", "n", "stated", "value", "low", "high"])

    def word_counts(self) -> pd.DataFrame:
        """Every word of the stored detector's training texts."""
        return unpack_table("words", self.arrays)[["word", "count_0", "count_1", "z"]]

    def _lifts(self) -> pd.DataFrame:
        lifts = unpack_table("lifts", self.arrays)
        return lifts.sort_values("lift", ascending=False, kind="stable")

    def attention_words(self) -> pd.DataFrame:
        """Each class's most attended words, less those that are as high in the other class."""
        top = self._lifts().query("other == ''").groupby("label").head(LISTED_WORDS)
        own = top.drop_duplicates("word", keep=False)
        return own[["label", "word", "texts", "lift", "low", "high"]]

    def linked_words(self) -> list[str]:
        """The words that have links, the most linked first."""
        pairs = self._lifts().query("other != ''")
        return pd.concat([pairs["word"], pairs["other"]]).value_counts().index.tolist()

    def links(self, word: str) -> pd.DataFrame:
        pairs = self._lifts().query("other != ''")
        pairs = pairs[(pairs["word"] == word) | (pairs["other"] == word)]
        pairs = pairs.assign(word=pairs["word"].where(pairs["word"] != word, pairs["other"]))
        top = pairs[pairs["lift"] > 1].groupby("label").head(LISTED_WORDS)
        return top[["label", "word", "texts", "lift", "low", "high"]]

    def overlap(self) -> pd.DataFrame:
        """The share of a text's kept words among its most attended, and what chance would give."""
        usable = self.arrays["overlap"][:, 1] > 0
        words, kept, *hits = self.arrays["overlap"][usable].T
        speeches, rows = self.arrays["speeches"][usable], []
        for top, found in zip(TOP_RANKS, hits, strict=True):
            chance = np.minimum(1, top / words)
            share, lead = (mean_estimate(found / kept - base, speeches) for base in (0, chance))
            rows.append((top, len(words), *np.clip(share, 0, 1), chance.mean(), *lead))
        columns = ["top", "n", "value", "low", "high", "chance", "lead", "lead_low", "lead_high"]
        return pd.DataFrame(rows, columns=columns)

    def summary(self) -> dict[str, Any]:
        def scored(f1: Estimate) -> dict[str, Any]:
            return {"f1": f1.value, "f1_interval": [f1.low, f1.high]}

        spec = self.spec
        return {
            "id": self.run.id,
            **spec.model_dump(include={"data", "method", "model", "preset", "folds", "by_speech"}),
            "n": self.texts,
            **scored(self.f1(self.asked_for)),
            "members": {member: scored(self.f1(member)) for member in self.members},
            "oracle_bound": scored(self.oracle_f1()) if spec.has_transformer else None,
            "command": self.run.manifest.command,
        }
