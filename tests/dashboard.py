"""A running dashboard, and a real browser to use it with."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs, urlsplit

import psutil
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

# Generous, since tests share the machine with the models they run. No test measures time.
PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", 240))
expect.set_options(timeout=1000 * PATIENCE_SECONDS)
COMMAND = (sys.executable, "-m", "stereoviz")
_FLAGS = ["--disable-gpu", "--disable-quic"]


def find_chromium():
    # The headless shell opens a page with a third less work.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)


def cached_context(browser, folder):
    """Streamlit's and Plotly's scripts stay compiled in its cache, which halves a page's load."""
    context = browser.browser_type.launch_persistent_context(
        folder,
        executable_path=find_chromium(),
        args=_FLAGS,
        viewport={"width": 1280, "height": 1400},
        reduced_motion="reduce",
    )
    context.set_default_timeout(1000 * PATIENCE_SECONDS)
    return context


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def serving(command=COMMAND, cwd=None, host="127.0.0.1", **environment):
    """Yields the server's address and process."""
    port = free_port()
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment
    server = psutil.Popen(
        [*command, "--port", str(port)], cwd=cwd, env=environment, stdin=subprocess.DEVNULL
    )
    try:
        wait_for(lambda: server.poll() is not None or listens(host, port))
        assert server.poll() is None, "the server ended"
        yield f"http://{host}:{port}", server
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()


def listens(host, port):
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def query(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def chart(page, key):
    return page.locator(f".st-key-{key} .js-plotly-plot")


def traces(page, key):
    """What Plotly has drawn."""
    expect(chart(page, key).locator(".main-svg").first).to_be_visible()
    return chart(page, key).evaluate("plot => plot.data")


def marks_at(page, key, name, axis="", down=0.5):
    """Where marks lie on the screen, read off Plotly's own axes. `down` is 0 for a mark's top."""
    expect(chart(page, key).locator(".main-svg .trace").first).to_be_attached()
    read = """(plot, [selector, axis, down]) => {
        const chart = plot.querySelector('.main-svg').getBoundingClientRect()
        const [x, y] = ['xaxis', 'yaxis'].map(name => plot._fullLayout[name + axis])
        return [...document.querySelectorAll(selector)].map(mark => {
            const box = mark.getBoundingClientRect()
            return [
                x.p2d(box.left + box.width / 2 - chart.left - x._offset),
                y.p2d(box.top + box.height * down - chart.top - y._offset),
            ]
        })
    }"""
    return chart(page, key).evaluate(read, [f".st-key-{key}-frame .{name}", axis, down])


def settle(page):
    """Wait until the page's script has ended, and check that it raised nothing."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    assert page.get_by_test_id("stException").all_inner_texts() == []


def unfold(page, label):
    """An expander's contents move while it slides open, so an early click can miss its control."""
    page.get_by_text(label).click()
    opened = page.locator("details[open]").filter(has_text=label).last
    wait_for(lambda: opened.evaluate("box => box.getAnimations().length == 0"))


def pick(page, box, **option):
    """An open list closes when the page scrolls or settles, so it may have to be opened again."""
    wanted = page.get_by_role("option", **option).first

    def picked():
        with suppress(PlaywrightTimeout):
            if not wanted.is_visible():
                box.click()
            wanted.click(timeout=5000)
            return True

    wait_for(picked)


def click_cell(page, key, head):
    """With the mouse, at the cell's place on the screen."""
    settle(page)
    cell = chart(page, key).locator(".scatterlayer .point").nth(head)
    cell.hover(force=True)
    expect(chart(page, key).locator(".hovertext")).to_be_visible()
    cell.click(force=True)


def slide_to(page, value):
    """Click the slider's track where `value` lies."""
    settle(page)
    slider = page.get_by_test_id("stSlider")
    most = int(slider.get_by_role("slider").get_attribute("max"))
    track = slider.locator("[data-orientation]").last.bounding_box()
    page.mouse.click(track["x"] + track["width"] * value / most, track["y"] + track["height"] / 2)
