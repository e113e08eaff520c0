"""Heads: one probe run's heatmap, and the evidence behind it."""

import streamlit as st

from stereoviz import api
from stereoviz.ui import chrome, heads, url

with chrome.page("Heads", "Which attention heads carry stereotypes?"):
    if runs := api.browsable("probe", *url.named_runs()) + api.early_heatmaps():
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
