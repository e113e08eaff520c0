"""What `words` runs of earlier releases need in order to be read as today's."""

import numpy as np

from stereoviz.runs.files import Arrays, unpack_table

# These runs did not mark their filler words. The lists are their releases' own: never edit them.
_FIRST_FILLERS = (
    "also can even get gets getting going got hey just let like may might must oh really shall "
    "still us well will yet"
)
_LATER_FILLERS = (
    "always around bet came come go hear heard knew know lot make never one probably said say "
    "supposed sure tell think thought told u want wanted went"
)


def arrays(stored: Arrays) -> Arrays:
    """Add the rules of ranking that a run was made under, so that its lists stay the same."""
    if "shrinkage" in stored:
        return stored
    # The first release used every mention, shrank no score and hid no other group's name.
    is_first = "members/about" not in stored
    fillers = _FIRST_FILLERS if is_first else f"{_FIRST_FILLERS} {_LATER_FILLERS}"
    words = unpack_table("words", stored)
    return stored | {
        "members/about": stored.get("members/about", np.zeros_like(stored["members/group"], bool)),
        "words/function": (words["function"] | words["word"].isin(fillers.split())).to_numpy(),
        "shrinkage": np.array(0 if is_first else 3),
        "lists_other_names": np.array(is_first),
    }
