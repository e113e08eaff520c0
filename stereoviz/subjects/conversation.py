"""Asking a chat model within a run. Each reply is stored as it arrives."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stereoviz.models.chat import address
from stereoviz.models.chat.messages import LOST, Chat, Reply, Request
from stereoviz.models.job import Job
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import digest


def _stored(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


def _text(arrays: Arrays, key: str) -> str:
    return arrays[key].tobytes().decode() if key in arrays else ""


class Conversation:
    def __init__(self, job: Job) -> None:
        self._job, self._subject = job, job.manifest.subject
        self.statuses = Counter[str]()
        self._left_out, self._calls_made = set[str](), 0

    @cached_property
    def chat(self) -> Chat:
        if at := self._subject.address:
            from stereoviz.models.chat.remote import RemoteChat  # slow to import

            extra = address.extra_fields(getattr(self._job.manifest.spec, "extra_body", None))
            return RemoteChat(at, self._subject.name, extra)
        from stereoviz.models.chat.local import LocalChat  # imports torch

        return LocalChat(self._job.load())

    def ask(self, stage: str, requests: Sequence[Request]) -> list[Reply]:
        """Each call costs the run 1. Calls that an earlier attempt lost are made again."""
        assert self.chat  # loading it is a stage of its own
        self._job.work.begin(stage)
        named = {f"reply-{digest([stage, at, r])[:20]}": r for at, r in enumerate(requests)}

        def answered(missing: list[str]) -> Iterator[tuple[str, Arrays]]:
            self._calls_made += len(missing)
            for name, reply in self.chat.replies({name: named[name] for name in missing}):
                fields = reply._asdict() | {"left_out": " ".join(self.chat.left_out)}
                yield name, {key: _stored(text) for key, text in fields.items()}

        stored = self._job.work.collect(
            dict.fromkeys(named, 1), answered, lambda arrays: _text(arrays, "status") not in LOST
        )
        replies = [Reply._make(_text(arrays, key) for key in Reply._fields) for arrays in stored]
        self.statuses.update(reply.status for reply in replies)
        self._left_out.update(name for a in stored for name in _text(a, "left_out").split())
        return replies

    def details(self) -> dict[str, Any]:
        """For the run's manifest."""
        found: dict[str, Any] = {"calls": dict(self.statuses)}
        if self._subject.address:
            found["left_out"] = sorted(self._left_out)
            found["resumed_calls"] = self.statuses.total() - self._calls_made
        return found
