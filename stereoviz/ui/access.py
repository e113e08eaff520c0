"""Read-only mode, in which visitors browse and change nothing.

Streamlit acts only on widgets that the server drew, so leaving one out is what forbids its action.
"""

import os

import streamlit as st

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def read_only() -> bool:
    asked = os.environ.get("STEREOVIZ_READ_ONLY", "0") not in ("", "0")
    return asked or st.get_option("server.address") not in _LOOPBACK


def may(action: str) -> bool:
    """If not, this says so on the page."""
    if read_only():
        st.caption(f"This dashboard is read-only, so you cannot {action} here.")
    return not read_only()
