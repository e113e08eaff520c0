"""Words: what a model ties to each group, alone or beside a second model."""

from stereoviz.ui import associations, chrome, words

with chrome.page("Words", "Which words does the model tie to each group?"):
    if words.choose_view() == "associations":
        associations.view()
    elif probes := words.choose_models():
        words.lists(probes)
    else:
        chrome.link("Runs", "Words need a heatmap first. Launch one")
