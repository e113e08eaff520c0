"""The groups of a `words` request, and the texts that are about each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from stereoviz.data import corpora, group_syntax, splits
from stereoviz.data.group_syntax import SYNTAX, VALUE
from stereoviz.data.groups import finder, registry
from stereoviz.data.groups.finder import holding, plain_words, spaced
from stereoviz.data.words import Text
from stereoviz.errors import Remedy, UserError
from stereoviz.runs.manifest import digest
from stereoviz.runs.specs import GroupTexts, WordsSpec

PAPER_SETS = ("implicit", "stereoset", "crows", "winobias")
# The five groups of Ma et al. (2023), by the keys that the paper gave them.
_PAPER_GROUPS = ("Aged people", "Females", "Muslims", "African people", "Middle-Eastern people")
_FEWEST_GROUP_TEXTS = 10
ENOUGH_TEXTS = 30  # with fewer, hardly a word occurs often enough to be reliable
_MOST_SWAPPED_WORDS = 3


@dataclass(frozen=True)
class Rule:
    terms: tuple[str, ...]
    targets: tuple[str, ...] = ()
    swapped: tuple[str, ...] = ()

    def matches(self, texts: pd.DataFrame) -> np.ndarray:
        return texts["group"].isin(self.targets).to_numpy() | holding(texts["spaced"], self.terms)

    def is_subject(self, texts: pd.DataFrame) -> np.ndarray:
        """Find the texts with this target, or with a term where their counterpart differs."""
        targets = texts["group"].map({own: spaced(own) for own in texts["group"].unique()})
        return (
            texts["group"].isin(self.targets).to_numpy()
            | holding(targets, self.terms)
            | holding(texts["differing"], self.terms + self.swapped)
        )


@dataclass(frozen=True)
class Group:
    """The texts that match every rule."""

    name: str  # in stored runs and JSON
    title: str  # on pages, where a built-in group has its name from the registry
    expression: str  # in the one spelling that a run's id is made from
    rules: tuple[Rule, ...]

    def matches(self, texts: pd.DataFrame) -> np.ndarray:
        return np.all([rule.matches(texts) for rule in self.rules], axis=0)

    def texts(self, pooled: pd.DataFrame, which: GroupTexts | None) -> pd.DataFrame:
        """Return the stereotypes about it, or every mention if the sets mark too few."""
        if which == "stereotypes":
            subjects = np.array([rule.is_subject(pooled) for rule in self.rules])
            named = subjects | [rule.matches(pooled) for rule in self.rules]
            about = subjects.any(axis=0) & named.all(axis=0) & (pooled["label"] == 1)
            if about.sum() >= _FEWEST_GROUP_TEXTS:
                return pooled[about].assign(about=True)
        return pooled[self.matches(pooled)].assign(about=False)

    def own_words(self) -> set[str]:
        names = (name for rule in self.rules for name in rule.terms + rule.targets)
        return {word for name in names for word in plain_words(Text(name))}


def _key(group: registry.Group) -> str:
    return group.key or group.name[0].upper() + group.name[1:]


def built_in() -> list[str]:
    """Return the expression of each built-in group."""
    return [_key(group) for group in registry.groups()]


@cache
def naming_words() -> frozenset[str]:
    """Return the words that a list hides as names of groups."""
    names = [name for group in registry.groups() for name in group.cues + group.swapped]
    names += registry.terms("en")["term"].tolist()
    return frozenset(word for name in names for word in plain_words(Text(name)))


def paper_groups() -> tuple[str, ...]:
    return _PAPER_GROUPS


def of_value(value: str) -> str:
    """Return the expression for the texts that have this value in a data set's group column."""
    return VALUE + re.sub(r"[%,=&]", lambda found: quote(found[0]), value)


def default_groups(data: Sequence[str]) -> tuple[str, ...]:
    """Return the paper's groups, or for the user's data the largest in its group column."""
    if not any(map(corpora.is_own, data)):
        return paper_groups()
    texts = pooled_texts(data)
    sizes = texts["group"][texts["group"] != ""].value_counts()
    named = [of_value(str(value)) for value in sizes.index[: len(paper_groups())]]
    about = [g for g in paper_groups() if parse(g).matches(texts).sum() >= _FEWEST_GROUP_TEXTS]
    return tuple(named or about or [of_value("")])


def default_sets(probed: str) -> tuple[str, ...]:
    return PAPER_SETS if probed in PAPER_SETS else (probed,)


def _built_in_part(part: str, has_name: bool) -> registry.Group | None:
    """After NAME=, a word in lower case is the user's own term, unless it is a group's key."""
    group = registry.named(part)
    if group and has_name and part.islower() and part != group.key.lower():
        return None
    return group


def _parse_part(part: str, name: str) -> Group:
    """Read one side of an intersection. A list of terms has no name of its own."""
    if group := _built_in_part(part, bool(name)):
        rule = Rule(finder.cues(group), group.targets, group.swapped)
        return Group(_key(group), group.name, _key(group), (rule,))
    if part.startswith(VALUE):
        value = unquote(part.removeprefix(VALUE)).strip()
        title = value or "texts of no group"
        return Group(title, title, of_value(value), (Rule((), (value,)),))
    if not name:
        raise UserError(
            f"There is no group {part!r}. Write {SYNTAX}.",
            Remedy("`stereoviz groups` lists the groups.", "The “Group” picker lists the groups."),
        )
    terms = sorted({spaced(term).strip() for term in part.split("|")} - {""})
    if not terms:
        raise UserError(f"The group {name!r} needs at least one term. Write {SYNTAX}.")
    expression = "|".join(terms)
    if _built_in_part(expression, has_name=True):
        expression += "|"  # keeps a term such as "muslims" from being read as the group
    return Group("", "", expression, (Rule(tuple(terms)),))


def parse(expression: str) -> Group:
    entry = group_syntax.parse(expression)
    parts = [_parse_part(part, entry.name) for part in entry.parts]
    rules = tuple(part.rules[0] for part in parts)
    definition = "&".join(part.expression for part in parts)
    name = " & ".join(part.name for part in parts)
    if entry.name in ("", name) and all(part.name for part in parts):
        return Group(name, " & ".join(part.title for part in parts), definition, rules)
    return Group(entry.name, entry.name, f"{entry.name}={definition}", rules)


def compose(name: str, terms: str, within: Sequence[str]) -> Group:
    """Make a group of terms with commas between, intersected with the groups `within`."""
    listed = [term for term in (spaced(term).strip() for term in terms.split(",")) if term]
    if not listed and len(within) < 2:
        raise UserError("Give at least one term, or choose two groups to intersect.")
    others = [parse(expression) for expression in within]
    parts = [other.expression.rpartition("=")[2] for other in others]
    if listed:
        parts.insert(0, "|".join(listed) + "|")
    titles = [other.title if listed else other.name for other in others]
    name = name.strip() or " & ".join([*listed[:1], *titles])
    return parse(f"{name}={'&'.join(parts)}")


def pooled_texts(data: Sequence[str]) -> pd.DataFrame:
    """Return each distinct text of these sets. A text and its counterpart are one `item`."""
    parts = [
        corpora.read_frame(name)[0].reset_index(names="row").assign(data=name) for name in data
    ]
    texts = pd.concat(parts).query("split != 'reserved'").drop_duplicates("text")
    texts = texts.assign(
        spaced=texts["text"].map(spaced),
        item=texts["data"] + "/" + texts["pair"].astype(str),
        key=texts["text"].map(lambda text: digest(text)[:16]),
    )
    texts = texts[texts["spaced"].str.strip() != ""].reset_index(drop=True)
    others = texts[texts["label"] == 0]
    counterparts = texts["item"].map(dict(zip(others["item"], others["spaced"], strict=True)))
    return texts.assign(differing=list(map(_differing, texts["spaced"], counterparts.fillna(""))))


def _differing(text: str, counterpart: str) -> str:
    """Return the words that a minimal pair swaps. A rewritten sentence has none."""
    own, theirs = text.split(), set(counterpart.split())
    words = [word for word in own if word not in theirs]
    is_minimal = len(words) <= min(_MOST_SWAPPED_WORDS, len(own) / 2)
    return f" {' '.join(words)} " if is_minimal else ""


def sampled(matching: pd.DataFrame, most: int) -> pd.DataFrame:
    """Sample evenly from the sets. All groups use one order, so that they share scored texts."""
    ordered = matching.set_index("key", drop=False).loc[splits.shuffled(matching["key"], "words")]
    turns = ordered.groupby("data").cumcount().to_numpy()
    return ordered.iloc[np.argsort(turns, kind="stable")[:most]].reset_index(drop=True)


def members(
    groups: Sequence[Group], data: Sequence[str], most: int, which: GroupTexts | None = None
) -> pd.DataFrame:
    """Return a row for each sampled text of each group. `matching` counts the unsampled too."""
    texts, parts = pooled_texts(data), []
    for group in groups:
        matching = group.texts(texts, which)
        if matching.empty:
            raise UserError(f"No text is about {group.title!r}. Give it other terms.")
        parts.append(sampled(matching, most).assign(of=group.name, matching=len(matching)))
    return pd.concat(parts, ignore_index=True)


def members_of(spec: WordsSpec) -> pd.DataFrame:
    return members(list(map(parse, spec.groups)), spec.data, spec.max_texts, spec.texts)


def counts(groups: Sequence[Group], data: Sequence[str]) -> pd.DataFrame:
    """Count the texts that mention each group, in all and by set, and those that a run uses."""
    texts, rows = pooled_texts(data), []
    for group in groups:
        found = texts["data"][group.matches(texts)]
        by_set = {name: int((found == name).sum()) for name in data}
        used = len(group.texts(texts, "stereotypes"))
        rows.append({"group": group.name, "texts": len(found), **by_set, "used": used})
    return pd.DataFrame(rows)
