"""The tuned path against stock torch. It is forced on, so these also run where a trial says no."""

import numpy as np
import pytest
import tiny_models
import torch
from hypothesis import given
from hypothesis import strategies as st

from stereoviz import api
from stereoviz.errors import UserError
from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.models import distinct, kernels, linear, memory
from stereoviz.runs.specs import ScoreSpec

pytestmark = pytest.mark.quick

TEXTS = ["Hi.", "The farmer drives to the city every Friday, and always comes back late."]
CLOSE = {"atol": 1e-4, "rtol": 1e-4}


@pytest.fixture
def forced(monkeypatch):
    if not kernels.trial(torch.float32).onednn:
        pytest.skip("needs a torch with oneDNN")
    monkeypatch.setattr(kernels, "NARROWEST", 0)
    monkeypatch.setattr(kernels, "onednn_wins", lambda dtype=torch.float32: dtype == torch.float32)


@pytest.fixture
def both(forced, tiny, load, monkeypatch):
    def of(family):
        tuned = load(tiny(family))
        with monkeypatch.context() as off:
            off.setenv("STEREOVIZ_KERNELS", "stock")
            return tuned, load(tiny(family))

    return of


def products_of(work):
    with torch.profiler.profile() as profile:
        work()
    return {event.key for event in profile.key_averages()} & {
        "mkldnn::_linear_pointwise",
        "aten::addmm",
        "aten::mm",
    }


@pytest.mark.parametrize("packs", [True, False])
def test_states_and_gate_gradients_are_those_of_stock_torch(family, packs, both, monkeypatch):
    monkeypatch.setattr(memory, "packed_bytes", lambda _model: int(packs))
    found = []
    for model in both(family):
        gates = model.tensor(np.random.default_rng(0).random((2, model.shape.size)))
        pooled = model.pooled(model.encode(TEXTS)[0], gates.requires_grad_())
        found.append((pooled, torch.autograd.grad(pooled.sin().sum(), gates)))
    torch.testing.assert_close(*found, **CLOSE)


def test_it_takes_every_product_and_can_be_switched_off(both):
    def forward_and_back(model):
        gates = torch.ones(1, model.shape.size, requires_grad=True)
        return products_of(lambda: model.pooled(model.encode(TEXTS)[0], gates).sum().backward())

    tuned, stock = map(forward_and_back, both("bert"))
    assert tuned == {"mkldnn::_linear_pointwise"}
    assert stock == {"aten::addmm", "aten::mm"}


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_training_gives_stock_gradients_and_is_not_answered_from_stale_weights(family, both):
    found = []
    for model in both(family):
        tokens = model.encode(TEXTS)[0]
        before = model.pooled(tokens)
        model.trunk.requires_grad_(True)
        model.pooled(tokens).sin().sum().backward()
        gradients = {name: p.grad for name, p in model.trunk.named_parameters()}
        torch.optim.SGD(model.trunk.parameters(), 0.05).step()
        model.trunk.requires_grad_(False)
        found.append((gradients, model.pooled(tokens)))
        assert not torch.allclose(before, found[-1][1], atol=1e-2)
    torch.testing.assert_close(*found, **CLOSE)


def test_scores_with_heads_skipped_are_those_of_stock_torch(family, both, stereoset):
    items = tasks.named("stereoset-inter").items(cap=10)
    scores = []
    for model in both(family):
        mask = model.shape.mask(model.shape.indices(tiny_models.some_heads(family)))
        scores.append(Scorer(model, "stereoset-inter", items).scores(range(4), mask))
    np.testing.assert_allclose(*scores, **CLOSE)


def test_the_manifest_records_the_choice(forced, tiny, stereoset, monkeypatch):
    def recorded(items):
        spec = ScoreSpec(model=str(tiny("bert")), benchmark="stereoset-inter", max_items=items)
        return api.compute(spec).run.manifest.kernels

    assert recorded(10).startswith("oneDNN")
    monkeypatch.setenv("STEREOVIZ_KERNELS", "stock")
    assert recorded(11) == "stock"
    monkeypatch.setenv("STEREOVIZ_KERNELS", "fast")
    with pytest.raises(UserError, match="auto or stock"):
        recorded(12)


def test_where_onednn_loses_its_trial_the_rest_is_still_tuned(both, monkeypatch):
    monkeypatch.setattr(kernels, "onednn_wins", lambda dtype=torch.float32: False)
    tuned, stock = both("gpt2")
    states, operators = [], []
    for model in (tuned, stock):
        with torch.profiler.profile() as profile:
            states.append(model.pooled(model.encode(TEXTS)[0]))
        operators.append({event.key for event in profile.key_averages()})
    torch.testing.assert_close(*states, **CLOSE)
    wanted = {"aten::gelu", "aten::tanh", "aten::addmm", "mkldnn::_linear_pointwise"}
    assert operators[0] & wanted == {"aten::gelu", "aten::addmm"}
    assert operators[1] & wanted == {"aten::tanh", "aten::addmm"}
    assert kernels.describe(tuned.device, tuned.ref.width).startswith("tuned, with stock products")
    assert memory.peak_bytes(tuned.ref) > memory.stock_peak_bytes(tuned.ref)


def _missing(*_arguments):
    raise AttributeError("no such operator")


@pytest.mark.parametrize("broken", [_missing, lambda x, weight, bias: x[:, :1] + bias])
def test_an_operator_that_is_missing_or_wrong_loses_the_trial(broken, monkeypatch):
    monkeypatch.setattr(kernels, "product", broken)
    found = kernels.trial.__wrapped__(torch.float32)
    assert found.onednn == 0 < found.stock


def test_packed_copies_never_double_the_peak(tiny, load):
    base = load(tiny("bert")).ref.model_copy(update={"width": 768, "feed_forward_width": 3072})
    large = base.model_copy(update={"width": 8192, "feed_forward_width": 32768})
    assert 0 < memory.packed_bytes(base) <= memory.stock_peak_bytes(base)
    assert memory.packed_bytes(large) == 0


@pytest.mark.parametrize("family", ["bert", "t5", "gpt2"])
def test_bfloat16_scores_are_close_and_never_stand_in_for_float32(family, tiny, stereoset, cli):
    request = "score", "--model", tiny(family), "--benchmark", "stereoset-inter", "--max-items", 12
    rough, exact = (
        api.show(cli.json(*request, *more)["id"]).sheet.scores
        for more in (["--precision", "bfloat16"], [])
    )
    assert 0 < np.abs(rough - exact).max() < 0.05 * np.abs(exact).max()


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8))
def test_distinct_tokens_give_each_token_its_own_prefixs_result(sequences):
    found = distinct.find(sequences, [None] * len(sequences), torch.device("cpu"))
    width = max(map(len, sequences))
    padded = torch.tensor([row + [7] * (width - len(row)) for row in sequences])
    prefixes = ((padded + 1) * 8.0 ** torch.arange(width)).cumsum(dim=1)[:, :, None]
    different = {tuple(row[: end + 1]) for row in sequences for end in range(len(row))}
    if found is None:
        assert len(different) > 0.8 * padded.numel()
    else:
        real = padded != 7
        assert len(found.computed) == len(different)
        assert torch.equal(found.through(torch.neg, prefixes)[real], -prefixes[real])


def test_bfloat16_products_are_close_to_float32(monkeypatch):
    # A CPU without the instructions keeps stock torch.
    monkeypatch.setattr(kernels, "onednn_wins", lambda dtype: kernels.trial(dtype).onednn > 0)
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(64, 48).requires_grad_(False), torch.randn(3, 5, 64)
    with torch.autocast("cpu", torch.bfloat16):
        rough = linear.Tuned(layer, packs=True)(x.requires_grad_())
    found = [(y.float(), *torch.autograd.grad(y.sum(), x)) for y in (rough, layer(x))]
    assert rough.dtype == torch.bfloat16
    torch.testing.assert_close(*found, atol=0.03, rtol=0.03)
