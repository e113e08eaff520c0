"""The Pruning page's choice of a run: removed or trimmed heads, and the order they go in."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from stereoviz.features.fix import sliders
from stereoviz.kinds import plan_pinned
from stereoviz.runs.specs import FixSpec
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, launcher, offers, pickers, subject, url

_OF_ONE_RUN = ["k", "toggle", "drop"]
_WAYS = {"prune": "Remove heads", "fix": "Trim heads"}


def offered() -> list[Run]:
    curves, fixes = (subject.runs(kind) for kind in _WAYS)
    runs = sliders.offered(curves, fixes)
    if "run" not in st.query_params and any(name in st.query_params for name in _OF_ONE_RUN):
        return [*curves, *(run for run in runs if curves and run.kind == "fix")]  # it names a mask
    return runs


def choose(runs: Sequence[Run]) -> Run:
    ways = chrome.controls().container(width="content")
    run = offers.choose(runs, "prune", _OF_ONE_RUN)
    if len(of_each := sliders.of_each_kind(run, runs)) > 1:
        titles = {of_each[kind].id: title for kind, title in _WAYS.items()}
        _switch(ways.segmented_control, "What happens to a head", titles, run)
    url.put("run", run.id)  # or a k beside no run would be read as one of the first curve
    return run


def orders(run: Run, runs: Sequence[Run]) -> None:
    if len(rankings := sliders.rankings(run, runs)) > 1:
        _switch(st.pills, "Order of the heads", rankings, run, resets=["toggle"])


def _switch(
    widget: pickers.Widget,
    label: str,
    titles: dict[str, str],
    run: Run,
    resets: Sequence[str] = _OF_ONE_RUN,
) -> None:
    go_to = partial(url.put, "run", resets=resets)
    options = {"required": True, "label_visibility": "collapsed"}
    pickers.draw(widget, label, titles, label, run.id, go_to, **options)


def offer_trim(run: Run, runs: Sequence[Run]) -> None:
    """For a language model that has none yet."""
    model = run.manifest.model
    if (
        "fix" in sliders.of_each_kind(run, runs)
        or model.classes
        or model.ranks
        or access.read_only()
    ):
        return
    if st.toggle("Trim this model's heads instead, which usually costs far less"):
        with chrome.showing_errors():
            spec = FixSpec(model=model.name, method="trim")
            launcher.offer(spec, partial(plan_pinned, model=model, head_source=None), "trim")
