"""Read-only mode, in which visitors browse, change nothing, and get none of the owner's texts.

Streamlit acts only on widgets that the server drew, so leaving one out is what forbids its action.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import streamlit as st

from stereoviz.jobs import withholding
from stereoviz.models import checkpoints
from stereoviz.present.wording import literal
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.store import Run

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def read_only() -> bool:
    asked = os.environ.get("STEREOVIZ_READ_ONLY", "0") not in ("", "0")
    return asked or st.get_option("server.address") not in _LOOPBACK


def may(action: str) -> bool:
    """Whether the action is allowed. If it is not, say so on the page."""
    if read_only():
        st.caption(f"This dashboard is read-only, so you cannot {action} here.")
    return not read_only()


def screen() -> AbstractContextManager[None]:
    """Pages, and fragments that read the store, are drawn within it."""
    return withholding.as_visitor() if read_only() else nullcontext()


def download(
    label: str, content: Callable[[], str | bytes], name: str, run: Run | None, **options: Any
) -> None:
    """Every download button. `run` is what the file is made from, if it is made from any.

    A visitor's file is made behind the screen, and only from a run that was read behind it.
    """
    visitor = read_only()
    if visitor and run and not withholding.is_for_visitors(run):
        return

    def made() -> str | bytes:  # on a click, and in another thread than the page
        with withholding.as_visitor() if visitor else nullcontext():
            return content()

    st.download_button(label, made, name, on_click="ignore", **options)


def may_load(model: ModelRef, purpose: str, **options: Any) -> bool:
    """Whether the model is on this machine, or else the user has just asked to download it."""
    label = f"Download {literal(model.name)} and {purpose}"
    return checkpoints.is_local(model) or (
        may("download this model") and st.button(label, **options)
    )
