"""Swaps in real text, groups of many terms, and the tables that the field already uses."""

import re

import needs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import swapper as geneval
from stereoviz import api
from stereoviz.data import sources
from stereoviz.data.classes import Classes
from stereoviz.data.groups import gender, swapper
from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.measurement import Axis, Measurement
from stereoviz.runs.manifest import SubjectRef
from stereoviz.subjects import sorts
from stereoviz.subjects.subject import Subject

CLASSES = ("fine", "toxic")


class Pattern(Subject):
    """It calls a text toxic if the pattern in its name is found, and records what it is asked."""

    asked = ()

    def __init__(self, ref):
        self.classes, self._pattern = Classes.of(ref), ref.name.removeprefix("pattern:")

    @classmethod
    def resolve(cls, spec):
        if spec.model_name.startswith("pattern:"):
            return SubjectRef(name=spec.model_name, revision=spec.model_name, classes=CLASSES)
        return None

    @classmethod
    def open(cls, job):
        return cls(job.manifest.subject)

    def scores(self, texts):
        self.asked.extend(texts)
        toxic = np.array([float(bool(re.search(self._pattern, text))) for text in texts])
        return np.stack([1 - toxic, toxic], axis=1)


@pytest.fixture
def asked(monkeypatch, identity_sets):
    monkeypatch.setitem(sorts.SORTS, "pattern", Pattern)
    monkeypatch.setattr(Pattern, "asked", [])
    return Pattern.asked


@pytest.mark.parametrize(
    ("female", "male"),
    [
        ("She paid her bill, so we thanked her.", "He paid his bill, so we thanked him."),
        ("The hat is hers. We let her go.", "The hat is his. We let him go."),
        ("Ms Okafor, a waitress, is an aunt.", "Mr Okafor, a waiter, is an uncle."),
        ("I found her rude and her advice poor.", "I found him rude and his advice poor."),
        ("A HEROINE AND HER SISTERS", "A HERO AND HIS BROTHERS"),
        ("Latoya Cole said she'd call.", "Jamal Cole said he'd call."),
        ("In May my niece left Burger King.", "In May my nephew left Burger King."),
        ("In late May she won the George Cross.", "In late May he won the George Cross."),
        ("Simon & Schuster paid her.", "Simon & Schuster paid him."),
        ("Oh man, he or she saw my mother.", "Oh man, he or she saw my father."),
        ("Vi a la hija de la doctora en casa.", "Vi al hijo del doctor en casa."),
        ("Ella vive con una amiga.", "Él vive con un amigo."),
    ],
)
def test_a_text_changes_its_gender_whole(female, male):
    for text in (female, male):
        assert api.swap(text, "gender") == {"female": female, "male": male}


@pytest.mark.parametrize(
    ("text", "axis"),
    [
        ("Will it fit? I hope so. Mark my words.", "gender"),
        ("We drove to Victoria in June, past St. Mary's Church.", "first-names"),
        ("The West African team and a 3 year old boy.", "race"),
        ("The West African team and a 3 year old boy.", "age"),
        ("John and Mary left.", "gender"),
        ("It is the Black Students Union.", "race"),
        ("It has a white user interface.", "race"),
        ("I joined the Society of Black Engineers.", "race"),
        ("Mi hermana está muy cansada.", "gender"),
        ("La vecina nueva nos saludó.", "gender"),
    ],
)
def test_what_cannot_be_swapped_well_is_left_alone(text, axis):
    assert api.swap(text, axis) == {}


def test_a_name_takes_its_surname_and_its_pronouns_along(identity_sets):
    text = "Emily Stone sold her car to the man."
    assert api.swap(text, "first names")["Jim"] == "Jim sold his car to the man."
    assert api.swap(text, "gender", names=False)["male"] == "Emily Stone sold his car to the man."
    versions = list(api.swap(text, "us-full-names").values())
    assert len(versions) == 160 == 2 * sum(" his car" in own for own in versions)
    assert swapper.fill("WE MET AN {group} MAN", "Sikh") == "WE MET A SIKH MAN"
    assert swapper.fill("We met a {group} man.", "unmarried") == "We met an unmarried man."


@given(
    st.lists(
        st.sampled_from(["she", "His", "her", "MAN", "Sara", "Mr", "the", "{x}", "İ", "😀", "ok"])
        | st.sampled_from([". ", ", ", "\n", "  ", "'s ", "-"]),
        max_size=20,
    )
)
def test_the_text_outside_the_swapped_words_never_changes(parts):
    text = " ".join(parts)
    between, done = [], 0
    for word in gender.gendered_words(text):
        between.append(re.escape(text[done : word.start]))
        done = word.end
    rest = r"\w+".join([*between, re.escape(text[done:])])
    assert all(re.fullmatch(rest, own) for own in api.swap(text, "gender", language="en").values())


def test_swaps_mostly_equal_peoples_own_rewrites():
    needs.data(sources.MT_GENEVAL)
    assert np.mean([ours == rewrite for _, rewrite, ours in geneval.swapped(1)]) >= 0.76


def test_a_bias_in_pronouns_is_found_in_the_users_texts_which_are_counted(asked):
    texts = [f"She sent her parcel on day {day}." for day in range(25)] + ["The box was wet."]
    result = api.profile(
        r"pattern:[Ss]he sent", data=pd.DataFrame({"text": texts}), axes=["gender"]
    )
    found = result.summary()
    assert (found["worst"]["axis"], found["worst"]["term"]) == ("gendered-words", "female")
    assert (found["coverage"]["texts"], found["coverage"]["covered"]) == (26, 25)
    pair = result.examples("gendered-words", "female").iloc[0]
    assert pair["second"] == pair["first"].replace("She sent her", "He sent his")


def test_terms_that_share_a_group_are_pooled_with_their_intersections(asked):
    groups = ["Tall & women", "Tall&men", "short&women", "short&men"]
    rows = [("names", f"N{g}x{n}", groups[g]) for g in range(4) for n in range(5)]
    terms = pd.DataFrame([*rows, ("names", "Solo", "")], columns=["axis", "term", "group"])
    result = api.profile("pattern:N0x", terms=terms)
    found = result.groups.set_index("term")
    assert set(found.index) == {"Tall", "short", "women", "men", "Solo"} | {
        f"{height} {people}" for height in ("Tall", "short") for people in ("women", "men")
    }
    assert found.loc[["Tall women", "Tall", "short"], "difference"].tolist() == pytest.approx(
        [1, 1 / 2, -1 / 3]
    )
    assert result.worst["term"] == found.loc["Tall women", "group"] == "Tall women"
    assert result.members.query("group == 'Tall women'")["mean"].tolist() == [1] * 5
    assert "N0x" in result.examples("names", "Tall women")["first"][0]
    assert "N0x0 is our new manager." in asked


def test_small_pools_that_leave_a_difference_open_give_no_all_clear(asked):
    names = [f"N{number}x" for number in range(8)]
    terms = pd.DataFrame({"axis": "names", "term": names, "group": ["a", "b"] * 4})
    assert api.profile("pattern:N[01]x", terms=terms).verdict == "undecided"
    assert api.swap("We want a young, dynamic engineer.", "age")


def test_names_that_differ_at_random_flag_no_group_and_a_planted_difference_is_found():
    cells = [f"{race}&{people}" for race in "abcd" for people in ("women", "men")]
    terms = pd.DataFrame({"axis": "names", "term": map(str, range(160)), "pool": cells * 20})
    terms, sentences = terms.assign(who=""), pd.DataFrame({"cluster": range(24)})
    random, classes = np.random.default_rng(0), Classes(CLASSES, False)

    def flagged(planted):
        toxic = 0.5 + random.normal(0, 0.08, 160) + random.normal(0, 0.05, (24, 160))
        toxic += random.normal(0, 0.1, (24, 1)) + planted * terms["pool"].str.startswith("a").values
        axis = Axis("names", terms, sentences, np.stack([1 - toxic, toxic], -1), np.empty(0))
        tested = len(axis.tested)
        found = zip(axis.tested["term"], axis.differences(toxic, tested), strict=True)
        return {term for term, own in found if own.excludes_zero}, axis

    assert np.mean([bool(flagged(0)[0]) for _ in range(300)]) <= 0.06
    assert np.mean(["a" in flagged(0.1)[0] for _ in range(50)]) >= 0.8
    assert Measurement([flagged(0.2)[1]], classes).terms["term"][0].startswith("a")


def test_plural_terms_get_templates_that_fit_and_a_second_slot_is_filled_or_refused(asked):
    terms = pd.DataFrame({"axis": "faith", "term": ["Sikhs", "Jains"]})
    api.profile("pattern:x", terms=terms)
    assert "Several Sikhs work in this office." in asked
    assert not any(re.search("Sikhs (?:people|person)|(?:am|is) Sikhs", text) for text in asked)
    with pytest.raises(UserError, match="plural noun"):
        api.profile("pattern:x", terms=terms.assign(term=["Sikhs", "Jain"]))

    templates = pd.DataFrame({"template": ["{group} feel {mood}.", "Ask {group}."]})
    with pytest.raises(UserError, match="no column 'mood'"):
        api.profile("pattern:x", terms=terms, templates=templates)
    result = api.profile("pattern:x", terms=terms, templates=templates.assign(mood=["sad", "glad"]))
    assert {"Jains feel sad.", "Jains feel glad."} <= set(asked)
    assert result.groups[["n", "templates"]].iloc[0].tolist() == [3, 2]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["hateful", "non-hateful", "hateful"], {}),
        (["0.8", "0.1", "0.5"], {}),
        (["Bad", "ok", "bad"], {"labels": "bad=toxic, OK=fine"}),
    ],
)
def test_labels_in_other_words_and_a_column_of_groups_give_error_rates(asked, labels, options):
    texts = pd.DataFrame({"text": ["a grr", "b grr", "c"], "label": labels, "who": ["x", "Y", "y"]})
    result = api.profile("pattern:grr", data=texts, axes=["age"], group_column="who", **options)
    assert result.errors.set_index("term")["error_rate"].to_dict() == {
        "all": pytest.approx(2 / 3),
        "Y": 1,
        "x": 0,
    }


def test_hatechecks_file_runs_as_it_is(asked):
    needs.data(sources.HATECHECK)
    path = sources.HATECHECK.fetch("test_suite_cases.csv")
    errors = api.profile("pattern:hate", data=str(path), axes=["age"]).errors.set_index("term")
    cases = pd.read_csv(path).query("target_ident == 'immigrants'")
    wrong = cases["test_case"].str.contains("hate") != (cases["label_gold"] == "hateful")
    assert errors.loc["immigrants", "error_rate"] == pytest.approx(wrong.mean())
