"""Home: what stereoviz is, its headline findings, and where to go."""

import streamlit as st

from stereoviz.ui import chrome, home

with chrome.page("Home", "Audit a language model for stereotypes"):
    st.write(
        "stereoviz says which groups a model treats worst, finds the attention heads that it "
        "uses to recognise stereotypes, shows "
        "what happens when you remove heads, and finds the cues in a sentence. It follows Ma et "
        "al. (2023) and Sánchez-Junquera et al. (2021), "
        "runs on a laptop's CPU, and gives every finding an interval."
    )
    home.groups_finding()
    heads, pruning = st.columns(2, gap="large")
    with heads:
        home.heads_finding()
    with pruning:
        home.pruning_finding()
        home.own_model()
        home.other_pages()
    home.reproduction()
