"""Words: what a model ties to each group, alone or beside a second model."""

from stereoviz.ui import associations, chrome, words

with chrome.page("Words", "Which words does it tie to groups?"):
    if words.choose_view() == "associations":
        associations.view()
    else:
        words.lists(words.choose_models())
