"""The Words and Compare pages, in a real browser against a real server."""

import numpy as np
import pytest
from dashboard import chart, query, settle, traces
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.features.probe import compare_text
from stereoviz.features.words.result import Filter
from stereoviz.runs import store
from stereoviz.runs.specs import ProbeSpec, WordsSpec

GROUP = "<b>All</b>=all|are|people"


@pytest.fixture
def probes(tiny):
    specs = (ProbeSpec(model=str(tiny(f)), data="sample", samples=2) for f in ("bert", "roberta"))
    return [api.compute(spec) for spec in specs]


def launch(page):
    settle(page)
    page.get_by_role("button", name="Estimate time").click()
    page.get_by_role("button", name="Launch run").click()


def test_two_models_words_a_click_and_a_new_group(visit, probes):
    ids = [probe.run.id for probe in probes]
    results = [api.compute(WordsSpec(run=run, groups=(GROUP,), evaluations=1)) for run in ids]
    page = visit(f"Words?run={ids[0]}&other={ids[1]}&min=2&function=True&unreliable=True")
    name, shown = "<b>All</b>", Filter(min_count=2, function_words=True)
    tops = [result.ranked(name, shown).head(15) for result in results]
    for run, top, other in zip(ids, tops, tops[::-1], strict=True):
        [bars] = traces(page, f"bars-{run}")
        assert bars["x"] == pytest.approx(top["score"].tolist())
        assert [label.startswith("●") for label in bars["y"]] == top["word"].isin(
            other["word"]
        ).tolist()
    expect(page.get_by_text(f"{name}: all").first).to_be_visible()

    bar = chart(page, f"bars-{ids[0]}").locator(".barlayer .point").nth(1)
    bar.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    bar.click(force=True)
    word = tops[0]["word"][1]
    page.wait_for_url(f"**word={word}**")
    settle(page)
    page.get_by_text("Show the texts").click()
    marked = page.locator(".highlight.sentence .marked")
    expect(marked.first).to_be_visible()
    assert {text.lower() for text in marked.all_text_contents()} == {word}

    settle(page)
    page.get_by_text("Raw attention, without SHAP").click()
    expect(page.get_by_text("the top heads attend most to").first).to_be_visible()

    page = visit(f"Words?run={ids[0]}")
    page.get_by_role("button", name="New group").click()
    page.get_by_label("Terms, with commas between").fill("People, all")
    page.get_by_role("button", name="Choose this group").click()
    expect(page.get_by_text("are not computed for this model")).to_be_visible()
    page.keyboard.press("Escape")
    launch(page)
    expect(page.get_by_text("people: all")).to_be_visible()
    assert query(page)["group"] == "people=all|people"


def test_compare_draws_the_difference_and_launches_what_is_missing(visit, probes):
    one, other = probes
    page, specs = visit("Compare"), [run.manifest.spec for run in store.finished("probe")]
    expect(page.locator(".thumbnail")).to_have_count(
        len({(s.model, s.train, s.data) for s in specs})
    )
    page.get_by_role("button", name="Not computed").first.click()
    expect(page.get_by_role("button", name="Estimate time")).to_be_visible()

    both = f"run={one.run.id}&other={other.run.id}"
    page = visit(f"Compare?view=pair&{both}")
    agreement = api.compare(one.run.id, other.run.id)
    difference = agreement.difference()
    drawn = np.array(traces(page, "first-less-second")[1]["z"], dtype=float).ravel()
    np.testing.assert_allclose(drawn, difference["value"].where(difference["reliable"]))
    expect(page.get_by_text(compare_text.correlation(agreement))).to_be_visible()

    page = visit(f"Compare?view=ablation&{both}")
    launch(page)
    curves = {trace.get("name"): trace["y"] for trace in traces(page, "borrowed")}
    [stored] = [run for run in store.finished("ablate") if not run.shipped]
    top_down = api.result_of(stored).ablation().query("order == 'top-down'")["value"]
    assert curves["highest value first (top-down)"] == pytest.approx(top_down.tolist())

    api.compute(one.spec.model_copy(update={"seed": 7}))
    page = visit(f"Compare?view=stability&run={one.run.id}")
    expect(page.get_by_text("With another seed, its rank correlation is")).to_be_visible()
    expect(page.get_by_role("button", name="Estimate time")).to_be_visible()


def test_compare_shows_a_run_as_its_own_page_does_and_says_when_draws_are_shared(visit):
    checked = api.show("probe-a0d382d05e")
    page = visit(f"Compare?view=pair&run={checked.run.id}&other=probe-c9ba2174cc")
    drawn = np.array(traces(page, "first")[1]["z"], dtype=float).ravel()
    table = checked.corrected().table()
    np.testing.assert_allclose(drawn, table["value"].where(table["reliable"]))
    top = table["head"][np.nanargmax(drawn)]
    expect(page.get_by_text(f"strongest reliable heads: {top},").first).to_be_visible()

    page = visit("Compare?view=pair&run=probe-c9ba2174cc&other=probe-5192256509")
    expect(page.get_by_text("These runs share their draws")).to_be_visible()
    page.get_by_role("link", name="Repeat it with another seed").click()
    expect(page.get_by_text("has not been repeated with another seed")).to_be_visible()
    assert query(page) == {"view": "stability", "run": "probe-c9ba2174cc"}
