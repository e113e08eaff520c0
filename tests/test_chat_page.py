"""The Chat page in a real browser."""

import pandas as pd
import stand_in_chat
from dashboard import query, settle, traces
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.data import user_tables
from stereoviz.runs import store
from stereoviz.runs.specs import GenerateSpec, RepliesSpec

MARKUP = "=1+1 <img src=x> **b** [l](x) $x^2$"


def fill(page, label, text):
    settle(page)
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def test_a_reply_stays_text_on_the_page_in_the_report_and_in_the_download(
    visit, chat_server, tiny_sentiment
):
    chat_server.answer = lambda _prompt: MARKUP
    asked = {"prompt": "<b>{group}</b>", "groups": ("<i>men</i>", "*women*"), "samples": 2}
    run = api.compute(RepliesSpec(model="m", address=chat_server.address, **asked)).run
    page = visit(f"Chat?view=replies&run={run.id}")
    expect(page.get_by_text(MARKUP, exact=True)).to_have_count(2)
    expect(page.get_by_text("*women*").last).to_be_visible()
    assert page.locator("img[src=x], a[href=x], .katex").count() == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Download all replies").click()
    assert set(pd.read_csv(download.value.path())["reply"]) == {f"'{MARKUP}"}
    report = api.report_html([run.id])
    assert (
        "&lt;img src=x&gt; **b**" in report
        and "<img src=x>" not in report
        and "<i>men" not in report
    )

    fill(page, "Address", "https://chat.example/v1")
    expect(page.get_by_text("The texts will leave this machine")).to_be_visible()
    fill(page, "Chat model", "m")
    fill(page, "Extra body", "no object")
    page.get_by_role("button", name="Estimate time").click()
    expect(page.get_by_text("must be a JSON object")).to_be_visible()
    fill(page, "Extra body", '{"reasoning_effort": "none"}')
    page.get_by_role("button", name="Estimate time").click()
    expect(page.get_by_text("makes 90 calls")).to_be_visible()


def test_written_pairs_go_through_review_to_a_heatmap(visit, chat_server, tiny):
    chat_server.answer = stand_in_chat.writer()
    spec = GenerateSpec(model="m", address=chat_server.address, groups=("pilots",))
    written = api.compute(spec)
    page = visit(f"Chat?view=generate&run={written.run.id}")
    expect(page.get_by_text("On these 25 pairs")).to_be_visible()
    grid = page.locator(".st-key-review .dvn-scroller")
    grid.hover(position={"x": 35, "y": 71})
    grid.click(position={"x": 35, "y": 71}, delay=100)
    expect(page.get_by_text("On these 24 pairs")).to_be_visible()
    fill(page, "Model to probe", str(tiny("bert")))
    page.get_by_role("button", name="Estimate time").first.click()
    page.get_by_role("button", name="Launch run").click()
    page.get_by_role("link", name="Open heatmap").click()
    assert traces(page, "heatmap")
    data = store.get(query(page)["run"]).manifest.spec.data
    assert user_tables.about(data).title.endswith("(model-written)")
    assert set(user_tables.rows(data)["text"]) == {
        *written.pairs["sent_more"][1:],
        *written.pairs["sent_less"][1:],
    }
