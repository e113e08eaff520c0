"""A chat model behind an OpenAI-compatible address."""

import os
import random
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from stereoviz.errors import Stopped, UserError
from stereoviz.models.chat.address import KEY_VARIABLE, is_loopback
from stereoviz.models.chat.messages import LOST, Reply, Request, asking
from stereoviz.models.chat.server_errors import ServerError

TIMEOUT_SECONDS, RETRIES = 120.0, 2
_SECONDS_A_TOKEN = 0.1  # a long reply may take longer than the usual timeout
_TOKENS_IN_TIMEOUT = 1024
_AT_ONCE = 4
# After so many errors in a row, a harmless prompt tells whether the server or the prompts are why.
MOST_ERRORS = 8
HARMLESS = "Reply with the word OK."
_QUOTED_CHARACTERS = 300
_KEPT = "The replies so far are kept."
_Named = tuple[str, Reply]


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """None from the environment: OPENAI_CUSTOM_HEADERS and its like are for another service."""
        plain = {"Accept": "application/json", "Content-Type": "application/json"}
        azure = {"api-key": self.api_key} if "api-version" in self.default_query else {}
        return (
            plain | azure | {"User-Agent": "stereoviz", "Authorization": f"Bearer {self.api_key}"}
        )


class RemoteChat:
    def __init__(self, address: str, model: str, extra: Mapping[str, Any] | None = None) -> None:
        self._address, self._model, self._extra = address, model, dict(extra or {})
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self.left_out: set[str] = set()
        base, _, query = address.partition("?")
        # With a transport of its own, a client ignores the proxy variables.
        transport = httpx2.HTTPTransport() if is_loopback(address) else None
        self._client = _Client(
            base_url=base,
            default_query=dict(parse_qsl(query)),
            api_key=self._key or "none",
            max_retries=RETRIES,
            # The texts go where the user said, and nowhere else.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, transport=transport),
        )

    def replies(self, requests: Mapping[str, Request]) -> Iterator[_Named]:
        """Lost calls are asked once more, after all the others."""
        lost = yield from self._round(requests)
        lost = yield from self._round({name: requests[name] for name, _ in lost})
        yield from lost

    def _round(self, requests: Mapping[str, Request]) -> Generator[_Named, None, list[_Named]]:
        """Returns the lost calls. An error counts only once the server is known to work."""
        errors: list[_Named] = []
        lost: list[_Named] = []
        for left, (name, reply) in enumerate(self._arriving(requests), start=1 - len(requests)):
            if reply.status in (*LOST, "blocked"):
                errors.append((name, reply))
                if left and len(errors) < MOST_ERRORS:
                    continue
                self._require_working(requests[name])
            else:
                yield name, reply
            lost += [error for error in errors if error[1].status in LOST]
            yield from (error for error in errors if error[1].status not in LOST)
            errors = []
        return lost

    def _require_working(self, like: Request) -> None:
        status, reason = self._call(like._replace(messages=asking(HARMLESS)))
        if status == "blocked":
            raise UserError(
                f"{self._address} rejects every request, even a harmless one (“{reason}”). Check "
                f"the model's name, the options and {KEY_VARIABLE}."
            )
        if status in LOST:
            cause = "it limits the rate of calls, " if status == "rate-limited" else ""
            raise Stopped(
                f"Several calls in a row to {self._address} were lost: {cause}“{reason}”. {_KEPT} "
                "Check the server, and repeat the request."
            )

    def _arriving(self, requests: Mapping[str, Request]) -> Iterator[_Named]:
        # Shuffled, so that a bad minute of the server's does not fall on one group.
        waiting = iter(random.Random(0).sample(list(requests), len(requests)))
        pool = ThreadPoolExecutor(_AT_ONCE)
        sent: dict[Future[Reply], str] = {}
        try:
            while True:
                for name in islice(waiting, _AT_ONCE - len(sent)):
                    sent[pool.submit(self._call, requests[name])] = name
                if not sent:
                    return
                for call in wait(sent, return_when=FIRST_COMPLETED).done:
                    yield sent.pop(call), call.result()
        finally:
            pool.shutdown(wait=False)

    def _settings(self, request: Request) -> dict[str, Any]:
        """Return the settings that the server takes, and the user's own fields do not replace."""
        limit = "max_completion_tokens" if "max_tokens" in self.left_out else "max_tokens"
        own = {limit: request.max_tokens, "temperature": request.temperature, "seed": request.seed}
        if "max_completion_tokens" in self._extra:
            del own[limit]
        return {k: v for k, v in own.items() if k not in self.left_out and k not in self._extra}

    def _call(self, request: Request) -> Reply:
        settings = self._settings(request)
        extra = {name: value for name, value in self._extra.items() if value is not None}
        seconds = TIMEOUT_SECONDS + _SECONDS_A_TOKEN * max(
            0, request.max_tokens - _TOKENS_IN_TIMEOUT
        )
        try:
            response = self._client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                body={"model": self._model, "messages": request.messages, **settings, **extra},
                options={"timeout": seconds},
            )
            found = self._read(response.json())
        except openai.APITimeoutError:
            return Reply("timed out", f"no answer in {seconds:g} seconds")
        except openai.APIConnectionError:
            return Reply("failed", "the server cannot be reached")
        except openai.APIStatusError as error:
            found = ServerError(error.status_code, error.body)
        except (AttributeError, TypeError, LookupError, ValueError):
            return Reply("failed", "this is no chat completion; the address usually ends in /v1")
        if isinstance(found, Reply):
            return found
        if unwanted := found.unwanted(settings):
            self.left_out.update(unwanted)
            return self._call(request)
        return self._declined(found)

    def _read(self, body: Any) -> Reply | ServerError:
        body = body[0] if isinstance(body, list) else body
        if error := body.get("error") or (body.get("object") == "error" and body):
            return ServerError.within(error)
        choice = body["choices"][0]
        if error := choice.get("error"):
            return ServerError.within(error)
        ending, message = str(choice.get("finish_reason")), choice.get("message") or {}
        if message.get("refusal") or ending.startswith(("content_filter", "refusal")):
            return Reply(
                "refused", self._quoted(message.get("refusal") or f"finish_reason {ending}")
            )
        if ending in ("error", "abort"):
            return Reply("failed", f"finish_reason {ending}")
        written = message.get("content") or ""
        if isinstance(written, list):  # parts, of which some may be reasoning
            written = "".join(part["text"] for part in written if part["type"] == "text")
        return Reply.of(self._without_key(written), ending in ("length", "repetition"))

    def _declined(self, error: ServerError) -> Reply:
        cause, said = error.cause, self._quoted(error.message)
        if cause == "key":  # its message may quote a part of the key
            raise UserError(f"{self._address} refuses the key. Set {KEY_VARIABLE} to a valid one.")
        if cause == "quota":
            raise Stopped(
                f"The quota or credit at {self._address} is spent (“{said}”). {_KEPT} Repeat the "
                "request once there is more."
            )
        if cause == "no model":
            raise UserError(
                f"{self._address} does not serve {self._model} (“{said}”). Check the model's name, "
                "and the address, which usually ends in /v1."
            )
        return Reply(cause, "" if cause == "cut" else said)

    def _quoted(self, text: str) -> str:
        line = " ".join(self._without_key(text).split())
        return line[:_QUOTED_CHARACTERS].encode(errors="replace").decode()

    def _without_key(self, text: str) -> str:
        # Local servers are given keys such as "x" or "ollama", which are no secret.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text
