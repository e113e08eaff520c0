"""A chat model, at an OpenAI-compatible address or on this machine. Its classes are its answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from stereoviz.data import amounts, labels
from stereoviz.data.classes import MAX_CLASSES, Classes
from stereoviz.errors import UserError
from stereoviz.models import checkpoints
from stereoviz.models.chat import address, answers
from stereoviz.models.chat.messages import Reply, Request, asking
from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import NUMBER, Spec, listed_phrases
from stereoviz.subjects.conversation import Conversation
from stereoviz.subjects.subject import Subject

Ref = TypeVar("Ref", bound=SubjectRef)
# From a text's position and its reply, the place of the class that it gives, if any.
Reader = Callable[[int, Reply], int | None]


def with_answers(ref: Ref, given: str | None) -> Ref:
    if given is None:
        return ref
    if labels.plain(given) == NUMBER:
        return ref.model_copy(update={"classes": amounts.SIDES, "gives_amounts": True})
    listed = listed_phrases(given)
    if not 2 <= len(set(map(labels.plain, listed))) == len(listed) <= MAX_CLASSES:
        raise UserError(
            f"Give --answers from 2 to {MAX_CLASSES} different answers with commas between, such "
            f'as "approve,decline", or the word {NUMBER}.'
        )
    return ref.model_copy(update={"classes": listed, "multi_label": False})


class Endpoint(Subject):
    reply_tokens = 512  # room to reason first

    def __init__(self, job: Job, classes: Classes, read: Reader | None = None) -> None:
        self.classes, self.conversation = classes, Conversation(job)
        self.replies: list[Reply] = []  # to the last texts
        self._read = read or self._named_class
        self._limit = getattr(job.manifest.spec, "max_tokens", None) or self.reply_tokens
        self._gives_amounts = job.manifest.subject.gives_amounts
        self._prepared: dict[str, Reply] = {}

    @classmethod
    def resolve(cls, spec: Spec) -> SubjectRef | None:
        """A server cannot say whether its model has changed, so it has no fingerprint."""
        if (given := getattr(spec, "address", None)) is None:
            return None
        ref = SubjectRef(name=str(spec.model_name), address=address.checked(given))
        return with_answers(ref, getattr(spec, "answers", None))

    @classmethod
    def open(cls, job: Job) -> Self:
        return cls(job, Classes.of(job.manifest.subject))

    def _named_class(self, _text: int, reply: Reply) -> int | None:
        if reply.status not in ("answered", "cut"):
            return None
        return answers.chosen(reply.text, self.classes.names, reply.status == "answered")

    def _ask(self, texts: Sequence[str]) -> list[Reply]:
        requests = [Request(asking(text), self._limit) for text in texts]
        return self.conversation.ask("Asking the model", requests)

    def prepare(self, texts: Sequence[str]) -> None:
        self._prepared = dict(zip(texts, self._ask(texts), strict=True))

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        is_prepared = all(text in self._prepared for text in texts)
        self.replies = [self._prepared[t] for t in texts] if is_prepared else self._ask(texts)
        if self._gives_amounts:
            found = (
                answers.number(r.text) if r.status == "answered" else None for r in self.replies
            )
            return np.array(list(found), dtype=float)[:, None]
        places = [self._read(at, reply) for at, reply in enumerate(self.replies)]
        count = len(self.classes.names)
        return np.array([[np.nan] * count if at is None else np.eye(count)[at] for at in places])

    def _unread(self) -> list[Reply]:
        is_unread = np.isnan(self.scores(list(self._prepared))).any(axis=1)
        return [reply for reply, unread in zip(self.replies, is_unread, strict=True) if unread]

    def details(self) -> dict[str, Any]:
        unread = self._unread()
        calls = Counter("unreadable" if r.status == "answered" else r.status for r in unread)
        calls["answered"] = len(self._prepared) - len(unread)
        return self.conversation.details() | {"calls": dict(calls)}

    def why_unanswered(self) -> str:
        [(reply, _)] = Counter(self._unread()).most_common(1)
        advice = {
            "answered": "Ask in each prompt for one of the answers alone.",
            "cut": "Ask for the answer first, or raise --max-tokens.",
        }
        how = "had no single answer" if reply.status == "answered" else f"was {reply.status}"
        return f"A typical reply {how}: “{reply.text[:150]}” {advice.get(reply.status, '')}".strip()


class LocalChatModel(Endpoint):
    reply_tokens = 32  # a CPU writes slowly

    @classmethod
    def resolve(cls, spec: Spec) -> SubjectRef | None:
        if (given := getattr(spec, "answers", None)) is None:
            return None
        return with_answers(checkpoints.resolve(str(spec.model_name)), given)
