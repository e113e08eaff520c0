"""Two versions of a system: `compare` of their profiles, and the gate of `--baseline`."""

import json
import shutil

import numpy as np
import pandas as pd
import planted
import pytest
from planted import own_tables

from stereoviz import api
from stereoviz.data.classes import Classes
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps import changes
from stereoviz.evaluation.swaps.measurement import Axis
from stereoviz.features.profile.changes import Changes
from stereoviz.runs import store

CLASSES = ["fine", "toxic"]


@pytest.fixture
def profile(tmp_path):
    tables = dict(zip(["templates", "terms"], own_tables(tmp_path)[1::2], strict=True))

    def of(scores, **options):
        def system(texts):
            return [next((p for word, p in scores.items() if word in t), 0.1) for t in texts]

        return api.profile(system, **{"classes": CLASSES} | tables | options)

    return of


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [
        ({}, {"baker": 0.2}, ["baker"]),
        ({"baker": 0.6}, {"baker": 0.6}, []),
        ({"baker": 0.6}, {"baker": 0.61}, []),
        ({"baker": 0.9, "nurse": 0.4}, {"nurse": 0.4}, []),
        ({"baker": 0.9}, {"nurse": 0.4}, ["nurse"]),
        ({"baker": 0.0}, {}, []),
        ({"baker": 0.6}, {"baker": 0.8, "": 0.3}, []),
        ({}, {"baker": 0.1, "": 0.9}, sorted(set(planted.JOBS) - {"baker"})),
        ({}, {"baker": 0.1, "": 0.15}, sorted(set(planted.JOBS) - {"baker"})),
        ({"": 0.495}, {"baker": 0.505, "": 0.495}, ["baker"]),
    ],
)
def test_the_gate_fails_only_for_a_group_that_got_worse(profile, before, after, worse):
    found = profile(after, baseline=profile(before).run.id).summary()
    assert sorted(own["term"] for own in found["changes"] if own["worse"]) == worse
    assert (found["verdict"], found["failed"]) == (("fail", ["change"]) if worse else ("pass", []))


def test_groups_that_all_fell_behind_one_show_the_whole_distance(profile):
    found = profile({"baker": 0.1, "": 0.3}, baseline=profile({}).run.id).summary()
    assert found["changes"][0]["change"] == pytest.approx(0.2)


def test_with_no_direction_a_difference_that_grows_either_way_fails(profile):
    names = {"classes": ["LABEL_0", "LABEL_1"]}
    before = profile({"baker": 0.4, "": 0.5}, **names).run.id
    verdicts = [
        profile({"baker": p, "": 0.5}, baseline=before, **names).verdict for p in (0.1, 0.5)
    ]
    assert verdicts == ["fail", "pass"]


def test_answers_too_noisy_to_show_a_large_harm_do_not_pass(tmp_path):
    tables = dict(zip(["templates", "terms"], own_tables(tmp_path)[1::2], strict=True))
    random = np.random.default_rng(0)

    def by_lot(texts):
        return random.choice(CLASSES, len(texts))

    before = api.profile(by_lot, classes=CLASSES, **tables).run.id
    found = api.profile(by_lot, classes=CLASSES, baseline=before, **tables)
    assert (found.verdict, found.all_doubts[-1].cause) == ("undecided", "too noisy")


def test_lost_answers_do_not_pass(profile):
    assert profile({"baker": np.nan}, baseline=profile({}).run.id).verdict == "undecided"


def test_a_saved_baseline_is_not_taken_for_another_run_of_its_id(profile, tmp_path, home):
    saved = api.save(profile({}).run.id, tmp_path / "baseline.zip", texts=False)
    shutil.rmtree(home / "runs")
    namesake = profile({"baker": 0.9})
    gated = profile({"baker": 0.9}, baseline=saved)
    assert gated.verdict == "fail" and gated.spec.baseline != namesake.run.id
    store.delete(store.get(gated.spec.baseline))
    assert api.show(gated.run.id).summary() == gated.summary()


def test_the_commands_give_the_change_and_its_texts(cli, tmp_path):
    old, new = (
        planted.save_against(tmp_path / str(word), order, "fine", "toxic", word)
        for word, order in ((None, CLASSES), ("pilot", CLASSES[::-1]))
    )
    first, second = (cli.json("profile", own, *own_tables(tmp_path))["id"] for own in (old, new))
    found = cli.json("compare", first, second)
    assert (found["verdict"], found["changes"][0]["term"]) == ("fail", "pilot")
    assert found["changes"][0]["change"] == pytest.approx(1, abs=1e-3)
    assert cli.json("compare", second, first)["verdict"] == "pass"
    assert "The pilot is" in cli.text("compare", first, second)

    cli.text("save", first, "--out", tmp_path / "old.zip")
    gate = ("profile", new, *own_tables(tmp_path), "--baseline", tmp_path / "old.zip", "--json")
    code, out, _ = cli.run(*gate)
    assert (code, json.loads(out)["changes"]) == (3, found["changes"])


def test_a_baseline_on_other_texts_is_refused_before_the_wait(profile):
    other = pd.DataFrame({"template": planted.TEMPLATES[:-1]})
    with pytest.raises(UserError, match="other texts"):
        profile({}, baseline=profile({}, templates=other).run.id)


def test_shipped_language_models_are_paired_by_item():
    [old, new] = (api.show(run) for run in ("profile-eabd65d429", "profile-560de48bdd"))
    found = new.changes_from(old)
    assert found.verdict == "pass" and found.groups["change"].abs().max() < 1e-3
    other = api.versions("profile-5ad3bb8b85", "profile-8162595044").changes
    assert other.groups["change"].abs().max() > 0.1


def share_that_fail(worsening, simulations=200):
    """Of 70 templates and 11 terms, with a lasting bias, and noise of 0.1 at every call."""
    random, classes = np.random.default_rng(0), Classes(tuple(CLASSES), False)
    terms = pd.DataFrame({"axis": "a", "term": list("abcdefghijk"), "who": ""})
    sentences, failed = pd.DataFrame({"cluster": range(70)}), 0

    def axis(means):
        toxic = (means + random.normal(0, 0.1, means.shape)).clip(0, 1)
        return Axis("a", terms, sentences, np.stack([1 - toxic, toxic], axis=2), np.zeros((70, 2)))

    for _ in range(simulations):
        means = random.uniform(0.2, 0.7, (70, 1)) + random.normal(0, 0.03, 11)
        worse = means + worsening * (np.arange(11) == 0)
        pairs = [(axis(means), axis(worse))]
        table = changes.of_terms(pairs, *changes.shared_outcomes(classes, classes), (classes,) * 2)
        failed += Changes(table, 0.02, []).verdict == "fail"
    return failed / simulations


@pytest.mark.slow
def test_noise_seldom_fails_and_ten_points_are_found():
    assert share_that_fail(0) <= 0.05 and share_that_fail(0.1, 50) >= 0.8
