"""Sentence: a text's verdict and its cues, or a model's own choice between two wordings."""

from stereoviz.features.detectors.catalogue import Catalogue
from stereoviz.ui import chrome, corpus_views, new_detector, pair, sentence, sentence_file

with chrome.page("Sentence", pair.QUESTION if sentence.view() == "pair" else sentence.QUESTION):
    catalogue, view = Catalogue(), sentence.choose_view()
    if view == "pair":
        pair.view()
    elif not catalogue.data_sets():
        chrome.link("Runs", "There is no detector yet. Train one", new="detect")
    elif view == "text":
        with chrome.showing_errors():
            data = sentence.choose_data(catalogue, by_language=True)
            with chrome.showing_errors():
                sentence.text_view(catalogue, data)
            sentence_file.offer(data)
        new_detector.own_offer()
    else:
        corpus_views.tabs(catalogue, sentence.choose_data(catalogue))
