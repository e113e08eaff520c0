"""Writing a pruned or a fixed checkpoint from a page."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from stereoviz import api, locations
from stereoviz.features.pruning import pruning_text
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import ModelRef
from stereoviz.ui import access, chrome

# A second click starts the page's script again while the first is still writing.
_writing = threading.Lock()


def form(model: ModelRef, heads: Sequence[str]) -> None:
    st.write(
        "Write a checkpoint that stock transformers loads, with its tokenizer, its output heads "
        f"and a card that names this mask and its measured scores. {pruning_text.NO_SMALLER}"
    )
    if access.may("export a model"):
        usual = f"{Path(model.name).name}-pruned-{len(heads)}"
        folder_form(usual, (model, tuple(heads)), partial(api.export, model, tuple(heads)))
    st.caption("The mask, for `--prune`:")
    st.code(",".join(heads), language=None, wrap_lines=True)


def folder_form(name: str, request: object, write: Callable[[Path], Path]) -> None:
    """`request` tells one export from another."""
    # The usual folder's name changes with the mask, which must not wipe out a typed one.
    usual = locations.home() / "exports" / name
    typed = st.text_input(
        "Folder", key="export-folder", placeholder=str(usual), persist_state="session"
    )
    out = typed.strip() or str(usual)
    # A plain dict, since a script that was overtaken can no longer write to the session's state.
    written: dict[str, tuple[object, Path]] = st.session_state.setdefault("exported", {})

    def is_written() -> bool:
        return out in written and written[out][0] == request and any(written[out][1].glob("*"))

    with chrome.showing_errors():
        if st.button("Export", type="primary"):
            with st.spinner("Writing the checkpoint…"), _writing:
                if not is_written():
                    written[out] = request, write(Path(out))
        if is_written():
            st.success(f"Wrote {literal(str(written[out][1]))}")
