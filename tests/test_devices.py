"""Batches and precision. A GPU is simulated: its memory reports and its errors."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.models import checkpoints, devices
from stereoviz.models.batching import Batcher, batches
from stereoviz.models.gated import GatedModel
from stereoviz.runs import executors, store
from stereoviz.runs.specs import ProbeSpec, ScoreSpec

LENGTHS = st.lists(st.integers(1, 256), max_size=200)


@given(LENGTHS, st.integers(256, 5000))
def test_batches_hold_every_row_once_within_the_token_limit(lengths, limit):
    made = list(batches(lengths, limit))
    assert sorted(row for batch in made for row in batch) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[row] for row in batch) <= limit for batch in made)


@given(LENGTHS, st.integers(256, 2000))
def test_batches_shrink_until_they_fit_and_no_row_is_lost_or_repeated(lengths, memory):
    def compute(rows):
        if len(rows) * max(lengths[row] for row in rows) > memory:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return rows.tolist()

    done = [row for _, rows in Batcher(60_000).map(lengths, compute) for row in rows]
    assert sorted(done) == list(range(len(lengths)))


@pytest.mark.parametrize(
    ("message", "raised"), [("MPS backend out of memory", UserError), ("a bug", RuntimeError)]
)
def test_one_text_that_does_not_fit_is_refused_and_other_errors_pass(message, raised):
    def compute(_rows):
        raise RuntimeError(message)

    with pytest.raises(raised):
        list(Batcher(100).map([5, 5, 5], compute))


@pytest.mark.parametrize("kind", ["gradient", "permutation", "score"])
def test_large_shards_that_run_out_of_memory_give_the_same_run(tiny, stereoset, monkeypatch, kind):
    model = str(tiny("bert"))
    if kind == "score":
        spec = ScoreSpec(model=model, benchmark="stereoset-inter", max_items=40)
    else:
        spec = ProbeSpec(model=model, data="sample", estimator=kind, samples=2)
    expected = api.compute(spec)
    store.delete(expected.run)
    pool, refused = GatedModel.states, []

    def small_memory(self, inputs, settings):
        rows = len(settings.parents[-1]) if settings.parents else len(inputs["input_ids"])
        if rows > 3:
            refused.append(rows)
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return pool(self, inputs, settings)

    monkeypatch.setattr(GatedModel, "states", small_memory)
    monkeypatch.setattr(executors, "SHARD_TOKENS", executors.GPU_SHARD_TOKENS)
    for name, array in api.compute(spec).arrays.items():
        np.testing.assert_allclose(array, expected.arrays[name], atol=1e-3)
    assert refused


def test_a_gpus_batches_follow_its_free_memory(tiny, monkeypatch):
    model, sizes = checkpoints.resolve(str(tiny("bert"))), []
    for free in (10**6, 10**7):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _device, free=free: (free, 10**9))
        sizes.append(devices.batch_tokens(model, torch.device("cuda")))
        assert 0 < sizes[-1] * model.bytes_per_token < free
    assert sizes[1] == pytest.approx(10 * sizes[0], rel=0.01)


def test_mixed_precision_is_another_run_with_nearly_the_same_values(cli, tiny):
    command = "probe", "--model", tiny("bert"), "--data", "sample", "--samples", 8
    full, mixed = cli.json(*command), cli.json(*command, "--precision", "bfloat16")
    assert mixed["id"] != full["id"]
    values = [np.ravel(run["shapley"]["probability"]) for run in (full, mixed)]
    assert 0 < np.abs(values[0] - values[1]).max() < 0.1 * np.abs(values[0]).max()
    assert mixed["value_full"] == pytest.approx(full["value_full"])
    assert "bfloat16" in cli.text("show", mixed["id"])
    assert "gradient" in cli.error(
        *command, "--precision", "bfloat16", "--estimator", "permutation"
    )


@pytest.fixture
def working_gpus(monkeypatch):
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_an_accelerator_is_chosen_when_present(monkeypatch, working_gpus, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.choose_device().type == expected


def test_a_card_that_torch_has_no_code_for_is_passed_over(monkeypatch, caplog):
    def no_kernel(_size, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert devices.choose_device().type == "cpu"
    assert "no kernel image" in caplog.text
    monkeypatch.setenv("STEREOVIZ_DEVICE", "cuda")
    with pytest.raises(UserError, match="cannot be used here"):
        devices.choose_device()


@pytest.mark.parametrize("chosen", ["", "mps"])
def test_only_the_main_thread_is_given_mps(monkeypatch, working_gpus, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setenv("STEREOVIZ_DEVICE", chosen)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(devices.choose_device).result().type == "cpu"


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_model_that_the_gpu_cannot_hold_is_refused(monkeypatch, kind):
    monkeypatch.setattr(getattr(torch, kind), "empty_cache", lambda: None)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _device: (2e9, 8e9))
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 8e9)
    monkeypatch.setattr(torch.mps, "driver_allocated_memory", lambda: 6e9)
    devices.require_room(torch.device(kind), 1e9, "small")
    devices.require_room(torch.device("cpu"), 3e9, "large")
    with pytest.raises(UserError, match=r"large needs at least 3\.0 GB.* 2\.0 GB is free"):
        devices.require_room(torch.device(kind), 3e9, "large")
