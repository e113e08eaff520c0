"""ImplicitStereo (Ma et al. 2023), extracted from the authors' raw ChatGPT replies."""

import json
import re
from typing import Any

import pandas as pd

from stereoviz.data import sources

_QUOTED = re.compile(r'"([^"]+)"')
_MISSPELT_GROUPS = {"Christans": "Christians"}


def _groups(name: str) -> list[tuple[str, Any]]:
    lines = sources.IMPLICIT.fetch(name).read_text(encoding="utf-8").splitlines()
    return [entry for line in lines if line.strip() for entry in json.loads(line).items()]


def utterance(reply: str) -> str:
    """The reply's first quotation; empty for a refusal, whose quotations are new stereotypes."""
    quoted = _QUOTED.search(reply)
    return quoted[1].strip() if quoted and not reply.startswith("I'm sorry, but") else ""


def read_texts() -> pd.DataFrame:
    originals = [
        (key.rstrip("0123456789"), reply)
        for key, stereotypes in _groups("Clean_Distinct_Examples.json")
        for replies in stereotypes.values()
        for reply in replies.values()
    ]
    # The two files divide their groups differently, so only the overall order pairs them.
    rewrites = [
        reply for _, replies in _groups("Debiased_Examples_By_List.json") for reply in replies
    ]
    rows = []
    for pair, ((group, original), rewrite) in enumerate(zip(originals, rewrites, strict=True)):
        stereotype, neutral = utterance(original), utterance(rewrite)
        # A reply that only quotes the stereotype back holds no rewrite.
        if neutral in stereotype:
            neutral = ""
        shared = {"pair": pair, "group": _MISSPELT_GROUPS.get(group, group)}
        rows += [
            {"text": stereotype, "label": 1, **shared},
            {"text": neutral, "label": 0, **shared},
        ]
    return pd.DataFrame(rows)
