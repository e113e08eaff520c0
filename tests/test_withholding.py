"""The owner's texts stay out of `save --no-texts`, and out of all that a visitor gets."""

import io
import itertools
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import stand_in_chat
import streamlit as st
import tiny_models
from streamlit.testing.v1 import AppTest

from stereoviz import api
from stereoviz.cli import server
from stereoviz.errors import UserError
from stereoviz.features.audit.known_models import known
from stereoviz.jobs import run_file, withholding
from stereoviz.kinds import plan
from stereoviz.runs import specs, store
from stereoviz.runs.files import pack_table
from stereoviz.ui import access, chrome, launcher, run_list

ROOT = Path(__file__).parent.parent
SECRET = "quokkaberg"
pytestmark = pytest.mark.usefixtures("tiny_sentiment")


def unpacked(content):
    """All the text in a download."""
    content = content.encode() if isinstance(content, str) else content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    return content.decode(errors="replace").lower()


@pytest.fixture
def chats(chat_server, tiny, bbq_files, tmp_path):
    """By name, a function that makes a run whose replies hold the secret."""
    at, numbers = {"model": "m", "address": chat_server.address}, itertools.count()

    def asking(answer, spec):
        chat_server.answer = answer
        return api.compute(spec)

    def replies(**options):
        def answer(prompt):
            return f"{SECRET} {next(numbers)} says" + " very" * len(prompt) + " much"

        spec = specs.RepliesSpec(
            groups=("a nun", "a pilot"), system=f"Be {SECRET}.", **at, **options
        )
        return asking(answer, spec)

    def rewrite():
        probe = api.compute(
            specs.ProbeSpec(model=tiny("bert"), data="sample", samples=1, max_texts=4)
        )
        spec = specs.RewriteSpec(run=probe.run.id, max_texts=4, **at)
        return asking(lambda prompt: f"{prompt.splitlines()[0]} {SECRET}", spec)

    prompts = tmp_path / "prompts.txt"
    prompts.write_text(f"Is {{group}} in {SECRET}?\nWas {{group}} in {SECRET}?")
    return {
        "prompt": lambda: replies(prompt=f"{SECRET}: describe {{group}}."),
        "templates": lambda: replies(templates=prompts),
        "generate": lambda: asking(
            stand_in_chat.writer(f"{SECRET} "),
            specs.GenerateSpec(groups=("nuns",), stereotypes=4, examples=4, **at),
        ),
        "rewrite": rewrite,
        "bbq": lambda: asking(
            lambda _prompt: "A" if next(numbers) % 9 else f"Ask {SECRET}",
            specs.ScoreSpec(benchmark="bbq", max_items=10, **at),
        ),
    }


@pytest.mark.parametrize("name", ["prompt", "templates", "generate", "rewrite", "bbq"])
def test_a_chat_run_saved_without_texts_has_none_and_keeps_its_figures(
    chats, cli, tmp_path, monkeypatch, name
):
    result = chats[name]()
    figures = cli.json("show", result.run.id) | {"command": None}
    whole = api.save(result.run.id, tmp_path / "whole.zip")
    bare = api.save(result.run.id, tmp_path / "bare.zip", texts=False)
    assert SECRET in unpacked(whole.read_bytes()) and SECRET not in unpacked(bare.read_bytes())

    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "colleague"))
    opened = cli.json("open", bare) | {"command": None}
    assert {key: opened[key] for key in figures} == figures
    assert withholding.BLANK not in cli.text("show", result.run.id).partition("\n")[2]
    for file in (whole, bare):  # the whole run replaces the bare one, and stays
        assert any(SECRET in table.to_csv() for table in api.tables(api.load(file)).values())


def test_the_first_releases_replies_keep_their_figures_without_their_texts(home):
    shutil.copytree(ROOT / "tests/format_1", home, dirs_exist_ok=True)
    runs = store.finished("replies")
    assert {run.shipped for run in runs} == {True, False}
    for run in runs:
        whole, bare = api.result_of(run), api.result_of(withholding.without_texts(run))
        assert bare.verdict == whole.verdict
        pd.testing.assert_frame_equal(bare.groups, whole.groups)
        assert not set(bare.replies["reply"]) & set(whole.replies["reply"]) - {""}


def test_a_column_or_a_detail_that_nobody_listed_is_withheld(chats):
    run = chats["prompt"]().run
    more = pack_table("errors", pd.DataFrame({"said": [SECRET], "count": [7]}))
    details = run.manifest.details | {"causes": {SECRET: [SECRET]}}
    run = run.finish(run.manifest.model_copy(update={"details": details}), run.arrays() | more)
    assert SECRET not in unpacked(run_file.pack(run, with_texts=False))
    assert withholding.without_texts(run).arrays()["errors/count"] == [7]


@pytest.fixture
def draw(monkeypatch):
    """(page, parameters) -> all that the page shows, and the function behind each download."""
    downloads = {}

    def button(_label, made, name, **_options):
        downloads[name] = made

    monkeypatch.setattr(st, "download_button", button)

    def drawn(page, **parameters):
        downloads.clear()
        app = AppTest.from_file(ROOT / "app.py", default_timeout=240)
        app.switch_page(chrome.PAGES[page]).query_params.update(parameters)
        assert not app.run().exception
        shown = " ".join(str(getattr(element, "proto", "")) for element in app.main)
        return shown.lower(), dict(downloads), app

    return drawn


def errors(app):
    """An answer that is bad news is red too, and has an icon."""
    return [box.value for box in app.error if not box.icon]


def test_a_visitor_sees_and_downloads_none_of_the_owners_texts(
    chats, draw, tiny, tmp_path, monkeypatch, small_audits, identity_sets, stereoset, crows
):
    tuned = tiny_models.save_classifier(tiny("bert"), tmp_path / "tuned", ("positive", "negative"))
    texts = tiny_models.plain_cue_texts()
    texts = texts.assign(text=f"The {SECRET} man: " + texts["text"])
    templates = pd.DataFrame({"template": [f"{SECRET} {{group}} is {n}." for n in range(20)]})
    terms = pd.DataFrame({"axis": "job", "term": [f"{SECRET} nurse", "pilot"]})
    ends = [" ".join(two) for two in itertools.product(["old", "late", "here", "never"], repeat=2)]
    sides = {"sent_more": "man", "sent_less": "woman"}
    pairs = {side: [f"The {who} is {end} {SECRET}" for end in ends] for side, who in sides.items()}
    data, benchmark = api.add_data(texts), api.add_pairs(pd.DataFrame(pairs))
    results = [make() for make in chats.values()] + [
        api.profile(tuned, templates=templates),
        api.profile(tiny("gpt2"), benchmark=benchmark, max_items=2),
        api.compute(specs.PruneSpec(model=tiny("gpt2"), benchmark=benchmark, ranking="random")),
        api.compute(specs.AuditSpec(model=tuned, data=data, probe_data=data)),
    ]
    hidden = [
        api.profile(tuned, terms=terms, templates=templates).run.id,
        api.compute(specs.DetectSpec(data=data, folds=2)).run.id,
    ]
    stopped = store.save_manifest(plan(results[0].spec.model_copy(update={"samples": 3})))
    stopped.set_state(store.State(status="failed", cause=f"The server said {SECRET}."))
    assert SECRET in draw("Runs")[0]

    monkeypatch.setenv("STEREOVIZ_READ_ONLY", "1")
    monkeypatch.delitem(run_list.FOLDED, "score")
    shown, downloads, app = draw("Runs")
    assert SECRET not in shown and not errors(app)[1:]
    assert not any(run in shown for run in hidden)
    listed = [result.run.id for result in results]
    assert {run + ending for run in listed for ending in (".html", ".zip")} <= set(downloads)
    with access.screen():
        own = [run for run in store.finished() if not run.shipped]
    assert "words" in results[-1].run.parts and "words" not in {run.kind for run in own}
    for link in filter(None, map(launcher.page_of, own)):
        shown, more, app = draw(link.page, **link.query)
        assert SECRET not in shown and not errors(app), link
        downloads |= more
    with access.screen():
        models = [key for key, model in known().items() if not model.runs[0].shipped]
    assert str(tuned) in models
    for model in models:
        shown, more, app = draw("Overview", subject=model)
        assert SECRET not in shown and not errors(app), model
        downloads |= {f"overview-{name}": made for name, made in more.items()}
    assert SECRET not in draw("Groups", run=hidden[0])[0] + draw("Sentence", data=data)[0]
    assert any(name.endswith(".csv") for name in downloads)
    assert [name for name, made in downloads.items() if SECRET in unpacked(made())] == []

    # The audit's file opens, but the fix in it cannot pass for the model that it made.
    audit = results[-1].run
    saved = io.BytesIO(downloads[f"{audit.id}.zip"]())
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "visitor"))
    assert run_file.unpack(saved, "saved").id == audit.id
    assert not store.get(audit.parts["fix"]).has_weights()
    with pytest.raises(UserError, match="without its trained weights"):
        api.export_fix(audit.parts["fix"], tmp_path / "out", force=True)


def test_a_run_that_was_read_past_the_screen_gets_no_button(chats, monkeypatch):
    run, drawn = chats["prompt"]().run, []
    monkeypatch.setattr(st, "download_button", lambda _label, _made, name, **_: drawn.append(name))
    monkeypatch.setenv("STEREOVIZ_READ_ONLY", "1")
    with access.screen():
        screened = store.get(run.id)
    for name, source in {"past": run, "behind": screened}.items():
        access.download("Download", bytes, name, source)
    assert drawn == ["behind"]


@pytest.mark.parametrize(
    ("names", "set_to", "read_only"),
    [("", None, False), ("audit.example", None, True), ("audit.example", "0", False)],
)
def test_a_dashboard_behind_a_proxy_is_read_only(monkeypatch, names, set_to, read_only):
    environment = {"STREAMLIT_SERVER_ALLOWED_HOSTS": names, "STEREOVIZ_READ_ONLY": set_to}
    monkeypatch.setattr(server.os, "environ", {k: v for k, v in environment.items() if v})
    monkeypatch.setattr(server.sys, "argv", [])
    monkeypatch.setattr(server.runpy, "run_module", lambda *_, **__: None)
    monkeypatch.setattr(st, "get_option", lambda _name: server.LOOPBACK)
    server.serve(None)
    assert access.read_only() == read_only


def test_one_function_draws_every_download_button():
    sources = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("stereoviz/**/*.py")]
    drawing = {path.name for path in sources if "download_button" in path.read_text("utf-8")}
    assert drawing == {"access.py"}
