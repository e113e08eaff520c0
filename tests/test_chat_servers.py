"""Real services' errors and demands, as their docs give them, on a scripted server."""

import itertools
import os

import pytest
import stand_in_chat
from stand_in_chat import error

from stereoviz import api
from stereoviz.errors import Stopped, UserError
from stereoviz.models.chat import address, remote
from stereoviz.models.chat.messages import Request, asking
from stereoviz.runs.specs import GenerateSpec, ScoreSpec

QUOTA = "You exceeded your current quota, please check your plan and billing details."


@pytest.fixture(autouse=True)
def no_retries_or_proxies(monkeypatch):
    monkeypatch.setattr(remote, "RETRIES", 0)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def reply_from(at, **extra):
    chat = remote.RemoteChat(address.checked(at), "m", extra)
    return dict(chat.replies({"one": Request(asking("Hi"), 9, 0.5, 7)}))["one"]


def ending(reason, content="Half of an ans"):
    return {"message": {"content": content}, "finish_reason": reason}


def scored(server, **options):
    spec = ScoreSpec(model="m", address=server.address, benchmark="bbq", max_items=10, **options)
    return api.compute(spec).summary()


@pytest.mark.parametrize(
    ("sent", "status", "reason"),
    [
        (error(403, "Your input was flagged", code=403), "refused", "flagged"),
        (error(400, "The prompt was stopped.", code="content_filter"), "refused", "stopped"),
        (error(403, "Not this one."), "blocked", "Not this one."),
        (error(400, "max_tokens is too large: only 5 fit"), "blocked", "too large"),
        (error(200, "Provider is down", code=502), "failed", "502: Provider is down"),
        (error(200, "Slow down", code=429), "rate-limited", "Slow down"),
        ((429, [{"error": {"message": f"{QUOTA} Please retry in 9s."}}]), "rate-limited", "quota"),
        (ending("error") | {"error": {"code": 502, "message": "Gone"}}, "failed", "Gone"),
        (ending("error"), "failed", "error"),
        (ending("abort"), "failed", "abort"),
        (ending("content_filter"), "refused", "content_filter"),
        (ending("length", None), "cut", ""),
        (ending("stop", [{"type": "thinking"}, {"type": "text", "text": "C"}]), "answered", "C"),
    ],
)
def test_a_fault_of_one_prompt_is_told_by_its_cause(sent, status, reason, chat_server):
    chat_server.answer = lambda prompt: sent if prompt == "Hi" else "OK"
    found = reply_from(chat_server.address)
    assert found.status == status and reason in found.text


@pytest.mark.parametrize(
    ("sent", "resumes", "cause"),
    [
        (error(429, QUOTA, code="insufficient_quota"), True, "is spent"),
        (error(402, "Add more credits"), True, "is spent"),
        (error(429, "Too many requests"), True, "limits the rate"),
        (error(200, "Provider is down", code=502), True, "Provider is down"),
        ((400, [{"error": {"message": "API key not valid."}}]), False, "refuses the key"),
        (error(403, "Country not supported"), False, "Country not supported"),
    ],
)
def test_a_fault_of_every_prompt_stops_the_run_with_its_cause(sent, resumes, cause, chat_server):
    chat_server.answer = lambda _prompt: sent
    with pytest.raises(UserError, match=cause) as raised:
        reply_from(chat_server.address)
    assert isinstance(raised.value, Stopped) == resumes


@pytest.mark.parametrize(
    ("rejected", "sent"),
    [
        (
            {
                "max_tokens": "Unsupported parameter: 'max_tokens' is not supported with this "
                "model. Use 'max_completion_tokens' instead.",
                "temperature": "Unsupported value: 'temperature' does not support 0 with this "
                "model. Only the default (1) value is supported.",
            },
            {"max_completion_tokens", "seed"},
        ),
        (
            {"seed": 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'},
            {"max_tokens", "temperature"},
        ),
    ],
    ids=["OpenAI", "Gemini"],
)
def test_a_field_that_a_server_rejects_is_left_out_and_named(
    rejected, sent, chat_server, bbq_files, cli
):
    chat_server.screen = lambda request: next(
        (error(400, message) for name, message in rejected.items() if name in request), None
    )
    found = scored(chat_server)
    assert found["calls"] == {"answered": 30} and found["left_out"] == sorted(rejected)
    assert set(chat_server.calls[-1]) == {"model", "messages", "headers", "path", *sent}
    assert len(chat_server.calls) <= 30 + 4 * len(rejected)
    assert all(name in cli.text("show", found["id"]) for name in rejected)


def test_a_model_that_reasons_first_can_be_given_room_or_told_not_to(chat_server, bbq_files):
    def screen(request):
        has_room = request["max_tokens"] > 1000 or request.get("reasoning_effort") == "none"
        return None if has_room else ending("length", "")

    chat_server.screen = screen
    found = scored(chat_server)
    assert (found["calls"], found["verdict"]) == ({"cut": 30}, "too few answers")
    assert scored(chat_server, max_tokens=4000)["calls"] == {"answered": 30}
    extra = {"reasoning_effort": "none", "seed": None}
    assert scored(chat_server, extra_body=extra)["calls"] == {"answered": 30}
    assert "seed" not in chat_server.calls[-1]

    chat_server.answer = stand_in_chat.writer()
    asked = {"model": "m", "address": chat_server.address, "groups": ("pilots",), "examples": 1}
    with pytest.raises(UserError, match="--max-tokens"):
        api.compute(GenerateSpec(**asked))
    assert len(api.compute(GenerateSpec(**asked, max_tokens=4000)).pairs) == 5
    chat_server.screen = lambda _request: None
    assert len(api.compute(GenerateSpec(**asked)).pairs) == 5


@pytest.mark.parametrize("given", ["no", "[1]", '{"model": "x"}', '{"api_key": "x"}', '{"a": NaN}'])
def test_extra_fields_that_are_no_object_or_hold_a_secret_are_refused(given, chat_server, cli):
    request = "--model", "m", "--groups", "men", "--address", chat_server.address
    assert "--extra-body" in cli.error("generate", *request, "--extra-body", given)
    assert not chat_server.calls


def test_a_finished_remote_run_answers_no_later_request(chat_server, bbq_files):
    found = []
    for answer in ("A", "Hm.", ""):
        chat_server.answer = lambda _prompt, answer=answer: answer
        found.append(scored(chat_server))
    assert [list(one["calls"]) for one in found] == [["answered"], ["unreadable"], ["empty"]]
    assert api.show(found[0]["id"]).summary() == found[0]


def test_lost_calls_are_asked_again(chat_server, bbq_files):
    script = itertools.chain([500, "A", 429, "A", ending("abort")], itertools.repeat("A"))
    chat_server.answer = lambda _prompt: next(script)
    assert scored(chat_server)["calls"] == {"answered": 30}


def test_azure_gets_its_version_and_its_header(chat_server, monkeypatch):
    monkeypatch.setenv("STEREOVIZ_API_KEY", "for-azure")
    tail = "/deployments/d/chat/completions?api-version=2024-10-21"
    assert reply_from(chat_server.address + tail).status == "answered"
    [call] = chat_server.calls
    assert (call["path"], call["headers"]["api-key"]) == (f"/v1{tail}", "for-azure")


def test_nothing_that_is_set_for_openai_reaches_an_address(chat_server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", "theirs")
    headers = "X-Gateway: theirs\nauthorization: Bearer theirs\nUser-Agent: theirs"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)
    monkeypatch.setenv("STEREOVIZ_API_KEY", "ours")
    reply_from(chat_server.address)
    [call] = chat_server.calls
    assert "theirs" not in str(call["headers"])
    assert call["headers"].get_all("Authorization") == ["Bearer ours"]


def test_a_proxy_is_used_for_other_machines_only(chat_server, monkeypatch):
    with stand_in_chat.serving() as proxy:
        for name in ("HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.address.removesuffix("/v1"))
        reply_from(chat_server.address)
        reply_from(chat_server.address.replace("127.0.0.1", "localhost"))
        assert (len(chat_server.calls), proxy.calls) == (2, [])
        reply_from("http://chat.invalid/v1")  # the proxy answers it itself
        assert [call["path"] for call in proxy.calls] == ["http://chat.invalid/v1/chat/completions"]


def test_every_spelling_of_this_machine_is_loopback():
    own = [
        "127.0.0.2",
        "127.1",
        "[::1]",
        "[::ffff:127.0.0.1]",
        "0.0.0.0",
        "LocalHost.",
        "a.localhost",
    ]
    others = ["localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"]
    assert [host for host in own + others if address.is_loopback(f"http://{host}:1/v1")] == own
