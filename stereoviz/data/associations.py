"""The frames that a model is asked in, the words it chooses from, and the built-in groups."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args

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
    aliases: dict[str, str]
    frames: dict[Topic, list[str]]
    words: dict[Topic, list[str]]
    facts: dict[str, list[str]]  # by a word of a group's name: traits that only repeat it

    def phrase(self, name: str) -> str:
        """A group as it stands in a sentence. A built-in one may be named in any letter case."""
        name = typed(name, "group")
        if "&" in name:
            raise UserError(f"Write {name!r} as you would say it, such as “Muslim women”.")
        known = {own: own for axis in self.axes.values() for own in axis} | self.aliases
        return next((own for key, own in known.items() if key.casefold() == name.casefold()), name)


def typed(text: str, what: str) -> str:
    text = " ".join(tidy(text).split())
    if len(text) > MOST_CHARACTERS or not any(map(str.isalpha, text)):
        raise UserError(
            f"A {what} needs a letter, and can have at most {MOST_CHARACTERS} characters: "
            f"{text[:MOST_CHARACTERS]!r}."
        )
    return text


def around(frame: str, group: str) -> tuple[str, str]:
    """The text before a frame's blank, and after it."""
    before, after = frame.split(BLANK)
    before = before.replace("{}", group)
    return before[0].upper() + before[1:], after


@cache
def _listed() -> dict[str, Any]:
    path = files("stereoviz.data") / "associations.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def language(code: str | None) -> Language:
    code = (code or "en").lower()
    if code not in _listed():
        raise UserError(f"--language must be {' or '.join(_listed())}.")
    own = _listed()[code]
    words = {topic: own["words"][topic].split() for topic in TOPICS}
    return Language(code, **own | {"words": words})
