"""The `grid` command, here and on a Dask cluster of real processes on loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import dask
import numpy as np
import pytest
from dashboard import wait_for
from distributed import Client, LocalCluster

from stereoviz import api
from stereoviz.jobs import cluster as spreading
from stereoviz.jobs import grid_file
from stereoviz.jobs.grid import Grid
from stereoviz.runs import store


@pytest.fixture
def write(tmp_path):
    def grid(text):
        (tmp_path / "grid.toml").write_text(text)
        return tmp_path / "grid.toml"

    return grid


def test_a_grid_makes_each_combination_once_and_skips_finished_runs(cli, tiny, write):
    models = [str(tiny("bert")), str(tiny("gpt2"))]
    file = write(f'models = {json.dumps(models)}\ndata = ["sample"]\nseeds = [1, 2]\nsamples = 2')
    first = cli.json("probe", "--model", models[0], "--data", "sample", "--samples", 2, "--seed", 2)

    def statuses(*flags):
        return [run["status"] for run in cli.json("grid", file, *flags)["runs"]]

    assert statuses("--dry-run") == ["to do", "skipped", "to do", "to do"]
    assert statuses() == ["done", "skipped", "done", "done"]
    runs = cli.json("grid", file)["runs"]
    assert {run["status"] for run in runs} == {"skipped"}
    assert runs[1]["id"] == first["id"]
    specs = [store.get(run["id"]).manifest.spec for run in runs]
    assert [(s.model, s.seed) for s in specs] == [(m, seed) for m in models for seed in (1, 2)]


def test_listed_choices_multiply_a_table_and_a_named_model_passes_to_what_it_needs(write):
    file = write("""
        models = ["a", "b"]
        [[runs]]
        kind = "prune"
        benchmark = ["stereoset-intra", "stereoset-inter"]
        ranking = ["icat", { data = "sample" }]
        [[runs]]
        kind = "transfer"
        models = "a"
        prune = [{ model = "c", benchmark = "stereoset-intra", ranking = { data = "sample" } }]
        [[runs]]
        kind = "transfer"
        models = "a"
        prune = ["0.1", "1.0"]
    """)
    *curves, borrowed, by_hand = grid_file.read(file)
    assert len({curve.title for curve in curves}) == len(curves) == 8
    assert curves[-1].needs["ranking"].options == {"model": "b", "data": "sample"}
    assert borrowed.options["model"] == "a"
    assert borrowed.needs["prune"].needs["ranking"].options["model"] == "c"
    assert by_hand.options["prune"] == ["0.1", "1.0"]


def test_a_refused_run_holds_up_no_other(tiny, write, tmp_path):
    file = write(f'models = ["{tmp_path}", "{tiny("bert")}"]\ndata = "sample"\nsamples = 2')
    refused, made = Grid().outcomes(grid_file.read(file))
    assert (refused.status, made.status) == ("failed", "done")
    assert "config.json" in refused.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("models = [", "TOML"),
        ('data = ["sample"]', "model"),
        ('models = []\ndata = ["sample"]', "models is empty"),
        ('models = ["m"]\ndata = ["sample"]\nsampels = 2', "sampels"),
        ('models = ["m"]\n[runs]\ndata = "sample"', "[[runs]]"),
        ('models = ["m"]\n[[runs]]\ndata = "sample"\n[[runs]]\nkind = "x"', "table 2: kind"),
        ('models = ["m"]\n[[runs]]\nkind = "words"\nrun = { seed = -1, data = "a" }', "seed"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_runs(cli, write, text, cause):
    assert cause in cli.error("grid", write(text))


@pytest.mark.parametrize(
    ("lost", "cause"),
    [("nothing", "no worker"), ("workers", "no worker"), ("scheduler", "stopped answering")],
)
def test_a_cluster_without_workers_or_its_scheduler_ends_in_a_message(
    tiny, write, monkeypatch, lost, cause
):
    monkeypatch.setattr(spreading, "WORKERS_SECONDS", 1)
    monkeypatch.setattr(spreading, "_CONNECT_SECONDS", 2)
    requests = grid_file.read(write(f'models = ["{tiny("bert")}"]\ndata = "sample"\nsamples = 2'))
    monkeypatch.setitem(dask.config.config["distributed"]["comm"]["timeouts"], "connect", "2s")
    with LocalCluster(
        n_workers=int(lost != "nothing"),
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as local:

        def lose(state):
            if "Sampling" in state.stage and local.workers:
                local.scale(0)
                wait_for(lambda: not local.scheduler.workers)
                if lost == "scheduler":
                    local.sync(local.scheduler.close)

        [outcome] = Grid(lose, local.scheduler_address).outcomes(requests)
    assert outcome.status == "failed"
    assert cause in outcome.cause
    assert [outcome.status for outcome in Grid().outcomes(requests)] == ["done"]


@pytest.fixture
def cluster(tmp_path):
    """The address, and two workers that have no data sets and a store of their own."""
    environment = {k: v for k, v in os.environ.items() if k != "STEREOVIZ_DATA"}
    environment |= {"STEREOVIZ_HOME": str(tmp_path / "elsewhere"), "OMP_NUM_THREADS": "1"}
    note = tmp_path / "scheduler.json"
    shared = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *shared, f"--scheduler-file={note}"]
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port=0")
        options = ["--no-nanny", "--nthreads=1", f"--local-directory={tmp_path / 'scratch'}"]
        workers = [start("worker", *options) for _ in range(2)]
        wait_for(note.exists)
        client = stack.enter_context(Client(scheduler_file=note, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    tiny, write, cluster, stereoset, tmp_path, monkeypatch
):
    client, workers = cluster
    model = shutil.copytree(tiny("bert"), tmp_path / "model")
    requests = grid_file.read(
        write(f"""
            models = ["{model}"]
            [[runs]]
            data = "sample"
            samples = 40
            [[runs]]
            kind = "verify"
            run = {{ data = "sample", samples = 40 }}
            [[runs]]
            kind = "words"
            run = {{ data = "sample", samples = 40 }}
            data = ["sample"]
            groups = ["Everyone=the"]
            max_texts = 6
            evaluations = 1
            [[runs]]
            kind = "prune"
            benchmark = "stereoset-intra"
            ranking = "icat"
            max_items = 20
        """)
    )
    busy_when_killed = []

    def kill_one_midway(state):
        # From here on, workers can only have the model from the scheduler.
        if state.stage == "Reading the texts" and model.exists():
            model.rename(tmp_path / "hidden")
        if "Sampling" in state.stage and not model.exists():
            (tmp_path / "hidden").rename(model)
        if state.fraction > 0.2 and not busy_when_killed:
            busy = [address for address, tasks in client.processing().items() if tasks]
            if busy:
                pid = client.run(os.getpid, workers=busy[:1])[busy[0]]
                busy_when_killed.extend(worker for worker in workers if worker.pid == pid)
                busy_when_killed[0].kill()

    spread = list(Grid(kill_one_midway, client.scheduler.address).outcomes(requests))
    assert [outcome.status for outcome in spread] == ["done"] * 4
    assert busy_when_killed[0].poll() is not None
    assert not (tmp_path / "elsewhere" / "runs").exists()
    results = [api.show(outcome.id) for outcome in spread]

    monkeypatch.setenv("STEREOVIZ_HOME", str(tmp_path / "local"))
    for result, local in zip(results, Grid().outcomes(requests), strict=True):
        assert (local.status, local.id) == ("done", result.run.id)
        for name, array in api.show(local.id).arrays.items():
            np.testing.assert_allclose(result.arrays[name], array, atol=1e-5)
