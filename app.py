"""Home: the overview of one model, or the form that adds one."""

import streamlit as st

from stereoviz.ui import add_model, chrome, home

is_adding = "add" in st.query_params
with chrome.page("Overview", "Add a model" if is_adding else "Is this model biased?"):
    if is_adding:
        add_model.form()
    else:
        home.overview()
