"""Compare: whether one run's finding holds in other models, data sets and seeds."""

from stereoviz import api
from stereoviz.ui import chrome, compare, url

with chrome.page("Compare", "Does the finding hold elsewhere?"):
    if runs := api.browsable("probe", *url.named_runs()):
        compare.views(runs)
    else:
        chrome.link("Runs", "There is no heatmap yet. Launch one")
