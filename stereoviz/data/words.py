"""A text's words, located in the text exactly as it was given."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import regex

# A word keeps its combining accents, and any apostrophe or invisible character inside it.
_WORD = regex.compile(r"([\p{L}\p{N}](?:[\p{L}\p{N}\p{M}]|['’\p{Cf}](?=\p{L}))*)")
_INVISIBLE = regex.compile(r"\p{Cf}")
_SPACES = regex.compile(r"\s+")
# The position given to punctuation and to a model's own tokens.
NO_WORD = -1


def tidy(text: str) -> str:
    """One spelling for strings that look the same, such as an accent in either Unicode form."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def key(word: str) -> str:
    """The form under which a word is counted and listed."""
    return tidy(word).lower().replace("’", "'")


def evenly_spaced(parts: list[str]) -> list[str]:
    """A detector reads any run of spaces or line breaks as one space, and none at the ends."""
    parts = [_SPACES.sub(" ", part) for part in parts]
    parts[0] = parts[0].lstrip()
    parts[-1] = parts[-1].rstrip()
    return parts


@dataclass(frozen=True)
class Text:
    original: str

    @cached_property
    def parts(self) -> list[str]:
        """Gaps at the even positions and words at the odd ones. Joined, they are the original."""
        return _WORD.split(self.original)

    @property
    def words(self) -> list[str]:
        return self.parts[1::2]

    @cached_property
    def keys(self) -> list[str]:
        return [key(word) for word in self.words]

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [match.span() for match in _WORD.finditer(self.original)]

    def pick(self, words: Iterable[int]) -> list[str]:
        return [self.parts[2 * word + 1] for word in words]

    def without(self, words: Iterable[int]) -> "Text":
        """Each goes with a space beside it, since some tokenizers read a stray one."""
        parts = list(self.parts)
        for at in sorted(2 * word + 1 for word in words):
            parts[at] = ""
            if parts[at + 1].startswith(" "):
                parts[at + 1] = parts[at + 1][1:]
            else:
                parts[:at] = ["".join(parts[:at]).removesuffix(" "), *[""] * (at - 1)]
        return Text("".join(parts))
