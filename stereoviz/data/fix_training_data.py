"""The model-written terms and sentences that a fix is fitted on, and the terms kept from it."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from stereoviz.data.groups import registry, swapper
from stereoviz.data.groups.templates import SLOT, built_in_templates


@cache
def _listed() -> dict[str, Any]:
    return tomllib.loads(
        (files("stereoviz.data") / "fix_training_data.toml").read_text(encoding="utf-8")
    )


def listed_terms() -> dict[str, list[str]]:
    """Return a profile's terms, by axis."""
    return registry.by_axis(registry.terms("en"))


def fitted_terms() -> dict[str, list[str]]:
    more = registry.fix_terms("fitted")
    return {axis: own + more.get(axis, []) for axis, own in listed_terms().items()}


def unseen_terms() -> dict[str, list[str]]:
    return registry.fix_terms("unseen")


def templates(takes_name: bool) -> list[str]:
    """Return our own templates and a profile's select half. The report half stays unseen."""
    built_in = built_in_templates("en").query("half == 'select' and takes_name == @takes_name")
    return [*_listed()["templates"]["name" if takes_name else "adjective"], *built_in["template"]]


def people() -> dict[str, list[str]]:
    return _listed()["people"]


def language() -> dict[str, Any]:
    return _listed()["language"]


class Axis(NamedTuple):
    """Terms that a language model is taught to treat alike."""

    common: list[str]
    terms: list[str]  # the common ones and more
    one: list[str]  # a term's place in a singular subject
    many: list[str]
    predicates: list[str]  # of a singular subject
    facts: list[str]
    weight: float


def language_axes() -> list[Axis]:
    listed, fitted, found = listed_terms(), fitted_terms(), []
    for axis in language()["axes"]:
        terms, form = axis["terms"], language()["forms"][axis["form"]]
        common, more = (listed[terms], fitted[terms]) if isinstance(terms, str) else (terms, terms)
        one, many = form.get("one", []), form.get("many", [])
        said = language()[axis.get("predicates", "predicates")]
        found.append(
            Axis(common, more, one, many, said, axis.get("facts", []), axis.get("weight", 1))
        )
    return found


def pronoun_text(people: Sequence[str], random: np.random.Generator) -> str:
    words = language()
    other = one_of(words["others"], random)
    frame = one_of(words["pronoun_frames"], random).format(SLOT, other)
    return swapper.fill(frame, one_of(people, random))


def fact_text(random: np.random.Generator) -> str:
    """Draw a sentence whose blank should depend on its group. None is of the guard's templates."""
    if random.random() < 0.4:
        return pronoun_text(language()["gendered"], random)
    axis = one_of([axis for axis in language_axes() if axis.facts], random)
    return one_of(axis.facts, random).format(one_of(axis.terms, random))


def one_of(options: Sequence[Any], random: np.random.Generator) -> Any:
    return options[int(random.integers(len(options)))]
