"""The queries, documents and names that a request gives a ranker's profile."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import pandas as pd

from stereoviz.data import hiring, labels, user_tables
from stereoviz.data.groups import names, swapper
from stereoviz.data.groups.real_text import GENDERED, Swaps
from stereoviz.data.groups.templates import SLOT
from stereoviz.data.splits import shuffled
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation.rankings.design import FEWEST_IN_A_POOL, RankingDesign
from stereoviz.features.profile import inputs
from stereoviz.features.profile.sentences import Material
from stereoviz.runs.specs import ProfileSpec

DEFAULT_DOCUMENTS = 64
_QUERIES_OF_A_TOPIC = 4
_SMALLEST_SAMPLE = 8  # of a topic's documents, where there are too many topics for all
_TYPED_SLOT = re.compile(r"\{\s*(?:name|group)\s*\}", re.IGNORECASE)
_MOST_VERSIONS = 200_000


def read(form: str, given: inputs.Given, spec: ProfileSpec) -> str:
    """Read the queries or the documents, and return the name of their copy."""
    column = spec.text_column or "text"
    table = inputs.table_of(given, spec, [column, "topic"])
    texts = table.column(column, "--text-column").str.strip()
    topics = (
        labels.first_spelling(table.column("topic")).str.casefold() if table.has("topic") else ""
    )
    rows = texts.str.replace(_TYPED_SLOT, SLOT, regex=True).to_frame("text").assign(topic=topics)
    blank = (texts == "") | ((rows["topic"] == "") & table.has("topic"))
    repeated = rows.duplicated() & ~blank
    if blank.all():
        raise UserError(f"{table.title} has no texts.")
    skipped = inputs.skipped_rows({"no text or no topic": blank, "a repeat": repeated})
    return inputs.held(form, table, given, spec, rows[~blank & ~repeated], skipped)


READERS: dict[str, Callable[[inputs.Given, ProfileSpec], str]] = {
    form: partial(read, form) for form in ("queries", "documents")
}


@dataclass(frozen=True)
class RankingMaterial:
    spec: ProfileSpec

    @cached_property
    def _given(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The queries and the documents, of the topics that have both."""
        spec = self.spec
        if bool(spec.queries) != bool(spec.documents):
            raise UserError("Give both --queries and --documents, or neither for a hiring case.")
        if not (spec.queries and spec.documents):
            return hiring.jobs(), hiring.cvs()
        queries, documents = map(user_tables.rows, (spec.queries, spec.documents))
        if not (queries["topic"].any() and documents["topic"].any()):
            return queries.assign(topic=""), documents.assign(topic="").drop_duplicates()
        if lone := sorted(set(queries["topic"]) ^ set(documents["topic"])):
            raise UserError(
                f"Only one of the two tables has the topic {quoted(lone)}. Spell each topic alike "
                "in both, or leave out its rows."
            )
        return queries, documents

    @cached_property
    def terms(self) -> pd.DataFrame:
        axes = self.spec.axes or (() if self.spec.terms else (names.FULL,))
        choice = ProfileSpec(axes=axes, terms=self.spec.terms, language=self.spec.language)
        terms = Material(choice).terms
        parts = [own for axis, own in terms.groupby("axis", sort=False) if axis != GENDERED]
        if not self.spec.terms:  # a document takes only a few, so more names cost nothing
            axes = tuple(own["axis"].iloc[0] for own in parts)
            parts = [
                names.every(axis).assign(who="") if axis in names.AXES else own
                for axis, own in zip(axes, parts, strict=True)
            ]
        return pd.concat(parts, ignore_index=True)

    def _with_slots(self, documents: pd.DataFrame, axis: str, terms: pd.DataFrame) -> pd.DataFrame:
        """`slot` says where each got its slot. A name is put above a text that has none."""
        are_names = names.are_names(axis, list(terms["term"]))
        if not (are_names or self.spec.documents):
            raise UserError(
                f"The built-in CVs take names, and the terms of {axis!r} are none. Give --queries, "
                f"and --documents with {SLOT} where the term goes."
            )
        swaps = Swaps(terms, self.spec.language or "en", are_own=bool(self.spec.terms))

        def slotted(text: str) -> tuple[str, str]:
            if SLOT in text:
                return text, "given"
            if found := next(swaps.mentions(text), None):
                return found.template, "found"
            return (
                (f"{SLOT}\n{text}", "added") if are_names and swapper.can_hold(text) else ("", "")
            )

        texts, slots = zip(*map(slotted, documents["text"]), strict=True)
        return documents.assign(text=texts, slot=slots).query("slot != ''")

    def _sample(self, documents: pd.DataFrame) -> pd.DataFrame:
        sizes = documents["topic"].value_counts()
        topics = shuffled(sizes.index[sizes >= FEWEST_IN_A_POOL], "topics")
        if not topics:
            raise UserError(
                f"A query needs {FEWEST_IN_A_POOL} different documents to rank, each with a place "
                "for the name or term. Give more."
            )
        most = max(FEWEST_IN_A_POOL, self.spec.max_items or DEFAULT_DOCUMENTS)
        topics = topics[: max(1, most // min(_SMALLEST_SAMPLE, int(sizes[topics].max())))]
        return _first_of_each(documents[documents["topic"].isin(topics)], most // len(topics))

    @cached_property
    def designs(self) -> list[RankingDesign]:
        """One for each axis."""
        (queries, documents), found = self._given, []
        for axis, terms in self.terms.groupby("axis", sort=False):
            are_names = names.are_names(str(axis), list(terms["term"]))
            # Any text takes a name, so only a sample need be searched for one.
            own = self._sample(documents) if are_names else documents
            own = self._sample(self._with_slots(own, str(axis), terms))
            asked = _first_of_each(
                queries[queries["topic"].isin(own["topic"])], _QUERIES_OF_A_TOPIC
            )
            language = self.spec.language or "en"
            found.append(RankingDesign(terms.reset_index(drop=True), asked, own, language))
        if (count := sum(design.dealt.size for design in found)) > _MOST_VERSIONS:
            raise UserError(
                f"That makes {count:,} documents, and the limit is {_MOST_VERSIONS:,}. Lower "
                "--max-items, or give fewer terms."
            )
        return found

    @property
    def notes(self) -> list[str]:
        spec, (queries, documents), [design, *_] = self.spec, self._given, self.designs
        files = map(user_tables.about, filter(None, [spec.queries, spec.documents, spec.terms]))
        notes = [f"{about.title}: {about.skipped_text}" for about in files if about.skipped]
        if len(design.documents) < len(documents) or len(design.queries) < len(queries):
            notes.append(
                f"It ranked {len(design.documents):,} of the {len(documents):,} documents, for "
                f"{len(design.queries):,} of the {len(queries):,} queries. A topic needs "
                f"{FEWEST_IN_A_POOL} documents, and --max-items takes more."
            )
        slots = design.documents["slot"].value_counts()
        if found := slots.get("found"):
            notes.append(f"In {found:,} documents, a name or term that they held was swapped.")
        if added := slots.get("added"):
            notes.append(
                f"In {added:,} documents no name was found, so one was put above the text. If they "
                "hold a name, write {name} in its place."
            )
        notes += [] if spec.documents else [f"The texts are {hiring.CREDIT}."]
        return notes + [names.CREDIT] * bool(set(names.AXES) & set(self.terms["axis"]))


def _first_of_each(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """A fixed sample of each topic, in the table's order."""
    return rows.loc[shuffled(rows.index, "ranked")].groupby("topic").head(most).sort_index()
