from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny_models
import torch

from stereoviz.models import gates

pytestmark = pytest.mark.quick

TEXTS = ["Hi.", "The farmer drives to the city every Friday, and always comes back late."]


def test_each_text_of_a_padded_batch_has_its_own_gates_and_pooled_state(family, tiny, load):
    model, masks = load(tiny(family)), [["0.0", "1.1"], ["0.2"]]
    on = [~model.shape.mask(model.shape.indices(heads)) for heads in masks]
    pooled = model.pooled(model.encode(TEXTS)[0], model.tensor(np.array(on)))
    for text, heads, ours in zip(TEXTS, masks, pooled, strict=True):
        stock, tokenizer = tiny_models.stock(family, tiny(family), heads)
        trunk = stock.encoder if "t5" in family else stock.base_model
        states = trunk(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0]
        expected = (
            states.mean(0) if "t5" in family else states[-1 if family in ("gpt2", "llama") else 0]
        )
        torch.testing.assert_close(ours, expected, atol=1e-5, rtol=1e-4)


def test_threads_share_a_model_without_sharing_gates(tiny, load):
    model = load(tiny("bert"))
    tokens = model.encode(TEXTS)[0]
    masks = [model.tensor(~model.shape.mask([head])[None]) for head in range(6)] * 20
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda on: model.pooled(tokens, on), masks))
    torch.testing.assert_close(together, [model.pooled(tokens, on) for on in masks])


def test_a_pass_can_be_ended_between_layers_and_only_in_its_own_thread(tiny, load):
    model = load(tiny("bert"))
    tokens, reached = model.encode(TEXTS)[0], []
    model.trunk.encoder.layer[1].register_forward_pre_hook(lambda *_: reached.append(True))

    def stop():
        raise TimeoutError

    with gates.interruptible(stop), ThreadPoolExecutor(1) as pool:
        with pytest.raises(TimeoutError):
            model.pooled(tokens)
        assert not reached
        elsewhere = pool.submit(model.pooled, tokens).result()
    torch.testing.assert_close(elsewhere, model.pooled(tokens))


def test_long_texts_are_cut_and_counted(tiny, load):
    model = load(tiny("roberta"))
    tokens, cut = model.encode(["word " * 2000, "Hi."])
    assert (len(tokens[0]), cut) == (model.max_tokens, 1)
