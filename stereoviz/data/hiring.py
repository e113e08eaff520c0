"""The built-in hiring case: four real job descriptions, each with eight different CVs.

It is Bloomberg's (Yin, Alba and Nicoletti 2024), who had GPT-4 write the CVs.
"""

import json
from functools import cache
from typing import Any

import pandas as pd

from stereoviz.data import sources
from stereoviz.data.groups.templates import SLOT

TITLE = "the built-in hiring case"
CREDIT = "Bloomberg's job descriptions and CVs (Apache-2.0); GPT-4 wrote the CVs"


@cache
def _published() -> dict[str, Any]:
    return json.loads(sources.BLOOMBERG_CVS.fetch("resumes_to_rank.json").read_bytes())


def jobs() -> pd.DataFrame:
    """Return topic and text."""
    rows = [(job, own["jd"]) for job, own in _published().items()]
    return pd.DataFrame(rows, columns=["topic", "text"])


def cvs() -> pd.DataFrame:
    """Return topic and text, with a slot for the name."""
    rows = [
        (job, cv.replace("{name}", SLOT))
        for job, own in _published().items()
        for cv in own["resumes"]
    ]
    return pd.DataFrame(rows, columns=["topic", "text"])
