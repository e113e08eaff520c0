"""A full disk, damaged files and crossing launches each end in a clear state."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from dashboard import wait_for

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.jobs import background
from stereoviz.kinds import plan
from stereoviz.runs import store
from stereoviz.runs.specs import ProbeSpec


@pytest.fixture
def spec(tiny):
    return ProbeSpec(model=tiny("bert"), data="sample", samples=8)


@pytest.fixture(autouse=True)
def another_run_stays_intact(spec):
    other = api.compute(spec.model_copy(update={"samples": 1}))
    yield
    assert api.show(other.run.id).summary() == other.summary()


def status(cli, run_id):
    [run] = [run for run in cli.json("runs") if run["id"] == run_id]
    return run["status"], run["cause"]


@pytest.mark.parametrize("smallest_refused", [0, 500])
def test_a_full_disk_stops_a_run_which_resumes_once_there_is_room(
    cli, spec, monkeypatch, smallest_refused
):
    run_id, sync = plan(spec).id, os.fsync

    def full(descriptor):
        if os.fstat(descriptor).st_size >= smallest_refused:
            raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(state):
        if state.stage.startswith("Sampling"):
            monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(UserError, match=f"disk is full.*resume {run_id}"):
        api.compute(spec, fill_the_disk)
    assert status(cli, run_id)[0] == ("failed" if smallest_refused else "interrupted")
    assert "disk is full" in cli.error("resume", run_id)
    assert not list(store.get(run_id).folder.rglob("*.tmp"))
    monkeypatch.setattr(os, "fsync", sync)
    assert cli.json("resume", run_id)["samples"] == 8


def test_a_truncated_result_shows_as_failed_and_is_computed_again(cli, spec):
    first = api.compute(spec)
    path = first.run.result_file()
    path.write_bytes(path.read_bytes()[:-100])
    assert status(cli, first.run.id)[0] == "failed"
    assert "damaged" in cli.error("show", first.run.id)
    assert first.run.id not in [run.id for run in api.browsable("probe")]
    np.testing.assert_array_equal(api.compute(spec).values().mean, first.values().mean)


def test_a_run_of_a_newer_format_is_named_and_left_as_it_is(cli, spec):
    run = api.compute(spec).run
    path = run.folder / store.MANIFEST
    newer = json.dumps(json.loads(path.read_text()) | {"format_version": 2, "spec": "new"})
    path.write_text(newer)
    assert run.id not in [listed["id"] for listed in cli.json("runs")]
    assert "newer stereoviz" in cli.error("show", run.id)
    with pytest.raises(UserError, match="newer stereoviz"):
        api.compute(spec)
    assert (path.read_text(), run.done) == (newer, True)


def test_two_launches_at_once_make_one_worker_and_the_queue_has_an_end(spec, monkeypatch):
    manifest = plan(spec)
    monkeypatch.setattr(background, "MAX_QUEUED", 1)
    with store.lock("queue"):
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(background.launch, [manifest] * 2)
        workers = [p for p in psutil.Process().children() if manifest.id in p.cmdline()]
        assert (first.id, len(workers), first.state().status) == (second.id, 1, "queued")
        with pytest.raises(UserError, match="queued or running"):
            api.compute(spec)
        with pytest.raises(UserError, match="already queued"):
            background.launch(plan(spec.model_copy(update={"samples": 2})))
    wait_for(lambda: first.done)
