"""Writing a pruned or a fixed checkpoint from a page."""

import threading
from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from stereoviz import locations
from stereoviz.features.fix.export import Export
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
    folder_form(model, heads)
    st.caption("The mask, for `--prune`:")
    st.code(",".join(heads), language=None, wrap_lines=True)


def folder_form(model: ModelRef, heads: Sequence[str] = ()) -> None:
    if not access.may("export a model"):
        return
    request = Export(model, tuple(heads))
    rejected = bool(request.warning)
    confirmed = rejected and _confirmed(request)
    if request.caution and not rejected:
        st.caption(request.caution)
    # The usual folder's name changes with the mask, which must not wipe out a typed one.
    usual = locations.home() / "exports" / request.usual_name
    typed = st.text_input(
        "Folder", key="export-folder", placeholder=str(usual), persist_state="session"
    )
    out = typed.strip() or str(usual)
    # A plain dict, since a script that was overtaken can no longer write to the session's state.
    written: dict[str, tuple[Export, Path]] = st.session_state.setdefault("exported", {})

    def is_written() -> bool:
        return out in written and written[out][0] == request and any(written[out][1].glob("*"))

    with chrome.showing_errors():
        if st.button(
            "Export",
            type="primary" if request.scorecards and not rejected else "secondary",
            disabled=rejected and not confirmed,
        ):
            with st.spinner("Writing the checkpoint…"), _writing:
                if not is_written():
                    written[out] = request, request.write(out, force=confirmed)
        if is_written():
            st.success(f"Wrote {literal(str(written[out][1]))}")
            if left := request.left_behind_text(written[out][1]):
                st.caption(literal(left))


def _confirmed(request: Export) -> bool:
    """The answer holds for this export alone."""
    st.warning(literal(request.warning))
    return st.checkbox("Write it anyway", key=f"anyway-{request.usual_name}")
