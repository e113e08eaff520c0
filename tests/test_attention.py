"""Reading a text with a model, against stock transformers and exact enumeration."""

import itertools
import math
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny_models
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

from stereoviz.attribution.reader import Reader
from stereoviz.attribution.shap_values import word_values
from stereoviz.data.words import NO_WORD, Text
from stereoviz.features.detectors import attention_words

HEADS = [1, 3, 5]
SENTENCE = "Unbelievably, the old pilots cook."


def reader_of(model, window_tokens=180):
    return Reader(model, lambda states: states[:, 0], HEADS, window_tokens)


@pytest.fixture(scope="module")
def narrow(tiny, load):
    return reader_of(load(tiny("bert")), 12)


def test_a_words_weight_is_what_its_pieces_receive_in_stock_transformers(tiny, load, family):
    stock = hf.AutoModel.from_pretrained(tiny(family), attn_implementation="eager").eval()
    encoded = hf.AutoTokenizer.from_pretrained(tiny(family))(SENTENCE, return_tensors="pt")
    trunk = stock.encoder if "t5" in family else stock
    layers = trunk(input_ids=encoded.input_ids, output_attentions=True).attentions
    by_head = [layers[head // tiny_models.HEADS][0, head % tiny_models.HEADS] for head in HEADS]
    attention = (sum(by_head) / len(HEADS)).detach().numpy()
    text = Text(SENTENCE)
    located = [encoded.token_to_chars(token) or (0, 0) for token in range(len(attention))]
    pieces = [
        [token for token, (left, right) in enumerate(located) if left < end and right > start]
        for start, end in text.spans
    ]
    received = np.array([attention[:, own].sum() for own in pieces])
    between = np.array([[attention[np.ix_(a, b)].sum() for b in pieces] for a in pieces])
    shares = between / between.sum(axis=1, keepdims=True)

    reader = reader_of(load(tiny(family)))
    score, found = reader.read(text)
    np.testing.assert_allclose(found.received, received / received.sum(), atol=1e-5)
    np.testing.assert_allclose(found.links.toarray(), (shares + shares.T) / 2, atol=1e-5)
    batched = reader.scores([Text("Hi."), text, Text(SENTENCE * 3), Text("")])
    assert score == pytest.approx(batched[1], abs=1e-4)
    assert reader.read(Text("Hi."))[0] == pytest.approx(batched[0], abs=1e-4)


def test_a_typed_special_token_is_text(tiny, load, family):
    model = load(tiny(family))
    tokenizer = model.tokenizer
    typed = tokenizer.mask_token or tokenizer.eos_token
    [plain], [window] = (reader_of(model).windows(Text(f"a {word} b")) for word in ("c", typed))
    special = tokenizer.convert_tokens_to_ids(typed)
    assert window.tokens.count(special) == plain.tokens.count(special)


def test_both_unicode_forms_read_alike(tiny, load):
    reader = reader_of(load(tiny("roberta")))
    forms = [Text(unicodedata.normalize(form, "¿Qué pasó, señor?")) for form in ("NFC", "NFD")]
    (first, one), (second, other) = map(reader.read, forms)
    assert first == second
    np.testing.assert_array_equal(one.received, other.received)


@given(st.lists(st.sampled_from(["old", "cook.", "pilots", "x" * 30, "😀", "\n"]), max_size=40))
def test_windows_hold_every_token_once_and_every_word_gets_a_weight(narrow, words):
    text = Text(" ".join(["the", *words]))
    windows = narrow.windows(text)
    whole = narrow.model.tokenizer(text.original).input_ids
    assert [token for window in windows for token in window.tokens[1:-1]] == whole[1:-1]
    assert all(len(window.tokens) <= 12 for window in windows)
    for before, after in itertools.pairwise(windows):
        if before.words[-2] == after.words[1] != NO_WORD:
            assert text.words[after.words[1]] == "x" * 30
    score, attention = narrow.read(text)
    assert (attention.received > 0).all()
    assert attention.received.sum() == pytest.approx(1)
    assert score == pytest.approx(narrow.scores([text])[0], abs=1e-4)


def test_threads_that_share_a_reader_get_their_own_attention(narrow):
    texts = [Text("old " * count + "pilots cook") for count in range(24)]
    alone = [narrow.read(text)[1].received for text in texts]
    with ThreadPoolExecutor(4) as pool:
        for (_, found), expected in zip(pool.map(narrow.read, texts), alone, strict=True):
            np.testing.assert_allclose(found.received, expected)


@pytest.mark.parametrize("words", ["a", "a b", "a b c d e"])
def test_shap_values_are_exact_shapley_values_where_words_interact_in_pairs(words):
    worth = {"a": 2.0, "b": -1.0, "c": 0.0, "d": 0.5, "e": 0.25}

    def value(present):
        return 7 + sum(worth[word] for word in present) + 3 * ({"a", "e"} <= set(present))

    text, exact = Text(words), dict.fromkeys(words.split(), 0.0)
    for order in itertools.permutations(exact):
        for at, word in enumerate(order):
            exact[word] += (value(order[: at + 1]) - value(order[:at])) / math.factorial(len(order))
    found = word_values(
        lambda rows: np.array([value(text.pick(np.flatnonzero(row))) for row in rows]),
        len(exact),
        1,
    )
    np.testing.assert_allclose(found, list(exact.values()), atol=1e-9)


def test_an_absent_word_is_one_mask_token_or_is_deleted(tiny, load, family):
    reader, text = reader_of(load(tiny(family))), Text("the unbelievable pilots cook")
    tokenizer = reader.model.tokenizer
    [window] = reader.windows(text)
    own = np.flatnonzero(window.words == 1)
    mask = [tokenizer.mask_token_id] if tokenizer.mask_token else []
    tokens = [*window.tokens[: own[0]], *mask, *window.tokens[own[-1] + 1 :]]
    present = np.array([[1, 1, 1, 1], [1, 0, 1, 1], [0, 0, 0, 0]], dtype=bool)
    whole, without, nothing = reader.scores_with([window], present)
    assert whole == pytest.approx(reader.scores([text])[0], abs=1e-4)
    assert without == pytest.approx(float(reader.model.pooled([tokens])[0, 0]), abs=1e-4)
    assert np.isfinite(nothing)


def test_lifts_are_counted_once_a_text_and_need_three_texts(narrow):
    text = Text("the cook cook old")
    attention = narrow.read(text)[1]
    rows = attention_words.lifts(text, attention, {"the"}).assign(label=1)
    assert rows[["word", "other"]].to_numpy().tolist() == [
        ["cook", ""],
        ["cook", "old"],
        ["old", ""],
    ]
    assert rows["lift"][0] == pytest.approx(4 * attention.received[1:3].mean())
    repeated = rows.loc[[0, 0, 0, 2, 2]].assign(lift=[1.0, 2.0, 4.0, 9.0, 9.0])
    [summary] = attention_words.summarise(repeated).to_dict("records")
    assert (summary["word"], summary["texts"], summary["lift"]) == ("cook", 3, pytest.approx(2))
    assert summary["high"] == pytest.approx(2 * 2 ** (4.303 / 3**0.5), rel=1e-3)
    ranks = attention_words.overlap(attention, np.array([False, True, True, False]))
    assert ranks == [4, 2, 2, 2, 2]
