"""How long the pages keep a user waiting, in a real browser on the shipped runs.

    python -m benchmarks.pages > benchmarks/pages.json

Times run from the user's action to the frame that shows the answer. Use a quiet machine.
"""

import json
import time
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page

from tests.dashboard import chromium, serving, settle, slide_to

CHARTS = {"": "home", "Heads": "heatmap", "Pruning": "curves"}
OPENINGS = 5
STORED_K = [5, 10, 20, 30, 45, 60, 45, 30, 20, 10]
NEW_K = [13, 17, 24, 37, 52]

_DRAWN = "key => document.querySelector(`.st-key-${key} .js-plotly-plot .main-svg .trace`)"
_NOTE_CLICKS = "addEventListener('pointerup', () => window.clicked = performance.now(), true)"
# The sentence is there, the marker is drawn at k, and k heads are crossed out.
_SECONDS_SINCE_CLICK = """([k, text]) => {
    const plot = key => document.querySelector(`.st-key-${key} .js-plotly-plot`)?._fullData
    return document.body.textContent.includes(text)
        && plot('curves')?.some(trace => trace.mode == 'markers' && trace.x[0] == k)
        && plot('mask')?.at(-1).text.filter(mark => mark == '✕').length == k
        && (performance.now() - window.clicked) / 1000
}"""


def seconds_to_open(browser: Browser, url: str, chart: str) -> float:
    """In a new browser profile, with nothing cached."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(url, wait_until="commit")
        page.wait_for_function(_DRAWN, arg=chart)
        return time.perf_counter() - started


def seconds_to_slide(page: Page, k: int, text: str) -> float:
    page.wait_for_timeout(500)
    slide_to(page, k)
    answer = page.wait_for_function(_SECONDS_SINCE_CLICK, arg=[k, text], timeout=120_000)
    return float(answer.json_value())


def spread(seconds: list[float]) -> dict[str, float]:
    return {"median": round(median(seconds), 3), "most": round(max(seconds), 3), "n": len(seconds)}


def main() -> None:
    report: dict[str, object] = {}
    with (
        TemporaryDirectory() as home,
        serving(STEREOVIZ_HOME=home, STREAMLIT_LOGGER_HIDE_WELCOME_MESSAGE="true") as (address, _),
        chromium() as browser,
    ):
        report["first page after start"] = round(seconds_to_open(browser, address, "home"), 3)
        for route, chart in CHARTS.items():
            times = [seconds_to_open(browser, f"{address}/{route}", chart) for _ in range(OPENINGS)]
            report[f"open /{route}"] = spread(times)

        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(f"{address}/Pruning?k=0")
        page.wait_for_function(_DRAWN, arg="curves")
        settle(page)
        page.evaluate(_NOTE_CLICKS)
        stored = [seconds_to_slide(page, k, f"Removing {k} heads") for k in STORED_K]
        report["stored slider position"] = spread(stored)
        loading, *loaded = (seconds_to_slide(page, k, f"Estimate for {k} heads") for k in NEW_K)
        report["first estimate, with loading the model"] = round(loading, 3)
        report["first estimate, model loaded"] = spread(loaded)
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
