"""How long the pages keep a user waiting, in a real browser on the shipped runs.

Times run from the user's action to the frame that shows the answer.
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page

from tests.dashboard import chromium, click_cell, serving, settle, slide_to

PAGES = {
    "": ("stereotype", "where"),
    "Heads?question=probe": ("reliably help", "heatmap"),
    "Pruning": ("Heads trimmed", "curves"),
}
OPENINGS = 3
GUARDED_CURVE = "prune-e2d4d3fa60"  # BERT's
STORED_K = [5, 10, 20, 40, 20, 10, 5, 10, 20, 40]
NEW_K = [2, 8, 14, 21, 26, 32, 38]
TOGGLED = [130, 131, 120, 121]

_QUIET = {"STREAMLIT_LOGGER_HIDE_WELCOME_MESSAGE": "true"}
_BARE_PAGE = """import streamlit as st
st.write("Two points")
st.plotly_chart({"data": [{"type": "scatter", "y": [1, 2]}]}, key="bare")
"""
_WRITTEN = "text => document.body?.textContent.includes(text) && performance.now() / 1000"
_DRAWN = """key => document.querySelector(`.st-key-${key} .main-svg .trace`)
    && performance.now() / 1000"""
_NOTE_CLICKS = "addEventListener('pointerup', () => window.clicked = performance.now(), true)"
# The sentence is there, the marker is on drawn curves, and k heads are crossed out.
_SECONDS_SINCE_CLICK = """([k, text]) => document.body.textContent.includes(text)
    && document.querySelector('.st-key-curves-frame:has(.marker-icat) .main-svg .trace')
    && document.querySelectorAll('.st-key-mask-frame:has(.main-svg .trace) .pruned').length == k
    && (performance.now() - window.clicked) / 1000"""


def openings(browser: Browser, url: str, text: str, chart: str) -> dict[str, object]:
    """Each in a new browser profile, with nothing cached, after one that warms the server."""
    until: dict[str, list[float]] = {"finding": [], "chart": []}
    for _ in range(1 + OPENINGS):
        with browser.new_page() as page:
            page.goto(url, wait_until="commit")
            until["finding"].append(page.wait_for_function(_WRITTEN, arg=text).json_value())
            until["chart"].append(page.wait_for_function(_DRAWN, arg=chart).json_value())
    return {name: spread(seconds[1:]) for name, seconds in until.items()}


def bare_openings(browser: Browser) -> dict[str, object]:
    """What Streamlit and Plotly cost by themselves."""
    flags = "--server.address=127.0.0.1 --browser.gatherUsageStats=false"
    command = ("sh", "-c", f'exec "$0" -m streamlit run bare.py {flags} --server.port="$2"')
    with TemporaryDirectory() as folder:
        Path(folder, "bare.py").write_text(_BARE_PAGE)
        with serving((*command, sys.executable), folder, **_QUIET) as (address, _):
            return openings(browser, address, "Two points", "bare")


def seconds_to_slide(page: Page, k: int, text: str) -> float:
    page.wait_for_timeout(500)
    slide_to(page, k)
    answer = page.wait_for_function(_SECONDS_SINCE_CLICK, arg=[k, text], timeout=120_000)
    return float(answer.json_value())


def seconds_to_toggle(page: Page, head: int, pruned: int) -> float:
    page.wait_for_timeout(500)
    click_cell(page, "mask", head)
    answer = page.wait_for_function(
        _SECONDS_SINCE_CLICK, arg=[pruned, f"Estimate for {pruned} head"], timeout=120_000
    )
    return float(answer.json_value())


def slider_page(browser: Browser, address: str, k: int) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(f"{address}/Pruning?run={GUARDED_CURVE}&k={k}")
    page.wait_for_function(_DRAWN, arg="curves")
    settle(page)
    page.evaluate(_NOTE_CLICKS)
    return page


def hand_made(browser: Browser, address: str) -> dict[str, object]:
    """Until the first estimate. The first click may also load the model."""
    with slider_page(browser, address, 0) as page:
        first, *later = (seconds_to_toggle(page, h, n) for n, h in enumerate(TOGGLED, start=1))
    return {"first click": round(first, 3), "later clicks": spread(later)}


def spread(seconds: list[float]) -> dict[str, float]:
    return {"median": round(median(seconds), 3), "most": round(max(seconds), 3), "n": len(seconds)}


def measure() -> dict[str, object]:
    report: dict[str, object] = {}
    with (
        TemporaryDirectory() as home,
        serving(STEREOVIZ_HOME=home, **_QUIET) as (address, _),
        chromium() as browser,
    ):
        report["open a bare page"] = bare_openings(browser)
        for route, (text, chart) in PAGES.items():
            report[f"open /{route}"] = openings(browser, f"{address}/{route}", text, chart)

        report["hand-made mask"] = hand_made(browser, address)

        page = slider_page(browser, address, 0)
        stored = [seconds_to_slide(page, k, f"Removing {k} heads") for k in STORED_K]
        report["stored slider position"] = spread(stored)
        between = [seconds_to_slide(page, k, f"Estimate for {k} heads") for k in NEW_K]
        report["unmeasured slider position"] = spread(between)
    return report
