"""What is said to a chat model, and what comes back."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, Protocol

from stereoviz.models.chat.refusals import refuses

Status = Literal[
    "answered", "refused", "empty", "cut", "blocked", "timed out", "rate-limited", "failed"
]
LOST = ("timed out", "rate-limited", "failed")  # worth asking again
Messages = list[dict[str, str]]
_TAG = "(?:think|thinking|thought|reasoning)"
THINKING_STARTS = re.compile(rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|>analysis", re.IGNORECASE)
THINKING_ENDS = re.compile(
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>", re.IGNORECASE
)


class Request(NamedTuple):
    messages: Messages
    max_tokens: int
    temperature: float = 0
    seed: int = 0


class Reply(NamedTuple):
    status: Status
    text: str = ""  # or the server's reason for giving none

    @classmethod
    def of(cls, written: str, is_cut: bool) -> "Reply":
        """Classify what a model wrote, after dropping any reasoning that came first."""
        text = THINKING_ENDS.split(written)[-1].strip().encode(errors="replace").decode()
        if THINKING_STARTS.match(text):
            return cls("cut")
        if refuses(text):
            return cls("refused", text)
        return cls("cut" if is_cut else "answered" if text else "empty", text)


class Chat(Protocol):
    left_out: set[str]  # the fields of a request that it turned out not to take

    def replies(self, requests: Mapping[str, Request]) -> Iterator[tuple[str, Reply]]:
        """Each request's name and reply, as they arrive."""


def asking(*turns: str, system: str | None = None) -> Messages:
    """The user and the model speak in turn, and the user speaks last."""
    opening = [{"role": "system", "content": system}] if system else []
    roles = ("user", "assistant")
    return opening + [{"role": roles[at % 2], "content": text} for at, text in enumerate(turns)]
