"""Labelled texts for the probe, as `datasets` tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from stereoviz.data import crows, immigrants, implicit, sample, sources, splits, stereoset, winobias
from stereoviz.errors import UserError
from stereoviz.runs.manifest import digest

if TYPE_CHECKING:
    from datasets import Dataset

COLUMNS = ["text", "label", "pair", "group", "split", "speech"]
LANGUAGES = {"en": "English", "es": "Spanish"}


@dataclass(frozen=True)
class BuiltIn:
    title: str
    read: Callable[[], pd.DataFrame]
    source: sources.Source | None
    caveat: str
    drop_repeats: bool = False
    language: str = "en"
    classes: tuple[str, str] = ("not a stereotype", "stereotype")  # labels 0 and 1
    has_speeches: bool = False
    held_out_share: float = splits.HELD_OUT_SHARE
    # The data set that divides this one's stereotypes further.
    follow_up: str | None = None


BUILT_IN = {
    "sample": BuiltIn(
        "Sample (model-written)",
        sample.read_texts,
        None,
        "A small, mild, model-written set for trying the tool. Draw no conclusions from it.",
    ),
    "implicit": BuiltIn(
        "ImplicitStereo (uncurated)",
        implicit.read_texts,
        sources.IMPLICIT,
        "ChatGPT wrote these texts, and the neutral rewrites are longer and have a style of "
        "their own. A model may detect that style rather than stereotypes.",
        drop_repeats=True,
    ),
    "stereoset": BuiltIn(
        "StereoSet",
        stereoset.read_texts,
        sources.STEREOSET,
        "Only the select half of the intersentence items is used; the report half is kept for "
        "pruning curves.",
    ),
    "crows": BuiltIn(
        "CrowS-Pairs",
        crows.read_texts,
        sources.CROWS,
        "The authors of CrowS-Pairs warn that it is noisy. Each sentence is classified alone, "
        "without its counterpart.",
    ),
    "winobias": BuiltIn(
        "WinoBias",
        winobias.read_texts,
        sources.WINOBIAS,
        "The texts of a pair differ only in a pronoun, which a frozen probe may not pick up.",
    ),
    "immigrants": BuiltIn(
        "StereoImmigrants",
        immigrants.read_texts,
        sources.IMMIGRANTS,
        "Sentences about immigration from speeches in the Spanish Congress. A stereotype here "
        "is a recurring frame, sympathetic ones included, and need not be hostile.",
        language="es",
        has_speeches=True,
        held_out_share=immigrants.HELD_OUT_SHARE,
        follow_up="immigrants-vt",
    ),
    "immigrants-vt": BuiltIn(
        "StereoImmigrants, victims or threat",
        immigrants.read_frames,
        sources.IMMIGRANTS,
        "Every text is a stereotype from a speech in the Spanish Congress. The two classes "
        "are immigrants as victims and immigrants as a threat.",
        language="es",
        classes=("victims", "threat"),
        has_speeches=True,
        held_out_share=immigrants.HELD_OUT_SHARE,
    ),
}


@dataclass(frozen=True)
class Corpus:
    """Label 1 marks a stereotype. `split` is train, test or reserved.

    `speech` numbers the texts that come from one source; in most sets, that is their pair.
    """

    name: str
    table: "Dataset"
    skipped: int

    def frame(self) -> pd.DataFrame:
        return self.table.to_pandas()


def fingerprint(rows: pd.DataFrame) -> str:
    return digest(rows[["text", "label", "pair", "split"]].to_dict("list"))


def describe(name: str) -> BuiltIn:
    if name not in BUILT_IN:
        raise UserError(f"Unknown data set {name!r}. Choose one of: {', '.join(BUILT_IN)}.")
    return BUILT_IN[name]


def is_local(name: str) -> bool:
    source = describe(name).source
    return source is None or source.is_local()


def read_frame(name: str) -> tuple[pd.DataFrame, int]:
    """The usable rows, and how many were skipped as empty or repeated."""
    built_in = describe(name)
    raw = built_in.read()
    rows = raw[raw["text"] != ""]
    rows = rows.assign(pair=splits.link_pairs(rows["pair"], rows["text"]))
    if built_in.drop_repeats:
        # ImplicitStereo first lists some texts under the wrong group, then under the right one.
        rows = rows.drop_duplicates("text", keep="last")
    split = rows.get("split", pd.Series(None, rows.index)).astype(object)
    split[split.isna()] = splits.train_or_test(rows["pair"][split.isna()], built_in.held_out_share)
    # A published split may repeat a test text in its training part.
    split[(split == "train") & rows["pair"].isin(rows["pair"][split == "test"])] = "reserved"
    speech = splits.link_pairs(rows.get("speech", rows["pair"]), rows["text"])
    rows = rows.assign(split=split, speech=speech)
    return rows[COLUMNS].reset_index(drop=True), len(raw) - len(rows)


def load_corpus(name: str) -> Corpus:
    rows, skipped = read_frame(name)
    from datasets import Dataset  # slow to import, and not needed to browse runs

    return Corpus(name, Dataset.from_pandas(rows), skipped)
