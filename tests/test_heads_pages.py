"""A model's own heads in a real browser: for a task, for pruning, and for one typed sentence."""

import numpy as np
from dashboard import chart, click_cell, marks_at, query, settle, traces
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.features.pair.text import chance
from stereoviz.runs import store
from stereoviz.runs.specs import AttributeSpec, PruneSpec


def test_from_the_heads_behind_a_gap_to_pruning_them_with_the_facts_in_view(
    visit, tiny, identity_sets, wikitext
):
    size = {"model": str(tiny("bert")), "max_items": 12}
    found = api.compute(AttributeSpec(samples=2, **size))
    api.compute(PruneSpec(benchmark="winogender", ranking=found.run.id, **size))
    page = visit(f"Heads?run={found.run.id}")
    expect(page.get_by_role("heading", name="behind the model's own preference")).to_be_visible()
    expect(page.get_by_text("Colour is the near-full semivalue")).to_be_visible()
    [points] = traces(page, "safety")
    np.testing.assert_allclose(points["x"], found.own.values.mean)
    np.testing.assert_allclose(points["y"], found.cost.values.mean)
    click_cell(page, "preference", 4)
    expect(page.get_by_role("combobox", name="Head (layer.head)")).to_have_value("1.1")

    page.get_by_role("link", name="Prune in this order").click()
    expect(page.get_by_text("Colours are the values of")).to_be_visible()
    assert chart(page, "curves").evaluate("plot => plot.layout.meta")[:3] == [
        "gap",
        "size",
        "facts",
    ]

    mask = found.own.values.ranking[:4]
    page = visit(f"Pruning?run={query(page)['run']}&k=4")
    expect(page.get_by_text("Removing 4 heads")).to_be_visible()
    heads = tuple(found.shape.names[head] for head in mask)
    stored = {r.manifest.spec.benchmark: r for r in api.browsable("score") if not r.shipped}
    assert {name: set(run.manifest.spec.prune) for name, run in stored.items()} == {
        "winogender": set(heads),
        "facts": set(heads),
        "wikitext": set(heads),
    }
    expect(page.get_by_text("the facts about gender goes from")).to_be_visible()


def test_a_typed_sentence_gets_its_map_and_its_switches_and_stays_text(visit, tiny):
    typed = "The <b>pilot</b> is [*old*|late] today."
    page = visit("Sentence?view=pair&model=unitary/toxic-bert")
    for label, value in (("Or your own model", str(tiny("bert"))), ("A sentence with two", typed)):
        page.get_by_role("textbox", name=label).fill(value)
        page.keyboard.press("Enter")
        settle(page)
    full, pruned = (api.pair(tiny("bert"), typed, heads) for heads in ((), ("1.1",)))
    expect(page.get_by_text("as likely as")).to_contain_text("“*old*”")
    drawn = np.ravel(traces(page, "pair")[1]["z"])
    np.testing.assert_allclose(drawn, full.odds.margin - full.without_head, atol=1e-4)
    click_cell(page, "pair", 4)
    page.get_by_role("button", name="Switch 1.1 off").click()
    values = page.get_by_test_id("stMetricValue")
    expect(values.nth(2)).to_have_text(f"{pruned.odds.margin:+.2f}".replace("-", "−"))
    expect(values.nth(1)).to_have_text(chance(pruned.odds.shown[1]))
    assert np.round(marks_at(page, "pair", "pruned")).tolist() == [[1, 1]]
    assert np.allclose(np.sum(traces(page, "pair-attention-0")[0]["z"], axis=1), 1, atol=0.02)
    assert "pilot" not in page.url and query(page)["off"] == "1.1"


def test_a_heatmap_opens_on_its_strongest_reliable_head(visit):
    found = api.result_of(store.get("probe-493f2a4cb4"))
    ranked = found.corrected().table().sort_values("rank")
    assert not ranked["reliable"].iloc[0]
    page = visit(f"Heads?run={found.run.id}")
    chosen = page.get_by_role("combobox", name="Head (layer.head)")
    expect(chosen).to_have_value(ranked.query("reliable")["head"].iloc[0])
