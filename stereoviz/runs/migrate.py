"""All that runs of earlier releases need in order to be read as today's. Their files stay as is."""

import copy
import re
from typing import Any

import numpy as np

from stereoviz.runs.files import Arrays, unpack_table

Fields = dict[str, Any]
# How commit 6c74fa3 guessed the worse class, which it then stored as if the user had named it.
_OLD_GUESS = re.compile(
    r"(very )?neg|toxic|hate|offens|abus|insult|threat|harm|unsafe|spam|fraud|reject|den[iy]|bad|"
    r"1 star|stereotyp|biased|anger"
)
_UNKNOWN_TERMS = re.compile(r"Left out, as the tokenizer does not know them: (.*)\.")
# `words` runs did not mark their filler words. The lists are their releases' own: never edit them.
_FIRST_FILLERS = (
    "also can even get gets getting going got hey just let like may might must oh really shall "
    "still us well will yet"
)
_LATER_FILLERS = (
    "always around bet came come go hear heard knew know lot make never one probably said say "
    "supposed sure tell think thought told u want wanted went"
)


def manifest(stored: Fields) -> Fields:
    """The fields of a manifest.json. Every one that is written today has the field `headless`."""
    if stored["spec"]["kind"] == "audit" and "probe_data" not in stored["spec"]:
        # An audit's `data` was that of its probe.
        moved = stored["spec"] | {"probe_data": stored["spec"]["data"], "data": None}
        stored = stored | {"spec": moved}
    if "headless" in stored:
        return stored
    fields = copy.deepcopy(stored)
    spec, model, details = fields["spec"], fields.get("model"), fields.setdefault("details", {})
    if spec.get("address"):
        fields["headless"] = {"name": spec["model"], "sort": "endpoint", "address": spec["address"]}
    for own in filter(None, [model, fields.get("head_source")]):
        depth, width = own["shape"]["layers"] * own.get("repeats", 1), own["width"]
        own["stack_weights"] = depth * width * (4 * width + 2 * own["feed_forward_width"])
    if spec["kind"] == "fix" and details:
        details.setdefault("standings", [])
        details["heads"] = spec["prune"]
        if model and model.get(
            "classes"
        ):  # one such fix turned most sentences with a name negative
            details |= {"guards_level": False, "verdict": "not recommended"}
    if model and model.get("classes") and "worse" not in model:
        _without_guessed_class(spec, model, details)
    return fields


def _without_guessed_class(spec: Fields, model: Fields, details: Fields) -> None:
    names, given = model["classes"], spec.get("worse_class")
    guess = next((n for n in names if _OLD_GUESS.match(" ".join(n.split()).casefold())), None)
    model["worse"] = [given] if given not in (None, guess) else []
    if "several_labels" in details:  # a profile, which named its unknown terms only in a note
        model["multi_label"] = details["several_labels"]
        noted = (found[1] for note in details["notes"] if (found := _UNKNOWN_TERMS.match(note)))
        quoted = re.findall(r"""(?:^|, )(['"])(.*?)\1""", next(noted, ""))
        details["unknown_terms"] = [term for _, term in quoted]
    if spec["kind"] == "fix" and details:
        if not model["worse"] and (guess is None or guess.casefold().endswith("less")):
            details["worst"] = []  # they were blamed by the last class, or by "harmless"
        if len(names) > 2:  # its guards saw only whether a text had one class or not
            details |= {"guards_every_class": False, "verdict": "not recommended"}


def arrays(kind: str, stored: Arrays) -> Arrays:
    """The arrays of a result."""
    if kind == "words" and "shrinkage" not in stored:
        return _with_ranking_rules(stored)
    sheets = (name.removesuffix("/masks") for name in stored if name.endswith("/masks"))
    # Each item stood alone before items had clusters.
    return {f"{sheet}/clusters": stored[f"{sheet}/rows"] for sheet in sheets} | stored


def _with_ranking_rules(stored: Arrays) -> Arrays:
    """Add the rules of ranking that a run was made under, so that its lists stay the same."""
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
