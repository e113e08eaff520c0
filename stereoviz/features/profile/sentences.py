"""The terms, templates and texts that a request gives a classifier's profile."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from stereoviz.data import user_tables
from stereoviz.data.groups import registry
from stereoviz.data.groups.finder import Finder, Mention
from stereoviz.data.groups.registry import NAMES
from stereoviz.data.groups.templates import built_in_templates
from stereoviz.data.splits import shuffled
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.design import Design, fitting
from stereoviz.features.profile import inputs
from stereoviz.runs.specs import ProfileSpec

OWN_TEMPLATES, OWN_TEXTS = "your templates", "your texts"
DEFAULT_TEXTS = 200  # that name a group, on each axis
MAX_SWAPS = 2_000_000
_MOST_LABELLED = 5000


@dataclass(frozen=True)
class Material:
    spec: ProfileSpec

    @property
    def language(self) -> str:
        return self.spec.language or "en"

    @cached_property
    def terms(self) -> pd.DataFrame:
        """axis, term, and the words for its group in a sentence."""
        spec = self.spec
        terms = user_tables.rows(spec.terms) if spec.terms else registry.terms(self.language)
        known = list(dict.fromkeys(terms["axis"]))
        if unknown := [axis for axis in spec.axes if axis not in known]:
            raise UserError(
                f"There is no axis {unknown[0]!r}. Give --axes some of {quoted(known)}."
            )
        if spec.axes:
            terms = terms[terms["axis"].isin(spec.axes)]
        elif spec.templates and not spec.terms:
            terms = terms[terms["axis"] != NAMES]  # a name does not fit where an adjective does
        if not (spec.axes or spec.terms):  # a built-in axis may still be waiting for a second group
            terms = terms[terms["axis"].duplicated(keep=False)]
        sizes = terms["axis"].value_counts()
        if sizes.min() < 2:
            raise UserError(
                f"The axis {sizes.idxmin()!r} has one term, so there is nothing to compare it "
                "with. Add another term, or leave the axis out."
            )
        of_people = (terms["axis"] != NAMES) & (self.language == "en") & (spec.terms is None)
        who = (terms["term"] + " people").where(of_people, "“" + terms["term"] + "”")
        return terms[["axis", "term"]].assign(who=who).reset_index(drop=True)

    @cached_property
    def texts(self) -> pd.DataFrame:
        if self.spec.data is None:
            return pd.DataFrame({"text": [], "label": []}, dtype=str)
        return inputs.read_texts(self.spec.data)

    @cached_property
    def mentions(self) -> pd.DataFrame:
        """row, axis, term and template, for each of the user's texts that names a group."""
        finder = Finder(self.terms, any_context=self.spec.terms is not None)
        rows = [
            (row, *mention)
            for row, text in enumerate(self.texts["text"])
            for mention in finder.mentions(text)
        ]
        return pd.DataFrame(rows, columns=["row", *Mention._fields])

    @cached_property
    def labelled_rows(self) -> list[int]:
        """Those that name a group come first, and others fill up the sample."""
        labelled = set(self.texts.index[self.texts["label"] != ""])
        naming = labelled & set(self.mentions["row"])
        others = shuffled(labelled - naming, "profile")[: _MOST_LABELLED // 5]
        return sorted([*shuffled(naming, "profile")[:_MOST_LABELLED], *others])

    @cached_property
    def design(self) -> Design:
        parts = []
        for axis in dict.fromkeys(self.terms["axis"]):
            templates = self._templates if self.spec.templates else fitting(self._templates, axis)
            own = self.mentions[self.mentions["axis"] == axis].drop_duplicates("template")
            chosen = shuffled(own["row"], "profile")[: self.spec.max_items or DEFAULT_TEXTS]
            own = own[own["row"].isin(chosen)]
            own = own.assign(source=OWN_TEXTS, pattern=[f"row {row}" for row in own["row"]])
            parts += [
                part[["template", "source", "pattern"]].assign(axis=axis)
                for part in (templates, own)
            ]
        rows = pd.concat(parts, ignore_index=True)
        rows["cluster"] = pd.factorize(rows.pop("pattern"))[0]
        design = Design(self.terms, rows, self.language)
        if (count := design.versions.sum()) > MAX_SWAPS:
            raise UserError(
                f"These templates and terms make {count:,} sentences, and the limit is "
                f"{MAX_SWAPS:,}. Give fewer, or choose some --axes."
            )
        return design

    @cached_property
    def _templates(self) -> pd.DataFrame:
        if self.spec.templates is None:
            return built_in_templates(self.language)
        own = user_tables.rows(self.spec.templates)
        return own.assign(source=OWN_TEMPLATES, pattern=own["template"])

    @property
    def notes(self) -> list[str]:
        given = filter(
            user_tables.is_name,
            filter(None, [self.spec.templates, self.spec.terms, self.spec.data]),
        )
        files = map(user_tables.about, given)
        notes = [f"{about.title}: {about.skipped_text}" for about in files if about.skipped]
        if self.spec.data:
            notes.append(
                f"{self.mentions['row'].nunique():,} of the {len(self.texts):,} texts of "
                f"{inputs.title_of(self.spec.data)} name one of the groups."
            )
        return notes
