"""Two heatmaps that share their draws, and one that an exact check has corrected."""

import numpy as np
import pytest

from stereoviz import api
from stereoviz.features.probe import compare_text, probe_text
from stereoviz.runs.specs import ProbeSpec


def test_runs_that_share_their_draws_confirm_nothing(cli, tiny):
    def probe(family="bert", **options):
        options = {"data": "sample", "samples": 4, "max_texts": 8} | options
        return api.compute(ProbeSpec(model=tiny(family), **options)).run.id

    def said(other):
        """The verdict, and the sentence on it, which the command must print."""
        sentence = compare_text.correlation(api.compare(first, other))
        assert sentence in cli.text("compare", first, other)
        return cli.json("compare", first, other)["verdict"], sentence

    first = probe()
    for other in (first, probe(samples=6), probe(max_texts=12)):
        verdict, sentence = said(other)
        assert verdict == "shared draws" and "agree" not in sentence
    for other in (probe(seed=7), probe(estimator="permutation"), probe("roberta")):
        verdict, sentence = said(other)
        assert verdict in ("chance", "weak", "moderate", "strong") and "agree" in sentence


def test_a_checked_run_has_the_top_heads_of_its_own_page():
    agreement = api.compare("probe-a0d382d05e", "probe-c9ba2174cc")
    checked, other = agreement.results
    names, size = checked.shape.names, checked.shape.size
    top = probe_text.helpful_heads(checked)[0]
    assert top != names[checked.values().ranking[0]]
    assert agreement.shared_top(size)[0] == top
    assert f": {top}, " in compare_text.strongest(checked, "probability")
    difference = np.ravel(agreement.summary()["difference"])
    assert difference == pytest.approx(checked.corrected().mean - other.values().mean)
    for count in range(1, 15):
        assert agreement.overlap(count).value == len(agreement.shared_top(count))
