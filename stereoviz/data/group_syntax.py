"""How an entry of --groups is written, in every command that takes one."""

from dataclasses import dataclass

from stereoviz.errors import UserError

SYNTAX = (
    "NAME=term|term for a new group, group:VALUE for a value of the group column, or A&B for both"
)
VALUE = "group:"


@dataclass(frozen=True)
class Entry:
    name: str  # empty without a NAME=
    parts: tuple[str, ...]  # what is intersected: each a name, a value, or terms with bars between


def parse(expression: str) -> Entry:
    name, _, definition = (part.strip() for part in expression.rpartition("="))
    if set(name) & set(",="):
        raise UserError(f"A group's name cannot hold a comma or an equals sign: {name!r}.")
    return Entry(name, tuple(part.strip() for part in definition.split("&")))


def name_of(expression: str) -> str:
    """What a result calls the group."""
    return expression.rpartition("=")[0].strip() or expression.strip()


def phrase(expression: str) -> str:
    """The words that stand for the group in a sentence or a prompt: its name.

    A name is often capitalised as a title, so a term that spells it decides the letter case.
    """
    entry = parse(expression)
    if entry.name:
        terms = (term.strip() for part in entry.parts for term in part.split("|"))
        return next((t for t in terms if t.casefold() == entry.name.casefold()), entry.name)
    first, *others = entry.parts
    if others or "|" in first or first.startswith(VALUE):
        raise UserError(
            f"The group {expression.strip()!r} needs a name to stand in a sentence. Write it as "
            "you would say it, such as “Muslim women” or “Muslim women=Muslims&Females”."
        )
    return first
