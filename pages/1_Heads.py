"""Heads: which act on a stereotype, and which recognise one."""

from stereoviz import api
from stereoviz.ui import attribution, chrome, heads, offers, subject

with chrome.page("Heads", "Where in the model does it come from?"):
    if heads.choose_question() == "attribute":
        attribution.section(offers.choose(subject.runs("attribute"), "attribute", ["head"]))
    else:
        runs = subject.runs("probe") + subject.among(api.early_heatmaps())
        result = api.probe_result(offers.choose(runs, "probe", ["head"]))
        metric = heads.choose_metric()
        heads.overview(result, metric)
        heads.exact_check(result, metric)
        heads.evidence(result, metric)
        if result.run.done:
            chrome.provenance(result.run)
