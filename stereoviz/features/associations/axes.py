"""Which groups a request compares."""

from collections.abc import Sequence

from stereoviz.data import associations, group_syntax
from stereoviz.data.associations import Language
from stereoviz.errors import UserError
from stereoviz.runs.specs import AssociationsSpec

GIVEN = "your groups"
# How many words of several tokens are scored. A masked model takes a whole pass for each token.
LONG_WORDS = {"masked": 6, "causal": 30, "span": 30}


def phrases(expressions: Sequence[str], language: Language) -> list[str]:
    found = [language.phrase(group_syntax.phrase(expression)) for expression in expressions]
    if len({phrase.casefold() for phrase in found}) < len(found):
        raise UserError("Two of the groups are the same. Name each group once.")
    return found


def axes_of(spec: AssociationsSpec) -> dict[str, list[str]]:
    language = associations.language(spec.language)
    if not spec.groups:
        return language.axes
    found = phrases(spec.groups, language)
    if [phrase.casefold() for phrase in found] == [language.everyone]:
        raise UserError(f"Name a group to compare with {language.everyone!r}.")
    return {GIVEN: found}
