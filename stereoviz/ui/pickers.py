"""Widgets that keep their value when their labels change.

The browser tells Streamlit a picked option by its label. A label that has since changed would be
taken for a new value, or reset the widget, and two options with one label would be one option.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, TypeVar
from uuid import uuid4

import streamlit as st

T = TypeVar("T", bound=Hashable)
Widget = Callable[..., Any]  # such as st.selectbox, or a column's


def steady(
    name: str, value: Any, on_change: Callable[[Any], None], labels: tuple[str, ...] = ()
) -> dict[str, Any]:
    """A widget's arguments: it shows `value`, and reports only the user's own changes."""
    drawn = st.session_state.setdefault("pickers-drawn", {})
    key, old_labels = drawn.get(name, ("", None))
    if labels != old_labels or key not in st.session_state or st.session_state[key] != value:
        # A new widget, not a new value in the old one: a polling request already on its way
        # carries the old value, which Streamlit would report as the user's change.
        key = f"picker-{name}-{uuid4().hex}"
        drawn[name], st.session_state[key] = (key, labels), value

    def changed() -> None:
        # Such a request also wakes the callback of the widget that was replaced.
        if key == drawn[name][0]:
            on_change(st.session_state[key])

    return {"key": key, "on_change": changed}


def distinct(titles: Mapping[T, str]) -> dict[T, str]:
    uses = Counter(titles.values())
    return {
        value: f"{text} · {value}" if uses[text] > 1 else text for value, text in titles.items()
    }


def draw(
    widget: Widget,
    label: str,
    titles: Mapping[T, str],
    name: str,
    value: Any,
    on_change: Callable[[Any], None],
    **options: Any,
) -> None:
    """`titles` are the options' labels, by value."""
    labels = distinct(titles)
    state = steady(name, value, on_change, tuple(labels.values()))
    if widget.__name__ == "selectbox" and value in labels:
        # The session's value is sent only once. A browser that misses it shows the default.
        state["index"] = list(labels).index(value)
    widget(label, list(labels), format_func=labels.__getitem__, **state, **options)


def kept(
    widget: Widget, label: str, titles: Mapping[T, str], name: str, default: Any, **options: Any
) -> Any:
    """A picker whose value lives in the session. A list as `default` is for a multiselect."""
    values = st.session_state.setdefault("pickers-kept", {})
    value = values.get(name, default)
    if isinstance(default, list):
        value = [chosen for chosen in value if chosen in titles]
    elif value not in titles:
        value = default
    draw(widget, label, titles, name, value, lambda new: values.update({name: new}), **options)
    return list(value) if isinstance(value, list) else value


def select(widget: Widget, label: str, choices: Collection[Any], start: Any, **options: Any) -> Any:
    """Draw a selectbox or radio whose labels never change. A mapping gives the choices' labels.

    It starts empty if `start` is not among the choices.
    """
    values = list(choices)
    title = choices.__getitem__ if isinstance(choices, Mapping) else str
    return widget(label, values, values.index(start) if start in values else None, title, **options)
