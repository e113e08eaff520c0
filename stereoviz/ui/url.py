"""Widgets whose value lives in the URL, so that a link opens the same view.

Streamlit's own binding would put a run's title there instead of its id.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import streamlit as st

from stereoviz.jobs import replaced
from stereoviz.kinds import run_title
from stereoviz.present.wording import literal
from stereoviz.runs.store import Run

_UNDRAWN = "url-edits"


def put(name: str, value: object, resets: Sequence[str] = ()) -> None:
    """`resets` are parameters that only made sense with the old value."""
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
        st.session_state.update({"url-page": page, _UNDRAWN: {}})
    _write(st.session_state[_UNDRAWN])
    yield
    st.session_state[_UNDRAWN] = {}


def read(name: str, default: Any, parse: Callable[[str], Any]) -> Any:
    """`parse` raises ValueError for a value that does not fit, which gives the default."""
    try:
        return parse(st.query_params[name])
    except (KeyError, ValueError):
        return default


def bound(name: str, value: Any, resets: Sequence[str] = (), widget: str = "") -> dict[str, Any]:
    """A widget's arguments: it shows `value`, and writes its changes to the URL.

    `widget` tells apart two widgets of one parameter.
    """
    keys = st.session_state.setdefault("url-keys", {})
    key = keys.get((name, widget))
    if key is None or key not in st.session_state or st.session_state[key] != value:
        # A new widget, not a new value in the old one: a polling request already on its way
        # carries the old value, which Streamlit would report as the user's change.
        key = keys[name, widget] = f"url-{name}-{uuid4().hex}"
        st.session_state[key] = value

    def changed() -> None:
        # Such a request also wakes the callback of the widget that was replaced.
        if key == keys[name, widget]:
            put(name, st.session_state[key], resets)

    return {"key": key, "on_change": changed}


def one_of(name: str, options: Sequence[Any], default: Any) -> Any:
    texts = [str(option) for option in options]
    return read(name, default, lambda text: options[texts.index(text)])


def named_runs() -> list[str | None]:
    return [st.query_params.get(name) for name in ("run", "other")]


def choose_run(
    runs: Sequence[Run],
    resets: Sequence[str],
    label: str = "Run",
    name: str = "run",
    title: Callable[[Run], str] = run_title,
) -> Run:
    """The first run is the default."""
    by_id = {run.id: run for run in runs}
    asked = st.query_params.get(name)
    if asked is not None and asked not in by_id:
        st.warning(
            f"Run {literal(asked)} is missing, unfinished or does not fit here. Showing another."
        )
    titles = [title(run) for run in runs]
    labels = {
        run.id: f"{text} · {run.id}" if titles.count(text) > 1 else text
        for run, text in zip(runs, titles, strict=True)
    }
    options = list(by_id)
    chosen = one_of(name, options, options[0])
    st.selectbox(label, options, format_func=labels.__getitem__, **bound(name, chosen, resets))
    if newer := replaced.replacement(by_id[chosen]):
        note = "A larger run has replaced this one. Open it"
        st.button(note, f"newer-{name}", on_click=put, args=(name, newer, resets), type="tertiary")
    return by_id[chosen]
