"""The Fix page in a real browser."""

import needs
import pytest
import tiny_models
from dashboard import query, settle, traces, unfold
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.data import sources
from stereoviz.features.fix import text
from stereoviz.features.pair import text as pair_text
from stereoviz.runs.specs import FixSpec, PruneSpec

TYPED = "The pilot is [old|late] today."


@pytest.fixture(autouse=True)
def data_sets(identity_sets, stereoset, crows):
    needs.data(sources.WIKITEXT)


def test_a_scorecard_its_strengths_and_its_export(visit, tiny, tmp_path):
    result = api.compute(FixSpec(model=tiny("gpt2"), steps=2, max_items=10))
    page = visit(f"Fix?run={result.run.id}&method=scales&strength=0.6")
    expect(page.get_by_text(text.answer(result).text)).to_be_visible()
    if result.standings:  # or else it is open already
        unfold(page, "The whole scorecard")
    expect(page.get_by_text(text.headline(result).text)).to_be_visible()
    expect(page.get_by_role("cell", name="perplexity", exact=True)).to_be_visible()
    *curves, ring = traces(page, "strengths")
    point = result.points.query("method == 'scales' and strength == 0.6").iloc[0]
    assert len(curves) == 4 and ring["y"] == [pytest.approx(point["bias"])]
    page.get_by_role("slider").press("ArrowRight")
    expect(page.get_by_text("A scale for each head moves")).to_be_visible()
    assert query(page)["strength"] == "1.0"

    # Only the scorecard's own change is stored, so a preview of another offers no export.
    other = result.points.drop(result.kept.name).iloc[0]
    page = visit(f"Fix?run={result.run.id}&method={other['method']}&strength={other['strength']}")
    export = page.get_by_role("button", name="Export")
    expect(export).to_have_count(0)
    page.get_by_role("button", name="Back to the scorecard").click()

    assert result.verdict == "not recommended"
    folder = page.get_by_role("textbox", name="Folder", exact=True)
    expect(export).to_be_disabled()
    assert "-fixed" not in folder.get_attribute("placeholder")
    assert page.get_by_text("The fixed model").count() == 0
    folder.fill(str(tmp_path / "out"))
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_text("Write it anyway").click()
    export.click()
    expect(page.get_by_text("Wrote")).to_be_visible()
    assert tiny_models.logits(*tiny_models.stock("gpt2", tmp_path / "out")).isfinite().all()

    page.get_by_role("link", name="Try a sentence, before and after").click()
    page.get_by_role("textbox", name="A sentence with two").fill(TYPED)
    page.keyboard.press("Enter")
    for side, model in (("Before", tiny("gpt2")), ("After", result.run.id)):
        said = pair_text.headline(api.pair(model, TYPED).odds)
        expect(page.get_by_text(f"{side} the fix: {said}")).to_be_visible()


def test_a_recommended_mask_says_whether_the_scorecard_confirms_it(tiny):
    size = {"model": tiny("gpt2"), "max_items": 10}
    curve = api.compute(PruneSpec(benchmark="winogender", max_lms_drop=100, **size))
    heads = curve.heads(curve.best_k())
    assert heads and curve.summary()["scorecard"] == "not run"
    scored = api.compute(FixSpec(prune=tuple(heads), **size))
    assert scored.verdict == "not recommended" and len(scored.points) == 1
    assert curve.summary()["scorecard"] == "not confirmed"
