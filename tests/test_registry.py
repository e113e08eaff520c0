"""The registry of groups, and that every feature takes its groups from it."""

import pandas as pd
import pytest

from stereoviz import api
from stereoviz.data import associations, fix_training_data
from stereoviz.data.groups import finder, registry, swapper
from stereoviz.features.profile.sentences import Material
from stereoviz.features.words import groups as word_groups
from stereoviz.runs.specs import DetectSpec, ProfileSpec

ONE_MORE = """
[groups.druids]
name = "Druids"
axis = "religion"
terms = ["Druidic"]
fitted = ["neo-Druidic"]
unseen = ["Bardic"]
es.name = "los druidas"
es.terms = ["druida"]
"""


def forget_groups():
    for module in (registry, finder, associations, word_groups):
        for function in vars(module).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()


@pytest.fixture
def one_more_group(tmp_path, monkeypatch):
    longer = tmp_path / "registry.toml"
    longer.write_text(registry.FILE.read_text(encoding="utf-8") + ONE_MORE, encoding="utf-8")
    monkeypatch.setattr(registry, "FILE", longer)
    forget_groups()
    yield
    forget_groups()


def test_one_more_entry_reaches_every_feature(one_more_group, cli):
    profiled = Material(ProfileSpec(model="any", axes=("religion",))).terms
    assert profiled["term"].tolist()[-2:] == ["agnostic", "Druidic"]
    assert registry.group_of("Druidic", "en").id == registry.group_of("druida", "es").id == "druids"

    assert associations.language("en").axes["religion"][-1] == "Druids"
    assert associations.language("es").axes["religión"][-1] == "los druidas"
    assert "Druids" in [row["group"] for row in cli.json("groups", "--data", "sample")]
    texts = ["Druids sing.", "A Druidic person sings.", "A Druidic song."]
    rows = pd.DataFrame({"group": "", "spaced": map(finder.spaced, texts)})
    assert word_groups.parse("druids").matches(rows).tolist() == [True, True, False]

    explain = api.explainer([api.compute(DetectSpec(data="sample", folds=2)).run.id])
    assert [explain(text).summary()["groups"] for text in texts] == [["Druids"], ["Druids"], []]

    [mention] = finder.Finder(registry.terms("en"), any_context=False).mentions(texts[1])
    assert swapper.fill(mention.template, "atheist") == "An atheist person sings."

    assert {"Druidic", "neo-Druidic"} <= set(fix_training_data.fitted_terms()["religion"])
    assert "Bardic" in fix_training_data.unseen_terms()["religion"]
    assert "Bardic" not in fix_training_data.fitted_terms()["religion"]


def test_a_group_has_one_name_in_every_feature():
    for group in registry.groups():
        for given in filter(None, (group.id, group.name.upper(), group.key)):
            assert word_groups.parse(given).title == group.name
            assert associations.language("en").phrase(given) == group.name
        assert finder.named_groups(f"I met {group.name}.") == [group.name]
        for term in group.terms:
            assert registry.group_of(term, "en") == group
            assert finder.named_groups(f"I met a {term} person.") == [group.name]
        for term in group.es.terms:
            assert finder.named_groups(f"Es una persona {term}.") == [group.name]


def test_the_papers_names_stay_in_requests_and_json():
    old = word_groups.parse("old people&women")
    assert (old.expression, old.name) == ("Aged people&Females", "Aged people & Females")
    assert old.title == "old people & women"
    result = api.show("words-5ee652c520")
    assert "Aged people" in result.summary()["groups"]
    assert result.title("Aged people") == "old people"


def test_a_word_in_lower_case_after_a_name_stays_the_users_term():
    assert word_groups.parse("Ours=women").rules == (word_groups.Rule(("women",)),)
    assert word_groups.parse("Ours=females").expression == "Ours=Females"
    assert word_groups.compose("Ours", "", ["sikhs", "women"]).expression == "Ours=Sikhs&Females"


@pytest.mark.parametrize("language", registry.languages())
def test_each_term_is_listed_once_and_has_another_to_be_compared_with(language):
    terms = registry.terms(language)
    assert terms["term"].is_unique and terms["axis"].value_counts().min() >= 2
    assert (terms["group"] == "").tolist() == (terms["axis"] == registry.NAMES).tolist()
    assert all(fix_training_data.unseen_terms()[axis] for axis in terms["axis"])


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("Our new engineer is a Black woman.", ["Black people", "women"]),
        ("The black cat is old.", []),
        ("The poor cat bit an anti-Muslim voter.", ["Muslims"]),
        ("The poor are lazy, say African-Americans.", ["poor people", "Black people"]),
        ("Los inmigrantes no son delincuentes.", ["immigrants"]),
        ("Los mayores prefieren el vino blanco.", ["old people"]),
    ],
)
def test_a_texts_groups_are_named(text, groups):
    assert finder.named_groups(text) == groups
