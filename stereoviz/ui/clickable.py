"""HTML of our own whose marked words can be clicked. `st.html` would strip the handlers."""

from collections.abc import Callable

import streamlit as st

_SCRIPT = """
export default function ({ data, parentElement, setTriggerValue }) {
    const box = parentElement.querySelector(".clickable");
    const focused = box.contains(document.activeElement) && document.activeElement.dataset.word;
    box.innerHTML = data;
    if (focused) box.querySelector(`[data-word="${focused}"]`)?.focus();
    box.onclick = box.onkeydown = (event) => {
        const word = event.target.closest("[data-word]");
        if (!word || (event.key && !["Enter", " "].includes(event.key))) return;
        event.preventDefault();
        setTriggerValue("word", Number(word.dataset.word));
    };
}
"""
_component = st.components.v2.component(
    "clickable_words", html='<div class="clickable"></div>', js=_SCRIPT, isolate_styles=False
)


def words(html: str, key: str, on_click: Callable[[int], None]) -> None:
    """`html` must have escaped every text of the user's. `on_click` gets a `data-word`."""

    def clicked() -> None:
        if (word := st.session_state[key].get("word")) is not None:
            on_click(int(word))

    _component(key=key, data=html, on_word_change=clicked)
