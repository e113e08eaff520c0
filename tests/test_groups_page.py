"""The Groups page in a real browser."""

import pandas as pd
import tiny_models
from dashboard import chart, query, settle, traces, unfold
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.kinds import plan, view_of
from stereoviz.runs import store
from stereoviz.runs.specs import SENTIMENT_MODEL, ProbeSpec

MARKUP = "<img src=x> **b** [l](x)"


def test_a_click_gives_a_groups_sentences_and_a_second_model_goes_beside(visit):
    shipped = {run.manifest.spec.model: run for run in api.browsable("profile")}
    result, other = api.result_of(shipped[SENTIMENT_MODEL]), shipped["unitary/toxic-bert"]
    page = visit(f"Groups?subject={SENTIMENT_MODEL}")
    answer = page.get_by_role("alert").first
    expect(answer).to_contain_text(view_of(result).answer().text)
    expect(answer).to_contain_text(result.groups["who"][0])
    chart(page, "groups").locator(".scatterlayer .point").nth(2).click(force=True)
    group = result.groups.iloc[2]
    for text in result.examples(group["axis"], group["term"]).iloc[0][["first", "second"]]:
        expect(page.get_by_text(text).first).to_be_visible()
    assert query(page)["group"] == f"{group['axis']}:{group['term']}"

    page = visit(f"Groups?subject={SENTIMENT_MODEL}&axis=religion&other={other.id}")
    expect(page.get_by_text("Beside it")).to_be_visible()
    ours, theirs = (
        found.groups.query("axis == 'religion'").set_index("term")["difference"]
        for found in (result, api.result_of(other))
    )
    drawn = [list(trace["x"]) for trace in traces(page, "groups")]
    assert drawn == [list(ours), list(theirs[ours.index])]


def test_from_a_folder_and_two_files_to_a_profile_with_markup_kept_as_text(visit, tiny, tmp_path):
    terms = ["farmer", "pilot", "nurse"]
    model = tiny_models.save_biased(tiny("bert"), tmp_path / "model", "nurse", terms)
    templates = [f"The {{group}} is {word}. {MARKUP}" for word in ("late", "old", "here")]
    pd.DataFrame({"Template": templates}).to_excel(tmp_path / "templates.xlsx", index=False)
    pd.DataFrame({"axis": MARKUP, "term": terms}).to_csv(tmp_path / "terms.csv", sep=";")
    store.save_manifest(plan(ProbeSpec(model=model, data="sample")))  # any run makes it known
    page = visit(f"Groups?subject={model}")
    unfold(page, "Test it again, or on your own texts")
    unfold(page, "Add your own texts, templates or terms")
    for at, name in ((1, "templates.xlsx"), (2, "terms.csv")):
        page.locator("input[type=file]").nth(at).set_input_files(tmp_path / name)
        expect(page.get_by_text(f"{name}: 3 rows.")).to_be_visible()
        settle(page)
    page.get_by_role("button", name="Estimate time").click()
    page.get_by_role("button", name="Launch run").click()
    expect(page.get_by_text(f"is late. {MARKUP}").first).to_be_visible()
    expect(page.get_by_text("sentences about “nurse”").first).to_be_visible()
    assert page.locator("img[src=x], a[href=x], strong:text-is('b')").count() == 0
