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

    first = probe()
    for other in (first, probe(samples=6), probe(max_texts=12)):
        assert cli.json("compare", first, other)["verdict"] == "shared draws"
        said = cli.text("compare", first, other)
        assert "share their draws" in said and "rankings agree" not in said
    for other in (probe(seed=7), probe(estimator="permutation"), probe("roberta")):
        assert cli.json("compare", first, other)["verdict"] != "shared draws"
        assert "rankings agree" in cli.text("compare", first, other)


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
