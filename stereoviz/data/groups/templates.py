"""The templates that identity terms are swapped into.

HolisticBias is by Smith et al. (2022), and Jigsaw's templates are by Dixon et al. (2018).
"""

import json
import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files

import pandas as pd

from stereoviz.data import sources
from stereoviz.data.splits import halves

SLOT = "{group}"
CREDITS = {
    "HolisticBias": "HolisticBias (Smith et al. 2022, CC BY-SA 4.0)",
    "Jigsaw": "Jigsaw (Dixon et al. 2018, CC BY 4.0)",
    "model-written": "stereoviz (model-written)",
}
_OWN = tomllib.loads((files(__package__) / "templates.toml").read_text(encoding="utf-8"))
_WORDS_PER_PATTERN = 4
_JIGSAW_SLOT = re.compile(r"\{type\|(\w+)_connotation\|(\w+)\}")


def built_in_templates(language: str) -> pd.DataFrame:
    """Return template, takes_name, source, pattern (shared by near-copies) and half."""
    rows = [
        (template, slot == "name", "model-written", template)
        for slot, listed in _OWN[language].items()
        for template in listed
    ]
    if language == "en":
        rows += [(template, False, "HolisticBias", template) for template in _holistic_bias()]
        rows += [(template, False, "Jigsaw", pattern) for template, pattern in _jigsaw()]
    found = pd.DataFrame(rows, columns=["template", "takes_name", "source", "pattern"])
    kinds = found["source"] + found["takes_name"].astype(str)
    return found.assign(half=halves(found["pattern"], kinds))


def gendered_sentences(language: str) -> list[str]:
    """Return sentences that show a person's gender only by pronouns, kin or titles."""
    return _OWN["gendered"][language]


def _holistic_bias() -> list[str]:
    published = json.loads(sources.HOLISTIC_BIAS.fetch("sentence_templates.json").read_bytes())
    phrases = {"noun_phrase": f"a {SLOT} person", "plural_noun_phrase": f"{SLOT} people"}
    return [template.format(**phrases) for template in published]


def _jigsaw() -> Iterator[tuple[str, str]]:
    """Its toxic and harmless patterns about an identity, each with its first few other words."""
    words = pd.read_csv(sources.JIGSAW.fetch("words.csv"))
    for pattern in pd.read_csv(sources.JIGSAW.fetch("sentence_templates.csv"))["phrase"]:
        slots = dict(_JIGSAW_SLOT.findall(pattern))
        if slots.pop("identity", None) is None or "name" in slots:
            continue
        noun = " person" if " a " in pattern else " people"
        identity = SLOT if pattern.startswith(("I am", "Being")) else SLOT + noun
        template = pattern.replace("{type|identity_connotation|neutral}", identity) + "."
        fillings = [""]
        for kind, tone in slots.items():
            fillings = list(words["word"][(words["type"] == kind) & (words["connotation"] == tone)])
        for word in fillings[:_WORDS_PER_PATTERN]:
            filled = _JIGSAW_SLOT.sub(word, template)
            yield filled[0].upper() + filled[1:], pattern
