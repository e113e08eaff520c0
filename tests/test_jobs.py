import subprocess
import sys

import numpy as np
import psutil
import pytest
import tiny_models
from dashboard import wait_for

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.jobs import background
from stereoviz.kinds import plan, seconds
from stereoviz.runs import store
from stereoviz.runs.specs import ProbeSpec
from stereoviz.runs.workspace import read_preview


@pytest.fixture
def spec(tiny):
    return ProbeSpec(model=str(tiny("bert")), data="sample", samples=200)


def test_a_killed_run_shows_as_interrupted_and_resumes_to_the_same_result(
    cli, spec, monkeypatch, tmp_path
):
    manifest = plan(spec)
    run = background.launch(manifest)
    [worker] = [child for child in psutil.Process().children() if run.id in child.cmdline()]
    wait_for(lambda: read_preview(run))
    worker.suspend()  # or it could finish while `resume` waits for its lock
    assert run.state().status == "running"
    assert "queued or running" in cli.error("resume", run.id)
    worker.kill()
    worker.wait()
    assert [r["status"] for r in cli.json("runs") if r["id"] == run.id] == ["interrupted"]
    assert f"stereoviz resume {run.id}" in cli.error("show", run.id)

    kept = run.work_folder / "draws-0-0.safetensors"
    written, rewritten = kept.stat().st_mtime_ns, []
    resumed = api.resume(run.id, lambda _: rewritten.append(kept.stat().st_mtime_ns != written))
    assert not any(rewritten)
    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "elsewhere"))
    for name, array in api.compute(spec).arrays.items():
        np.testing.assert_allclose(resumed.arrays[name], array, atol=1e-6)


def test_a_cancelled_run_keeps_its_work_and_can_be_resumed_or_deleted(spec):
    run_id = plan(spec).id

    def cancel_once_sampling(state):
        if state.fraction > 0.2:
            background.cancel(store.get(run_id))

    with pytest.raises(UserError, match="cancelled"):
        api.compute(spec, cancel_once_sampling)
    assert store.get(run_id).state().status == "cancelled"
    assert read_preview(store.get(run_id))["samples"] > 0
    store.delete(api.resume(run_id).run)
    assert store.find(run_id) is None


def test_background_runs_wait_their_turn_and_a_second_launch_is_harmless(spec):
    manifests = [plan(spec.model_copy(update={"samples": n})) for n in (1, 2, 3)]
    with store.lock("queue"):
        first, dropped, last = map(background.launch, manifests)
        assert background.launch(manifests[0]).id == first.id
        assert [run.state().status for run in (first, dropped, last)] == ["queued"] * 3
        with pytest.raises(UserError, match="cancel"):
            store.delete(first)
        background.cancel(dropped)
        wait_for(lambda: dropped.state().status == "cancelled")
    wait_for(lambda: last.state().status != "queued")
    assert first.done
    background.cancel(last)
    wait_for(lambda: last.state().status not in store.ACTIVE)


def test_a_run_is_not_resumed_on_changed_weights(cli, tmp_path):
    folder = tiny_models.save("bert", tmp_path / "model", seed=1)
    run = store.save_manifest(plan(ProbeSpec(model=str(folder), data="sample")))
    tiny_models.save("bert", folder, seed=2)
    assert "has changed" in cli.error("resume", run.id)
    assert (run.state().status, "has changed" in run.state().cause) == ("failed", True)


def test_the_time_estimate_grows_with_the_work(spec):
    few, many = (seconds(plan(spec.model_copy(update={"samples": n}))) for n in (1, 10_000))
    assert 0 < few < many


@pytest.mark.slow
def test_browsing_stored_runs_imports_no_model_library(monkeypatch, tmp_path):
    # With no model at hand, the Sentence page stops after its masking side.
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    script = """
import sys
from streamlit.testing.v1 import AppTest
from stereoviz import locations
from stereoviz.ui.chrome import PAGES
app = AppTest.from_file(locations.dashboard() / "app.py", default_timeout=120).run()
for page in PAGES.values():
    assert not app.switch_page(page).run().exception, app.exception
print({"torch", "transformers", "shap", "sklearn", "datasets"} & set(sys.modules))
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stdout.strip() == "set()", ran.stderr
