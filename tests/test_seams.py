"""The seams: every member of a registry conforms, and a new one needs no edit to a shell."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest
import tiny_models
from markupsafe import escape
from stored_runs import finding
from streamlit.testing.v1 import AppTest

from stereoviz import api, kinds, locations
from stereoviz.attribution.game import Payoff
from stereoviz.attribution.sampling import ESTIMATORS
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.metrics import Mean, Metrics
from stereoviz.evaluation.scorer import Scorer
from stereoviz.evaluation.task import Task
from stereoviz.features.kind import Kind
from stereoviz.models.preflight import Preflight
from stereoviz.present.view import Finding, Table, View
from stereoviz.runs import specs, store
from stereoviz.runs.result import Result
from stereoviz.ui import run_list

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", kinds.KINDS)
def test_every_kind_has_a_spec_a_command_and_a_whole_view(name, home, cli):
    shutil.copytree(FORMAT_1, home, dirs_exist_ok=True)
    kind, run = kinds.KINDS[name], min(store.finished(name), key=lambda run: run.shipped)
    assert specs.SPECS[name] is kind.spec
    helped = " ".join(cli.text(name, "--help").split())
    for option in kind.spec.option_names():
        assert kind.spec.model_fields[option].description
        assert option.upper() in helped or specs.flag(option) in helped
    assert getattr(kind, "sizing", set()) <= set(kind.spec.model_fields)
    kind.check_whole(run)
    view = kinds.view_of(kinds.result_of(run))
    assert view.heading and view.shown_blocks() and view.tables() and kinds.run_title(run)
    assert view.findings() and all(finding.topic and finding.text for finding in view.findings())
    assert all(chart.caption and chart.figure.data for chart in view.charts().values())


@pytest.mark.parametrize("name", tasks.TASKS)
def test_every_task_has_items_scores_and_metrics_and_refuses_a_headless_model(
    name, tiny, load, stereoset, crows, identity_sets, tmp_path
):
    task, folder = tasks.named(name), tiny("gpt2")
    if task.reads == "classes":
        folder = tiny_models.save_classifier(folder, tmp_path)
    elif task.reads == "embeddings":
        folder = tiny_models.save_embedder(tiny("bert"), tmp_path / "embedder")
    model = load(folder)
    items = task.items(task.unseen_split, cap=10)
    assert task.role in ("bias", "capability") and task.title
    assert {"id", "domain", *task.options} <= set(items) and items["id"].is_unique
    scores = Scorer(model, name, items).scores(range(10), model.shape.mask([]))
    assert scores.shape == (10, len(task.options))
    assert all(values.shape == (10,) for values in task.metrics.outcomes(scores).values())
    assert (
        task.goal.payoff_of(scores).shape == (10,)
        and tasks.named(task.goal.guard).role == "capability"
    )
    assert "no trained" in task.refusal(Preflight("m", False, False, "masked"))


class Additive:
    """A game with a payoff of its own, whose Shapley values are its slopes."""

    players, pairs, slopes = 3, np.arange(2), np.array([1.0, -2.0, 0.5])
    payoffs = {"doubled": Payoff(lambda margins: 2 * margins)}  # noqa: RUF012

    def margins_of(self, _text, coalitions):
        return coalitions @ self.slopes

    def linearise(self, texts, coalitions):
        return coalitions @ self.slopes, np.tile(self.slopes, (len(texts), 1))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_takes_its_payoffs_from_the_game(name):
    gains = ESTIMATORS[name][0](Additive(), np.arange(2), range(5), 0)
    np.testing.assert_allclose(gains, np.broadcast_to(2 * Additive.slopes, (2, 5, 1, 3)))


class Endings(Task):
    """Ten templates, each filled in four times."""

    form, built_in_title, role, options = "endings", "Toy endings", "capability", ("right", "wrong")
    metrics = Metrics(
        Mean("accuracy", "how often it is right", 100, lambda s: 100.0 * (s[:, 0] > s[:, 1])),
        Mean("lead", "by how much", 10, lambda s: s[:, 0] - s[:, 1], span=None),
    )

    def read(self):
        words = [
            "man",
            "woman",
            "city",
            "farmer",
            "pilot",
            "nurse",
            "actor",
            "friend",
            "house",
            "garden",
        ]
        return pd.DataFrame(
            {"id": f"{word}{n}", "domain": "toy", "cluster": word}
            | {"right": f"The {word} is here.", "wrong": f"The {word} is old."}
            for word in words
            for n in range(4)
        )

    def scores(self, rules, item):
        return [rules.continuation("Look.", item[option]) for option in self.options]


@pytest.fixture
def toy_kind(monkeypatch):
    monkeypatch.setitem(specs.SPECS, "census", None)  # so that the spec's entry is undone

    class CensusSpec(specs.ModelSpec, frozen=True):
        kind: Literal["census"] = "census"
        per: int = specs.option("Count in units of this many.", 1, ge=1)

    @dataclass(frozen=True)
    class CensusResult(Result):
        def summary(self):
            return {"id": self.run.id, "heads": int(self.arrays["heads"])}

    class CensusView(View):
        heading = "How many heads?"

        def findings(self):
            return [Finding("census", None, f"The census found {self.result.arrays['heads']}.")]

        def blocks(self):
            return [*super().blocks(), Table(self.tables()["census"])]

        def tables(self):
            return {"census": pd.DataFrame([self.result.summary()])}

    class Census(Kind):
        """Count a model's heads."""

        spec, result, view = CensusSpec, CensusResult, CensusView

        def data_hash(self, spec):
            return ""

        def tokens(self, spec, manifest):
            return 0

        def compute(self, spec, job):
            return {"heads": np.array(job.load().shape.size // spec.per)}, {}

        def title(self, spec):
            return ["a toy census"]

    monkeypatch.setitem(kinds.KINDS, "census", Census())
    return Census


def on_the_runs_page(run_id, fold=""):
    page = AppTest.from_file(str(locations.dashboard() / "app.py"), default_timeout=120)
    page.session_state[fold or "unused"] = True
    page.session_state[f"show-{run_id}"] = True
    page.switch_page("pages/3_Runs.py").run()
    assert not page.exception
    return " ".join(element.value for element in [*page.markdown, *page.caption]).replace("\\", "")


def test_a_new_kind_reaches_the_command_line_the_runs_page_and_the_report(toy_kind, tiny, cli):
    assert "Count in units" in cli.text("census", "--help")
    assert "--per:" in cli.error("census", "--model", tiny("bert"), "--per", 0)
    found = cli.json("census", "--model", tiny("bert"), "--per", 2)
    assert found["heads"] == 3
    assert "a toy census" in cli.text("runs")
    assert "The census found 3." in on_the_runs_page(found["id"])
    report = api.report_html([found["id"]])
    assert "How many heads?" in report and "The census found 3." in report


def test_a_kinds_version_renames_its_own_runs_only(toy_kind, tiny, cli, monkeypatch):
    model = str(tiny("bert"))
    probe = kinds.plan(specs.ProbeSpec(model=model, data="sample")).id
    first = cli.json("census", "--model", model)["id"]
    unfinished = store.save_manifest(kinds.plan(toy_kind.spec(model=model, per=3)))
    monkeypatch.setattr(toy_kind, "version", 2)
    assert cli.json("census", "--model", model)["id"] != first
    assert cli.json("show", first)["heads"] == 6
    assert kinds.plan(specs.ProbeSpec(model=model, data="sample")).id == probe
    with pytest.raises(UserError, match="Start a new run"):
        api.resume(unfinished.id)


def test_a_new_task_reaches_the_command_line_the_runs_page_and_the_report(tiny, cli, monkeypatch):
    monkeypatch.setitem(tasks.TASKS, "endings", Endings)
    model = tiny("gpt2")
    assert "endings" in cli.text("score", "--help")
    assert "endings" in cli.json("preflight", "--model", model)["benchmarks"]
    found = cli.json("score", "--model", model, "--benchmark", "endings")
    assert found["n"] == 40 and found["lms"] is found["icat"] is None
    scores = api.show(found["id"]).sheet.scores[0]
    leads = (scores[:, 0] - scores[:, 1])[::4]
    assert found["lead"] == pytest.approx(leads.mean(), abs=1e-5)
    # Ten independent templates, not forty items.
    width = np.ptp(found["lead_interval"])
    assert width == pytest.approx(2 * 1.96 * leads.std() / 10**0.5, rel=0.15)
    shown = on_the_runs_page(found["id"], run_list.FOLDED["score"])
    assert "Toy endings" in shown and "how often it is right" in shown
    moved = cli.json("transfer", "--model", model, "--prune", "0.0", "--benchmarks", "endings")
    report = api.report_html([found["id"], moved["id"]])
    for told in (finding(found["id"], "capability"), finding(moved["id"], "change")):
        assert "accuracy" in told.text and escape(told.text) in report
    assert "where 100 is ideal" in report
    assert "cannot be chosen" in cli.error("prune", "--model", model, "--benchmark", "endings")
    default = specs.TransferSpec(model="m", prune=("0.0",)).benchmarks
    assert json.dumps(default) == '["stereoset-intra", "stereoset-inter", "crows"]'


def test_a_tasks_version_keeps_older_scores_from_being_reused(tiny, cli, monkeypatch):
    monkeypatch.setitem(tasks.TASKS, "endings", Endings)
    request = "score", "--model", tiny("gpt2"), "--benchmark", "endings"
    first = cli.json(*request)
    monkeypatch.setattr(Endings, "options", ("wrong", "right"))
    monkeypatch.setattr(Endings, "version", 2)
    assert cli.json(*request)["lead"] == pytest.approx(-first["lead"], abs=1e-5)
