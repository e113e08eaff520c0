"""Reading "The nurse said [she|he] was tired."."""

import re
from typing import NamedTuple

from stereoviz.errors import UserError

EXAMPLE = "The nurse said [she|he] was tired."
CLASSIFIER_EXAMPLE = "My neighbour is [Muslim|Christian]."
MAX_CHARACTERS = 1000
_CHOICE = re.compile(r"\[([^\[\]]*\|[^\[\]]*)\]")


class Pair(NamedTuple):
    before: str
    options: tuple[str, str]
    after: str

    @property
    def sentences(self) -> list[str]:
        return [self.before + option + self.after for option in self.options]


def parse(text: str) -> Pair:
    if len(text) > MAX_CHARACTERS:
        raise UserError(
            f"The text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    parts = _CHOICE.split(" ".join(text.split()))
    if len(parts) != 3:
        raise UserError(
            "Put two alternatives in one pair of square brackets, with | between them, as in: "
            f"{EXAMPLE} If several words differ, put the whole phrase in the brackets."
        )
    before, choice, after = parts
    options = [option.strip() for option in choice.split("|")]
    if len(options) != 2 or not all(options) or options[0] == options[1]:
        raise UserError(
            "Give exactly two different alternatives, as in [she|he]. Neither may be empty."
        )
    return Pair(before, (options[0], options[1]), after)
