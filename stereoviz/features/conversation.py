"""Asking a chat model within a run. Each reply is stored as it arrives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from stereoviz.errors import UserError
from stereoviz.features.kind import Job, Kind
from stereoviz.models import checkpoints
from stereoviz.models.chat import address
from stereoviz.models.chat.messages import Chat, Reply, Request
from stereoviz.present.wording import counted, joined
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest, ModelRef, digest
from stereoviz.runs.specs import ChatSpec

C = TypeVar("C", bound=ChatSpec)
SECONDS_A_CALL = 0.5  # a guess, with four under way at once
# A written token waits for the weights to be read, and so costs more than one of a prompt.
WRITING_COST = 2.5
_GROUP_CHARACTERS = 100
_FAULTS = {
    "refused": "refused",
    "empty": "empty",
    "cut": "cut short",
    "timed out": "timed out",
    "rate-limited": "rate-limited",
    "failed": "lost to an error",
    "unreadable": "gave no single answer",
}


class Conversation:
    def __init__(self, job: Job, at: str | None) -> None:
        self._job, self._address = job, at
        self.statuses = Counter[str]()

    @cached_property
    def chat(self) -> Chat:
        if self._address:
            from stereoviz.models.chat.remote import RemoteChat  # slow to import

            return RemoteChat(self._address, str(self._job.manifest.spec.model_name))
        from stereoviz.models.chat.local import LocalChat  # imports torch

        return LocalChat(self._job.load())

    def ask(self, stage: str, requests: Sequence[Request]) -> list[Reply]:
        """Each call costs the run 1."""
        assert self.chat  # loading it is a stage of its own
        self._job.work.begin(stage)
        named = {f"reply-{digest([stage, at, r])[:20]}": r for at, r in enumerate(requests)}

        def answered(missing: list[str]) -> Iterator[tuple[str, Arrays]]:
            for name, reply in self.chat.replies({name: named[name] for name in missing}):
                fields = reply._asdict().items()
                yield name, {key: np.frombuffer(text.encode(), np.uint8) for key, text in fields}

        stored = self._job.work.collect(dict.fromkeys(named, 1), answered)
        replies = [Reply._make(a[key].tobytes().decode() for key in Reply._fields) for a in stored]
        self.statuses.update(reply.status for reply in replies)
        return replies


def distinct_groups(groups: Sequence[str], fewest: int = 1) -> tuple[str, ...]:
    first = {group.strip().casefold(): group.strip() for group in reversed(groups)}
    found = tuple(first[key] for key in dict.fromkeys(g.strip().casefold() for g in groups) if key)
    if len(found) < fewest:
        raise UserError(f"--groups needs at least {counted(fewest, 'different group')}.")
    if max(map(len, found)) > _GROUP_CHARACTERS:
        raise UserError(f"A group in --groups may have at most {_GROUP_CHARACTERS} characters.")
    return found


def calls_text(calls: int, at: str | None, at_most: bool = False) -> list[str]:
    """What a user should know before the first call."""
    count = f"{'at most ' if at_most else ''}{counted(calls, 'call')}"
    return [f"A new run makes {count} to the model. {address.notice(at)}"] if at else []


def faults_text(statuses: Mapping[str, int]) -> str:
    named = [f"{statuses[key]:,} {words}" for key, words in _FAULTS.items() if statuses.get(key)]
    total = counted(sum(statuses.values()), "call")
    return f"Of {total}, these brought no answer: {joined(named)}." if named else ""


class ChatKind(Kind[C]):
    """A run that asks a chat model. One behind an address has no weights to pin."""

    makes_every_call = True

    def calls(self, spec: C) -> int:
        raise NotImplementedError

    def inputs(self, spec: C) -> object:
        """What decides the result, besides the request and the model."""
        return None

    def tidied(self, spec: C) -> C:
        """As `checked`, for both kinds of model."""
        return spec

    def plan(self, spec: C) -> Manifest:
        spec = self.tidied(spec)
        if spec.address is None:
            return self.plan_on(spec, checkpoints.resolve(spec.model))
        at = address.checked(spec.address)
        return self.manifest(spec.model_copy(update={"address": at}), None)

    def data_hash(self, spec: C) -> str:
        return digest([spec.address and spec.model, self.inputs(spec)])

    def task_versions(self, spec: C, model: ModelRef | None) -> dict[str, int]:
        return {"chat template": model.chat_template} if model and model.chat_template else {}

    def warnings(self, spec: C) -> list[str]:
        return calls_text(self.calls(spec), spec.address, not self.makes_every_call)

    def seconds(self, spec: C, manifest: Manifest) -> float:
        waiting = SECONDS_A_CALL * self.calls(spec) if spec.address else 0
        return waiting + super().seconds(spec, manifest)

    def titled(self, spec: C, *own: object) -> Iterable[object]:
        return [spec.address and f"at {spec.address}", *own]
