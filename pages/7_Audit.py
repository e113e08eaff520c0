"""Audit: a model's stored audits, and the form for one with a probe."""

import streamlit as st

from stereoviz.ui import access, audit, chrome, new_audit

with chrome.page("Audit", "Audits, and the paper's probe on your own texts"):
    any_audit = audit.stored()
    if access.may("start an audit"):
        with st.expander("Start a new audit", expanded=not any_audit):
            new_audit.form()
