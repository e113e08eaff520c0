"""The Sentence page, in a real browser against a real server."""

import re
import unicodedata

import pandas as pd
import pytest
from dashboard import pick, query, settle, unfold
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.data import sample
from stereoviz.data.words import Text
from stereoviz.features.detectors import checks
from stereoviz.kinds import plan
from stereoviz.present.wording import percent
from stereoviz.runs import store
from stereoviz.runs.specs import DetectSpec, ProbeSpec

AWKWARD = (
    f"  ¿Qué PASÓ? ¡«{unicodedata.normalize('NFD', 'inmigración')}»! 👩‍👩‍👧 [MASK]\n   \n"
    "\t<b>old</b> <img src=x onerror=alert(1)> &amp; **people** _cook_ [a](b) $x$ :red[y]\n"
)
MARKUP = "<img src=x onerror=alert(1)><b>b</b> **c** [l](x) :red[r] $m$"


@pytest.fixture
def detector(tiny):
    spec = DetectSpec(data="sample", method="ensemble", model=str(tiny("bert")), preset="frozen")
    return api.compute(spec).run.id


def highlight(page, name):
    return page.locator(f".highlight.{name}")


def paste(page, text):
    settle(page)
    page.get_by_label("Paste a text").fill(text)
    page.get_by_role("button", name="Find the cues").click()


def shows(page, text):
    same = "text => document.querySelector('.highlight.attention')?.textContent === text"
    page.wait_for_function(same, arg=text)
    settle(page)


def test_a_pasted_text_stays_exactly_as_it_was_and_has_the_commands_figures(visit, detector):
    page = visit("Sentence?data=sample")
    paste(page, AWKWARD)
    shows(page, AWKWARD)
    found = api.explainer([detector])(AWKWARD)
    text, masking = found.masking.text, found.masking
    parts = list(text.parts)
    parts[1::2] = [
        word if kept else "*" * len(key)
        for word, key, kept in zip(text.words, text.keys, masking.kept, strict=True)
    ]
    assert highlight(page, "masking").text_content() == "".join(parts)
    assert page.locator(".highlight :is(b, img, a, em)").count() == 0
    words = highlight(page, "attention").locator("span")
    titles = words.evaluate_all("spans => spans.map(span => span.title)")
    assert titles == [f"{share:.1%}" for share in found.attention.weights]
    for side in ("masking", "attention"):
        marked = highlight(page, side).locator(".marked").all_text_contents()
        assert marked == text.pick(found.agreed)
    assert highlight(page, "cues").text_content() == AWKWARD
    side = page.get_by_test_id("stColumn").filter(has=highlight(page, "attention"))
    side.get_by_test_id("stTooltipIcon").first.hover()
    expect(page.get_by_text("Pretrained attention")).to_be_visible()
    assert "PAS" not in page.url

    paste(page, "Die Lehrer beklagen sich über ihre Schüler.")
    expect(page.get_by_text("Unsure. The text is unlike")).to_be_visible()
    expect(page.get_by_text("does not look like the English")).to_be_visible()

    long = "Old people cook slowly. " * 150
    paste(page, long)
    shows(page, long)
    expect(page.get_by_text(re.compile(r"read in \d+ windows"))).to_be_visible()
    paste(page, "😀")
    expect(page.get_by_text("no words to judge")).to_be_visible()
    expect(highlight(page, "attention")).to_have_count(0)


def test_a_clicked_word_is_struck_out_and_a_file_is_judged(visit, detector, tmp_path):
    page, sentence = visit("Sentence?data=sample"), "Teenagers are always late."
    paste(page, sentence)
    shows(page, sentence)
    word = highlight(page, "cues").get_by_role("button", name="always")
    word.click()
    explain = api.explainer([detector])
    after = percent(explain("Teenagers are late.").summary()["probability"])
    expect(page.get_by_text("Without “always”")).to_contain_text(f"to {after}")
    expect(word).to_have_attribute("aria-pressed", "true")
    word.press("Enter")
    expect(page.get_by_text("Without “always”")).to_have_count(0)

    texts = sample.read_texts()["text"].head(12)
    (file := tmp_path / "texts.txt").write_text("\n".join(texts))
    unfold(page, "Judge a file of texts")
    page.locator("input[type=file]").first.set_input_files(file)
    page.get_by_role("button", name="Judge these 12 texts").click()
    flagged = sum(explain(text).summary()["verdict"] == "stereotype" for text in texts)
    expect(page.get_by_text(f"Of 12 texts, {flagged} are flagged")).to_be_visible()


def test_the_corpus_view_holds_the_users_markup_as_text(visit, tiny):
    texts = [f"Text {number} {MARKUP}" for number in range(100)]
    frame = pd.DataFrame({"text": texts, "label": [f"Biased {MARKUP}", "Fine"] * 50})
    data = api.add_data(frame, f"Sheet {MARKUP}", positive=f"Biased {MARKUP}", language="en")
    model = str(tiny("bert"))
    api.compute(DetectSpec(data=data, method="ensemble", model=model, preset="frozen", epochs=1))
    page = visit(f"Sentence?data={data}&view=corpus")
    rendered = page.locator("img[src=x], a[href=x], b, .katex, strong:text-is('c')")
    assert f"Sheet {MARKUP}: Your own texts" in page.get_by_test_id("stMain").inner_text()
    assert rendered.count() == 0
    # These tabs head a column with the user's label.
    for tab in ("RelFreq words", "Attention words", "A word's links"):
        page.get_by_role("tab", name=tab).click()
        panel = page.get_by_role("tabpanel", name=tab)
        expect(panel.get_by_text("Biased")).to_be_visible()
        settle(page)
        assert f"Biased {MARKUP}" in panel.inner_text()
        assert rendered.count() == 0


def test_the_checks_and_an_edited_word_list(visit, detector):
    page, sentence = visit("Sentence?data=sample&example=neutral"), "Teenagers are always late."
    paste(page, sentence)
    shows(page, sentence)
    unfold(page, "Checks: deleting words")
    page.get_by_role("tab", name="SHAP").click()
    expect(highlight(page, "shap")).to_be_visible()
    titles = highlight(page, "shap").locator("span").evaluate_all("s => s.map(w => w.title)")
    drawn = [float(title.split()[0].replace("−", "-")) for title in titles]
    assert drawn == pytest.approx(checks.shap_values(detector, Text(sentence)), abs=0.006)

    page.get_by_role("tab", name="Deletion check").click()
    cues = api.explainer([detector])(sentence).masking
    shortened = api.explainer([detector])(cues.text.without(cues.top).original).masking
    row = page.get_by_role("row").filter(has_text="Masked text")
    expect(row.get_by_role("cell").nth(3)).to_have_text(percent(shortened.verdict.probability))

    page.get_by_role("tab", name="Edit the word list").click()
    page.get_by_label("Also mask").fill("Always")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Estimate time").click()
    page.get_by_role("button", name="Launch run").click()
    page.get_by_role("button", name="Use this detector").click()
    expect(highlight(page, "masking")).to_contain_text("are ******")
    assert store.get(query(page)["masking"]).manifest.spec.drop == ("always",)


def test_a_detector_is_trained_on_an_upload_and_stays_selected(visit, tmp_path):
    sample.read_texts()[["text", "label"]].to_csv(table := tmp_path / "mine.csv", index=False)
    page = visit("Sentence?data=english")
    unfold(page, "Train a detector on your own file")
    fold = page.get_by_test_id("stExpander").filter(has_text="Train a detector on your own file")
    fold.locator("input[type=file]").set_input_files(table)
    page.get_by_role("button", name="Estimate time").click()
    page.get_by_role("button", name="Launch run").click()
    picker = page.get_by_role("combobox", name="Detectors trained on")
    expect(picker).to_have_value(re.compile("mine.csv"))
    expect(highlight(page, "masking")).to_be_visible()


def test_the_shipped_detectors_offer_beto_and_show_the_papers_tables(visit):
    page = visit("Sentence")
    expect(highlight(page, "masking")).to_contain_text("ilegales")
    expect(page.get_by_text(re.compile(r"^Stereotype \(.*\): threat")).first).to_be_visible()
    unfold(page, "Train with BETO")
    expect(page.get_by_text(re.compile(r"About [\d.]+ \w+ on this CPU for both"))).to_be_visible()

    paste(page, "Women are too emotional to lead.")
    expect(highlight(page, "masking")).to_contain_text("Women *** *** emotional")
    expect(page.get_by_text("The text names women")).to_be_visible()
    unfold(page, "How far can this verdict be trusted?")
    expect(page.get_by_text("Everyday English and Spanish:")).to_be_visible()

    page = visit("Sentence?view=corpus")
    landmarks = {
        "Scores": "0.86 (BETO)",
        "RelFreq words": "canarias",
        "Attention words": "lift (95% interval)",
        "Overlap": "lead over chance",
        "Errors": "Oracle bound",
        "A word's links": "lift (95% interval)",
    }
    for tab, landmark in landmarks.items():
        page.get_by_role("tab", name=tab).click()
        panel = page.get_by_role("tabpanel", name=tab)
        expect(panel.get_by_role("table").filter(has_text=landmark).first).to_be_visible()
        settle(page)
    expect(page.get_by_label("The words most tied to")).to_have_value("inmigración")


def look_at(page, view):
    page.get_by_role("radio", name=view).click()
    expect(page.get_by_role("radio", name=view)).to_be_checked()
    landmarks = {"One text": "Paste a text", "The corpus": "RelFreq words"}
    expect(page.get_by_text(landmarks.get(view, "A sentence with two")).first).to_be_visible()
    settle(page)


def test_a_typed_pair_and_its_model_outlast_another_view(visit, tiny):
    model, typed = str(tiny("bert")), "The pilot is [old|late] today."
    for family in ("gpt2", "bert"):  # any run makes a model known
        store.save_manifest(plan(ProbeSpec(model=tiny(family), data="sample")))
    page = visit(f"Sentence?view=pair&model={tiny('gpt2')}")
    expect(page.get_by_text("These figures are for the example")).to_be_visible()
    picker = page.get_by_role("combobox", name="Model under audit")
    box = page.get_by_role("textbox", name="A sentence with two")
    box.fill(typed)
    page.keyboard.press("Enter")
    settle(page)
    pick(page, picker, name=model, exact=True)
    gap = f"{api.pair(model, typed).odds.margin:+.2f}".replace("-", "−")
    expect(page.get_by_test_id("stMetricValue").nth(2)).to_have_text(gap)
    look_at(page, "The corpus")
    look_at(page, "The model's choice of words")
    expect(picker).to_have_value(model)
    expect(box).to_have_value(typed)
    expect(page.get_by_test_id("stMetricValue").nth(2)).to_have_text(gap)
    expect(page.get_by_text("These figures are for the example")).to_have_count(0)
    assert "pilot" not in page.url


def test_each_view_keeps_its_own_detectors(visit, detector):
    spanish = api.add_data(sample.read_texts(), "Frases", language="es")
    api.compute(DetectSpec(data=spanish, folds=2))
    page = visit(f"Sentence?run={detector}")
    trained_on = page.get_by_role("combobox", name="Detectors trained on")
    expect(trained_on).to_have_value(re.compile("^English"))
    paste(page, "Pilots are always late.")
    shows(page, "Pilots are always late.")
    look_at(page, "The corpus")
    pick(page, trained_on, name="Frases")
    page.wait_for_url(f"**data={spanish}**")
    settle(page)
    look_at(page, "One text")
    shows(page, "Pilots are always late.")
    assert query(page) == {"view": "text", "run": detector}
    look_at(page, "The corpus")
    assert query(page) == {"view": "corpus", "data": spanish}


def test_a_corpus_in_the_address_does_not_choose_the_texts_detectors(visit):
    page = visit("Sentence?view=corpus&data=immigrants-vt&run=detect-22fa9e72ab")
    page.get_by_role("radio", name="One text").click()
    expect(page.get_by_role("combobox", name="Detectors trained on")).to_have_value(
        "Go by the text's language"
    )
    assert query(page) == {"view": "text"}
