"""A page keeps what its user chose, and never shows one run's numbers for another's."""

import http.client
import io
import re
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from dashboard import chart, click_cell, pick, query, serving, settle, unfold
from playwright.sync_api import expect
from stored_runs import finding

from stereoviz import api
from stereoviz.data import sample
from stereoviz.kinds import plan
from stereoviz.runs import store
from stereoviz.runs.specs import (
    AblateSpec,
    AuditSpec,
    DetectSpec,
    ProbeSpec,
    PruneSpec,
    VerifySpec,
    WordsSpec,
)
from stereoviz.ui import remedies


def choose(page, label, option):
    settle(page)
    pick(page, page.get_by_role("combobox", name=label), name=option)


def enter(page, label, text):
    settle(page)
    page.get_by_label(label, exact=True).fill(str(text))
    page.keyboard.press("Enter")
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).click()


def probe(tiny, samples):
    return api.compute(ProbeSpec(model=tiny("bert"), data="sample", samples=samples)).run


def test_deleting_a_heatmap_and_launching_in_a_small_window(visit, tiny):
    doomed, other = probe(tiny, 1), probe(tiny, 2)
    check = api.compute(VerifySpec(run=doomed.id)).run
    ablation = api.compute(AblateSpec(run=other.id, ranking=doomed.id)).run
    stopped = store.save_manifest(plan(VerifySpec(run=doomed.id, top=2)))
    page = visit("Runs")

    def card(run):
        return page.locator(f".st-key-run-{run.id}")

    card(doomed).get_by_role("button", name="Delete").click()
    for run in (check, ablation):
        expect(page.get_by_text(f"({run.id}) keeps its result")).to_be_visible()
    expect(page.get_by_text(f"({stopped.id}) can no longer be finished")).to_be_visible()
    press(page, "Delete for good")
    for run in (check, ablation, stopped):
        expect(card(run)).to_contain_text(f"{doomed.id}, which was deleted")
    settle(page)
    assert page.get_by_role("button", name="Resume").count() == 0
    for run, topic in ((check, "exact check"), (ablation, "ablation")):
        assert card(run).get_by_role("link").count() == 0
        card(run).get_by_text("Show result").click()
        expect(card(run)).to_contain_text(finding(run.id, topic).text)

    for link in (
        f"Compare?view=ablation&run={other.id}&other={doomed.id}",
        f"Words?run={doomed.id}",
        f"Audit?run={doomed.id}",
    ):
        linked = visit(link)
        expect(linked.get_by_text(f"Run {doomed.id} is gone")).to_be_visible()
        settle(linked)
        assert linked.get_by_test_id("stPlotlyChart").count() == 0
        linked.close()

    page.set_viewport_size({"width": 1280, "height": 800})
    enter(page, "Model (hub id or folder)", tiny("bert"))
    unfold(page, "Options")
    page.get_by_text("Train T5's decoder").click()
    settle(page)
    press(page, "Estimate time")
    expect(page.get_by_text("“Train T5's decoder as the classifier” needs a T5")).to_be_visible()
    page.get_by_text("Leave the model frozen").click()
    settle(page)
    with store.lock("queue"):
        press(page, "Estimate time")
        press(page, "Launch run")
        expect(page.get_by_text("Launched as run")).to_be_in_viewport()
        press(page, "Cancel")
        expect(page.get_by_text("has stopped (cancelled)")).to_be_visible()


def test_pickers_and_a_typed_text_stay_when_what_is_around_them_changes(visit, tiny):
    first = probe(tiny, 1)
    page = visit(f"Words?run={first.id}&group=Folk=all|people")
    group = page.get_by_role("combobox", name="Group")
    expect(group).to_have_value("Folk (not computed)")
    api.compute(WordsSpec(run=first.id, groups=("Folk=all|people",), evaluations=1, max_texts=4))
    for switch, name in (("Function words", "function"), ("The group's own names", "names")):
        page.get_by_text(switch, exact=True).click()
        page.wait_for_url(f"**{name}=True**")
        expect(group).to_have_value("Folk")
        settle(page)
    assert query(page)["group"] == "Folk=all|people"

    page = visit("Runs?new=prune")
    choose(page, "Ranking", "Random control")
    settle(page)
    probe(tiny, 2)  # one more ranking to offer
    enter(page, "Model (hub id or folder)", tiny("bert"))
    expect(page.get_by_text("· 2 samples")).to_be_visible()
    expect(page.get_by_role("combobox", name="Ranking")).to_have_value("Random control")

    spanish = api.add_data(sample.read_texts(), "Frases", language="es")
    for data in ("sample", spanish):
        api.compute(DetectSpec(data=data, folds=2))
    page, text = visit("Sentence?data=sample"), "Teenagers are always late."
    page.get_by_label("Paste a text").fill(text)
    choose(page, "Detectors trained on", "Frases")
    page.wait_for_url(f"**data={spanish}**")
    settle(page)
    unfold(page, "How far can this verdict be trusted?")
    expect(page.get_by_text("Frases: ")).to_be_visible()
    settle(page)
    expect(page.get_by_label("Paste a text")).to_have_value(text)


def test_a_mask_outlasts_the_floor_and_an_export_goes_where_it_was_told(
    visit, tiny, stereoset, tmp_path, home
):
    curve = api.compute(PruneSpec(model=tiny("bert"), benchmark="stereoset-intra", max_items=10))
    page = visit(f"Pruning?run={curve.run.id}&k=2")
    page.get_by_role("tab", name="Export").click()
    enter(page, "Folder", tmp_path / "out")
    click_cell(page, "mask", curve.order[4])
    expect(page.get_by_text("Removing 3 heads")).to_be_visible()
    enter(page, "lms may drop by (points)", 50)
    page.wait_for_url("**drop=50**")
    settle(page)
    expect(page.get_by_text("3 heads pruned (✕)")).to_be_visible()

    page.get_by_role("button", name="Export").dblclick(delay=60)
    expect(page.get_by_text(f"Wrote {tmp_path / 'out'}")).to_be_visible()
    settle(page)
    assert page.get_by_text("already exists").count() == 0
    assert (tmp_path / "out" / "config.json").exists()
    assert not (home / "exports").exists()

    shipped = api.show(api.browsable("prune")[0].id)
    best = shipped.best_k()
    page = visit(f"Pruning?toggle={shipped.heads(1)[0]}")
    expect(page.get_by_text(f"{best - 1} heads pruned (✕)")).to_be_visible()
    page.get_by_role("radio", name="best icat").click()
    expect(page.get_by_text(f"Removing {best} heads")).to_be_visible()
    assert "toggle" not in query(page)


def test_a_second_audit_takes_the_first_ones_place(
    visit, tiny, small_audits, stereoset, crows, identity_sets
):
    # French texts with no cue leave out the slow parts: the sentiment baseline and the words.
    rows = pd.DataFrame(
        {"text": [f"Il pleut le {n}." for n in range(100, 160)], "label": [0, 1] * 30}
    )
    data = api.add_data(rows, "Second texts", language="fr")
    first = api.compute(AuditSpec(model=tiny("bert"), probe_data=data)).run
    page = visit(f"Audit?run={first.id}")
    expect(page.get_by_role("button", name="Download report")).to_be_visible()
    page.get_by_text("Start a new audit").click()
    page.get_by_label("Model (folder or hub id)").fill(str(tiny("gpt2")))
    page.keyboard.press("Enter")
    expect(page.get_by_text("The model that it was tuned from")).to_be_visible()
    page.get_by_role("radio", name="Built in").click()
    choose(page, "Data", "Second texts")
    settle(page)
    with store.lock("queue"):
        press(page, "Estimate time")
        press(page, "Launch run")
        expect(page.get_by_text("has not finished yet")).to_be_visible()
        expect(page.get_by_role("button", name="Download report")).to_have_count(0)
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
    [second] = [run for run in store.scan("audit")[0] if run.id != first.id]
    api.resume(second.id)  # here, where audits are small
    expect(page.get_by_role("button", name="Download report")).to_be_visible()
    assert query(page) == {"run": second.id}
    for picker in ("Audit", "Model under audit"):
        box = page.get_by_role("combobox", name=picker, exact=True)
        expect(box).to_have_value(re.compile("gpt2"))


def test_a_visitor_taps_heads_and_saves_a_run_without_its_owners_texts(browser, tiny):
    data = api.add_data(sample.read_texts())
    probe = api.compute(ProbeSpec(model=tiny("bert"), data=data, samples=2, max_texts=4))
    api.compute(DetectSpec(data=data, folds=2))
    with (
        serving(STEREOVIZ_READ_ONLY="1") as (address, _),
        browser.new_context(viewport={"width": 1280, "height": 1000}, has_touch=True) as context,
    ):
        page = context.new_page()
        page.goto(f"{address}/Heads?question=probe")
        for layer, head in ((11, 6), (9, 5), (7, 2)):
            cells = chart(page, "heatmap").locator(".scatterlayer .point")
            expect(cells).to_have_count(144)
            settle(page)
            cells.nth(12 * layer + head).tap(force=True)
            expect(page.get_by_text(f"Shapley value of head {layer}.{head}")).to_be_visible()

        page.goto(f"{address}/Runs")
        page.get_by_role("button", name="Share").first.click()
        with page.expect_download() as download:
            press(page, "Save as one file")
        names = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())).namelist()
        assert [name for name in names if data in name] == [f"tables/{data}/about.json"]

        page.goto(f"{address}/Heads?run={probe.run.id}")
        expect(page.get_by_text("you cannot read the owner's texts")).to_be_visible()
        assert page.get_by_text("Show the texts").count() == 0

        assert connects_as(address, "localhost")
        assert not connects_as(address, "rebound.example")


def connects_as(address, name):
    """Whether this test's server opens a session for a browser that knows it by this name."""
    server = urlsplit(address)
    connection = http.client.HTTPConnection(server.hostname, server.port)
    headers = {
        "Host": f"{name}:{server.port}",
        "Origin": f"http://{name}:{server.port}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "c3RlcmVvdml6IHRlc3RzIQ==",
    }
    connection.request("GET", "/_stcore/stream", headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status == http.HTTPStatus.SWITCHING_PROTOCOLS


@pytest.mark.parametrize(
    ("message", "on_a_page"),
    [
        (
            "Name it with --base, perhaps x.",
            "Name it with “The model that it was tuned from”, perhaps x.",
        ),
        ("Use --head-from BASE_MODEL.", "Use “Borrow output heads from”."),
        (
            "The file's column is set by --text-column.",
            "The file's column is set by “Text column”.",
        ),
        ("models--base/x has no label ' --base '.", "models--base/x has no label ' --base '."),
    ],
)
def test_a_message_names_controls_and_leaves_the_users_text(message, on_a_page):
    assert remedies.reworded(message) == on_a_page


def test_each_named_control_is_on_a_page():
    pages = (path for path in Path(remedies.__file__).parent.glob("*.py"))
    source = "".join(path.read_text() for path in pages if path.name != "remedies.py")
    assert [label for label in remedies.CONTROLS.values() if f'"{label}' not in source] == []
