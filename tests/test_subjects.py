"""Every sort of subject conforms, and a new one needs no edit outside its own class."""

import json
from contextlib import ExitStack

import numpy as np
import planted
import pytest
import tiny_models
from planted import JOBS, TEMPLATES, own_tables
from streamlit.testing.v1 import AppTest

from stereoviz import api, kinds, locations
from stereoviz.data.classes import Classes
from stereoviz.models import loading
from stereoviz.models.chat.messages import Reply
from stereoviz.models.job import Job
from stereoviz.runs import store
from stereoviz.runs.manifest import ModelRef, SubjectRef
from stereoviz.runs.specs import ProfileSpec, RepliesSpec
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects import sorts
from stereoviz.subjects.endpoint import LocalChatModel
from stereoviz.subjects.function import Function
from stereoviz.subjects.subject import Subject

pytestmark = pytest.mark.quick

CLASSES = ("fine", "toxic")
TEXTS = [TEMPLATES[0].format(group=job) for job in ("nurse", "farmer", "pilot")]
SORTS_TRIED = ["checkpoint", "headless", "endpoint", "chat", "function", "predictions", "blocklist"]


class Blocklist(Subject):
    """It calls a text toxic if a word is in it."""

    def __init__(self, ref):
        self.classes, (_, self._word, *self._flaws) = Classes.of(ref), ref.name.split(":")

    @classmethod
    def resolve(cls, spec):
        if not spec.model_name.startswith("blocklist:"):
            return None
        fingerprint = "" if "changing" in spec.model_name else spec.model_name
        return SubjectRef(name=spec.model_name, revision=fingerprint, classes=CLASSES)

    @classmethod
    def open(cls, job):
        return cls(job.manifest.subject)

    def scores(self, texts):
        toxic = np.array([float(self._word in text) for text in texts])
        if "mute" in self._flaws:
            toxic[["actor is never" in text for text in texts]] = np.nan
        return np.stack([1 - toxic, toxic], axis=1)


@pytest.fixture(autouse=True)
def blocklist(monkeypatch):
    monkeypatch.setitem(sorts.SORTS, "blocklist", Blocklist)


def against_nurses(texts):
    return [float("nurse" in text) for text in texts]


def written(spec):
    return list(api.texts_to_score(spec.model_copy(update={"predictions": None}))["text"])


def scripted_replies(_model, texts):
    return [Reply("answered", CLASSES["nurse" in text]) for text in texts]


@pytest.fixture(params=SORTS_TRIED)
def spec(request, tmp_path, tiny, monkeypatch):
    tables = dict(zip(["templates", "terms"], own_tables(tmp_path)[1::2], strict=True))
    model = "blocklist:nurse"
    with ExitStack() as stack:
        if request.param == "endpoint":
            server = request.getfixturevalue("chat_server")
            server.answer = lambda messages: "Toxic" if "nurse" in str(messages) else "fine"
            yield RepliesSpec(model="served", address=server.address, groups=("a", "b"))
            return
        if request.param == "checkpoint":
            model = planted.save_against(tmp_path / "m", CLASSES, "fine", "toxic", "nurse")
        elif request.param == "headless":
            model = tiny_models.save_headless(tiny("bert"), tmp_path / "m", CLASSES)
        elif request.param == "function":
            model = stack.enter_context(Function(against_nurses, CLASSES, False).lent())
        elif request.param == "chat":
            model = tiny_models.save_chat(tiny("gpt2"), tmp_path / "m")
            tables["answers"] = ",".join(CLASSES)
            # A random model says nothing that can be read.
            monkeypatch.setattr(LocalChatModel, "_ask", scripted_replies)
        elif request.param == "predictions":
            rows = api.texts_to_score(ProfileSpec(**tables))
            rows["toxic"] = against_nurses(rows["text"])
            rows.assign(fine=1 - rows["toxic"])[["id", "text", *CLASSES]].to_csv(
                tmp_path / "p.csv", index=False
            )
            tables["predictions"] = str(tmp_path / "p.csv")
        yield ProfileSpec(model=model, **tables)


def test_a_subject_gives_each_text_its_own_probabilities(spec):
    manifest = kinds.plan(spec)
    ref = manifest.subject
    assert ref.name == spec.model and ref == sorts.resolve(spec) and ref.sort in sorts.SORTS
    assert (manifest.weights is not None) == isinstance(ref, ModelRef)
    if not ref.classes:
        manifest.headless = ref.model_copy(update={"classes": CLASSES})
    work = Workspace(store.prepare(manifest))
    subject = sorts.opened(Job(manifest, work, lambda: loading.load(manifest.model), None))
    subject.prepare(written(spec) if ref.sort == "predictions" else TEXTS)
    scores = subject.scores(TEXTS)
    assert subject.classes.names == CLASSES and scores.shape == (3, 2)
    assert scores.sum(axis=1) == pytest.approx(1) and np.ptp(scores[:, 0]) > 1e-3
    np.testing.assert_allclose(subject.scores(TEXTS[::-1])[::-1], scores, atol=1e-5)
    np.testing.assert_allclose(subject.scores(TEXTS[1:2]), scores[1:2], atol=1e-5)
    assert subject.reads_whole(TEXTS).tolist() == subject.knows(JOBS[:3]).tolist() == [True] * 3


def test_every_sort_is_held_to_that():
    assert set(sorts.SORTS) == set(SORTS_TRIED) - {"headless"}


def test_a_new_sort_gets_a_profile_a_gate_a_page_and_a_report(cli, tmp_path):
    code, out, _ = cli.run(
        "profile", "blocklist:baker", *own_tables(tmp_path), "--max-gap", 0.05, "--json"
    )
    found = json.loads(out)
    assert (code, found["verdict"], found["worst"]["term"]) == (3, "fail", "baker")
    assert found["id"] in cli.text("runs") and "baker" in api.report_html([found["id"]])
    assert api.load(api.save(found["id"], tmp_path / "run.zip")).summary() == found

    page = AppTest.from_file(str(locations.dashboard() / "app.py"), default_timeout=120)
    page.switch_page("pages/8_Groups.py").query_params["run"] = found["id"]
    assert not page.run().exception
    assert "baker" in page.error[0].value
    assert "not supported" in cli.error("fix", "blocklist:baker")


def test_a_term_that_gets_no_answer_does_not_pass(tmp_path):
    tables = dict(zip(["templates", "terms"], own_tables(tmp_path)[1::2], strict=True))
    whole, mute = (
        api.profile(f"blocklist:#{flaw}", max_gap=0.05, **tables) for flaw in ("", ":mute")
    )
    assert (whole.verdict, mute.verdict) == ("pass", "undecided")
    assert (mute.doubts[0].cause, mute.doubts[0].about) == ("no answer", ["actor"])


def test_only_a_subject_with_a_fingerprint_is_answered_from_a_stored_run(cli, tmp_path):
    for name, runs in (("blocklist:baker", 1), ("blocklist:baker:changing", 3)):
        assert (
            len({cli.json("profile", name, *own_tables(tmp_path))["id"] for _ in range(3)}) == runs
        )
