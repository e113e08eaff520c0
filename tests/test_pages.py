"""Cold links, and the Heads and Runs pages, in a real browser against a real server."""

import re
from urllib.parse import urlsplit

import needs
import numpy as np
import pandas as pd
from dashboard import chart, click_cell, query, serving, settle, traces, unfold, wait_for
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.runs import store
from stereoviz.runs.specs import ProbeSpec
from stereoviz.ui.chrome import MAIN_PAGES, PAGES


def launch(page, model, samples):
    page.get_by_label("Model (hub id or folder)", exact=True).fill(str(model))
    unfold(page, "Options")
    page.get_by_label("Samples per text").fill(str(samples))
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Estimate time").click()
    expect(page.get_by_text(re.compile(r"About \d+ \w+ on this CPU"))).to_be_visible()
    page.get_by_role("button", name="Launch run").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    [run] = [run for run in store.scan()[0] if not run.shipped]
    return run


CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
LANDMARKS = {
    "": "Scorecard and export",
    "?add=1": "Model (folder or hub id)",
    "Groups": "The sentences that differ most",
    f"Chat?subject={CHAT_MODEL}": "BBQ questions",
    f"Chat?view=replies&subject={CHAT_MODEL}": "side by side",
    "Heads": "Its part in the bias is",
    "Heads?question=probe": "Shapley value of head",
    "Pruning": "Heads trimmed",
    "Pruning?k=10": "Heads pruned",
    "Fix": "The fixed model",
    "Sentence": "and show its attention",
    "Sentence?view=corpus": "Oracle bound",
    "Words": "more to teenagers than to",
    "Words?view=probe": "strongest reliable cues",
    "Compare": "are above chance",
    "Compare?view=papers": "Do the papers' claims hold here?",
    "Audit": "Your model",
    "Runs": "Estimate time",
}


def test_a_cold_link_opens_each_page_and_nothing_is_downloaded(tabs, tmp_path):
    empty = {"HF_HOME": str(tmp_path / "hub"), "STEREOVIZ_HOME": str(tmp_path / "new")}
    page, requested = tabs.new_page(), []
    page.set_viewport_size({"width": 1280, "height": 900})
    page.on("request", lambda request: requested.append(urlsplit(request.url).hostname))
    with serving(STEREOVIZ_DATA="", **empty) as (address, server):
        for path, landmark in LANDMARKS.items():
            page.goto(f"{address}/{path}")
            expect(page.get_by_text(landmark).first).to_be_visible()
            settle(page)
            links = page.get_by_test_id("stPageLink").all_inner_texts()
            assert links[1 : 1 + len(MAIN_PAGES)] == list(MAIN_PAGES), path  # after "Add a model"
            fits = "e => e.scrollWidth <= e.clientWidth"
            assert page.get_by_test_id("stMain").evaluate(fits), path
            assert {c.laddr.ip for c in server.net_connections()} == {"127.0.0.1"}, path
        page.get_by_role("button", name="More").click()
        for name in PAGES:
            expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()
    assert set(requested) <= {"127.0.0.1", None}
    assert not (tmp_path / "hub").exists()
    assert not (tmp_path / "new" / "data").exists()


def test_the_heatmap_shows_the_stored_values_and_a_click_opens_a_head(visit):
    result = api.probe_result(api.browsable("probe")[0])
    page = visit("Heads?question=probe")
    for metric in ("probability", "accuracy"):
        table = result.corrected(metric).table()
        head = 40 if metric == "probability" else 131
        page.get_by_role("radio", name=metric).click()
        click_cell(page, "heatmap", head)
        row = table.iloc[head]
        expect(page.get_by_text(f"Shapley value of head {row['head']}")).to_be_visible()
        expect(page.get_by_text(f"{row['rank']} of 144", exact=True)).to_be_visible()
        drawn = np.array(traces(page, "heatmap")[1]["z"], dtype=float).ravel()
        np.testing.assert_allclose(drawn, table["value"].where(table["reliable"]))

    assert query(page) == {"question": "probe", "metric": "accuracy", "head": "10.11"}
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").first.click()
    np.testing.assert_allclose(pd.read_csv(download.value.path())["value"], table["value"])
    shared = visit(f"Heads?{urlsplit(page.url).query}")
    expect(shared.get_by_text(f"{row['rank']} of 144", exact=True)).to_be_visible()


def test_a_link_with_nonsense_in_it_still_opens_and_a_gone_run_has_no_stand_in(visit):
    for name in ("Heads", "Pruning"):
        page = visit(f"{name}?run=![x](x)&head=99.9&metric=f1&k=-3&drop=nan&toggle=a,b")
        expect(page.get_by_text("Run ![x](x) is gone")).to_be_visible()
        settle(page)
        assert page.get_by_test_id("stPlotlyChart").count() == 0
        page.get_by_role("combobox", name="Run").click()
        page.get_by_role("option").first.click()
        expect(page.get_by_text("How this run was made")).to_be_visible()
        settle(page)
        assert page.get_by_text("is gone").count() == 0


def test_a_run_on_a_real_model_outlives_its_tab(visit, home):
    needs.hub_model(needs.MINILM)
    (home / "real-workers").touch()
    page = visit("Runs")
    run = launch(page, needs.MINILM, samples=2)
    page.close()
    wait_for(lambda: run.state().status not in store.ACTIVE)

    page = visit("Runs")
    page.get_by_role("link", name="Open heatmap").click()
    expect(page.get_by_text("1 of 72", exact=True)).to_be_visible()
    assert query(page) == {"run": run.id}
    assert np.shape(traces(page, "heatmap")[0]["z"]) == (6, 12)
    page.get_by_text("Show the texts").click()
    result = api.probe_result(store.get(run.id))
    top = api.top_texts(result, int(result.values().ranking[0]))
    expect(page.get_by_text(top["text"].iloc[0], exact=True)).to_be_visible()


def test_a_run_is_watched_cancelled_resumed_and_after_a_kill_deleted(visit, tiny, shared_server):
    page = visit("Runs")
    run = launch(page, tiny("bert"), samples=10_000)
    expect(chart(page, f"preview-{run.id}")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("cancelled", exact=True)).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("running", exact=True)).to_be_visible()
    shared_server.kill_workers()
    expect(page.get_by_text("interrupted", exact=True)).to_be_visible()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Unfinished runs")).to_have_count(0)
    assert store.find(run.id) is None


def test_a_models_name_stays_text_and_its_refusal_names_the_remedy(visit, tiny, tmp_path):
    folder = tmp_path / "*my* <s>model :red[x] $a$"
    folder.symlink_to(tiny("bert"))
    api.compute(ProbeSpec(model=str(folder), data="sample", samples=1))
    page = visit("Runs")
    expect(page.get_by_text(folder.name)).to_be_visible()
    page.get_by_label("Model (hub id or folder)", exact=True).fill(str(tmp_path))
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Estimate time").click()
    expect(page.get_by_text("Give a folder written by save_pretrained()")).to_be_visible()
