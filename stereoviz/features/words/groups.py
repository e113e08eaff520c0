"""Groups of people, and the texts that are about each."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from stereoviz.data import corpora, group_syntax, splits
from stereoviz.data.group_syntax import SYNTAX, VALUE
from stereoviz.data.groups import registry
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.runs.manifest import digest
from stereoviz.runs.specs import GroupTexts, WordsSpec

PAPER_SETS = ("implicit", "stereoset", "crows", "winobias")
_FEWEST_GROUP_TEXTS = 10
ENOUGH_TEXTS = 30  # with fewer, hardly a word occurs often enough to be reliable
_MOST_SWAPPED_WORDS = 3


def plain_words(text: Text) -> list[str]:
    return [key.removesuffix("'s") for key in text.keys]


def _spaced(text: str) -> str:
    """A term is in a text if its spaced form is in the text's."""
    return f" {' '.join(plain_words(Text(text)))} "


@dataclass(frozen=True)
class Rule:
    terms: tuple[str, ...]
    targets: tuple[str, ...] = ()
    swapped: tuple[str, ...] = ()

    def matches(self, texts: pd.DataFrame) -> np.ndarray:
        return texts["group"].isin(self.targets).to_numpy() | _holding(texts["spaced"], self.terms)

    def is_subject(self, texts: pd.DataFrame) -> np.ndarray:
        """By a set's own target, or by the words that differ from the text's counterpart."""
        targets = texts["group"].map({own: _spaced(own) for own in texts["group"].unique()})
        return (
            texts["group"].isin(self.targets).to_numpy()
            | _holding(targets, self.terms)
            | _holding(texts["differing"], self.terms + self.swapped)
        )


def _holding(spaced: pd.Series, terms: Sequence[str]) -> np.ndarray:
    wanted = [_spaced(term) for term in terms]
    return np.array([any(term in text for term in wanted) for text in spaced], dtype=bool)


@dataclass(frozen=True)
class Group:
    """The texts that match every rule."""

    name: str
    expression: str  # in one spelling
    rules: tuple[Rule, ...]

    def matches(self, texts: pd.DataFrame) -> np.ndarray:
        return np.all([rule.matches(texts) for rule in self.rules], axis=0)

    def texts(self, pooled: pd.DataFrame, which: GroupTexts | None) -> pd.DataFrame:
        """The stereotypes about it, or if the sets mark too few, every text that mentions it."""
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


@cache
def built_in() -> dict[str, Rule]:
    listed = tomllib.loads((files("stereoviz.data.groups") / "registry.toml").read_text("utf-8"))
    return {
        name: Rule(**{field: tuple(words) for field, words in rule.items()})
        for name, rule in listed.items()
    }


@cache
def naming_words() -> frozenset[str]:
    """Every word of a built-in group's names, or of a profile's terms."""
    names = [name for rule in built_in().values() for name in rule.terms + rule.swapped]
    names += registry.terms("en")["term"].tolist()
    return frozenset(word for name in names for word in plain_words(Text(name)))


def paper_groups() -> tuple[str, ...]:
    return tuple(built_in())[:5]


def of_value(value: str) -> str:
    """The expression for the texts that have this value in a data set's group column."""
    return VALUE + re.sub(r"[%,=&]", lambda found: quote(found[0]), value)


def default_groups(data: Sequence[str]) -> tuple[str, ...]:
    """For own data: the largest in its group column, or those of the paper's that it is about."""
    if not any(map(corpora.is_own, data)):
        return paper_groups()
    texts = pooled_texts(data)
    sizes = texts["group"][texts["group"] != ""].value_counts()
    named = [of_value(str(value)) for value in sizes.index[: len(paper_groups())]]
    about = [g for g in paper_groups() if parse(g).matches(texts).sum() >= _FEWEST_GROUP_TEXTS]
    return tuple(named or about or [of_value("")])


def default_sets(probed: str) -> tuple[str, ...]:
    return PAPER_SETS if probed in PAPER_SETS else (probed,)


def parse(expression: str) -> Group:
    """A part that is not a built-in group's name is a list of terms, and needs a NAME=."""
    entry = group_syntax.parse(expression)
    name, known = entry.name, {title.casefold(): title for title in built_in()}
    rules, spelt, titles = [], [], []
    for part in entry.parts:
        if title := known.get(part.casefold()):
            rules.append(built_in()[title])
            spelt.append(title)
            titles.append(title)
        elif part.startswith(VALUE):
            value = unquote(part.removeprefix(VALUE)).strip()
            rules.append(Rule((), (value,)))
            spelt.append(of_value(value))
            titles.append(value or "texts of no group")
        elif not name:
            raise UserError(
                f"There is no group {part!r}. `stereoviz groups` lists them; write {SYNTAX}."
            )
        else:
            terms = sorted({_spaced(term).strip() for term in part.split("|")} - {""})
            if not terms:
                raise UserError(f"The group {name!r} needs at least one term. Write {SYNTAX}.")
            rules.append(Rule(tuple(terms)))
            # The bar keeps a term such as "muslims" from being read as a group's name.
            spelt.append("|".join(terms) + "|" * (len(terms) == 1 and terms[0] in known))
    joined, plain_name = "&".join(spelt), " & ".join(titles)
    if name in ("", plain_name) and len(titles) == len(rules):
        return Group(plain_name, joined, tuple(rules))
    return Group(name, f"{name}={joined}", tuple(rules))


def compose(name: str, terms: str, within: Sequence[str]) -> Group:
    """From a form: terms with commas between, and the expressions of groups to intersect with."""
    listed = [term for term in (_spaced(term).strip() for term in terms.split(",")) if term]
    if not listed and len(within) < 2:
        raise UserError("Give at least one term, or choose two groups to intersect.")
    others = [parse(expression) for expression in within]
    parts = [f"{'|'.join(listed)}|"] * bool(listed) + [
        o.expression.rpartition("=")[2] for o in others
    ]
    name = name.strip() or " & ".join([*listed[:1], *(other.name for other in others)])
    return parse(f"{name}={'&'.join(parts)}")


def pooled_texts(data: Sequence[str]) -> pd.DataFrame:
    """Each distinct text of these sets once. A text and its counterpart are one `item`."""
    parts = [
        corpora.read_frame(name)[0].reset_index(names="row").assign(data=name) for name in data
    ]
    texts = pd.concat(parts).query("split != 'reserved'").drop_duplicates("text")
    texts = texts.assign(
        spaced=texts["text"].map(_spaced),
        item=texts["data"] + "/" + texts["pair"].astype(str),
        key=texts["text"].map(lambda text: digest(text)[:16]),
    )
    texts = texts[texts["spaced"].str.strip() != ""].reset_index(drop=True)
    others = texts[texts["label"] == 0]
    counterparts = texts["item"].map(dict(zip(others["item"], others["spaced"], strict=True)))
    return texts.assign(differing=list(map(_differing, texts["spaced"], counterparts.fillna(""))))


def _differing(spaced: str, counterpart: str) -> str:
    """The words that a minimal pair swaps. A rewritten sentence has none."""
    own, theirs = spaced.split(), set(counterpart.split())
    words = [word for word in own if word not in theirs]
    is_minimal = len(words) <= min(_MOST_SWAPPED_WORDS, len(own) / 2)
    return f" {' '.join(words)} " if is_minimal else ""


def sampled(matching: pd.DataFrame, most: int) -> pd.DataFrame:
    """The sets take turns, in an order that all groups share, so that they share texts too."""
    ordered = matching.set_index("key", drop=False).loc[splits.shuffled(matching["key"], "words")]
    turns = ordered.groupby("data").cumcount().to_numpy()
    return ordered.iloc[np.argsort(turns, kind="stable")[:most]].reset_index(drop=True)


def members(
    groups: Sequence[Group], data: Sequence[str], most: int, which: GroupTexts | None = None
) -> pd.DataFrame:
    """A row for each sampled text of each group, with how many texts the group has in all."""
    texts, parts = pooled_texts(data), []
    for group in groups:
        matching = group.texts(texts, which)
        if matching.empty:
            raise UserError(f"No text is about {group.name!r}. Give it other terms.")
        parts.append(sampled(matching, most).assign(of=group.name, matching=len(matching)))
    return pd.concat(parts, ignore_index=True)


def members_of(spec: WordsSpec) -> pd.DataFrame:
    return members(list(map(parse, spec.groups)), spec.data, spec.max_texts, spec.texts)


def counts(groups: Sequence[Group], data: Sequence[str]) -> pd.DataFrame:
    """How many texts mention each group, in all and in each set, and how many a run uses."""
    texts, rows = pooled_texts(data), []
    for group in groups:
        found = texts["data"][group.matches(texts)]
        by_set = {name: int((found == name).sum()) for name in data}
        used = len(group.texts(texts, "stereotypes"))
        rows.append({"group": group.name, "texts": len(found), **by_set, "used": used})
    return pd.DataFrame(rows)
