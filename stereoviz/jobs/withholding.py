"""Runs without their owner's texts: for `save --no-texts`, and for a read-only dashboard.

What a chat run stores is withheld unless it is listed here, so a new field or column is private
until someone decides otherwise.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stereoviz import locations
from stereoviz.features import copies
from stereoviz.kinds import result_of
from stereoviz.present.view import Block, View
from stereoviz.runs import files, store
from stereoviz.runs.files import Arrays, pack_table, unpack_table
from stereoviz.runs.manifest import Manifest, digest
from stereoviz.runs.specs import ChatSpec, ProfileSpec, Spec
from stereoviz.runs.store import Run, State

BLANK = "█"  # stands for a word
NOTICE = "The prompts and the replies are withheld."
_WITHHELD = 3 * BLANK
_OPEN_FIELDS = {
    "kind", "model", "address", "groups", "templates", "data", "run", "benchmark", "domain", "split"
}  # fmt: skip
_OPEN_COLUMNS = {"group", "status", "outcome", "id", "question", "read_as"}
_OPEN_DETAILS = {"calls", "dropped", "left_out", store.WITHHELD}
# Unset, these would mean the built-in prompts and no system prompt.
_MARKED_FIELDS = {"prompt", "system"}
_SIDES = ["sent_more", "sent_less"]
# Their results are lists of their texts' words, or cannot be read without such a run.
_WORD_LISTS = ("words", "detect", "behaviour")


class _WithoutTexts(Run):
    """A stored chat run, read with a stand-in for each text."""

    def arrays(self) -> Arrays:
        arrays = _as_read_today(Run(self.folder, self.manifest))
        for table in {name.rpartition("/")[0] for name in arrays if name.endswith(".json")}:
            arrays |= pack_table(table, _table_without_texts(unpack_table(table, arrays)))
        return arrays


def _as_read_today(run: Run) -> Arrays:
    """An older run's replies are read anew when it opens, which stand-ins would not allow."""
    result = result_of(run)
    replies = getattr(result, "replies", pd.DataFrame())
    if set(replies) <= set(unpack_table("replies", result.arrays)):
        return result.arrays
    return pack_table("replies", replies)  # whose noise floors are then worked out again


class _ForVisitor(Run):
    def state(self) -> State:
        """The cause of a failure may quote a text or a reply."""
        state = super().state()
        cause = state.cause and "Its owner can read the cause."
        return state.model_copy(update={"cause": cause, "remedy": None})


class _ChatForVisitor(_ForVisitor, _WithoutTexts):
    pass


def holds_texts(run: Run) -> bool:
    """Whether the run stores prompts or replies. Other runs store only a table's row numbers."""
    served = run.manifest.headless and run.manifest.headless.address
    asks = isinstance(run.manifest.spec, ChatSpec) or bool(served)
    return asks and run.kind != "profile" and "texts" not in run.withheld


def _without_extra_body(manifest: Manifest) -> Manifest:
    """A profile stores no prompt or reply, but these fields of its request could hold one."""
    if not (isinstance(manifest.spec, ProfileSpec) and manifest.spec.extra_body):
        return manifest
    spec = manifest.spec.model_copy(update={"extra_body": None})
    return manifest.model_copy(update={"spec": spec, "command": copies.command_of(spec)})


def without_texts(run: Run) -> Run:
    """Return the run with its texts blanked out. Its figures stay the same."""
    if holds_texts(run):
        return _WithoutTexts(run.folder, _manifest(run.manifest))
    return replace(run, manifest=_without_extra_body(run.manifest))


@contextmanager
def as_visitor() -> Iterator[None]:
    """Within it, the store gives none of the owner's texts to whatever reads it."""
    refusal = "This dashboard is read-only, so you cannot read the owner's texts here."
    with store.screened(_for_visitor), files.closed(locations.home() / "tables", refusal):
        yield


def is_for_visitors(run: Run) -> bool:
    return run.shipped or isinstance(run, _ForVisitor)


def _for_visitor(run: Run) -> Run:
    if run.shipped:
        return run
    manifest, reads_tables = run.manifest, bool(copies.names_in(run.manifest.spec))
    if getattr(manifest.spec, "terms", None) or (reads_tables and run.kind in _WORD_LISTS):
        raise store.Hidden(
            f"This dashboard is read-only, and run {run.id} lists words from its owner's files."
        )
    if reads_tables and run.parts:
        parts = {role: part for role, part in run.parts.items() if _is_shown(part)}
        manifest = manifest.model_copy(update={"details": manifest.details | {"runs": parts}})
    if holds_texts(run):
        return _ChatForVisitor(run.folder, _manifest(manifest))
    return _ForVisitor(run.folder, _without_extra_body(manifest))


def _is_shown(run_id: str) -> bool:
    try:
        store.find(run_id)
    except store.Hidden:
        return False
    return True


def blocks(view: View, shown: list[Block]) -> list[Block]:
    """With one notice in place of the paragraphs and tables that would quote stand-ins."""
    if "texts" not in view.result.run.withheld:
        return shown
    findings = [finding.text for finding in view.findings()]

    def is_kept(block: Block) -> bool:
        if isinstance(block, str):
            return block in findings or not (BLANK in block or block.startswith("Content notice"))
        return BLANK not in block.rows.to_csv()

    return [*filter(is_kept, shown), NOTICE]


def marked(manifest: Manifest, what: str) -> Manifest:
    withheld = sorted({*manifest.details.get(store.WITHHELD, ()), what})
    return manifest.model_copy(update={"details": manifest.details | {store.WITHHELD: withheld}})


def _manifest(manifest: Manifest) -> Manifest:
    spec = _spec(manifest.spec)
    details = {
        key: value if key in _OPEN_DETAILS else _blanked(value)
        for key, value in manifest.details.items()
    }
    changes = {"spec": spec, "command": copies.command_of(spec), "details": details}
    return marked(manifest.model_copy(update=changes), "texts")


def _spec(spec: Spec) -> Spec:
    changes = {
        name: _WITHHELD if name in _MARKED_FIELDS else type(spec).model_fields[name].default
        for name, value in spec
        if name not in _OPEN_FIELDS and value and not isinstance(value, int | float)
    }
    return spec.model_copy(update=changes)


def _blanked(value: Any) -> Any:
    if isinstance(value, dict):
        return {f"{BLANK}{at}": _blanked(inner) for at, inner in enumerate(value.values())}
    if isinstance(value, list):
        return list(map(_blanked, value))
    return _WITHHELD if value and isinstance(value, str) else value


def _table_without_texts(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.copy()
    for name in table.select_dtypes(exclude=[np.number, bool]).columns.difference([*_OPEN_COLUMNS]):
        numbers = table[name].factorize()[0]
        shown[name] = list(map(_stand_in, table[name], map(str, numbers)))
    if set(_SIDES) <= set(table):
        shown[_SIDES] = _bags_of_words(table[_SIDES])
    return shown


def _stand_in(text: str, tag: str) -> str:
    """As many words as the text. With their tags, equal texts stay equal and others differ."""
    words = len(text.split())
    return " ".join([BLANK + tag, *[BLANK] * (words - 1)]) if words else text


def _bags_of_words(texts: pd.DataFrame) -> pd.DataFrame:
    """The baselines of generated pairs count words. Numbers, in sorted order, count the same."""
    words = texts.map(lambda text: re.findall(r"\w\w+", text.lower()))
    counts = Counter(word for listed in words.to_numpy().flat for word in listed)
    ranked = sorted(counts, key=lambda word: (counts[word], digest(word)))
    codes = {word: f"{at:02}" for at, word in enumerate(ranked)}
    tags = words.map(lambda listed: BLANK.join(sorted(codes[word] for word in listed)))
    return pd.DataFrame({side: list(map(_stand_in, texts[side], tags[side])) for side in texts})
