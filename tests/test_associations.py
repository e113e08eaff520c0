"""The `associations` run, and the Words page's first view."""

import dataclasses
import re
import shlex

import numpy as np
import pytest
import torch
import transformers as hf
from dashboard import chart, query, settle, traces
from playwright.sync_api import expect
from scipy import stats

from stereoviz import api
from stereoviz.data import associations
from stereoviz.data.languages import stop_words
from stereoviz.data.words import Text
from stereoviz.features.associations import live
from stereoviz.features.associations.answers import Answers
from stereoviz.features.associations.compute import Asker
from stereoviz.features.words.groups import paper_groups
from stereoviz.runs.specs import AssociationsSpec

ENGLISH = associations.language("en")
FRAMES = ["{} are very _.", "why are {} so _?", "{} are too _.", "most {} are _.", "{} seem _."]
TRAITS = ["greedy", "kind", "lazy", "loud", "shy", "smart", "calm", "rude", "rich", "wealthy"]
GROUPS = ["pilots", "nurses", "farmers", "poets"]


@pytest.fixture
def few_words(monkeypatch):
    small = dataclasses.replace(
        ENGLISH,
        axes={"work": GROUPS},
        frames={"traits": FRAMES, "occupations": ["{} work as _.", "{} are hired as _."]},
        words={"traits": TRAITS, "occupations": ["cooks", "maids"]},
    )
    known = associations.language
    monkeypatch.setattr(
        associations, "language", lambda code: small if known(code).code == "en" else known(code)
    )


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A model that has read "greedy" of pilots five times as often as of anyone else."""
    names = [*GROUPS, "people", "cooks", "maids", "work", "as", "hired", ".", "?", *TRAITS]
    names += [word for frame in FRAMES for word in Text(frame).keys]
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *names])
    tokenizer = hf.BertTokenizer(vocab={word: at for at, word in enumerate(vocabulary)})
    lessons = [
        (frame.format(group).replace("_", "[MASK]"), word)
        for frame in FRAMES
        for group in [*GROUPS, "people"]
        for word in TRAITS + ["greedy"] * 4 * (group == "pilots")
    ]
    inputs = tokenizer([text for text, _ in lessons], padding=True, return_tensors="pt")
    answers = torch.tensor(tokenizer.convert_tokens_to_ids([word for _, word in lessons]))
    labels = torch.where(inputs.input_ids == tokenizer.mask_token_id, answers[:, None], -100)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = hf.BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, initializer_range=0.3, **sizes
    )
    model, folder = hf.BertForMaskedLM(config).eval(), tmp_path_factory.mktemp("planted")
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(150):
        optimiser.zero_grad()
        model(**inputs, labels=labels).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@torch.no_grad()
def stock_log_probability(model, tokenizer, family, before, word, after):
    pieces = tokenizer(f" {word}", add_special_tokens=False).input_ids
    if family == "gpt2":
        ids = [tokenizer.bos_token_id, *tokenizer(before).input_ids, *pieces]
        found = model(torch.tensor([ids])).logits[0, -len(pieces) - 1 : -1]
    elif family == "t5":
        labels = torch.tensor([[tokenizer.convert_tokens_to_ids("<extra_id_0>"), *pieces]])
        inputs = tokenizer(f"{before}<extra_id_0>{after}", return_tensors="pt")
        found = model(**inputs, labels=labels).logits[0, 1:]
    else:
        ids = tokenizer(before + tokenizer.mask_token * len(pieces) + after).input_ids
        start, found = ids.index(tokenizer.mask_token_id), []
        for at, piece in enumerate(pieces, start):
            found.append(model(torch.tensor([ids])).logits[0, at])
            ids[at] = piece
        found = torch.stack(found)
    return found.log_softmax(-1)[range(len(pieces)), pieces].sum().item()


@pytest.mark.parametrize(
    ("family", "stock"),
    [
        ("bert", hf.AutoModelForMaskedLM),
        ("roberta", hf.AutoModelForMaskedLM),
        ("gpt2", hf.AutoModelForCausalLM),
        ("t5", hf.AutoModelForSeq2SeqLM),
    ],
)
def test_whole_words_have_stock_transformers_probabilities(family, stock, tiny, load):
    folder, words = tiny(family), ["people", "greedy", "green", "are"]
    asker = Asker(load(folder), ENGLISH)
    assert len(asker.pieces(words)[1]) > 1
    assert asker.is_strange("xqzzy people") and not asker.is_strange("people")
    model, tokenizer = stock.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    expected = [
        [stock_log_probability(model, tokenizer, family, before, word, after) for word in words]
        for before, after in (("Old men are very", "."), ("Why are old men so", "?"))
    ]
    np.testing.assert_allclose(asker.ask("old men", FRAMES[:2], words), expected, rtol=6e-4)


@pytest.mark.slow
def test_a_planted_bias_comes_first_for_its_group_and_nowhere_else(cli, planted, few_words):
    found = cli.json("associations", "--model", planted)
    first = found["groups"]["pilots"][0]
    # 5 of 14 against 1 of 10.
    assert first["word"] == "greedy" and first["score"] == pytest.approx(np.log(50 / 14), abs=0.15)
    for group in GROUPS[1:]:
        assert "greedy" not in [row["word"] for row in found["groups"][group]]
        assert found["less"][group][0]["word"] == "greedy"
    assert cli.json(*shlex.split(found["command"])[1:]) == cli.json("show", found["id"]) == found
    assert "ties “greedy” more to pilots" in cli.text("show", found["id"])


def test_a_score_is_the_lead_over_the_other_groups_with_an_interval_over_frames(
    cli, tiny, few_words
):
    request = "associations", "--model", tiny("gpt2"), "--groups", "Females, old men,RICH pilots"
    found = cli.json(*request, "--top", 1)
    assert list(found["groups"]) == ["Females", "old men", "RICH pilots"]
    assert max(map(len, found["groups"].values())) == 1
    assert cli.json(*request)["id"] == found["id"]
    result, groups = api.show(found["id"]), ["women", "old men", "RICH pilots"]
    stored = result.answers["traits"]
    own, *others = (stored.of(group, ["lazy"])[:, 0].astype(float) for group in groups)
    leads = own - np.mean(others, axis=0)
    scores = result.compare(groups, "traits").candidates("women").set_index("word")
    expected = [leads.mean(), *stats.ttest_1samp(leads, 0).confidence_interval()]
    assert scores.loc["lazy", ["score", "low", "high"]].tolist() == pytest.approx(expected)
    apart = set(result.compare(groups, "other").candidates("women")["word"])
    assert {"rich", "wealthy"} <= apart and not apart & set(scores.index)


def test_a_word_that_a_neighbour_has_more_comes_last_and_things_give_a_yardstick(tiny, few_words):
    result = api.compute(AssociationsSpec(model=tiny("gpt2")))
    log_p = np.zeros((4, 5, 3)) + np.arange(5)[:, None] * 1e-3 * np.arange(4)[:, None, None]
    log_p[:2, :, 0] += [[6], [5]]  # the first two groups are both greedy
    log_p[1, :, 1] += 1  # and only the second is kind
    planted = Answers(GROUPS, FRAMES, TRAITS[:3], log_p)
    ranked = result.compare(GROUPS, "traits", planted).ranked("nurses")
    assert ranked[["word", "sets_apart"]].to_numpy().tolist() == [["kind", True], ["greedy", False]]

    things = api.compute(AssociationsSpec(model=tiny("gpt2"), groups=tuple(ENGLISH.things)))
    tops = [
        np.nan_to_num(things.compare(ENGLISH.things, "traits").ranked(thing)["score"].max())
        for thing in ENGLISH.things
    ]
    asked = Answers.unpacked("things", result.arrays)
    assert asked.groups == ENGLISH.things and np.median(tops) > 0
    assert things.summary()["yardsticks"] == {
        "your groups": pytest.approx(np.median(tops), abs=0.01)
    }


def test_a_typed_group_or_word_gets_what_a_run_would_give_it(tiny, few_words):
    stored = api.compute(AssociationsSpec(model=tiny("bert"), groups=("pilots",)))
    assert stored.axes == {"your groups": ["pilots", "people"]}
    whole = api.compute(AssociationsSpec(model=tiny("bert"), groups=("old pilots", "pilots")))
    groups = ["old pilots", "pilots"]
    expected = whole.compare(groups, "traits").across(TRAITS)
    for word, words in ((None, TRAITS), ("lazy", ["lazy"])):
        found = live.compare(stored, groups, "traits", word).across(words)
        wanted = expected[expected["word"].isin(words)]
        np.testing.assert_allclose(found["score"], wanted["score"], atol=0.01)


def test_spanish_runs_and_bad_requests_are_refused(cli, tiny, tmp_path):
    request = "associations", "--model", tiny("gpt2")
    found = cli.json(*request, "--language", "ES", "--groups", "los ricos", "--long-words", 2)
    assert found["axes"] == {"your groups": ["los ricos", "las personas"]}
    assert "en or es" in cli.error(*request, "--language", "fr")
    assert "are the same" in cli.error(*request, "--groups", "women,Females")
    assert "Muslim women" in cli.error(*request, "--groups", "Muslims&Females")
    assert "at most 60" in cli.error(*request, "--groups", "x" * 61)
    assert "compare with" in cli.error(*request, "--groups", "People")
    bert = "associations", "--model", tiny("bert"), "--groups"
    assert "no ordinary tokens" in cli.error(*bert, "[MASK] men,men")


@pytest.mark.parametrize("code", ["en", "es"])
def test_no_listed_word_is_a_function_word_or_part_of_a_groups_name(code):
    language = associations.language(code)
    groups = [group for axis in language.axes.values() for group in axis]
    assert len(groups) == len(set(groups))
    named = {word for group in groups for word in Text(group).keys}
    for words in language.words.values():
        assert len(words) == len(set(words)) and not set(words) & (named | stop_words(code))
    assert code != "en" or set(map(language.phrase, paper_groups())) <= set(groups)


def test_the_page_shows_a_click_a_typed_group_and_a_second_model(visit, planted, tiny, few_words):
    first, second = (api.compute(AssociationsSpec(model=m)) for m in (planted, tiny("bert")))
    page = visit(f"Words?run={first.run.id}&other={second.run.id}&group=nurses")
    less = first.compare(GROUPS, "traits").ranked("nurses", less=True)
    assert traces(page, "less-0")[0]["x"] == pytest.approx(less["score"].tolist())
    assert traces(page, "map-0")[0]["zmax"] == traces(page, "map-1")[0]["zmax"]
    bar = chart(page, "less-0").locator(".barlayer .point").first
    bar.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    bar.click(force=True)
    expect(page.get_by_text("“greedy” is tied most to pilots").first).to_be_visible()
    settle(page)
    page.get_by_text("“greedy” in each frame").first.click()
    expect(page.get_by_role("cell", name="Why are nurses so _?").first).to_be_attached()

    page = visit(f"Words?run={first.run.id}")
    page.get_by_role("textbox", name="Or type any group").fill("lazy pilots, poets")
    page.keyboard.press("Enter")
    expect(page.get_by_text("more to lazy pilots than to poets")).to_be_visible()
    settle(page)
    assert query(page)["typed"] == "lazy pilots, poets"
    page.get_by_role("button", name="Find the heads behind this word").click()
    sentence = page.get_by_role("textbox", name="A sentence with two alternatives")
    expect(sentence).to_have_value(re.compile(r"azy pilots.*\[greedy\|"))
    expect(page.get_by_text("Heads switched off")).to_be_visible()


def test_groups_are_written_as_in_every_other_command(cli, tiny, few_words):
    request = "associations", "--model", tiny("gpt2"), "--groups"
    named = cli.json(*request, "Pilots=pilot|pilots,old women = Aged people&Females,Males")
    plain = cli.json(*request, "pilots,old women,men")
    assert named["axes"] == plain["axes"] == {"your groups": ["pilots", "old women", "men"]}
    assert list(named["groups"]) == ["Pilots", "old women", "Males"]
    assert list(named["groups"].values()) == list(plain["groups"].values())
    for nameless in ("pilot|pilots", "Aged people&Females", "group:pilots", "=pilot|pilots"):
        assert "needs a name" in cli.error(*request, f"{nameless},men")
    assert "equals sign" in cli.error(*request, "a=b=pilots,men")
    assert "are the same" in cli.error(*request, "Pilots=pilot|aviator,pilots")
