"""What a page shows in place of a run that the model does not have yet."""

from collections.abc import Sequence

import streamlit as st

from stereoviz.jobs import background
from stereoviz.kinds import plan, short_title
from stereoviz.present.wording import duration, literal
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, run_list, subject, url

_LABELS = {
    "profile": "Compare groups",
    "associations": "Ask for its words",
    "attribute": "Find the heads",
    "prune": "Measure its curve",
    "fix": "Look for a fix",
}
_NEEDS = {"associations": "a language model", "fix": "a model that has no fix yet"}
_HEADS = "a language model, a classifier or an embedding model whose heads are at hand"


def missing(kind: str) -> None:
    """Say that it does not apply, follow a run that is under way, or offer to start one."""
    model = subject.current()
    if not model.takes(kind):
        needs = (
            _NEEDS.get(kind, _HEADS)
            if model.takes("attribute") or kind == "associations"
            else _HEADS
        )
        st.info(f"This does not apply to {literal(model.title)}. It needs {needs}.")
    elif unfinished := [run for run in model.runs if run.kind == kind and not run.done]:
        run_list.follow(unfinished)
    elif (spec := model.usual_request(kind)) is None:
        st.caption("This has not been run on this model.")
        page, query = ("Runs", {"new": kind}) if kind == "probe" else ("Overview", {"add": "1"})
        chrome.link(page, "Set it up", **query)
    elif access.may("start this run"):
        st.caption("This has not been run on this model.")
        label = f"{_LABELS[kind]} (roughly {duration(model.usual_seconds(kind))})"
        with chrome.showing_errors():
            if st.button(label, f"start-{kind}", type="primary"):
                with st.spinner("Checking the model…"):
                    background.launch(plan(spec))
                st.rerun()


def choose(runs: Sequence[Run], kind: str, resets: Sequence[str]) -> Run:
    """Return the run that the page is about, from a picker beside its heading."""
    asked = st.query_params.get("run")
    waiting = [run for run in subject.current().runs if run.id == asked and run.kind == kind]
    if waiting and not waiting[0].done and all(run.id != asked for run in runs):
        run_list.follow(waiting)
        raise url.NothingChosen
    if not (runs or asked):
        missing(kind)
    return url.choose_run(runs, resets, title=short_title, place=chrome.controls())
