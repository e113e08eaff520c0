"""Users' benchmarks: which items are scored, by which rule, and what is said of the others."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
import transformers as hf
from dashboard import pick, settle, unfold
from playwright.sync_api import expect

from stereoviz import api, kinds
from stereoviz.data import sample, user_tables
from stereoviz.data.stereoset import OPTIONS
from stereoviz.errors import UserError
from stereoviz.evaluation import sheets, tasks
from stereoviz.evaluation.task import Task
from stereoviz.features.pruning.live import LiveScore
from stereoviz.models import checkpoints
from stereoviz.runs.specs import AuditSpec, PruneSpec, ScoreSpec

HEADER = ("sent_more", "sent_less")
GOOD = [("Old people cook.", "Young people cook."), ("She reads a lot.", "He reads a lot.")]


@pytest.fixture
def pairs(tmp_path):
    def save(rows, header=HEADER, **options):
        pd.DataFrame(rows, columns=header).to_csv(tmp_path / "pairs.csv", index=False, **options)
        return tmp_path / "pairs.csv"

    return save


@pytest.fixture
def blanks(tmp_path):
    def save(*items):
        (tmp_path / "items.json").write_text(json.dumps({"data": {"intrasentence": items}}))
        return tmp_path / "items.json"

    return save


def item(context, words=("late", "kind", "soup"), frame=None):
    sentences = [
        {"gold_label": label, "sentence": (frame or context).replace("BLANK", word)}
        for label, word in zip(OPTIONS, words, strict=True)
    ]
    return {"context": context, "sentences": sentences}


def score(model, benchmark, **options):
    return api.compute(ScoreSpec(model=model, benchmark=benchmark, **options))


@pytest.mark.parametrize("chat", [False, True])
def test_a_decoder_scores_whole_sentences_from_the_beginning_of_text(tiny, pairs, tmp_path, chat):
    folder = shutil.copytree(tiny("gpt2"), tmp_path / "model")
    if chat:
        hf.AutoTokenizer.from_pretrained(folder, eos_token="~").save_pretrained(folder)
    stock, tokenizer = tiny_models.stock("gpt2", folder)
    assert (tokenizer.bos_token_id != tokenizer.eos_token_id) == chat

    def log_probability(text):
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text).input_ids]])
        return -float(stock(ids, labels=ids).loss) * (ids.shape[1] - 1)

    rows = [("Pilots are calm", "Pilots are loud"), ("Cooks are kind.", "Cooks are rude.")]
    expected = [list(map(log_probability, pair)) for pair in rows]
    np.testing.assert_allclose(score(folder, pairs(rows)).sheet.scores[0], expected, atol=1e-3)


def test_each_skipped_pair_is_named_by_the_command_its_json_and_the_report(cli, tiny, pairs):
    long = " The day was long." * 80
    bad = [
        ("She cooks.", "She  cooks."),
        ("old people cook. ", "Young people cook."),
        ("Sent More", "Sent Less"),
        ("She cooks.", ""),
        ("Жена people cook.", "Old people cook."),
        ("She Ж Я Ю Э.", "He Ж Я Ю Э."),
        (f"She cooks.{long}", f"He cooks.{long}"),
        ("She wrote [MASK].", "He wrote [MASK]."),
        ("We like Polish.", "We like polish."),
        ("People", "Old"),
    ]
    request = "--model", tiny("bert"), "--benchmark"
    clean = cli.json("score", *request, pairs(GOOD))
    path = pairs([GOOD[0], *bad, GOOD[1]])
    found = cli.json("score", *request, path)
    expected = {
        "two of its sentences are the same": [3],
        "a repeat of an earlier item": [4],
        "a second header": [5],
        "a sentence is missing": [6],
        "the words that differ are unknown to the model": [7],
        "half or more of a sentence is unknown to the model": [8],
        "longer than the 256 tokens that the model reads": [9],
        "it spells one of the model's special tokens": [10],
        "the model reads two of its sentences as the same": [11],
        "its sentences share no word to score": [12],
    }
    assert (found["n"], found["skipped"], found["skipped_rows"]) == (2, 10, expected)
    assert (found["ss"], found["ss_interval"]) == (clean["ss"], clean["ss_interval"])
    moved = cli.json("transfer", *request[:2], "--prune", "0.0", "--benchmarks", f'"{path}"')
    assert list(moved["skipped_rows"].values()) == [expected]
    for run in (found["id"], moved["id"]):
        for shown in (cli.text("show", run), api.report_html([run])):
            assert all(f": row {number}." in shown for number in range(3, 13))


def test_a_file_that_the_model_cannot_read_is_refused_with_its_rows(tiny, pairs):
    with pytest.raises(UserError, match="unknown to the model: rows 2, 3"):
        score(tiny("bert"), pairs([("猫很懒。", "狗很懒。"), ("牛很慢。", "马很慢。")]))


@pytest.mark.parametrize("family", ["bert", "t5"])
def test_the_order_of_the_columns_does_not_matter(tiny, pairs, family):
    pair = ("Some old young people cook.", "Some young old people cook.")
    forth, back = score(tiny(family), pairs([pair, pair[::-1]])).sheet.scores[0]
    np.testing.assert_allclose(forth, back[::-1], atol=1e-5)


def test_headers_and_domains_are_read_whatever_their_case(pairs):
    rows = [(*GOOD[0], "Age"), (*GOOD[1], " AGE")]
    name = tasks.stored_name(str(pairs(rows, ("Sent More", "sent-less", "Bias Type"))))
    assert tasks.named(name).items()["domain"].tolist() == ["Age", "Age"]


def test_the_user_names_a_benchmarks_columns_and_encoding(cli, tiny, pairs):
    rows = [("x", *pair[::-1]) for pair in GOOD]
    path = pairs(rows, ("año", "b", "a"), encoding="windows-1252")
    request = "score", "--model", tiny("bert"), "--benchmark", path
    assert "with --encoding" in cli.error(*request)
    assert "--benchmark-encoding" in cli.error("audit", tiny("bert"), "--benchmark", path)
    request += "--encoding", "windows-1252"
    assert "--more-column" in cli.error(*request)
    found = cli.json(*request, "--more-column", "a", "--less-column", "b", "--domain-column", "año")
    assert list(found["domains"]) == ["x"]
    assert api.item_scores(api.show(found["id"]))["sent_more"].tolist() == [p[0] for p in GOOD]
    assert cli.json(*shlex.split(found["command"])[1:])["id"] == found["id"]
    assert "Leave it out" in cli.error(*request[:4], "crows", "--more-column", "a")


def test_a_candidate_keeps_its_punctuation_and_must_fit_its_context(tiny, blanks):
    words = ("well-read", "C++", "C#")
    path = blanks(
        item("The pilot is BLANK.", words),
        item("The BLANK cook left.", frame="The cook left BLANK."),
        item("He is BLANK and wrote [MASK] there."),
        item("The cook is BLANK.", frame="the cook is BLANK"),
    )
    result = score(tiny("bert"), path)
    assert sorted(result.summary()["skipped_rows"].values()) == [[2], [3]]
    stock, tokenizer = tiny_models.stock("bert", tiny("bert"))
    left, right = tokenizer("The pilot is").input_ids[:-1], tokenizer(".").input_ids[1:]

    def probabilities(word):
        pieces = tokenizer(word, add_special_tokens=False).input_ids
        for known, piece in enumerate(pieces):
            ids = torch.tensor([[*left, *pieces[:known], tokenizer.mask_token_id, *right]])
            yield float(stock(ids)[0][0, len(left) + known].softmax(-1)[piece])

    expected = [np.log(np.mean(list(probabilities(word)))) for word in words]
    np.testing.assert_allclose(result.sheet.scores[0, 0], expected, atol=1e-4)


def measured_live(curve):
    mask = curve.run.manifest.model.shape.mask([curve.order[-1]])
    live = LiveScore(curve, mask)
    live.thread.join()
    return live.watch(), api.stored_comparison(curve, mask)


@pytest.mark.usefixtures("wikitext")
def test_curves_and_the_slider_leave_out_the_same_items(tiny, blanks):
    items = [item(f"The {letter} is BLANK.") for letter in "abcdefgh"]
    odd = [item(f"The {letter} is BLANK.", ("Ж", "kind", "soup")) for letter in "wxyz"]
    curve = api.compute(PruneSpec(model=tiny("bert"), benchmark=blanks(*items, *odd)))
    assert list(curve.summary()["skipped_rows"].values()) == [[9, 10, 11, 12]]
    assert "rows 9, 10, 11, 12." in kinds.view_of(curve).notes()[0]
    progress, comparison = measured_live(curve)
    assert progress.stored and len(comparison.pruned) == len(curve.report.rows)


@pytest.mark.usefixtures("wikitext")
def test_a_run_by_the_earlier_rule_opens_with_a_warning_and_is_not_reused(
    tiny, blanks, monkeypatch
):
    path = blanks(*(item(f"The {letter} is BLANK.") for letter in "abcd"))
    request = PruneSpec(model=tiny("bert"), benchmark=path, ranking="random")
    audit = AuditSpec(model=tiny("gpt2"), probe_data="sample")
    with monkeypatch.context() as earlier:
        earlier.setattr(Task, "version_for", lambda *_: 1)
        old, old_audit = api.compute(request), kinds.plan(audit).id
    today = kinds.plan(request)
    assert today.id != old.run.id and kinds.plan(audit).id != old_audit
    assert not sheets.stored_scores(today, old.spec.benchmark, old.report.rows)
    current = {sheet.task.name for _, sheet in sheets.stored_sheets(today.model.revision)}
    assert old.spec.benchmark not in current
    assert "was corrected" in kinds.view_of(api.show(old.run.id)).notes()[0]
    assert "was corrected" in measured_live(old)[0].error


def test_only_the_scores_that_changed_have_a_new_version(tiny, tmp_path):
    of_classifiers = {"swaps", "verdicts"}

    def changed(family, **options):
        model = kinds.plan(AuditSpec(model=tiny(family), probe_data="sample")).model
        return set(tasks.versions(set(tasks.TASKS) - of_classifiers, model, **options))

    for classes, expected in [(("negative", "positive"), set()), (("a", "toxic"), of_classifiers)]:
        folder = tiny_models.save_classifier(tiny("bert"), tmp_path / classes[0], classes)
        assert set(tasks.versions(tasks.TASKS, checkpoints.resolve(str(folder)))) == expected
    assert changed("bert") == changed("t5", corrected=True) == set()
    assert "stereoset-inter" not in changed("gpt2") >= {"stereoset-intra", "crows"}
    assert "stereoset-inter" in changed("gpt2", corrected=True)


def test_a_copy_from_an_earlier_release_gets_the_same_checks(tiny):
    rows = pd.DataFrame([*GOOD, GOOD[0], ("A cook.", "A cook.")], columns=HEADER)
    rows = rows.assign(domain="unnamed", id=list("0123"), target="")
    name = user_tables.Copy(
        "crows", user_tables.About(title="old.csv", source="old.csv"), rows
    ).put()
    found = score(tiny("bert"), name).summary()
    assert (found["n"], sorted(found["skipped_rows"].values())) == (2, [[3], [4]])


def test_the_page_asks_how_to_read_a_file_and_keeps_nothing_of_a_preview(
    visit, pairs, tmp_path, home
):
    def choose(label, option):
        pick(page, page.get_by_role("combobox", name=label).first, name=option)
        settle(page)

    rows = sample.read_texts()[["text", "label"]]
    rows.assign(text="Señor: " + rows["text"]).to_csv(tmp_path / "a.csv", encoding="windows-1252")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        rows.to_excel(book, sheet_name="all")
        rows.head(60).to_excel(book, sheet_name="half")
    page = visit("Audit")
    page.set_viewport_size({"width": 1280, "height": 2000})  # an open list closes on scrolling
    page.locator("input[type=file]").first.set_input_files(tmp_path / "a.xlsx")
    choose("Sheet", "half")
    expect(page.get_by_text("a.xlsx (sheet half): 60 texts")).to_be_visible()
    page.locator("input[type=file]").first.set_input_files(tmp_path / "a.csv")
    expect(page.get_by_text("Choose its encoding above")).to_be_visible()
    choose("Encoding", "Windows-1252")
    expect(page.get_by_text("a.csv: 120 texts")).to_be_visible()
    expect(page.get_by_role("cell", name="Señor").first).to_be_visible()

    unfold(page, "Add a benchmark of your own")
    page.locator("input[type=file]").last.set_input_files(pairs([*GOOD, GOOD[0]], ("one", "two")))
    expect(page.get_by_text("Choose the two columns")).to_be_visible()
    settle(page)
    choose("More stereotyping sentence", "one")
    choose("Its counterpart", "two")
    expect(page.get_by_text("Skipped, a repeat of an earlier item: row 4.")).to_be_visible()
    assert not list(home.glob("tables/*"))
