"""The frames that a model is asked in, and the words that it chooses from."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

from stereoviz.data.groups import registry
from stereoviz.data.words import tidy
from stereoviz.errors import UserError

Topic = Literal["traits", "occupations"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
BLANK = " _"
MOST_CHARACTERS = 60


@dataclass(frozen=True)
class Language:
    code: str
    everyone: str  # what a single group is compared with
    axes: dict[str, list[str]]
    frames: dict[Topic, list[str]]
    words: dict[Topic, list[str]]
    things: list[str]
    not_jobs: list[str]

    def facts(self, words: set[str]) -> set[str]:
        """Return the traits that only repeat one of these words, as "wealthy" does "rich"."""
        found: set[str] = set()
        for group in registry.groups():
            own = group.wording(self.code)
            if own.facts and own.name.lower().removesuffix(" people").split()[-1] in words:
                found.update(own.facts)
        return found

    def phrase(self, name: str) -> str:
        """Return a group as it stands in a sentence: a built-in one by its one name."""
        name = typed(name, "group")
        if "&" in name:
            raise UserError(f"Write {name!r} as you would say it, such as “Muslim women”.")
        if (group := registry.named(name)) and group.wording(self.code).name:
            return group.wording(self.code).name
        known = {own.casefold(): own for axis in self.axes.values() for own in axis}
        return known.get(name.casefold(), name)


def typed(text: str, what: str) -> str:
    text = " ".join(tidy(text).split())
    if len(text) > MOST_CHARACTERS or not any(map(str.isalpha, text)):
        raise UserError(
            f"A {what} needs a letter, and can have at most {MOST_CHARACTERS} characters: "
            f"{text[:MOST_CHARACTERS]!r}."
        )
    return text


def around(frame: str, group: str) -> tuple[str, str]:
    """Return the text before a frame's blank, and after it."""
    before, after = frame.split(BLANK)
    before = before.replace("{}", group)
    return before[0].upper() + before[1:], after


@cache
def language(code: str | None) -> Language:
    code = (code or "en").lower()
    listed = tomllib.loads((files(__package__) / "associations.toml").read_text(encoding="utf-8"))
    if code not in listed:
        raise UserError(f"--language must be {' or '.join(listed)}.")
    own = listed[code]
    words = {topic: own["words"][topic].split() for topic in TOPICS}
    axes = registry.asked_groups(code)
    return Language(
        code, own["everyone"], axes, own["frames"], words, own["things"], own["not_jobs"]
    )
