"""Sentence: two detectors' cues for one text, and what they learnt from their corpus."""

from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.ui import chrome, corpus_views, sentence

with chrome.page("Sentence", "What in this sentence is the cue?"):
    catalogue = Catalogue()
    if catalogue.data_sets():
        data, view = sentence.choose_view(catalogue)
        if view == "text":
            sentence.text_view(catalogue, data)
        else:
            corpus_views.tabs(catalogue, data)
    else:
        chrome.link("Runs", "There is no detector yet. Train one", new="detect")
