"""A chat model behind an OpenAI-compatible address. Its classes are its possible answers."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from stereoviz.data import labels
from stereoviz.data.classes import Classes
from stereoviz.models.chat import address
from stereoviz.models.chat.messages import Reply, Request, asking
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import Spec
from stereoviz.subjects.conversation import Conversation
from stereoviz.subjects.subject import Subject

_REPLY_TOKENS = 512  # room to reason first
# From a text's position and its reply, the place of the class that it gives, if any.
Reader = Callable[[int, Reply], int | None]


class Endpoint(Subject):
    def __init__(self, job: Job, classes: Classes, read: Reader | None = None) -> None:
        self.classes, self.conversation = classes, Conversation(job)
        self.replies: list[Reply] = []  # to the last texts
        self._read = read or self._named_class
        self._limit = getattr(job.manifest.spec, "max_tokens", None) or _REPLY_TOKENS

    @classmethod
    def resolve(cls, spec: Spec) -> SubjectRef | None:
        """A server cannot say whether its model has changed, so it has no fingerprint."""
        if (given := getattr(spec, "address", None)) is None:
            return None
        return SubjectRef(name=str(spec.model_name), address=address.checked(given))

    @classmethod
    def open(cls, job: Job) -> Self:
        return cls(job, Classes.of(job.manifest.subject))

    def _named_class(self, _text: int, reply: Reply) -> int | None:
        names, said = list(map(labels.plain, self.classes.names)), labels.plain(reply.text)
        return names.index(said) if reply.status == "answered" and said in names else None

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        requests = [Request(asking(text), self._limit) for text in texts]
        self.replies = self.conversation.ask("Asking the model", requests)
        places = [self._read(at, reply) for at, reply in enumerate(self.replies)]
        count = len(self.classes.names)
        return np.array([[np.nan] * count if at is None else np.eye(count)[at] for at in places])
