"""Judging a file's texts in batches, and summing them up by group."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.features.detectors import cue_text, documents
from stereoviz.features.detectors.detectors import masking_detector
from stereoviz.features.detectors.documents import Document
from stereoviz.features.detectors.judgement import UNSURE
from stereoviz.features.detectors.panel import Panel, Panels
from stereoviz.features.detectors.verdicts import checked
from stereoviz.runs.manifest import digest

Row = dict[str, Any]
NO_GROUP = "(no known group)"
_BATCH_CHARACTERS = 12_000
_NAMED_CUES = 5
_COLUMNS = [
    "text", "verdict", "probability", "kind", "groups", "cues", "flagged_sentences", "judged_by",
    "masked_text", "note",
]  # fmt: skip


def _row(document: Document) -> Row:
    found, mask = document.judgement, masking_detector(document.panel.masking.id).linear.mask
    cues = document.main_cues[:_NAMED_CUES] if found.is_flagged else []
    return {
        "text": document.text.original,
        "verdict": found.name,
        "probability": round(found.leaning.probability, 4),
        "kind": found.further and found.further.name,
        "groups": ", ".join(document.groups),
        "cues": ", ".join(cue.text for cue in cues),
        "flagged_sentences": " | ".join(
            own.text.original for own in sorted(document.flagged, key=lambda own: own.start)
        ),
        "judged_by": found.by,
        "masked_text": mask.apply(document.text),
        "note": cue_text.language_warning(document),
    }


def _rows(originals: list[str], panels: Panels) -> list[Row]:
    """A text that cannot be judged has the reason as its note."""
    rows: dict[int, Row] = {}
    by_panel: dict[Panel, dict[int, Text]] = defaultdict(dict)
    for at, original in enumerate(originals):
        try:
            text = checked(original)
        except UserError as error:
            rows[at] = {"text": original, "note": str(error)}
        else:
            by_panel[panels.of(text)][at] = text
    for panel, texts in by_panel.items():
        rows |= zip(texts, map(_row, documents.read(list(texts.values()), panel)), strict=True)
    return [rows[at] for at in range(len(originals))]


def batches(texts: pd.Series, panels: Panels, done: int = 0) -> Iterator[list[Row]]:
    """Yield the rows of all texts but the first `done`, a batch at a time."""
    left = texts.iloc[done:]
    for _, batch in left.groupby(left.str.len().cumsum().to_numpy() // _BATCH_CHARACTERS):
        yield _rows(batch.tolist(), panels)


def table(texts: pd.Series, rows: list[Row]) -> pd.DataFrame:
    found = pd.DataFrame(rows, columns=_COLUMNS)
    found.insert(0, "row", texts.index)
    return found


def by_group(rows: pd.DataFrame) -> pd.DataFrame:
    """Count each group's texts: all, the flagged and the unsure. The most flagged comes first."""
    judged = rows.dropna(subset="verdict")
    counts = pd.DataFrame(
        {
            "group": judged["groups"].astype(str).replace("", NO_GROUP).str.split(", "),
            "texts": 1,
            "flagged": judged["flagged_sentences"] != "",
            "unsure": judged["verdict"] == UNSURE,
        }
    )
    totals = counts.explode("group").groupby("group", as_index=False).sum()
    return totals.sort_values(["flagged", "texts"], ascending=False, kind="stable")


def surest(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the flagged texts' rows, sentences and cues."""
    flagged = rows[rows["flagged_sentences"].fillna("") != ""]
    shown = flagged.sort_values("probability", ascending=False)[
        ["row", "flagged_sentences", "cues"]
    ]
    return shown.rename(columns={"flagged_sentences": "flagged"})


def totals(rows: pd.DataFrame) -> dict[str, int]:
    return {
        "rows": len(rows),
        "flagged": int(rows["flagged_sentences"].fillna("").ne("").sum()),
        "unsure": int(rows["verdict"].eq(UNSURE).sum()),
        "notes": int(rows["note"].ne("").sum()),
    }


class Progress:
    """The rows that are done, kept beside the output until it is written."""

    def __init__(self, out: Path, texts: pd.Series, panels: Panels) -> None:
        self._path = out.with_name(f"{out.name}.partial")
        self._request = digest([texts.tolist(), panels.run_ids])
        self.rows: list[Row] = []
        # A stop may leave half a line, and another request's lines are of no use.
        with suppress(OSError, ValueError):
            for line in self._path.read_text(encoding="utf-8").splitlines():
                request, rows = json.loads(line)
                self.rows += rows if request == self._request else []
        self._write(self.rows, "w")

    def add(self, rows: list[Row]) -> None:
        self.rows += rows
        self._write(rows, "a")

    def _write(self, rows: list[Row], mode: str) -> None:
        try:
            with self._path.open(mode, encoding="utf-8") as file:
                print(json.dumps([self._request, rows]), file=file)
        except OSError as error:
            raise UserError(
                f"Could not write {self._path} ({error.strerror}). Give another file."
            ) from error

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
