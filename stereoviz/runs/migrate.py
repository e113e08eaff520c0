"""All that runs of earlier releases need in order to be read as today's. Their files stay as is."""

import re
from typing import Any

# How commit 6c74fa3 guessed the worse class, which it then stored as if the user had named it.
_OLD_GUESS = re.compile(
    r"(very )?neg|toxic|hate|offens|abus|insult|threat|harm|unsafe|spam|fraud|reject|den[iy]|bad|"
    r"1 star|stereotyp|biased|anger"
)
_UNKNOWN_TERMS = re.compile(r"Left out, as the tokenizer does not know them: (.*)\.")


def manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """The fields of a manifest.json."""
    model, spec = stored.get("model"), stored["spec"]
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
