"""Saying what a classifier's own files may not: its worse classes, and how to read its outputs."""

from typing import Any

import streamlit as st

from stereoviz.data import classes
from stereoviz.data.classes import Classes
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import ProblemType

_PROBLEM_TYPES: dict[ProblemType | None, str] = {
    None: "As its files say",
    "single-label": "One class for each text",
    "multi-label": "Any number of labels for each text",
}


def class_options(model: SubjectRef, key: str) -> dict[str, Any]:
    """Return the request's `worse_class` and `problem_type`."""
    if not model.classes:
        return {}
    left, right = st.columns(2, gap="large")
    key = f"{key}-{model.revision}"
    problem_type = right.selectbox(
        "Problem type",
        list(_PROBLEM_TYPES),
        0,
        _PROBLEM_TYPES.__getitem__,
        key=f"{key}-type",
        placeholder=_PROBLEM_TYPES[None],
    )
    by_name = Classes.of(classes.as_told(model, None, problem_type))
    usual = ", ".join(model.classes[place] for place in by_name.worse)
    worse = left.multiselect(
        "Worse class",
        model.classes,
        key=f"{key}-worse",
        placeholder=f"By name: {usual}" if usual else "Not known: choose any that are bad news",
        help="The verdicts that are worse for a person. If none is known, differences count in "
        "both directions.",
    )
    return {"worse_class": ",".join(worse) or None, "problem_type": problem_type}
