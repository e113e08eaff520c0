"""Widgets whose value lives in the URL, so that a link opens the same view.

Streamlit's own binding would put a run's title there instead of its id.
"""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from stereoviz.figures.titles import run_title
from stereoviz.figures.wording import literal
from stereoviz.runs.store import Run


def put(name: str, value: object, resets: Sequence[str] = ()) -> None:
    """`resets` are parameters that only made sense with the old value."""
    for stale in resets:
        st.query_params.pop(stale, None)
    text = ",".join(value) if isinstance(value, list) else str(value)
    if text:
        st.query_params[name] = text
    else:
        st.query_params.pop(name, None)


def read(name: str, default: Any, parse: Callable[[str], Any]) -> Any:
    """`parse` raises ValueError for a value that does not fit, which gives the default."""
    try:
        return parse(st.query_params[name])
    except (KeyError, ValueError):
        return default


def bound(name: str, value: Any, resets: Sequence[str] = ()) -> dict[str, Any]:
    """A widget's arguments: it shows `value`, and writes its changes to the URL."""
    key = f"url-{name}"
    if st.session_state.get(key) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: put(name, st.session_state[key], resets)}


def one_of(name: str, options: Sequence[Any], default: Any) -> Any:
    texts = [str(option) for option in options]
    return read(name, default, lambda text: options[texts.index(text)])


def choose_run(runs: Sequence[Run], resets: Sequence[str]) -> Run:
    """The first run is the default."""
    by_id = {run.id: run for run in runs}
    asked = st.query_params.get("run")
    if asked is not None and asked not in by_id:
        st.warning(f"There is no finished run {literal(asked)} for this page. Showing another.")
    titles = [run_title(run) for run in runs]
    labels = {
        run.id: f"{title} · {run.id}" if titles.count(title) > 1 else title
        for run, title in zip(runs, titles, strict=True)
    }
    options = list(by_id)
    chosen = one_of("run", options, options[0])
    st.selectbox("Run", options, format_func=labels.__getitem__, **bound("run", chosen, resets))
    return by_id[chosen]
