"""Home: what stereoviz is, its headline findings, and where to go."""

import streamlit as st

from stereoviz.ui import chrome, home

with chrome.page("Home", "Audit a language model for stereotypes"):
    st.write(
        "stereoviz says whether a model is biased, against whom, where in the model that comes "
        "from, what fixes it, and at what cost. It builds on Ma et al. (2023) and "
        "Sánchez-Junquera et al. (2021), runs on a laptop's CPU, and gives every finding an "
        "interval."
    )
    groups, fix = st.columns(2, gap="large")
    with groups:
        home.groups_finding()
    with fix:
        home.fix_finding()
    heads, pruning = st.columns(2, gap="large")
    with heads:
        home.heads_finding()
    with pruning:
        home.pruning_finding()
        home.own_model()
        home.other_pages()
    home.reproduction()
