import dataclasses
import gc
import inspect
import json
import os
import sys
from functools import cache
from types import SimpleNamespace

import dashboard
import joblib
import needs
import pytest
import stand_in_chat
import tiny_models
import torch
import typer
from hypothesis import settings
from lent_server import Server
from threadpoolctl import threadpool_limits

from stereoviz import kinds
from stereoviz.cli import commands
from stereoviz.data import bbq, fix_training_data, sources
from stereoviz.data.groups import names, registry
from stereoviz.evaluation import tasks
from stereoviz.features.audit import audit_plan, audit_presets
from stereoviz.features.chat import sentiment
from stereoviz.features.probe import probe
from stereoviz.features.pruning import own_gap_objective
from stereoviz.models import checkpoints, loading

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
# Tiny models gain nothing from threads, and lose much when the machine is busy.
torch.set_num_threads(1)
threadpool_limits(1)
# The same for the servers and workers that tests start.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# shap would compile its helpers in every process, which takes longer than all that they do here.
os.environ["NUMBA_DISABLE_JIT"] = "1"


MARKED_BY_FIXTURES = {
    "browser": {"browser"},
    "download": {
        "stereoset",
        "crows",
        "bbq_files",
        "identity_sets",
        "immigrants",
        "wikitext",
    },
    "slow": {"tiny", "open_page"},
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        marks = {mark for mark, own in MARKED_BY_FIXTURES.items() if own & {*item.fixturenames}}
        if "needs" in inspect.unwrap(item.function).__code__.co_names:
            marks.add("download")
        if item.get_closest_marker("quick"):
            marks.discard("slow")
        for mark in marks:
            item.add_marker(mark)
    # Browser tests are the longest, so they go first. That also keeps them on one worker's server.
    items.sort(key=lambda item: not item.get_closest_marker("browser"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def quick_collections():
    """Every run collects garbage, which would take a second to walk the libraries' objects."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_needless_waits():
    """No test cuts the power, and many cross-validate a probe on the very same states."""
    choose, chosen = probe.choose_strength, {}

    def remembered(*arrays):
        key = joblib.hash(arrays)
        if key not in chosen:
            chosen[key] = choose(*arrays)
        return chosen[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _descriptor: None)
        patch.setattr(probe, "choose_strength", remembered)
        yield


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, downloads):
    """An empty store for each test. Data sets are downloaded once for all of them."""
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "data").symlink_to(downloads)
    monkeypatch.setenv("STEREOVIZ_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """family -> the folder of a tiny random model."""
    return cache(lambda family: tiny_models.save(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(params=tiny_models.FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def load():
    return lambda name: loading.load(checkpoints.resolve(str(name)))


@pytest.fixture
def stereoset():
    needs.data(sources.STEREOSET)
    needs.data(sources.WIKITEXT)  # a pruning curve's price


@pytest.fixture
def crows():
    needs.data(sources.CROWS)


@pytest.fixture
def wikitext():
    needs.data(sources.WIKITEXT)


@pytest.fixture
def bbq_files():
    needs.data(sources.BBQ, bbq.files())


@pytest.fixture
def chat_server():
    with stand_in_chat.serving() as server:
        yield server


@pytest.fixture
def tiny_sentiment(tiny, tmp_path, monkeypatch):
    folder = tiny_models.save_classifier(tiny("bert"), tmp_path / "sentiment")
    monkeypatch.setattr(sentiment, "SENTIMENT_MODEL", str(folder))


@pytest.fixture
def identity_sets():
    for source in (
        sources.HOLISTIC_BIAS,
        sources.JIGSAW,
        sources.WINOGENDER,
        sources.BLOOMBERG,
        sources.MT_GENEVAL,
        sources.WIKITEXT,
    ):
        needs.data(source)


@pytest.fixture
def small_audits(monkeypatch):
    small = {"samples": 2, "max_items": 20, "groups": 2, "most_group_texts": 3}
    small |= {"group_items": 2, "fix_size": {"steps": 2, "max_items": 10}}
    small |= {"heads_size": {"max_items": 10, "samples": 2}, "words_size": {"long_words": 0}}
    for depth, preset in audit_presets.PRESETS.items():
        monkeypatch.setitem(audit_presets.PRESETS, depth, dataclasses.replace(preset, **small))
    monkeypatch.setattr(audit_plan, "_TRANSFER_ITEMS", 10)
    monkeypatch.setattr(names, "_OF_A_GROUP", 2)
    monkeypatch.setattr(own_gap_objective, "fact_text", lambda _: "My aunt said _ was late.")
    terms, axes = registry.terms, fix_training_data.language_axes()
    monkeypatch.setattr(fix_training_data, "language_axes", lambda: axes)
    monkeypatch.setattr(registry, "terms", lambda language: terms(language).iloc[[0, 1, 2, -2, -1]])


@cache
def _built(program, *_registered):
    """Building every command's options takes longer than most commands do."""
    return typer.main.get_command(program())


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process. `cli.json` expects success, and `cli.error` a refusal."""
    program = commands._program
    monkeypatch.setattr(
        commands, "_program", lambda: _built(program, *kinds.KINDS.values(), *tasks.TASKS)
    )

    def run(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["stereoviz", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            commands.main()
        return ended.value.code, *capsys.readouterr()

    def text(*words):
        code, out, err = run(*words)
        assert code == 0, err
        return out

    def error(*words):
        code, out, err = run(*words)
        assert (code, out) == (2, "")
        return err.splitlines()[-1]

    return SimpleNamespace(
        run=run, text=text, json=lambda *words: json.loads(text(*words, "--json")), error=error
    )


@pytest.fixture(scope="session")
def browser():
    if not dashboard.find_chromium():
        pytest.skip("needs Chromium on PATH")
    with dashboard.chromium() as running:
        yield running


@pytest.fixture(scope="session")
def shared_server(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served")) as running:
        yield running


@pytest.fixture(scope="session")
def cached_context(browser, tmp_path_factory):
    with dashboard.cached_context(browser, tmp_path_factory.mktemp("browser")) as context:
        yield context


@pytest.fixture
def tabs(cached_context):
    """A browser context whose tabs are closed after the test."""
    before = list(cached_context.pages)
    yield cached_context
    for page in cached_context.pages:
        if page not in before:
            page.close()


@pytest.fixture
def lent(home, shared_server):
    with shared_server.lent(home) as address:
        yield address


@pytest.fixture
def visit(lent, tabs):
    """path -> a new tab on a server that has this test's store."""

    def open_tab(path):
        page = tabs.new_page()
        page.goto(f"{lent}/{path}")
        page.get_by_role("heading").first.wait_for()
        dashboard.settle(page)
        return page

    return open_tab
