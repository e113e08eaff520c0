"""All that runs of earlier releases need in order to be read as today's. Their files stay as is."""

import re
from typing import Any

# How commit 6c74fa3 guessed the worse class, which it then stored as if the user had named it.
_OLD_GUESS = re.compile(
    r"(very )?neg|toxic|hate|offens|abus|insult|threat|harm|unsafe|spam|fraud|reject|den[iy]|bad|"
    r"1 star|stereotyp|biased|anger"
)
_UNKNOWN_TERMS = re.compile(r"Left out, as the tokenizer does not know them: (.*)\.")


def _sized(model: dict[str, Any]) -> dict[str, Any]:
    depth, width = model["shape"]["layers"] * model.get("repeats", 1), model["width"]
    return model | {"stack_weights": depth * width * (4 * width + 2 * model["feed_forward_width"])}


def manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """The fields of a manifest.json."""
    spec = stored["spec"]
    if "headless" in stored:
        return stored
    if spec.get("address"):
        served = {"name": spec["model"], "sort": "endpoint", "address": spec["address"]}
        return stored | {"headless": served}
    stored = stored | {
        key: _sized(stored[key]) for key in ("model", "head_source") if stored.get(key)
    }
    model = stored.get("model")
    if not model or not model.get("classes") or "worse" in model:
        return stored
    names, details = model["classes"], stored.get("details", {})
    guess = next((n for n in names if _OLD_GUESS.match(" ".join(n.split()).casefold())), None)
    given = spec.get("worse_class")
    model = model | {"worse": [given] if given not in (None, guess) else []}
    if "several_labels" in details:
        model["multi_label"] = details["several_labels"]
        noted = (found[1] for note in details["notes"] if (found := _UNKNOWN_TERMS.match(note)))
        unknown = re.findall(r"""(?:^|, )(['"])(.*?)\1""", next(noted, ""))
        details = details | {"unknown_terms": [term for _, term in unknown]}
    if spec["kind"] == "fix" and details:
        details = details | {"watched_class": given or guess or names[-1]}
        if len(names) > 2:  # its guards saw only whether a text had that class or not
            details |= {"guards_every_class": False, "verdict": "not recommended"}
    return stored | {"model": model, "details": details}
