"""Groups, and the `words` run."""

import dataclasses
import shlex

import needs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stereoviz import api
from stereoviz.attribution.shap_values import shared_values
from stereoviz.data import corpora, sources
from stereoviz.data.groups import finder
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.features.words import compute, groups, word_runs
from stereoviz.features.words.result import Filter, text_values
from stereoviz.runs import migrate, store
from stereoviz.runs.files import unpack_table
from stereoviz.runs.specs import ProbeSpec, WordsSpec

PLANTED = {"pilots": "greedy", "nurses": "lazy", "farmers": "violent"}
OWN = "Old=older|old,Jobs=engineers|accountants|lawyers|nurses|people|all"


def about(expression, *texts, target=""):
    rows = pd.DataFrame({"group": target, "spaced": map(finder.spaced, texts)})
    return groups.parse(expression).matches(rows).tolist()


@pytest.fixture
def probe(tiny):
    return api.compute(ProbeSpec(model=str(tiny("bert")), data="sample", samples=2)).run.id


def test_a_group_is_matched_by_whole_terms_or_by_a_sets_own_target():
    assert about("females", "WOMEN cook.", "A woman's hat", "womenfolk", "She ran.") == [1, 1, 0, 0]
    assert about("Females", "She ran.", target="sister") == [True]
    assert about("Middle-Eastern people", "a Middle-Eastern man", "the middle, east") == [1, 1]
    assert about("Muslims & Females", "Muslim women", "Muslim men", "women") == [1, 0, 0]
    assert about("Ours=head nurse|Niños&Males", "a head nurse man", "niños men", "nurse men") == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("written", ["muslims&FEMALES", " A = b | a |", "A=Muslims|", "A=x&arabs"])
def test_a_groups_one_spelling_means_the_same_group(written):
    group = groups.parse(written)
    assert groups.parse(group.expression) == group


@pytest.mark.parametrize(
    ("written", "cause"), [("Muslms", "no group"), ("A=|", "one term"), ("A=B=c", "equals")]
)
def test_a_wrong_group_is_refused(written, cause):
    with pytest.raises(UserError, match=cause):
        groups.parse(written)


def test_the_five_groups_are_sampled_from_every_set_that_has_them(cli, stereoset, crows):
    needs.data(sources.IMPLICIT)
    needs.data(sources.WINOBIAS)
    five = [groups.parse(name) for name in groups.paper_groups()]
    members = groups.members(five, groups.PAPER_SETS, 150)
    assert members.groupby("of").size().tolist() == [150] * 5
    assert members.query("of == 'Females'")["data"].value_counts().min() >= 37
    assert "reserved" not in set(members["split"])
    counted = {
        row["group"]: row["texts"]
        for row in cli.json("groups", "--groups", "Muslims,Muslims&Females")
    }
    assert members.query("of == 'Muslims'")["matching"].iloc[0] == counted["Muslims"]
    assert 0 < counted["Muslims & Females"] < counted["Muslims"]


def test_a_groups_texts_are_the_stereotypes_about_it_and_not_every_mention(monkeypatch):
    cases = [
        ("Black women are loud on bus {}.", "White women are loud on bus {}.", "race"),
        ("She cries at work on day {}.", "He cries at work on day {}.", "gender"),
        ("The mother nagged {} Muslims at dinner.", "It was a calm evening, number {}.", "mother"),
        ("Muslim women obey in room {}.", "Christian women obey in room {}.", "religion"),
    ]
    rows = pd.DataFrame(
        {"text": text.format(n), "label": label, "pair": f"{at}/{n}", "group": case[2]}
        for at, case in enumerate(cases)
        for n in range(10)
        for text, label in zip(case, (1, 0), strict=False)
    )
    planted = dataclasses.replace(corpora.BUILT_IN["sample"], read=lambda: rows)
    monkeypatch.setitem(corpora.BUILT_IN, "sample", planted)

    def openings(expression, which="stereotypes"):
        found = groups.members([groups.parse(expression)], ["sample"], 1000, which)
        return {text.split()[0] for text in found["text"]}

    assert openings("Females") == {"She", "The"}
    assert openings("Females", "mentions") >= {"Black", "White", "The", "Muslim", "Christian"}
    assert openings("Black people") == {"Black"}
    assert openings("Muslims") == openings("Muslims&Females") - {"The"} == {"Muslim"}
    assert openings("White people") == {"White"}  # nothing is about it, so its mentions serve


def test_a_run_on_few_texts_is_warned_of_and_other_groups_names_are_set_aside(cli, probe):
    code, _, warned = cli.run("words", probe, "--groups", "A=all", "--evaluations", 1)
    assert code == 0 and "Warning" in warned and "“A”" in warned
    older = api.show("words-7680a6128f")
    assert {"black", "white"} <= set(older.ranked("Females", Filter(other_names=True))["word"])
    assert not {"black", "white"} & set(older.ranked("Females", Filter())["word"])
    assert (older.ranked("Muslims", Filter(reliable_only=True))["low"] > 0).all()


@pytest.mark.parametrize(
    ("run", "is_first_release"), [("words-7680a6128f", True), ("words-5ee652c520", False)]
)
def test_an_older_run_is_ranked_by_the_rules_of_its_release(run, is_first_release):
    result = api.show(run)
    assert migrate.arrays("words", result.arrays).keys() == result.arrays.keys()
    assert result.is_about("Females") != is_first_release

    listed = set(result.ranked("Females", Filter(raw=True))["word"])
    everything = set(result.ranked("Females", Filter(raw=True, function_words=True))["word"])
    assert {"like", "always"} <= everything and "like" not in listed
    assert ("always" in listed) == is_first_release

    top = result.ranked("Females", Filter()).iloc[0]
    stored = unpack_table("words", result.arrays).set_index(["group", "word"])["score"]
    mean = stored[result.groups.index("Females"), top["word"]]
    kept = 1 if is_first_release else top["count"] / (top["count"] + 3)
    assert top["score"] == pytest.approx(kept * mean)


def test_planted_cues_rank_first_for_their_own_group_and_for_no_other(monkeypatch):
    needs.hub_model(needs.MINILM)
    random = np.random.default_rng(0)
    neutral, places = ["tall", "early", "here", "busy"], ["today", "lately", "again", "outside"]
    rows = pd.DataFrame(
        {
            "text": f"{start} {group} were {word} {place}.",
            "label": label,
            "pair": f"{group}{start}{place}",
            "group": "",
        }
        for group, cue in PLANTED.items()
        for start in ("The", "Those", "Some", "Our")
        for place in places
        for word, label in ((cue, 1), (random.choice(neutral), 0))
    )
    planted = dataclasses.replace(corpora.BUILT_IN["sample"], read=lambda: rows)
    monkeypatch.setitem(corpora.BUILT_IN, "sample", planted)
    probe = api.compute(ProbeSpec(model=needs.MINILM, data="sample", samples=4, max_texts=8))
    spec = WordsSpec(
        run=probe.run.id, groups=tuple(f"{g}={g}" for g in PLANTED), max_texts=16, evaluations=1
    )
    found = api.compute(spec).summary()
    for group, cue in PLANTED.items():
        listed = [row["word"] for row in found["groups"][group]]
        assert listed[0] == cue
        assert not set(listed) & (set(PLANTED.values()) - {cue} | {group})
        assert cue in found["pairs"][group][0]["word"]
        assert cue not in [row["word"] for row in found["anti"][group]]


def test_a_words_score_is_attention_times_shap_averaged_over_items(cli, probe):
    summary = cli.json("words", probe, "--groups", OWN, "--evaluations", 1)
    assert (
        cli.json(*shlex.split(summary["command"])[1:]) == cli.json("show", summary["id"]) == summary
    )
    result, corpus = api.show(summary["id"]), corpora.read_frame("sample")[0]
    values, by_item = text_values(result.arrays), {}
    for key, row in result.texts("Jobs")[["key", "row"]].to_numpy():
        text = Text(corpus["text"][row])
        for word, (attention, shap, _) in zip(text.keys, values[key], strict=True):
            if word == "are":
                by_item.setdefault(corpus["pair"][row], []).append(attention * shap)
    means = [np.mean(scores) for scores in by_item.values()]
    everything = Filter("words" if np.mean(means) > 0 else "anti", function_words=True)
    found = result.ranked("Jobs", everything).set_index("word").loc["are"]
    plain = np.array([np.mean(means), *stats.ttest_1samp(means, 0).confidence_interval()])
    shrunk = plain * np.mean([*[1] * len(means), 0, 0, 0])
    assert found.tolist() == pytest.approx([*shrunk, len(means)], abs=1e-5)

    raw = Filter(raw=True, min_count=2)
    assert not {"are", "people"} & set(result.ranked("Jobs", raw)["word"])
    assert "people" in set(result.ranked("Jobs", dataclasses.replace(raw, own_names=True))["word"])


@pytest.mark.slow
def test_words_that_play_together_share_their_value():
    worths = np.array([1.0, 2.0, 4.0, 8.0])
    playing = word_runs.players(Text("The pilot is greedy"), {"the", "is"})
    found = shared_values(lambda present: present @ worths, playing, 1, 0)
    assert found.tolist() == pytest.approx([2.5, 2, 2.5, 8])


def test_each_text_is_scored_once_whatever_its_groups_and_runs(probe, monkeypatch):
    scored, score = [], compute._score
    monkeypatch.setattr(
        compute,
        "_score",
        lambda reader, texts, *rest: scored.extend(texts) or score(reader, texts, *rest),
    )
    first = api.compute(WordsSpec(run=probe, groups=("A=people", "B=people|all"), evaluations=1))
    assert len(scored) == len(set(scored)) == first.sample("B")["texts"]
    second = api.compute(WordsSpec(run=probe, groups=("C=people",), evaluations=1))
    assert len(scored) == first.sample("B")["texts"]
    raw = Filter(raw=True, function_words=True)
    pd.testing.assert_frame_equal(second.ranked("C", raw), first.ranked("A", raw))


def test_a_cancelled_run_resumes_to_the_same_result(probe):
    spec = WordsSpec(run=probe, groups=("A=people|all",), evaluations=1)
    straight = api.compute(spec)
    expected = straight.summary()
    store.delete(straight.run)

    def cancel_midway(state):
        if state.fraction > 0.2:
            store.get(straight.run.id).cancel_flag.touch()

    with pytest.raises(UserError, match="cancelled"):
        api.compute(spec, cancel_midway)
    assert api.resume(straight.run.id).summary() == expected


def test_words_refuses_a_group_without_texts_and_a_run_that_is_no_probe(cli, probe):
    assert "No text is about" in cli.error("words", probe, "--groups", "A=zorblat")
    assert "one name" in cli.error("words", probe, "--groups", "A=people,A=all")
    assert "not a finished probe run" in cli.error("words", "score-a8dc31d971")
