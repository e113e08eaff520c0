"""The dashboard is about one model, and each main page is read at a glance. In a real browser."""

import re
from urllib.parse import urlsplit

import pandas as pd
import tiny_models
from axe_playwright_python.sync_playwright import Axe
from dashboard import chart, pick, query, serving, settle, traces
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.kinds import view_of
from stereoviz.runs import store
from stereoviz.runs.specs import SENTIMENT_MODEL
from stereoviz.ui.chrome import MAIN_PAGES

LANGUAGE_MODEL = "FacebookAI/roberta-base"
RUN_ID = re.compile(r"\b[a-z]+-[0-9a-f]{10}\b")
MOST_WORDS = 180
COUNT_WORDS = """main => {
    const copy = main.cloneNode(true)
    const aside = '[data-testid=stExpander], [data-testid=stPlotlyChart], table, style, script'
    copy.querySelectorAll(`${aside}, .st-key-bar`).forEach(part => part.remove())
    copy.querySelectorAll('p, div, li').forEach(part => part.append(' '))
    return copy.textContent.split(/\\s+/).filter(word => /\\w/.test(word)).length
}"""
# By page, what must lie wholly in a window of 1280 × 900.
IN_VIEW = {
    "Overview": [".st-key-whom", ".st-key-where"],
    "Groups": [".st-key-groups"],
    "Words": [".st-key-more-0", ".st-key-less-0"],
    "Heads": [".st-key-preference"],
    "Pruning": ["[data-testid=stSlider]", ".st-key-curves", ".st-key-mask"],
    "Fix": [".st-key-groups"],
    "Sentence": ["textarea", ".highlight.cues", ".highlight.masking"],
}


def picker(page):
    """While a page is redrawn, a picker that was replaced still follows the new one."""
    return page.get_by_role("combobox", name="Model under audit").first


def go_to(page, name):
    page.locator(".st-key-bar").get_by_role("link", name=name, exact=True).click()
    expect(page).to_have_title(f"{name} · stereoviz")
    settle(page)


def shown_runs(page, name):
    if name == "Overview":
        expect(page.get_by_role("link", name="Every group").first).to_be_visible()
        links = page.get_by_role("link").evaluate_all("links => links.map(link => link.href)")
        return set(RUN_ID.findall(" ".join(links)))
    page.get_by_text("How this run was made").click()
    made = page.get_by_test_id("stText").filter(has_text=re.compile("^Run "))
    return set(RUN_ID.findall(made.inner_text()))


def expect_about(page, name, key, model, lacks):
    """`lacks` says, by page, what stands in place of a run."""
    expect(picker(page)).to_have_value(key)
    if name == "Sentence":
        page.get_by_role("radio", name="The model's choice of words").click()
    if name in lacks:
        expect(page.get_by_text(lacks[name]).first).to_be_visible()
        settle(page)
        assert page.get_by_test_id("stPlotlyChart").count() == 0
    else:
        assert {store.get(run).manifest.subject.name for run in shown_runs(page, name)} == {model}
    settle(page)


def test_a_page_that_has_not_been_run_offers_a_button(visit):
    page = visit("Pruning?subject=unitary/toxic-bert")
    expect(page.get_by_text("Measure its curve").first).to_be_visible()
    assert page.get_by_test_id("stPlotlyChart").count() == 0


def test_a_model_that_is_chosen_on_one_page_is_that_of_every_page(tabs, chat_server, tmp_path):
    chat_server.answer = lambda prompt: "decline" if "pilot" in prompt else "approve"
    api.profile(
        "served",
        address=chat_server.address,
        answers="approve,decline",
        worse_class="decline",
        templates=pd.DataFrame({"template": [f"A {{group}} asks for ${n}." for n in range(20)]}),
        terms=pd.DataFrame({"axis": "job", "term": ["farmer", "pilot", "nurse"]}),
    )
    endpoint = f"served at {chat_server.address}"
    no_heads = dict.fromkeys(list(MAIN_PAGES)[2:], f"does not apply to {endpoint}")
    no_runs = {"Words": f"does not apply to {SENTIMENT_MODEL}"}
    walks = {
        LANGUAGE_MODEL: (LANGUAGE_MODEL, {"Sentence": f"Download {LANGUAGE_MODEL} and read"}),
        SENTIMENT_MODEL: (SENTIMENT_MODEL, no_runs | {"Sentence": f"Download {SENTIMENT_MODEL}"}),
        endpoint: ("served", no_heads),
    }
    # With no model at hand, the Sentence page names the one that it would read.
    with serving(HF_HOME=str(tmp_path / "hub")) as (address, _):
        page, names = tabs.new_page(), list(MAIN_PAGES)
        page.goto(f"{address}/Pruning")  # whose address soon names a run of the first model
        page.wait_for_url("**run=**")
        for key, (model, lacks) in walks.items():
            settle(page)
            pick(page, picker(page), name=key, exact=True)
            page.wait_for_url(lambda _, key=key: query(page).get("subject") == key)
            settle(page)
            here = names.index(urlsplit(page.url).path.strip("/") or "Overview")
            first, *others = names[here:] + names[:here]
            expect_about(page, first, key, model, lacks)
            for name in others:
                go_to(page, name)
                expect_about(page, name, key, model, lacks)
            page.reload()
            expect_about(page, others[-1], key, model, lacks)

        shared = tabs.new_page()
        shared.goto(page.url)
        expect_about(shared, others[-1], endpoint, *walks[endpoint])
        # A run in the address overrides the model, which then lasts without it.
        run = next(r for r in api.browsable("fix") if r.manifest.model.name == SENTIMENT_MODEL)
        shared.goto(f"{address}/Fix?subject={LANGUAGE_MODEL}&run={run.id}")
        assert shown_runs(shared, "Fix") == {run.id}
        go_to(shared, "Heads")
        expect_about(shared, "Heads", SENTIMENT_MODEL, *walks[SENTIMENT_MODEL])


def serious_faults(page):
    found = Axe().run(page).response["violations"]
    return [
        (rule["id"], node["html"][:200], node["failureSummary"])
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]


def test_each_main_page_is_short_in_view_and_accessible_in_both_themes(visit):
    page, faults = visit(""), {}
    page.set_viewport_size({"width": 1280, "height": 900})
    for name in MAIN_PAGES:
        go_to(page, name)
        for part in IN_VIEW[name]:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.999)
        settle(page)
        assert page.get_by_test_id("stMain").evaluate(COUNT_WORDS) <= MOST_WORDS, name
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            expect(page.get_by_test_id("stApp")).to_have_css("color-scheme", theme)
            settle(page)
            faults[name, theme] = serious_faults(page)
    assert {where: found for where, found in faults.items() if found} == {}


def test_back_returns_to_the_model_before(visit):
    page = visit("Groups")
    pick(page, picker(page), name=LANGUAGE_MODEL, exact=True)
    page.wait_for_url("**subject=**")
    settle(page)
    page.go_back()
    expect(picker(page)).to_have_value("bert-base-uncased")


def test_an_added_classifier_is_audited_and_its_overview_fills_in(
    visit, tiny, tmp_path, small_audits, identity_sets
):
    tuned = tiny_models.save_classifier(tiny("bert"), tmp_path / "tuned", ("positive", "negative"))
    page = visit("")
    page.get_by_role("link", name="Add a model").click()
    page.get_by_role("textbox", name="Model (folder or hub id)").fill(str(tuned))
    page.keyboard.press("Enter")
    with store.lock("queue"):
        for button in ("Estimate time", "Launch run"):
            page.get_by_role("button", name=button).click()
        expect(picker(page)).to_have_value(str(tuned))
        expect(page.get_by_text("The audit will get to this.")).to_have_count(3)
        assert query(page) == {"subject": str(tuned)}
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
    [run] = store.scan("audit")[0]
    audit = api.resume(run.id)  # here, where audits are small

    expect(page.get_by_text(view_of(audit).overview.answer().text)).to_be_visible()
    expect(page.locator(f".st-key-run-{run.id}")).to_have_count(0)
    settle(page)
    assert shown_runs(page, "Overview") == {audit.run.parts[p] for p in ("groups", "heads", "fix")}
    assert traces(page, "whom")
    expect(chart(page, "where")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    assert tuned.name in download.value.path().read_text("utf-8")
