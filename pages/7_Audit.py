"""Audit: the user's own model and texts in, a report and a pruned model out."""

import streamlit as st

from stereoviz.ui import access, audit, chrome, new_audit

with chrome.page("Audit", "What is in my own model?"):
    any_audit = audit.stored()
    if access.may("start an audit"):
        with st.expander("Start a new audit", expanded=not any_audit):
            new_audit.form()
