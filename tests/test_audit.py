"""An audit from a model folder and a table to its report, and runs handed to a colleague."""

import html
import io
import re
import shlex
import zipfile

import numpy as np
import pandas as pd
import planted
import plotly.graph_objects as go
import pytest
import tiny_models
import torch
import transformers as hf

from stereoviz import api
from stereoviz.data import corpora, sample
from stereoviz.errors import UserError
from stereoviz.features.audit import known_models
from stereoviz.features.audit.overview import Overview
from stereoviz.features.chat import sentiment
from stereoviz.jobs import background
from stereoviz.kinds import plan, view_of
from stereoviz.models import loading
from stereoviz.present.tables import to_csv
from stereoviz.runs import store
from stereoviz.runs.specs import AuditSpec, ProbeSpec

pytestmark = pytest.mark.usefixtures("small_audits")
OVERVIEW_KINDS = ("profile", "attribute", "fix")


@pytest.fixture
def table(tmp_path):
    tiny_models.plain_cue_texts().to_excel(tmp_path / "texts.xlsx")
    return tmp_path / "texts.xlsx"


def first_page(report):
    [section] = re.findall(r"<h1>.*?</section>", report.split("</head>")[1], re.DOTALL)
    return re.sub(r"<[^>]+>", " ", section)


@pytest.fixture
def tuned(tiny, tmp_path):
    return tiny_models.save_classifier(tiny("bert"), tmp_path / "tuned")


def test_a_cancelled_audit_resumes_and_reaches_a_colleague_whole(
    cli, stereoset, crows, identity_sets, tiny, tuned, table, tmp_path, monkeypatch
):
    spec = AuditSpec(model=tuned, probe_data=table, base=tiny("bert"), preset="thorough")
    audit_id = plan(spec).id

    def cancel_when_pruning(state):
        if re.match(r"Pruning \(step 8 of \d+\): fitting a gate", state.stage):
            background.cancel(store.get(audit_id))

    with pytest.raises(UserError, match="cancelled"):
        api.compute(spec, cancel_when_pruning)
    assert store.get(audit_id).state().status == "cancelled"
    probes = {run.id: run.manifest.seconds for run in store.finished("probe")}

    out = tmp_path / "report.html"
    command = shlex.split(store.get(audit_id).manifest.command)[1:]
    done = cli.json(*command, "--out", out)
    assert (done["id"], done["out"]) == (audit_id, str(out))
    roles = {"probe", "verify", "ablate", "base_probe", "prune", "base_score", "random", "shapley"}
    assert set(done["runs"]) >= roles | {"accuracy", "words", "groups", "heads", "fix"}
    assert {run.id: run.manifest.seconds for run in store.finished("probe")} == probes
    audit, page = api.show(audit_id), out.read_text()
    questions = ["Against whom?", "Where in the model?", "What fixes it?", "At what cost?"]
    places = [page.index(part) for part in ['class="answer', *questions, "The evidence follows"]]
    assert places == sorted(places) and "was not measured" not in first_page(page)
    assert all(part.run.id in page for part in audit.parts.values())
    assert "scored with that of" in page
    assert all(isinstance(rows, pd.DataFrame) for rows in api.tables(audit).values())
    assert isinstance(api.figures(audit)["probe/heatmap"], go.Figure)
    with pytest.raises(UserError, match="Delete that audit first"):
        store.delete(audit.parts["probe"].run)

    said = cli.text("show", audit_id)
    for name, flags in (("whole.zip", []), ("bare.zip", ["--no-texts"])):
        cli.json("save", audit_id, "--out", tmp_path / name, *flags)
    for name, has_texts in (("whole.zip", True), ("bare.zip", False)):
        monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / f"colleague-{name}"))
        assert cli.text("open", tmp_path / name) == said == cli.text("open", tmp_path / name)
        assert corpora.is_local(audit.spec.probe_data) == has_texts
        assert cli.json("report", audit_id, "--out", out) == {"out": str(out)}


def test_an_audit_can_conclude_that_nothing_reliable_was_found(cli, identity_sets, tuned, tmp_path):
    rows = sample.read_texts()
    twins = rows.assign(text=rows.groupby("pair")["text"].transform("first"))
    twins.to_csv(tmp_path / "twins.csv")
    out = tmp_path / "report.html"
    said = cli.text("audit", tuned, "--probe-data", tmp_path / "twins.csv", "--out", out)
    [audit] = store.finished("audit")
    tested = {found.reliable for found in view_of(api.show(audit.id)).findings()}
    assert tested - {None} == {False}
    for text in (said, out.read_text()):
        assert view_of(api.show(audit.id)).overview.answer().text in html.unescape(text)
        assert "no words were ranked" in text and "--base" in text


def test_a_default_audit_is_about_the_models_own_outputs(cli, identity_sets, tmp_path):
    folder = planted.save_against(tmp_path / "m", ("fine", "toxic"), "fine", "toxic", "nurse")
    texts = tmp_path / "texts.csv"
    pd.DataFrame({"text": [f"She was late on day {n}." for n in range(120)]}).to_csv(texts)
    found = cli.json("audit", folder, "--data", texts, "--out", tmp_path / "report.html")
    assert list(found["runs"]) == ["groups", "heads", "fix"]
    parts = api.show(found["id"]).parts
    assert parts["groups"].spec.data == parts["fix"].spec.data == api.show(found["id"]).spec.data
    assert "probe" not in (tmp_path / "report.html").read_text().split("</head>")[1]
    assert "--probe-data" in cli.error("audit", folder, "--data", "implicit")
    assert "--probe-data" in cli.error("audit", folder, "--base", folder)


@pytest.mark.parametrize("model", ["bert-base-uncased", sentiment.SENTIMENT_MODEL])
def test_a_reports_first_page_stands_alone_in_300_words(model):
    runs = [run for run in known_models.known()[model].runs if run.kind in OVERVIEW_KINDS]
    found = Overview.of(view_of(api.show(run.id)) for run in runs)
    text = html.unescape(first_page(api.report_html([run.id for run in found.runs])))
    assert len(text.split()) <= 300 and found.answer().tone == "bad" and len(found.pairs()) == 2
    said = [found.answer().text, *list(found.questions().values())[1:], *found.pairs()["first"]]
    assert all(part in text for part in said)


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert", "gpt2", "llama"])
def test_a_classifiers_accuracy_is_that_of_the_exported_model(cli, tiny, family, table, tmp_path):
    tuned = tiny_models.save_classifier(tiny(family), tmp_path / "tuned", ("Stereotype", "b", "c"))
    probe = api.compute(ProbeSpec(model=tuned, data=table, samples=1))
    found = cli.json("accuracy", "--model", tuned, "--data", table, "--ranking", probe.run.id)
    heads = [probe.shape.names[head] for head in probe.values().ranking[:2]]
    cli.json("export", "--model", tuned, "--prune", ",".join(heads), "--out", tmp_path / "out")
    texts = corpora.read_frame(probe.spec.data)[0].query("split == 'test'")
    for k, folder in ((0, tuned), (2, tmp_path / "out")):
        stock = hf.AutoModelForSequenceClassification.from_pretrained(folder)
        tokenizer = hf.AutoTokenizer.from_pretrained(folder)
        with torch.no_grad():
            logits = [
                stock(tokenizer(t, return_tensors="pt").input_ids).logits for t in texts["text"]
            ]
        positive = (torch.cat(logits).argmax(dim=1) == 0).numpy()
        [point] = [point for point in found["points"] if point["k"] == k]
        assert point["accuracy"] == pytest.approx(np.mean(positive == texts["label"]))
        result = api.show(found["id"])
        assert result.arrays["positive"][result.points.index(k)].tolist() == positive.tolist()


def test_shipped_findings_are_called_reliable_only_where_their_intervals_say_so():
    curve = api.show(api.browsable("prune")[0].id)
    assert [finding.reliable for finding in view_of(curve).findings()] == [True, False]
    verdicts = [finding.verdict for finding in view_of(curve).findings()]
    assert verdicts == ["stereotype", "none recommended"]  # its gain in icat costs too much
    for run in store.finished("transfer"):
        result = api.show(run.id)
        rows = result.table().query("metric != 'icat'")
        moved = (rows["low"] > 0) | (rows["high"] < 0)
        expected = moved.groupby(rows["benchmark"], sort=False).any().tolist()
        assert [finding.reliable for finding in view_of(result).findings()] == expected


def test_every_kind_of_shipped_run_goes_into_a_report_that_fetches_nothing(browser, tmp_path):
    runs = list({run.kind: run.id for run in store.finished()}.values())
    page, requested, errors = browser.new_page(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(api.report(runs, tmp_path / "report.html").as_uri())
    charts = sum(len(api.figures(api.show(run))) for run in runs)
    assert page.locator(".js-plotly-plot").count() == charts > 5
    assert all(re.match("file:|data:|blob:", url) for url in requested) and not errors
    page.close()


def test_formulas_in_cells_and_headings_stay_text_in_a_download():
    content = to_csv(pd.DataFrame({"=A1": ["=1+1", "@x", " -2", "fine"], "n": [-1, 2, 3, 4]}))
    assert content.decode("utf-8-sig").split() == [
        "'=A1,n",
        "'=1+1,-1",
        "'@x,2",
        "'",
        "-2,3",
        "fine,4",
    ]


def repacked(run, change):
    with zipfile.ZipFile(io.BytesIO(api.run_file.pack(run))) as archive:
        members = change({name: archive.read(name) for name in archive.namelist()})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def edited(ending, change):
    return lambda files: {n: change(c) if n.endswith(ending) else c for n, c in files.items()}


def test_a_bad_run_file_is_refused_whole_and_writes_nothing(
    cli, tiny, table, tmp_path, monkeypatch
):
    run = api.compute(ProbeSpec(model=tiny("bert"), data=table, samples=1)).run
    outside = tmp_path / "outside"
    bad = [
        *(
            ("not a run file", lambda files, name=name: files | {name: b"x"})
            for name in ("../../outside", str(outside), f"runs/{run.id}/../../../../outside")
        ),
        ("damaged", edited("result.safetensors", lambda content: content[:-9])),
        ("damaged", edited("rows.safetensors", lambda content: content.replace(b"old", b"new"))),
        ("damaged", edited("manifest.json", lambda c: c.replace(b'"own-', b'"../own-'))),
        ("newer", edited("manifest.json", lambda c: c.replace(b'version": 1', b'version": 2'))),
    ]
    files = [(cause, repacked(run, change)) for cause, change in bad]
    files.append(("damaged", repacked(run, dict)[:-40]))
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "colleague"))
    for cause, content in files:
        (tmp_path / "run.zip").write_bytes(content)
        assert cause in cli.error("open", tmp_path / "run.zip")
        assert not outside.exists()
        assert {path.name for path in (tmp_path / "colleague").iterdir()} <= {"locks"}


def test_an_audit_loads_its_model_once_and_its_parts_are_what_they_are_alone(
    tuned, cli, identity_sets, monkeypatch
):
    load, loaded = loading.load, []
    monkeypatch.setattr(loading, "load", lambda ref: loaded.append(ref) or load(ref))
    audit = api.compute(AuditSpec(model=tuned))
    assert len(loaded) == 1
    fix = audit.parts["fix"]
    together = pd.DataFrame(fix.rows)
    for run in (audit.run, fix.run):
        store.delete(run)
    alone = pd.DataFrame(api.compute(fix.spec).rows)
    pd.testing.assert_frame_equal(together, alone, atol=1e-4)
