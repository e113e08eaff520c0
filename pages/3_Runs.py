"""Runs: launch, watch, cancel, resume and delete."""

import streamlit as st

from stereoviz.ui import chrome, new_run, run_list

with chrome.page("Runs", "Launch and follow runs"):
    with st.container(border=True):
        new_run.form()
    run_list.open_file()
    run_list.all_runs()
