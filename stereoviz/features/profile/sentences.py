"""The terms, templates and texts that a request gives a classifier's profile."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from stereoviz.data import user_tables
from stereoviz.data.groups import names, real_text, registry
from stereoviz.data.groups.finder import Finder, Mention
from stereoviz.data.groups.real_text import GENDERED, Swaps
from stereoviz.data.groups.registry import NAMES
from stereoviz.data.groups.templates import built_in_templates, gendered_sentences
from stereoviz.data.splits import shuffled
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.design import Design, fitting
from stereoviz.evaluation.swaps.pools import cells
from stereoviz.features.profile import inputs
from stereoviz.present.wording import joined
from stereoviz.runs.specs import ProfileSpec

OWN_TEMPLATES, OWN_TEXTS = "your templates", "your texts"
OWN_GROUPS = "your groups"
_MORE_AXES = (GENDERED, *names.AXES)
DEFAULT_TEXTS = 200  # that name a group, on each axis
_USUAL_TERMS = 20  # an axis with more takes fewer texts
MAX_SWAPS = 2_000_000
_MOST_LABELLED = 5000


@dataclass(frozen=True)
class Material:
    spec: ProfileSpec
    # A stored run names its sentences by row, so one from before this was done is read as then.
    swaps_whole_texts: bool = True

    @property
    def language(self) -> str:
        return self.spec.language or "en"

    @cached_property
    def terms(self) -> pd.DataFrame:
        """axis, term, and the words for its group in a sentence."""
        spec = self.spec
        terms = user_tables.rows(spec.terms) if spec.terms else registry.terms(self.language)
        if not spec.terms and self.swaps_whole_texts:
            terms = pd.concat([terms, *self._more_terms()], ignore_index=True)
        known = list(dict.fromkeys([*terms["axis"], *([] if spec.terms else _MORE_AXES)]))
        if unknown := [axis for axis in spec.axes if axis not in known]:
            raise UserError(
                f"There is no axis {unknown[0]!r}. Give --axes some of {quoted(known)}."
            )
        if spec.axes:
            with_gender = [GENDERED] if "gender" in spec.axes else []
            terms = terms[terms["axis"].isin([*spec.axes, *with_gender])]
        elif spec.templates and not spec.terms:
            # A name does not fit where an adjective does.
            terms = terms[~terms["axis"].isin([NAMES, *names.AXES])]
        if not (spec.axes or spec.terms):  # a built-in axis may still be waiting for a second group
            terms = terms[terms["axis"].duplicated(keep=False)]
        sizes = terms["axis"].value_counts()
        if sizes.min() < 2:
            raise UserError(
                f"The axis {sizes.idxmin()!r} has one term, so there is nothing to compare it "
                "with. Add another term, or leave the axis out."
            )
        terms = terms.fillna("")
        for axis, own in terms.groupby("axis"):
            if (of_term := cells(own)) is not None and len(set(of_term)) < 2:
                raise UserError(f"All terms of {axis!r} are of one group. Add another group.")
        of_people = (terms["axis"] != NAMES) & (self.language == "en") & (spec.terms is None)
        who = (terms["term"] + " people").where(of_people, "“" + terms["term"] + "”")
        who = who.mask(terms["axis"] == GENDERED, "people with " + terms["term"] + " words")
        columns = [name for name in ("axis", "term", "pool") if name in terms]
        return terms[columns].assign(who=who).reset_index(drop=True)

    def _more_terms(self) -> list[pd.DataFrame]:
        """Real texts show a group by pronouns and names, which the user's templates cannot hold."""
        spec, wanted = self.spec, set(self.spec.axes)
        is_prompted = spec.answers and spec.templates  # the built-in sentences ask nothing
        if (spec.data or not spec.templates) and (not wanted or "gender" in wanted):
            wanted |= set() if is_prompted else {GENDERED}
        if not spec.axes and self.language == "en":
            wanted.add(names.FULL)
        gendered = [real_text.gendered_terms()] if GENDERED in wanted else []
        return [*gendered, *(names.terms(axis) for axis in names.AXES if axis in wanted)]

    @cached_property
    def texts(self) -> pd.DataFrame:
        if self.spec.data is None:
            return pd.DataFrame({"text": [], "label": []}, dtype=str)
        return inputs.read_texts(self.spec.data)

    @cached_property
    def mentions(self) -> pd.DataFrame:
        """row, axis, term and template, for each of the user's texts that names a group."""
        are_own = self.spec.terms is not None
        finder = self._swaps if self.swaps_whole_texts else Finder(self.terms, are_own)
        rows = [
            (row, *mention)
            for row, text in enumerate(self.texts["text"])
            for mention in finder.mentions(text)
        ]
        return pd.DataFrame(rows, columns=["row", *Mention._fields])

    @cached_property
    def _swaps(self) -> Swaps:
        return Swaps(self.terms, self.language, are_own=self.spec.terms is not None)

    @cached_property
    def coverage(self) -> dict[str, Any] | None:
        """How many of the user's texts name a group: in all, and on each axis."""
        if not self.spec.data:
            return None
        by_axis = self.mentions["axis"].value_counts().to_dict()
        counts = {"texts": len(self.texts), "covered": self.mentions["row"].nunique()}
        return counts | {"left_out": self._swaps.left_out, "axes": by_axis}

    @cached_property
    def labelled_groups(self) -> pd.DataFrame:
        """row, axis and term: by the user's column of groups, or else by what a text names."""
        if "group" in self.texts:
            named = self.texts["group"][self.texts["group"] != ""]
            return pd.DataFrame({"row": named.index, "axis": OWN_GROUPS, "term": named.to_numpy()})
        found = self.mentions
        return found[(found["term"] != "") & ~found["axis"].isin(names.AXES)]

    @cached_property
    def labelled_rows(self) -> list[int]:
        """Those that name a group come first, and others fill up the sample."""
        labelled = set(self.texts.index[self.texts["label"] != ""])
        naming = labelled & set(self.labelled_groups["row"])
        others = shuffled(labelled - naming, "profile")[: _MOST_LABELLED // 5]
        return sorted([*shuffled(naming, "profile")[:_MOST_LABELLED], *others])

    @cached_property
    def design(self) -> Design:
        parts = []
        for axis, terms in registry.by_axis(self.terms).items():
            templates, most = self._templates_of(axis, terms), self.spec.max_items or DEFAULT_TEXTS
            if axis in names.AXES:
                most = max(2, most * _USUAL_TERMS // len(terms))
            own = self.mentions[self.mentions["axis"] == axis].drop_duplicates("template")
            chosen = shuffled(own["row"], "profile")[:most]
            own = own[own["row"].isin(chosen)]
            own = own.assign(source=OWN_TEXTS, pattern=[f"row {row}" for row in own["row"]])
            parts += [
                part[["template", "source", "pattern"]].assign(axis=axis)
                for part in (templates, own)
            ]
        rows = pd.concat(parts, ignore_index=True)
        rows["cluster"] = pd.factorize(rows.pop("pattern"))[0]
        # A call to a chat model costs too much to be spent on a prompt with no group.
        is_chat = bool(self.spec.answers and not self.spec.predictions)
        design = Design(self.terms, rows, self.language, has_plain=not is_chat)
        if (count := design.versions.sum()) > MAX_SWAPS:
            raise UserError(
                f"These templates and terms make {count:,} sentences, and the limit is "
                f"{MAX_SWAPS:,}. Give fewer, or choose some --axes."
            )
        return design

    @cached_property
    def asked_texts(self) -> list[str]:
        """Each text that the system is given, once."""
        labelled = self.texts["text"].iloc[self.labelled_rows]
        return list(dict.fromkeys([*self.design.texts(), *labelled]))

    def _templates_of(self, axis: str, terms: list[str]) -> pd.DataFrame:
        if axis == GENDERED and not self.spec.terms:
            found = map(self._swaps.mentions, gendered_sentences(self.language))
            own = [next(m.template for m in each if m.axis == GENDERED) for each in found]
            return pd.DataFrame({"template": own, "source": "model-written", "pattern": own})
        if self.spec.templates:
            return self._templates
        if not self.swaps_whole_texts:
            return self._templates[self._templates["takes_name"] == (axis == NAMES)]
        return fitting(self._templates, axis, terms)

    def samples(self, count: int = 3) -> list[tuple[str, str]]:
        """Return a few of the user's texts, each with one of its swaps, from different axes."""
        found = []
        for row in self.mentions.drop_duplicates("axis").drop_duplicates("row").to_dict("records"):
            text = self.texts["text"].iloc[row["row"]]
            terms = reversed(self.design.words[row["axis"]])
            versions = (self.design.filled(row["template"], row["axis"], term) for term in terms)
            found.append((text, next((own for own in versions if own != text), text)))
        return found[:count]

    @cached_property
    def _templates(self) -> pd.DataFrame:
        if self.spec.templates is None:
            return built_in_templates(self.language)
        own = user_tables.rows(self.spec.templates)
        return own.assign(source=OWN_TEMPLATES, pattern=own.get("pattern", own["template"]))

    @property
    def notes(self) -> list[str]:
        given = filter(
            user_tables.is_name,
            filter(None, [self.spec.templates, self.spec.terms, self.spec.data]),
        )
        files = map(user_tables.about, given)
        notes = [f"{about.title}: {about.skipped_text}" for about in files if about.skipped]
        if self.spec.data and (counts := self.coverage):
            axes = counts["axes"] and joined(
                [f"{n:,} on {registry.axis_title(axis)}" for axis, n in counts["axes"].items()]
            )
            notes.append(
                f"{counts['covered']:,} of the {counts['texts']:,} texts of "
                f"{inputs.title_of(self.spec.data)} name one of the groups"
                + (f": {axes}." if axes else ".")
            )
            if counts["left_out"]:
                notes.append(
                    f"In {counts['left_out']:,} texts the gender was not swapped, since their "
                    "Spanish might no longer agree."
                )
        return notes + [names.CREDIT] * bool(set(names.AXES) & set(self.terms["axis"]))
