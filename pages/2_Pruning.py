"""Pruning: a slider over heads that are removed or trimmed, and the evidence for one setting."""

from stereoviz.features.fix.trim_curve import trim_view
from stereoviz.features.pruning.curve import view_of
from stereoviz.ui import chrome, curve_picker, pruning, trimming

with chrome.page("Pruning", "What if I remove or trim heads?"):
    runs = curve_picker.offered()
    run = curve_picker.choose(runs)
    if run.kind == "fix" and (trimmed := trim_view(run)):
        trimming.show(trimmed)
    else:
        pruning.show(view_of(run), runs)
    chrome.provenance(run)
