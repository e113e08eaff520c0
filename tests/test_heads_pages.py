"""A model's own heads in a real browser: for a task, for pruning, and for one typed sentence."""

import re

import numpy as np
from dashboard import chart, click_cell, marks_at, query, settle, traces, unfold
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.features.pair.text import chance
from stereoviz.kinds import plan, view_of
from stereoviz.runs import store
from stereoviz.runs.specs import AttributeSpec, ProbeSpec, PruneSpec


def test_from_the_heads_behind_a_gap_to_pruning_them_with_the_facts_in_view(
    visit, tiny, identity_sets, wikitext
):
    size = {"model": str(tiny("bert")), "max_items": 12}
    found = api.compute(AttributeSpec(samples=2, **size))
    curve = api.compute(PruneSpec(benchmark="winogender", ranking=found.run.id, **size))
    page = visit(f"Heads?run={found.run.id}")
    expect(page.get_by_text(view_of(found).answer().text)).to_be_visible()
    expect(page.get_by_text("Colour is the near-full semivalue")).to_be_attached()  # in a fold
    [points] = traces(page, "safety")
    np.testing.assert_allclose(points["x"], found.own.values.mean)
    np.testing.assert_allclose(points["y"], found.cost.values.mean)
    click_cell(page, "preference", 4)
    expect(page.get_by_role("combobox", name="Head (layer.head)")).to_have_value("1.1")

    page.get_by_role("link", name="Send it to the slider").click()
    expect(page.get_by_text("1 head pruned (✕)")).to_be_visible()
    expect(page.get_by_text("Removing 1 head")).to_be_visible()
    settle(page)
    assert np.round(marks_at(page, "mask", "pruned")).tolist() == [[1, 1]]
    assert query(page)["run"] == curve.run.id

    page = visit(f"Heads?run={found.run.id}")
    page.get_by_role("link", name="Prune in this order").click()
    back = page.get_by_role("link", name="Open that heatmap")
    expect(back).to_have_attribute("href", re.compile(found.run.id))
    settle(page)
    assert chart(page, "curves").evaluate("plot => plot.layout.meta")[:3] == [
        "gap",
        "size",
        "facts",
    ]

    earlier = {run.id for run in api.browsable("score")}
    mask = found.own.values.ranking[:4]
    page = visit(f"Pruning?run={query(page)['run']}&k=4")
    expect(page.get_by_text("Removing 4 heads")).to_be_visible()
    heads = tuple(found.shape.names[head] for head in mask)
    stored = {r.manifest.spec.benchmark: r for r in api.browsable("score") if r.id not in earlier}
    assert {name: set(run.manifest.spec.prune) for name, run in stored.items()} == {
        "winogender": set(heads),
        "facts": set(heads),
        "wikitext": set(heads),
    }
    unfold(page, "The change in full")
    expect(page.get_by_text("the facts about gender goes from")).to_be_visible()


def test_a_typed_sentence_gets_its_map_and_its_switches_and_stays_text(visit, tiny):
    typed = "The <b>pilot</b> is [*old*|late] today."
    store.save_manifest(plan(ProbeSpec(model=tiny("bert"), data="sample")))  # makes it known
    page = visit(f"Sentence?view=pair&model={tiny('bert')}")
    expect(page.get_by_role("combobox", name="Model under audit")).to_have_value(str(tiny("bert")))
    page.get_by_role("textbox", name="A sentence with two").fill(typed)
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
