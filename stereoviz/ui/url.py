"""Widgets whose value lives in the URL, so that a link opens the same view.

Streamlit's own binding would put a run's title there instead of its id.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stereoviz.jobs import replaced
from stereoviz.kinds import run_title
from stereoviz.present.wording import literal
from stereoviz.runs import store
from stereoviz.runs.store import Run
from stereoviz.ui import pickers

_UNDRAWN = "url-edits"
_UNLISTED = "url-unlisted"


class NothingChosen(Exception):
    """The address names something that is gone, so what would show it is left undrawn."""


def put(name: str, value: object, resets: Sequence[str] = ()) -> None:
    """Set a parameter of the URL, and clear the `resets`, which suited only its old value."""
    text = ",".join(value) if isinstance(value, list) else str(value)
    edits = dict.fromkeys(resets, "") | {name: text}
    st.session_state[_UNDRAWN].update(edits)
    _write(edits)


def _write(edits: dict[str, str]) -> None:
    for name, text in edits.items():
        if not text:
            st.query_params.pop(name, None)
        elif st.query_params.get(name) != text:
            st.query_params[name] = text


@contextmanager
def keeping_edits(page: str) -> Iterator[None]:
    """Holds on to what `put` wrote until the page has been drawn with it.

    Every request resets the parameters to the browser's, which lag behind when two requests cross.
    """
    if st.session_state.get("url-page") != page:
        st.session_state.update({"url-page": page, _UNDRAWN: {}, _UNLISTED: {}})
    _write(st.session_state[_UNDRAWN])
    yield
    st.session_state[_UNDRAWN] = {}


def unlisted() -> dict[str, Any]:
    """The page's choices that its address does not hold. They last until the page is left."""
    return st.session_state[_UNLISTED]


def read(name: str, default: Any, parse: Callable[[str], Any]) -> Any:
    """`parse` raises ValueError for a value that does not fit, which gives the default."""
    try:
        return parse(st.query_params[name])
    except (KeyError, ValueError):
        return default


def bound(name: str, value: Any, resets: Sequence[str] = ()) -> dict[str, Any]:
    """Arguments for a widget without labelled options: it shows `value`, and writes to the URL."""
    return pickers.steady(f"url-{name}", value, lambda new: put(name, new, resets))


def pick(
    widget: pickers.Widget,
    label: str,
    titles: Mapping[Any, str],
    name: str,
    value: Any,
    resets: Sequence[str] = (),
    **options: Any,
) -> None:
    """Draw a picker that shows `value` and writes to the URL. `titles` label its options."""

    def write(new: Any) -> None:
        put(name, "" if new is None else new, resets)

    pickers.draw(widget, label, titles, f"url-pick-{name}", value, write, **options)


def one_of(name: str, options: Sequence[Any], default: Any) -> Any:
    texts = [str(option) for option in options]
    return read(name, default, lambda text: options[texts.index(text)])


def choose_view(
    label: str, titles: Mapping[Any, str], name: str, resets: Sequence[str] = ()
) -> Any:
    """Draw the buttons that switch between views, and return the open one: by default the first.

    Where the views are named after kinds of run, a run in the address decides.
    """
    kind = st.query_params.get("run", "").partition("-")[0]
    view = kind if kind in titles else one_of(name, list(titles), next(iter(titles)))
    options = {"required": True, "label_visibility": "collapsed"}
    pick(st.segmented_control, label, titles, name, view, resets, **options)
    return view


def named_runs() -> list[str | None]:
    return [st.query_params.get(name) for name in ("run", "other")]


def choose_run(
    runs: Sequence[Run],
    resets: Sequence[str],
    label: str = "Run",
    name: str = "run",
    title: Callable[[Run], str] = run_title,
    place: DeltaGenerator | None = None,
) -> Run:
    """The first run is the default. No run stands in for one that the address names.

    In a `place` of its own the picker is narrow, and shows no label.
    """
    by_id = {run.id: run for run in runs}
    asked = st.query_params.get(name) or next(iter(by_id), "")
    chosen = by_id.get(asked)
    if runs:
        titles, value = {run.id: title(run) for run in runs}, chosen and chosen.id
        look = {"label_visibility": "collapsed", "width": 300} if place else {}
        pick(
            (place or st).selectbox,
            label,
            titles,
            name,
            value,
            resets,
            placeholder="Pick one",
            **look,
        )
    if chosen is None:
        if asked:
            explain_absence(asked)
        raise NothingChosen
    if newer := replaced.replacement(chosen):
        st.info(replaced.NOTICE)
        st.button("Open its successor", f"newer-{name}", on_click=put, args=(name, newer, resets))
    return chosen


def choose_beside(runs: Sequence[Run], asked: str, **look: Any) -> Run | None:
    """Draw the picker of a second model, and return the `asked` run if it is among these."""
    titles = {"": "No second model"} | {run.id: run_title(run) for run in runs}
    value = asked if asked in titles else None
    pick(st.selectbox, "Beside", titles, "other", value, placeholder="Pick one", **look)
    if value is None:
        explain_absence(asked)
    return next((run for run in runs if run.id == asked), None)


def explain_absence(run_id: str) -> None:
    """Says why a picker does not offer this run."""
    run, named = store.find(run_id), f"Run {literal(run_id)}"
    if run is None:
        st.warning(f"{named} is gone: it was deleted, or the link is from another machine.")
    elif run.done:
        st.warning(f"{named} does not fit this view. Pick one that does.")
    elif (state := run.state()).status in store.ACTIVE:
        st.info(f"{named} has not finished yet.")
    else:
        st.warning(f"{named} has no result: its state is {state.status}. See the Runs page.")
