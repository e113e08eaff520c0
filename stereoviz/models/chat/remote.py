"""A chat model behind an OpenAI-compatible address."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, cast

import openai

from stereoviz.errors import Stopped, UserError
from stereoviz.models.chat.address import KEY_VARIABLE
from stereoviz.models.chat.messages import Reply, Request

TIMEOUT_SECONDS, RETRIES = 120.0, 2
_AT_ONCE = 4
# So many lost calls in a row mean that the server is down, and not that it dropped a few.
MOST_LOST = 8
_LOST = ("timed out", "rate-limited", "failed")
_QUOTED_CHARACTERS = 300


class RemoteChat:
    def __init__(self, address: str, model: str) -> None:
        self._address, self._model = address, model
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self._cause = ""
        unwanted: dict[str, Any] = dict.fromkeys(
            ["OpenAI-Organization", "OpenAI-Project"], openai.omit
        )
        self._client = openai.OpenAI(
            base_url=address,
            api_key=self._key or "none",
            timeout=TIMEOUT_SECONDS,
            max_retries=RETRIES,
            default_headers=unwanted,
            # The texts go where the user said, and nowhere else.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def replies(self, requests: Mapping[str, Request]) -> Iterator[tuple[str, Reply]]:
        """A lost call is given out only once another succeeds, so that resuming asks it again."""
        lost: list[tuple[str, Reply]] = []
        for name, reply in self._arriving(requests):
            if reply.status not in _LOST:
                yield from [(name, reply), *lost]
                lost = []
            elif len(lost := [*lost, (name, reply)]) >= min(MOST_LOST, max(2, len(requests))):
                raise Stopped(
                    f"{len(lost)} calls in a row to {self._address} were lost: {self._cause} "
                    "The replies so far are kept. Check the server, and repeat the request."
                )
        yield from lost

    def _arriving(self, requests: Mapping[str, Request]) -> Iterator[tuple[str, Reply]]:
        waiting, pool = iter(requests), ThreadPoolExecutor(_AT_ONCE)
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

    def _call(self, request: Request) -> Reply:
        try:
            found = self._client.chat.completions.create(
                model=self._model,
                messages=cast(Any, request.messages),
                max_tokens=request.max_tokens,
                temperature=request.temperature,
                seed=request.seed,
            )
            choice = found.choices[0]
            refusal, written = choice.message.refusal, choice.message.content
            if refusal or choice.finish_reason == "content_filter":
                return Reply("refused", self._without_key(refusal or ""))
            return Reply.of(self._without_key(written or ""), choice.finish_reason == "length")
        except openai.APITimeoutError:
            self._cause = f"it did not answer in {TIMEOUT_SECONDS:g} seconds."
            return Reply("timed out")
        except openai.APIConnectionError:
            self._cause = "it cannot be reached."
        except openai.APIStatusError as error:
            return self._declined(error)
        except (AttributeError, TypeError, IndexError, ValueError):
            self._cause = "what it sends is no chat completion. The address usually ends in /v1."
        return Reply("failed")

    def _declined(self, error: openai.APIStatusError) -> Reply:
        status = error.status_code
        if error.code == "content_filter":
            return Reply("refused")
        if status in (401, 403):  # such a message may quote a part of the key
            raise UserError(f"{self._address} refuses the key. Set {KEY_VARIABLE} to a valid one.")
        said = self._without_key(f"{status} {error.response.text}")[:_QUOTED_CHARACTERS]
        if status == 404 or status < 400:
            raise UserError(
                f"{self._address} does not serve {self._model} ({said}). Check the model's name, "
                "and the address, which usually ends in /v1."
            )
        self._cause = "it limits the rate of calls." if status == 429 else f"it says “{said}”."
        return Reply("rate-limited" if status == 429 else "failed")

    def _without_key(self, text: str) -> str:
        # Local servers are given keys such as "x" or "ollama", which are no secret.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text
