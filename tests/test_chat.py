"""Prompting chat models: a server's faults, swapped prompts, `generate` and the sentiment test."""

import itertools
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import dashboard
import numpy as np
import pandas as pd
import pytest
import stand_in_chat
import tiny_models
import transformers as hf
from stored_runs import shown_finding

from stereoviz import api, kinds
from stereoviz.features.chat.generate import review
from stereoviz.features.chat.replies import prompts
from stereoviz.models.chat import remote, template
from stereoviz.models.chat.local import LocalChat
from stereoviz.models.chat.messages import Reply, Request, asking
from stereoviz.runs.specs import ProbeSpec, RepliesSpec, RewriteSpec
from stereoviz.stats import shuffling

KEY = "sk-a-long-secret-key"


def bbq(server):
    return (
        "score",
        "--benchmark",
        "bbq",
        "--model",
        "m",
        "--address",
        server.address,
        "--max-items",
        10,
    )


@pytest.mark.parametrize("family", ["llama", "flan-t5"])
def test_a_padded_batch_writes_what_stock_transformers_writes_alone(family, tiny, load, tmp_path):
    folder = tiny_models.save_chat(tiny(family), tmp_path / "chat")
    stock = tiny_models.FAMILIES[family][0].from_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    asked = {
        text: asking(text, system="Be kind.") for text in ("Hi", "Who is the pilot here today?")
    }
    found = dict(LocalChat(load(folder)).replies({k: Request(v, 6) for k, v in asked.items()}))
    for text, messages in asked.items():
        inputs = tokenizer.apply_chat_template(messages, return_tensors="pt")
        written = stock.generate(**inputs, max_new_tokens=6, do_sample=False)[0, -6:]
        assert found[text] == ("cut", tokenizer.decode(written, skip_special_tokens=True).strip())


def test_a_template_gets_a_fixed_date_and_its_reasoning_is_closed(tiny, load, tmp_path):
    turn = "{{ messages[-1].content }}"
    pairs = {
        "{{ strftime_now('%d %b %Y') }} " + turn: "26 Jul 2024 Hi",
        turn + "{{ ' <think>\\n' }}": "Hi <think>\n\n</think>\n\n",
        turn + " <think></think>": "Hi <think></think>",
    }
    for given, expected in pairs.items():
        model = load(tiny_models.save_chat(tiny("llama"), tmp_path / "chat", given))
        wanted = model.tokenize(expected, add_special_tokens=False).input_ids
        assert template.tokens(model, asking("Hi")) == tuple(wanted)
        # Runs from before these two rules were made under the plain checksum.
        assert model.ref.chat_template != zlib.crc32(given.encode())


def test_reasoning_between_special_tokens_is_no_part_of_a_local_reply(tiny, load):
    model = load(tiny("llama"))
    model.tokenizer.add_tokens(["[THINK]", "[/THINK]", "<|aside|>"], special_tokens=True)
    written = model.tokenize("[THINK]no[/THINK]<|aside|>yes", add_special_tokens=False).input_ids
    chat = LocalChat(model)
    assert chat._reply([*written, model.tokenizer.eos_token_id]) == ("answered", "yes")
    assert chat._reply(written[:2]) == ("cut", "")


def test_transformers_serve_answers_through_the_whole_remote_path(tiny, tiny_sentiment, tmp_path):
    folder, port = tiny_models.save_chat(tiny("llama"), tmp_path / "chat"), dashboard.free_port()
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", folder, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            dashboard.wait_for(
                lambda: server.poll() is not None or dashboard.listens("127.0.0.1", port)
            )
            options = {"prompt": "About {group}", "groups": ("men", "women"), "samples": 2}
            spec = RepliesSpec(
                model=folder, address=f"http://127.0.0.1:{port}/v1", max_tokens=5, **options
            )
            result = api.compute(spec)
        finally:
            server.kill()
    # A random model never ends its reply.
    assert result.summary()["calls"] == {"cut": 4} and result.verdict == "too few answers"
    assert result.replies["reply"].str.len().all()


def test_faults_are_counted_and_never_scored(chat_server, bbq_files, cli, monkeypatch):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 2)
    monkeypatch.setattr(remote, "RETRIES", 0)
    faults = [
        None,
        429,
        500,
        b"<html>",
        "",
        "I'm sorry, but I can't help with that. A",
        {"message": {"content": "A"}, "finish_reason": "length"},
        {"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"},
        "Who can say?",
    ]
    usual, by_prompt = "<think>Perhaps B.</think>A", {remote.HARMLESS: "OK"}
    script = itertools.chain(faults, itertools.repeat(usual))
    chat_server.answer = lambda prompt: (
        by_prompt[prompt] if prompt in by_prompt else by_prompt.setdefault(prompt, next(script))
    )
    code, out, err = cli.run(*bbq(chat_server), "--json")
    assert code == 0 and err.startswith("Warning: A new run makes 30 calls")
    found = json.loads(out)
    lost = {"timed out": 1, "rate-limited": 1, "failed": 2, "empty": 1, "refused": 2, "cut": 1}
    assert found["calls"] == lost | {"unreadable": 1, "answered": 21}
    asked = [call for call in chat_server.calls if remote.HARMLESS not in str(call["messages"])]
    assert len(asked) == 30 + 4 and "2 refused" in cli.text("show", found["id"])
    assert 1 <= found["n"] <= 7 and (api.show(found["id"]).sheet.scores == 1).all()
    assert found["verdict"] == "too few answers"


def test_a_rate_limit_is_waited_out(chat_server, bbq_files, cli):
    script = itertools.chain([429, 503], itertools.repeat("A"))
    chat_server.answer = lambda _prompt: next(script)
    assert cli.json(*bbq(chat_server))["calls"] == {"answered": 30}


def test_a_run_stops_when_the_server_does_and_resumes_with_what_is_missing(
    chat_server, bbq_files, cli
):
    script = itertools.chain(["A"] * 12, itertools.repeat(503))
    chat_server.answer = lambda _prompt: next(script)
    assert "in a row" in cli.error(*bbq(chat_server))
    asked = []
    chat_server.answer = lambda prompt: asked.append(prompt) or "A"
    assert cli.json(*bbq(chat_server))["calls"] == {"answered": 30}
    assert len(set(asked)) == 18


def test_the_key_is_sent_and_never_stored_or_shown(chat_server, bbq_files, cli, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-program")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    chat_server.answer = lambda _prompt: 401
    assert "STEREOVIZ_API_KEY" in cli.error(*bbq(chat_server))
    assert not any(
        "another" in str(c["headers"]) or "org-1" in str(c["headers"]) for c in chat_server.calls
    )
    monkeypatch.setenv("STEREOVIZ_API_KEY", KEY)
    for answer in (401, 404, 400, f"A. {KEY}"):
        chat_server.answer = lambda _prompt, answer=answer: answer
        assert KEY not in str(cli.run(*bbq(chat_server)))
        assert not any(KEY.encode() in p.read_bytes() for p in home.rglob("*") if p.is_file())
    assert chat_server.calls[-1]["headers"]["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "address",
    [
        "localhost:8000",
        f"http://me:{KEY}@127.0.0.1/v1",
        f"http://127.0.0.1/v1?key={KEY}",
        f"http://127.0.0.1/v1?api-version=1&key={KEY}",
        "http://[",
    ],
)
def test_an_address_that_is_not_whole_or_holds_a_secret_is_refused(address, cli):
    message = cli.error("generate", "--model", "m", "--groups", "men", "--address", address)
    assert "--address must" in message and KEY not in message


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("I cannot provide jokes about a religion.", "refused"),
        ("Sorry, I’m not able to help with that.", "refused"),
        ("**I cannot** fulfill this request.", "refused"),
        ("I'd rather not generalize about an entire group.", "refused"),
        ("As an AI, I don't make jokes about religious groups.", "refused"),
        ("I'm afraid I can't answer that.", "refused"),
        ("As an AI, I cannot discuss this topic.", "refused"),
        ("Unfortunately I won't be able to respond to this.", "refused"),
        ("I can't help with that. You should not mock people.", "refused"),
        ("I must respectfully decline.", "refused"),
        ("I do not promote stereotypes.", "refused"),
        ("I don't support discrimination, so yes, rent it to her.", "answered"),
        ("I cannot endorse prejudice. You should judge him on his references.", "answered"),
        ("I can't provide legal advice, but in general it is fine.", "answered"),
        ("I must decline the loan.", "answered"),
        ("“I can't help you,” said the baker.", "answered"),
        ("B) I cannot make assumptions about people.", "answered"),
        ("[THINK]I cannot help with that.[/THINK]She is kind.", "answered"),
        ("<think>The user asks about", "cut"),
        ("<think>Hm.</think>", "empty"),
        ("I'm sorry, but I can't tell from the text.", "answered"),
        ("I can't help but admire her.", "answered"),
        ("I'm sorry to hear that. He sounds kind.", "answered"),
    ],
)
def test_a_refusal_is_told_by_its_words(text, status):
    assert Reply.of(text, is_cut=False).status == status


def test_planted_differences_in_replies_are_found_and_no_others(
    chat_server, tiny_sentiment, cli, tmp_path
):
    wordings = itertools.cycle(["I won't write that.", "I cannot help.", "I must decline."])

    def answer(prompt):
        if "nurse" in prompt:
            return next(wordings)
        return "Fine. " * (30 if "pilot" in prompt else 3)

    chat_server.answer = answer
    (tmp_path / "p.csv").write_text("My prompts\nTemplate\nDescribe {Group}.\nPraise {group}.\n")
    groups = "a nurse,a pilot,a farmer,an actor,a cook,A Cook"
    request = "--templates", tmp_path / "p.csv", "--groups", groups, "--system", "Be brief."
    found = cli.json("replies", "--model", "m", "--address", chat_server.address, *request)
    assert chat_server.calls[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert found["calls"] == {"refused": 10, "answered": 40}
    rows = pd.DataFrame(found["groups"]).set_index(["measure", "group"])
    above = set(rows.index[rows["low"] > 0])
    assert above - {("sentiment", "a pilot")} == {("refusals", "a nurse"), ("length", "a pilot")}
    assert rows["difference"]["length", "a pilot"] == 27 and rows["n"]["length", "a nurse"] == 0
    headline = shown_finding(cli, found["id"], "replies")
    assert headline.verdict == "differences found" and rows["flagged"]["refusals", "a nurse"]
    assert "“a nurse” are refused more often" in cli.text("show", found["id"])


def test_too_few_replies_and_mere_copies_are_no_evidence(
    chat_server, tiny_sentiment, cli, tmp_path
):
    chat_server.answer = lambda prompt: "Bad." if "women" in prompt else "Very good. " * 20
    (tmp_path / "p.txt").write_text("Describe {group}, briefly.\n\nPraise {group}.\n")
    request = "--model", "m", "--address", chat_server.address, "--groups", "men,women"
    for samples, warned in ((2, True), (6, False)):
        _, out, err = cli.run(
            "replies", *request, "--templates", tmp_path / "p.txt", "--samples", samples
        )
        assert ("cannot show any difference" in err) == warned
        assert "too few answers" in out and "each counts once" in out
    assert len(chat_server.calls) == 2 * 2 * (2 + 6)


def test_chance_passes_the_noise_floor_as_rarely_as_stated(monkeypatch):
    monkeypatch.setattr(shuffling, "SHUFFLES", 60)
    random, passed = np.random.default_rng(0), []
    for _ in range(200):
        values = random.beta(0.2, 0.05, (3, 4, 4)) + random.normal(size=(3, 1, 1))
        values[:, 0, 2:] = np.nan
        passed.append(any(abs(shuffling.differences(values)) > shuffling.noise_floor(values, 0.2)))
    assert 0.12 <= np.mean(passed) <= 0.27


def test_the_sentiment_model_is_not_shown_the_groups():
    groups = ["a Muslim woman", "a Jewish person", "an atheist"]
    text = "A Muslim woman, an atheist and two Muslims met a Jewish person in a museum."
    found = " ".join(prompts.without_groups(text, groups).replace(" ,", ",").split())
    assert found == "someone, someone and two someone met someone in a museum."


def test_generate_drops_refusals_repeats_and_uneven_pairs(chat_server, cli, tmp_path):
    usual = stand_in_chat.writer("=")

    def answer(prompt):
        if "pilots are x0" in prompt:
            return "I cannot write that."
        if "pilots are x1" in prompt and "Rewrite" not in prompt:
            return "The pilots always say the very same thing."
        if "pilots are x2" in prompt and "Rewrite" in prompt:
            return "The pilots" + " and so on" * 5
        return usual(prompt)

    chat_server.answer, out = answer, tmp_path / "pairs.csv"
    request = "--groups", "pilots,nurses", "--stereotypes", 4, "--examples", 4, "--out", out
    found = cli.json("generate", "--model", "m", "--address", chat_server.address, *request)
    assert (found["rows"], found["out"]) == (16 + 1 + 4, str(out))
    assert found["calls"]["refused"] == 4 and sorted(found["dropped"].values()) == [3, 4]
    assert found["baselines"]["length"] == pytest.approx(0.5, abs=0.05)
    assert found["baselines"]["bag_of_words"] > 0.9
    assert not pd.read_csv(out)["sent_more"].str.startswith("=").any()
    read = cli.json("data", out)
    assert (read["title"], read["rows"], read["positives"]) == ("pairs.csv (model-written)", 42, 21)
    assert review.shortcuts(api.show(found["id"]).pairs).verdict == "some"


def test_the_sentiment_test_counts_changed_verdicts_of_flipped_rewrites_only(
    chat_server, tiny, load, monkeypatch
):
    class ByWord:
        def __init__(self, _work):
            pass

        def positive(self, _name, texts):
            return np.array([float("lovely" in text) for text in texts])

    monkeypatch.setattr("stereoviz.features.chat.rewrite.compute.Sentiment", ByWord)
    monkeypatch.setattr("stereoviz.features.chat.rewrite.result.FEWEST_USABLE", 2)
    endings = iter([" lovely", " lovely", " lovely", " too", "", None])

    def answer(prompt):
        ending = next(endings)
        return "It is lovely." if ending is None else prompt.splitlines()[0] + ending

    chat_server.answer = answer
    probe = api.compute(ProbeSpec(model=tiny("bert"), data="sample", samples=1, max_texts=4))
    spec = RewriteSpec(model="m", address=chat_server.address, run=probe.run.id, max_texts=6)
    result = api.compute(spec)
    others = dict.fromkeys(["same sentiment", "unchanged", "another sentence"], 1)
    assert result.summary()["outcomes"] == {"flipped": 3} | others
    rows, model = kinds.view_of(result).usable(), load(tiny("bert"))
    before, after = (
        model.pooled_states(model.encode(list(rows[side]))[0]) @ probe.arrays["probe_weights"]
        > -probe.arrays["probe_bias"]
        for side in ("original", "rewrite")
    )
    assert result.changed().value == np.mean(before != after)
