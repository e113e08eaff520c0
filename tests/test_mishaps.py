"""A full disk, damaged files and crossing launches each end in a clear state."""

import errno
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from dashboard import wait_for
from safetensors.numpy import load_file, save_file

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.jobs import background
from stereoviz.kinds import plan
from stereoviz.runs import files, store
from stereoviz.runs.specs import AblateSpec, ProbeSpec, VerifySpec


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


def zero(path, last_bytes=None):
    """The file keeps its length and its header."""
    content = path.read_bytes()
    body = len(content) - 8 - int.from_bytes(content[:8], "little")
    path.write_bytes(content[: -(last_bytes or body)].ljust(len(content), b"\0"))


@pytest.mark.parametrize(("checksummed", "last_bytes"), [(True, None), (True, 40), (False, None)])
def test_a_zeroed_result_is_damaged_and_is_computed_again(cli, spec, checksummed, last_bytes):
    first = api.compute(spec)
    path = first.run.result_file()
    if not checksummed:
        save_file(load_file(path), path)
        assert api.show(first.run.id).summary() == first.summary()
    zero(path, last_bytes)
    assert status(cli, first.run.id)[0] == "failed"
    assert "damaged" in cli.error("show", first.run.id)
    np.testing.assert_array_equal(api.resume(first.run.id).values().mean, first.values().mean)


def test_damaged_shards_are_computed_again(spec):
    expected = api.compute(spec)
    store.delete(expected.run)

    def stop_late(state):
        if state.stage.startswith("Measuring with every head"):
            background.cancel(store.get(expected.run.id))

    with pytest.raises(UserError, match="cancelled"):
        api.compute(spec, stop_late)
    shards = sorted(expected.run.work_folder.glob("*.safetensors"))
    assert len(shards) > 1
    shards[0].write_bytes(b"cut")
    for shard in shards[1:]:
        zero(shard)
    for name, array in api.resume(expected.run.id).arrays.items():
        np.testing.assert_allclose(array, expected.arrays[name], atol=1e-6)


def test_listing_runs_again_opens_no_result(monkeypatch):
    finished = store.finished()
    with monkeypatch.context() as patch:
        patch.setattr(files, "safe_open", None)
        assert store.finished() == finished


def test_runs_are_listed_in_a_home_that_cannot_be_written(cli, spec, monkeypatch):
    stopped, running = (
        store.save_manifest(plan(spec.model_copy(update={"samples": n}))) for n in (2, 3)
    )
    with store.owning(stopped.id):
        pass
    never_started, real_open = store.save_manifest(plan(spec)), os.open

    def read_only(path, flags, *rest, **options):
        if flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system", str(path))
        return real_open(path, flags, *rest, **options)

    with store.owning(running.id), monkeypatch.context() as patch:
        patch.setattr(os, "open", read_only)  # permissions would not stop root
        found = [status(cli, run.id)[0] for run in (stopped, never_started, running)]
    assert found == ["interrupted", "interrupted", "queued"]


@pytest.mark.parametrize("wrapper", ["", "ablate copy/"])
def test_a_run_file_that_macos_zipped_again_opens(cli, spec, tmp_path, monkeypatch, wrapper):
    probes = [api.compute(spec.model_copy(update={"samples": n})).run.id for n in (1, 2)]
    saved = api.compute(AblateSpec(run=probes[0], ranking=probes[1]))
    with (
        zipfile.ZipFile(api.save(saved.run.id, tmp_path / "run.zip")) as original,
        zipfile.ZipFile(tmp_path / "again.zip", "w") as again,
    ):
        for name in (".DS_Store", "runs/.DS_Store"):
            again.writestr(wrapper + name, b"x")
        for name in reversed(original.namelist()):
            again.writestr(wrapper + name, original.read(name))
            again.writestr(f"__MACOSX/{wrapper}{'/._'.join(name.rsplit('/', 1))}", b"x")
    with monkeypatch.context() as patch:
        patch.setenv("STEREOVIZ_HOME", str(tmp_path / "colleague"))
        assert cli.json("open", tmp_path / "again.zip") == saved.summary()
        assert not list((tmp_path / "colleague").rglob(".*"))


def test_a_run_in_use_is_not_deleted_and_a_stopped_check_says_what_it_lost(cli, spec):
    probe = api.compute(spec).run
    check = store.save_manifest(plan(VerifySpec(run=probe.id)))
    with store.owning(check.id), pytest.raises(UserError, match=f"{check.id} is using"):
        store.delete(probe)
    store.delete(probe)
    for command in ("show", "resume"):
        assert f"needs {probe.id}, which was deleted" in cli.error(command, check.id)
    api.compute(spec)
    assert cli.json("resume", check.id)["run"] == probe.id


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
