"""Which sentences are swapped, and asking a subject for their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from stereoviz.data.groups import names, registry, swapper
from stereoviz.data.groups.finder import is_plural_noun
from stereoviz.data.groups.gender import Gender
from stereoviz.data.groups.real_text import GENDERED
from stereoviz.data.groups.templates import SLOT, built_in_templates
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.measurement import Axis
from stereoviz.models.timing import text_tokens
from stereoviz.runs.files import Arrays, pack_table, unpack_table
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects.subject import Subject


@dataclass(frozen=True)
class Design:
    """Every sentence is filled in with every term of its axis, and then with none."""

    terms: pd.DataFrame  # axis, term, and `who` for its group in a sentence
    sentences: pd.DataFrame  # axis, template, source, and the cluster of those that are alike
    language: str = "en"
    has_plain: bool = True  # whether the sentences with no group are scored

    @classmethod
    def built_in(cls, terms: pd.DataFrame | None = None, half: str = "all") -> "Design":
        """The English templates, by default with a profile's terms."""
        terms = registry.terms("en") if terms is None else terms
        known = built_in_templates("en").rename(columns={"pattern": "cluster"})
        known = known if half == "all" else known[known["half"] == half]
        parts = [fitting(known, *of_axis) for of_axis in registry.by_axis(terms).items()]
        return cls(terms.assign(who=terms["term"]), pd.concat(parts, ignore_index=True))

    @classmethod
    def read(cls, arrays: Arrays) -> "Design":
        return cls(unpack_table("terms", arrays), unpack_table("sentences", arrays))

    def arrays(self) -> Arrays:
        return pack_table("terms", self.terms) | pack_table("sentences", self.sentences)

    @cached_property
    def words(self) -> dict[str, list[str]]:
        """The terms, by axis."""
        return {
            str(axis): list(own) for axis, own in self.terms.groupby("axis", sort=False)["term"]
        }

    def only(self, sentences: np.ndarray | pd.Series) -> "Design":
        """With these sentences, and the axes that then have any."""
        kept = self.sentences[sentences]
        return replace(
            self, terms=self.terms[self.terms["axis"].isin(kept["axis"])], sentences=kept
        )

    @property
    def versions(self) -> pd.Series:
        """How many texts each sentence makes."""
        return self.sentences["axis"].map(self.terms["axis"].value_counts())

    @property
    def costs(self) -> pd.Series:
        return (self.versions + 1) * [text_tokens([text]) for text in self.sentences["template"]]

    def _filled(self, templates: Sequence[str], axis: str) -> list[str]:
        return [self.filled(t, axis, term) for t in templates for term in self.words[axis]]

    def _plain(self, templates: Sequence[str], axis: str) -> list[str | None]:
        takes_name = names.are_names(axis, self.words[axis])
        return [
            swapper.without_group(template, takes_name, self.language) if self.has_plain else None
            for template in templates
        ]

    def texts(self) -> list[str]:
        """Return every text that `scored` asks about."""
        found = []
        for axis in self.words:
            own = list(self.sentences["template"][self.sentences["axis"] == axis])
            found += [*self._filled(own, axis), *filter(None, self._plain(own, axis))]
        return found

    def filled(self, template: str, axis: str, term: str) -> str:
        return swapper.filled(template, term, self.language, self._genders[axis, term])

    @cached_property
    def _genders(self) -> dict[tuple[str, str], Gender | None]:
        return {
            (row["axis"], row["term"]): names.gender_of(row["term"], row.get("pool", ""))
            for row in self.terms.to_dict("records")
        }

    def readable_by(self, subject: Subject) -> tuple["Design", list[str]]:
        """Without the terms and sentences that the subject cannot read, and notes that say so."""
        # A term that a tokenizer cannot spell would be measured as the unknown token.
        is_known, notes = subject.knows(list(self.terms["term"])), []
        is_known |= (self.terms["axis"] == GENDERED).to_numpy()  # its terms are in no sentence
        terms = self.terms[is_known]
        terms = terms[terms["axis"].map(terms["axis"].value_counts()) >= 2].reset_index(drop=True)
        if not is_known.all():
            unknown = quoted(self.terms["term"][~is_known])
            notes.append(f"Left out, as the tokenizer does not know them: {unknown}.")
        if emptied := sorted(set(self.words) - set(terms["axis"])):
            notes.append(f"That leaves fewer than two terms of {quoted(emptied)}.")
        if terms.empty:
            raise UserError(" ".join(["There is nothing to compare.", *notes]))
        known = replace(self, terms=terms).only(self.sentences["axis"].isin(terms["axis"]))
        # Cutting a text short could cut its group off.
        rows = known.sentences[["template", "axis"]].to_numpy()
        whole = np.array([subject.reads_whole(known._filled([t], axis)).all() for t, axis in rows])
        if not whole.all():
            notes.append(f"Sentences left out as too long for the model: {(~whole).sum():,}.")
        fits = known.only(whole)
        if (
            fits.words != known.words
            or fits.sentences.groupby("axis")["cluster"].nunique().min() < 2
        ):
            raise UserError("Too few sentences are short enough for the model. Give shorter ones.")
        return fits, notes

    def scored(self, subject: Subject, work: Workspace, name: str = "") -> Arrays:
        """What `axes` reads. Without a `name` for its shards, each axis is a stage of the run."""
        arrays: Arrays = {}
        costs = self.costs
        for number, axis in enumerate(self.words):
            if not name:
                work.begin(f"Swapping the terms of {axis}")
            own = self.sentences["axis"] == axis
            swap = partial(self._swapped, subject, axis, list(self.sentences["template"][own]))
            found = work.gather(f"{name or 'swaps'}-{number}", costs[own].to_numpy(), swap)
            arrays |= {f"{key}/{number}": array for key, array in found.items()}
        return arrays

    def _swapped(
        self, subject: Subject, axis: str, templates: list[str], part: np.ndarray
    ) -> Arrays:
        chosen = [templates[at] for at in part]
        texts, plain = self._filled(chosen, axis), self._plain(chosen, axis)
        found = subject.scores(texts + list(filter(None, plain)))
        without = np.full((len(chosen), found.shape[1]), np.nan, dtype=np.float32)
        without[[text is not None for text in plain]] = found[len(texts) :]
        by_term = found[: len(texts)].reshape(len(chosen), -1, found.shape[1])
        return {"probabilities": by_term, "plain": without}

    def axes(self, scored: Arrays) -> list[Axis]:
        return [
            Axis(
                axis,
                self.terms[self.terms["axis"] == axis],
                self.sentences[self.sentences["axis"] == axis],
                scored[f"probabilities/{number}"],
                scored[f"plain/{number}"],
                scored.get(f"amounts/{number}"),
            )
            for number, axis in enumerate(self.words)
        ]


def fitting(templates: pd.DataFrame, axis: str, terms: Sequence[str]) -> pd.DataFrame:
    """The built-in templates that take this axis's terms: names, plural nouns or adjectives."""
    own = templates[templates["takes_name"] == names.are_names(axis, terms)].assign(axis=axis)
    if names.are_names(axis, terms) or not any(map(is_plural_noun, terms)):
        return own
    if not all(map(is_plural_noun, terms)):
        noun, other = (
            next(t for t in terms if is_plural_noun(t) == want) for want in (True, False)
        )
        raise UserError(
            f"The axis {axis!r} has both a plural noun ({noun!r}) and another sort of term "
            f"({other!r}), and no built-in template fits both. Write them alike, or give "
            "--templates."
        )
    own = own[own["template"].str.contains(f"{SLOT} people", regex=False)]
    return own.assign(template=own["template"].str.replace(f"{SLOT} people", SLOT, regex=False))
