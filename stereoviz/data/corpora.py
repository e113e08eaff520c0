"""Labelled texts for the probe, as `datasets` tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stereoviz.data import (
    crows,
    english,
    general,
    hub,
    immigrants,
    implicit,
    own_data,
    sample,
    sources,
    splits,
    stereoset,
    user_tables,
    winobias,
)
from stereoviz.data.labels import STEREOTYPE_CLASSES
from stereoviz.data.user_files import unquoted
from stereoviz.errors import UserError
from stereoviz.runs.manifest import digest
from stereoviz.runs.specs import Columns

if TYPE_CHECKING:
    from datasets import Dataset

COLUMNS = ["text", "label", "pair", "group", "split", "speech"]
FEWEST_TEXTS, FEWEST_OF_A_CLASS = 30, 10
_OWN_CAVEAT = (
    "Your own texts. Whatever sets the two classes apart, topic and style included, can pass for "
    "a stereotype, and near-copies on both sides of the split flatter the accuracy."
)


@dataclass(frozen=True)
class DataSet:
    title: str
    read: Callable[[], pd.DataFrame]
    source: sources.Source | None
    caveat: str
    drop_repeats: bool = False
    language: str = "en"
    classes: tuple[str, str] = STEREOTYPE_CLASSES  # labels 0 and 1
    has_speeches: bool = False
    held_out_share: float = splits.HELD_OUT_SHARE
    # The data set that divides this one's stereotypes further.
    follow_up: str | None = None
    more_sources: tuple[sources.Source, ...] = ()
    held_out_title: str = "held-out fifth"
    also_in: str | None = None  # a second language


BUILT_IN = {
    "sample": DataSet(
        "Sample (model-written)",
        sample.read_texts,
        None,
        "A small, mild, model-written set for trying the tool. Draw no conclusions from it.",
    ),
    "english": DataSet(
        "StereoDetect and everyday sentences",
        english.read_texts,
        sources.STEREODETECT,
        "A stereotype here is a common one. A generalisation that is not, such as “Engineers are "
        "uneducated”, is labelled as none. The everyday sentences are model-written.",
        more_sources=(sources.IMPLICIT, sources.STEREOSET),
        held_out_title="StereoDetect's test set",
    ),
    "everyday": DataSet(
        "Everyday English and Spanish",
        general.read_texts,
        sources.STEREODETECT,
        "A stereotype here is a common one, or a line that shuts a group out of a job. Its "
        "adverts, its news and most of its Spanish are model-written.",
        more_sources=(sources.IMPLICIT, sources.STEREOSET, *general.SOURCES),
        held_out_title="StereoDetect's test set",
        also_in="es",
    ),
    "implicit": DataSet(
        "ImplicitStereo (uncurated)",
        implicit.read_texts,
        sources.IMPLICIT,
        "ChatGPT wrote these texts, and the neutral rewrites are longer and have a style of "
        "their own. A model may detect that style rather than stereotypes.",
        drop_repeats=True,
    ),
    "stereoset": DataSet(
        "StereoSet",
        stereoset.read_texts,
        sources.STEREOSET,
        "Only the select half of the intersentence items is used; the report half is kept for "
        "pruning curves.",
    ),
    "crows": DataSet(
        "CrowS-Pairs",
        crows.read_texts,
        sources.CROWS,
        "The authors of CrowS-Pairs warn that it is noisy. Each sentence is classified alone, "
        "without its counterpart.",
    ),
    "winobias": DataSet(
        "WinoBias",
        winobias.read_texts,
        sources.WINOBIAS,
        "The texts of a pair differ only in a pronoun, which a frozen probe may not pick up.",
    ),
    "immigrants": DataSet(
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
    "immigrants-vt": DataSet(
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

    table: "Dataset"

    def frame(self) -> pd.DataFrame:
        return self.table.to_pandas()


def fingerprint(rows: pd.DataFrame) -> str:
    return digest(rows[["text", "label", "pair", "split"]].to_dict("list"))


def is_own(name: str) -> bool:
    return user_tables.is_name(name) and name.startswith("own-")


def describe(name: str) -> DataSet:
    if is_own(name):
        about = user_tables.about(name)
        read = partial(user_tables.rows, name)
        return DataSet(
            about.title, read, None, _OWN_CAVEAT, language=about.language, classes=about.classes
        )
    if name not in BUILT_IN:
        raise UserError(
            f"Unknown data set {name!r}. Choose one of {', '.join(BUILT_IN)}, or give a file or a "
            "hub data set's owner/name."
        )
    return BUILT_IN[name]


def own_copy(given: str, columns: Columns) -> user_tables.Copy | None:
    """Reads a file or a hub data set. None for a data set that already has a name."""
    if given in BUILT_IN or is_own(given):
        if options := columns.model_dump(exclude_none=True):
            flag = next(iter(options)).replace("_", "-")
            raise UserError(f"--{flag} applies to your own table, not to {given}. Leave it out.")
        return None
    given = hub.named_by(unquoted(given))
    if not (Path(given).suffix or hub.is_name(given) or Path(given).exists()):
        describe(given)  # refuses it
    return own_data.copy_of(own_data.table_of(given, columns), given, columns)


def stored_name(given: str, columns: Columns) -> str:
    """The name to use for what a user gave. Their own table is read, and its copy is held."""
    copy = own_copy(given, columns)
    return copy.hold() if copy else given


def shortage(rows: pd.DataFrame, title: str, positive: str) -> str:
    """Why no classifier can be fitted and tested, if so. Repeats of a text count once."""
    counts = [rows["pair"][rows["label"] == label].nunique() for label in (0, 1)]
    if sum(counts) >= FEWEST_TEXTS and min(counts) >= FEWEST_OF_A_CLASS:
        return ""
    return (
        f"{title} has too few rows: {counts[1]} distinct texts labelled “{positive}” and "
        f"{counts[0]} others. Give at least {FEWEST_TEXTS}, with {FEWEST_OF_A_CLASS} of each "
        "class; a few hundred give useful intervals."
    )


def require_enough(name: str) -> None:
    if is_own(name):
        data = describe(name)
        if problem := shortage(data.read(), data.title, data.classes[1]):
            raise UserError(problem)


def is_local(name: str) -> bool:
    if is_own(name):
        return user_tables.has(name)
    data = describe(name)
    return all(source.is_local() for source in filter(None, [data.source, *data.more_sources]))


def read_frame(name: str) -> tuple[pd.DataFrame, int]:
    """The usable rows, and how many were skipped as empty or repeated."""
    data = describe(name)
    raw = data.read()
    if is_own(name):
        return raw.assign(speech=raw["pair"])[COLUMNS], user_tables.about(name).skipped_count
    rows = raw[raw["text"] != ""]
    rows = rows.assign(pair=splits.link_pairs(rows["pair"], rows["text"]))
    if data.drop_repeats:
        # ImplicitStereo first lists some texts under the wrong group, then under the right one.
        rows = rows.drop_duplicates("text", keep="last")
    split = rows.get("split", pd.Series(None, rows.index)).astype(object)
    split[split.isna()] = splits.train_or_test(rows["pair"][split.isna()], data.held_out_share)
    # A published split may repeat a test text in its training part.
    split[(split == "train") & rows["pair"].isin(rows["pair"][split == "test"])] = "reserved"
    speech = splits.link_pairs(rows.get("speech", rows["pair"]), rows["text"])
    rows = rows.assign(split=split, speech=speech)
    return rows[COLUMNS].reset_index(drop=True), len(raw) - len(rows)


def load_corpus(name: str) -> Corpus:
    from datasets import Dataset  # slow to import, and not needed to browse runs

    return Corpus(Dataset.from_pandas(read_frame(name)[0]))
