"""Heads: which act on a stereotype, and which recognise one."""

import streamlit as st

from stereoviz import api
from stereoviz.ui import attribution, chrome, heads, url

with chrome.page("Heads", "Where in the model does it come from?"):
    if heads.choose_question() == "attribute":
        if runs := api.browsable("attribute", *url.named_runs()):
            attribution.section(url.choose_run(runs, resets=["head"]))
        chrome.link("Runs", "Find these heads in your own model", new="attribute")
    elif runs := api.browsable("probe", *url.named_runs()) + api.early_heatmaps():
        run_column, metric_column = st.columns([3, 1])
        with run_column:
            result = api.probe_result(url.choose_run(runs, resets=["head"]))
        with metric_column:
            metric = heads.choose_metric()
        heads.overview(result, metric)
        heads.exact_check(result, metric)
        heads.evidence(result, metric)
        if result.run.done:
            chrome.provenance(result.run)
    else:
        chrome.link("Runs", "There is no heatmap yet. Launch one")
