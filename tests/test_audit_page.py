"""The Audit page, read-only mode and several tabs at once, in a real browser."""

import gc
import re
import weakref

import numpy as np
import pandas as pd
import psutil
import pytest
import tiny_models
import transformers as hf
from dashboard import COMMAND, pick, serving, settle
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.features.pruning import live
from stereoviz.jobs import background
from stereoviz.kinds import plan
from stereoviz.models import loading
from stereoviz.runs import store
from stereoviz.runs.specs import DetectSpec, ProbeSpec, PruneSpec

MARKUP = "<img src=x onerror=alert(1)>**b** [l](x) :red[r] $m$"
RENDERED = "img[src='x'], a[href='x'], .katex, strong:text-is('b'), span:text-is('r')"


def fill(page, label, text):
    page.get_by_label(label).fill(str(text))
    page.keyboard.press("Enter")
    settle(page)


def choose(page, label, option):
    pick(page, page.get_by_role("combobox", name=label), name=option, exact=True)
    settle(page)


def test_from_a_folder_and_a_workbook_to_a_report_and_a_model_with_markup_kept_as_text(
    visit, browser, tiny, tmp_path, small_audits
):
    tuned = tiny_models.save_classifier(tiny("bert"), tmp_path / "tuned")
    rows = tiny_models.plain_cue_texts()
    sheet = pd.DataFrame(
        {
            f"Sentence {MARKUP}": rows["text"] + f" {MARKUP}",
            "Verdict": rows["label"].map({1: f"biased {MARKUP}", 0: "+fine"}),
            "Group": f"+1 {MARKUP}",
        }
    )
    sheet.iloc[3, 1] = ""
    workbook = tmp_path / "<b>**b**_[l](x).xlsx"
    sheet.to_excel(workbook, index=False, startrow=1)

    page = visit("Audit")
    fill(page, "Model (folder or hub id)", tuned)
    expect(page.get_by_text("classifier of 'neutral', 'stereotype'")).to_be_visible()
    page.locator("input[type=file]").first.set_input_files(workbook)
    expect(page.get_by_role("cell", name=sheet.iloc[0, 0])).to_be_visible()
    choose(page, "The label of a stereotype", f"biased {MARKUP}")
    expect(page.get_by_text("Skipped, no label: row 6.")).to_be_visible()
    expect(page.get_by_text(f"60 (50%) are “biased {MARKUP}”")).to_be_visible()
    assert page.locator(RENDERED).count() == 0
    with store.lock("queue"):
        for button in ("Estimate time", "Launch run", "Cancel"):
            page.get_by_role("button", name=button).click()
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
    api.resume(store.scan("audit")[0][0].id)  # here, where audits are small

    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    download.value.save_as(tmp_path / "report.html")
    fill(page, re.compile("^Folder$"), tmp_path / "out")
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_text("Wrote")).to_be_visible()
    exported = hf.AutoModelForSequenceClassification.from_pretrained(tmp_path / "out")
    [audit] = map(api.result_of, store.finished("audit"))
    layer, head = map(int, audit.order[0].split("."))
    assert (
        not exported.bert.encoder.layer[layer].attention.output.dense.weight.chunk(3, 1)[head].any()
    )

    probe, data = audit.parts["probe"].run.id, audit.spec.probe_data
    api.compute(DetectSpec(data=data, folds=2))
    report = page.context.new_page()
    report.goto((tmp_path / "report.html").as_uri())
    heads = visit(f"Heads?run={probe}")
    heads.get_by_text("Show the texts").click()
    expect(heads.get_by_role("cell").filter(has_text=MARKUP).first).to_be_visible()
    paths = [f"Words?run={probe}", f"Sentence?data={data}"]
    for shown in (page, report, heads, *map(visit, paths)):
        expect(shown.get_by_text(MARKUP).first).to_be_attached()
        assert shown.locator(RENDERED).count() == 0
    for shown in map(visit, ["Runs", "Compare", f"Sentence?data={data}&view=corpus"]):
        expect(shown.get_by_text(workbook.name).first).to_be_visible()
        assert shown.locator(RENDERED).count() == 0


def test_a_read_only_dashboard_offers_nothing_that_changes_the_server(browser, tiny):
    spec = ProbeSpec(model=tiny("bert"), data="sample", samples=1)
    probe = api.compute(spec).run
    store.save_manifest(plan(spec.model_copy(update={"samples": 2})))
    # Any address but the usual loopback ones counts as beyond; this one still is this machine.
    with serving((*COMMAND, "serve", "--host=127.0.0.2"), host="127.0.0.2") as (address, _):
        page = browser.new_page()
        offers = "?add=1", f"?subject={probe.manifest.model.name}"
        for path in (*offers, "Audit", "Runs", "Chat", f"Heads?run={probe.id}", "Pruning?k=7"):
            page.goto(f"{address}/{path}")
            expect(page.get_by_text("read-only").first).to_be_visible()
            settle(page)
            if "Pruning" in path:
                page.get_by_role("tab", name="Export").click()
                expect(page.get_by_text("cannot export")).to_be_visible()
            actions = re.compile("Estimate|Launch|Delete|Resume|Cancel|Export|Download and|roughly")
            assert page.get_by_role("button", name=actions).count() == 0
            assert page.locator("input[type=file], [data-testid=stTextInput]").count() == 0
        page.close()
    assert not [run for run in store.finished("score") if not run.shipped]


@pytest.fixture
def curves(stereoset, tiny):
    families = ("bert", "roberta", "distilbert", "gpt2", "t5")
    options = {"benchmark": "stereoset-intra", "ranking": "random", "max_items": 40}
    return [api.compute(PruneSpec(model=tiny(family), **options)) for family in families]


def test_five_tabs_on_five_models_get_right_answers_during_a_job(visit, curves, tiny, load):
    job = background.launch(plan(ProbeSpec(model=tiny("bert"), data="sample", samples=9_999)))
    for worker in psutil.Process().children():
        if job.id in worker.cmdline():
            worker.nice(19)  # it goes on running, in the time that the tabs leave
    try:
        tabs = [visit(f"Pruning?run={curve.run.id}&k=5") for curve in curves]
        for tab, curve in zip(tabs, curves, strict=True):
            model = load(curve.spec.model)
            items = tasks.named("stereoset-intra").items("report", cap=40)
            mask = model.shape.mask(curve.order[:5])
            scores = Scorer(model, "stereoset-intra", items).scores(range(40), mask)
            for name, figure in curve.report.sample.measure(scores).items():
                shown = f"{name} {figure.value:.{2 if name == 'size' else 1}f}"
                expect(tab.get_by_text(shown, exact=True)).to_be_visible()
        assert job.state().status == "running"
    finally:
        background.cancel(job)


def test_tabs_that_score_five_models_at_once_keep_one_in_memory(curves, monkeypatch):
    loaded, load, alive = [], loading.load, []

    def counted(ref):
        alive.append(sum(model() is not None for model in loaded))
        model = load(ref)
        loaded.append(weakref.ref(model.module))
        return model

    gc.collect()
    monkeypatch.setattr(loading, "load", counted)
    monkeypatch.setattr(live, "PAUSE_UNWATCHED_SECONDS", np.inf)
    jobs = [live.LiveScore(c, c.run.manifest.model.shape.mask(c.order[:5])) for c in curves]
    for job in jobs:
        job.thread.join()
    assert all(job.watch().stored for job in jobs)
    assert len(alive) >= 5 and max(alive) == 0
