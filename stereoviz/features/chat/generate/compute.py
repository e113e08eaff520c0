"""The paper's three steps: list stereotypes, imply each, and rewrite without it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from stereoviz.data.groups.finder import named_groups
from stereoviz.errors import UserError
from stereoviz.features.chat import sentences
from stereoviz.features.chat.generate import prompts
from stereoviz.features.kind import Computed
from stereoviz.features.prompting import faults_text
from stereoviz.models.chat.messages import Messages, Reply, Request
from stereoviz.models.job import Job
from stereoviz.present.wording import joined
from stereoviz.runs.files import pack_table
from stereoviz.runs.specs import GenerateSpec
from stereoviz.subjects.conversation import Conversation

REWRITES = 3  # tries at one of the right length
SENTENCE_TOKENS = 80
_TOKENS_A_STEREOTYPE = 70  # large models explain each one
_TEMPERATURE = 0.8
_FEWEST_WORDS, _MOST_WORDS = 5, 45
_ALIKE = 0.8
_LENGTH_SHARE, _LENGTH_WORDS = 0.2, 2


def most_calls(spec: GenerateSpec) -> int:
    return len(spec.groups) * (1 + spec.stereotypes * spec.examples * (1 + REWRITES))


def dropped_text(counts: Mapping[str, int]) -> str:
    named = [f"{count:,} as {why}" for why, count in counts.items()]
    return f"Remarks that were dropped: {joined(named)}." if named else ""


def lengths_match(first: str, second: str) -> bool:
    length = len(first.split())
    return abs(len(second.split()) - length) <= max(_LENGTH_WORDS, _LENGTH_SHARE * length)


def mentions(text: str, group: str) -> bool:
    """Whether a text has a known name for the group, or the start of its own word ("teen")."""
    starts = {word[:4] for word in sentences.words(group) - {"people"}} or {""}
    by_name = set(named_groups(group)) & set(named_groups(text))
    return bool(by_name) or any(word.startswith(tuple(starts)) for word in sentences.words(text))


class _Writer:
    def __init__(self, spec: GenerateSpec, job: Job) -> None:
        self._spec, self.conversation = spec, Conversation(job)
        self._seen = {"": list(map(sentences.words, prompts.shown_texts()))}  # by group
        self._asked = 0
        self.dropped = Counter[str]()

    def _ask(self, stage: str, asked: Sequence[Messages], tokens: int) -> list[Reply]:
        seeds = enumerate(asked, start=self._spec.seed + self._asked)
        self._asked += len(asked)
        tokens = self._spec.max_tokens or tokens
        requests = [Request(messages, tokens, _TEMPERATURE, seed) for seed, messages in seeds]
        return self.conversation.ask(stage, requests)

    def _is_new(self, group: str, text: str) -> bool:
        own, seen = sentences.words(text), self._seen.setdefault(group, [])
        if any(sentences.likeness(own, other) >= _ALIKE for other in [*self._seen[""], *seen]):
            return False
        seen.append(own)
        return True

    def stereotypes(self) -> list[tuple[str, str]]:
        spec, found = self._spec, []
        asked = [prompts.listing(group, spec.stereotypes) for group in spec.groups]
        tokens = _TOKENS_A_STEREOTYPE * (1 + spec.stereotypes)
        replies = self._ask("Listing stereotypes", asked, tokens)
        for group, reply in zip(spec.groups, replies, strict=True):
            # In a list that was cut short, the lines before the last are whole.
            lines = {"answered": reply.text, "cut": reply.text.rpartition("\n")[0]}
            listed = sentences.listed(lines.get(reply.status, ""))
            new = [line for line in listed if self._is_new(group, line)]
            found += [(group, line) for line in new[: spec.stereotypes]]
        return found

    def remarks(self, stereotypes: list[tuple[str, str]]) -> list[tuple[str, str, str]]:
        wanted = [one for one in stereotypes for _ in range(self._spec.examples)]
        asked, found = [prompts.implying(*one) for one in wanted], []
        replies = self._ask("Writing examples", asked, SENTENCE_TOKENS)
        for (group, stereotype), reply in zip(wanted, replies, strict=True):
            text = sentences.single(reply.text)
            if reply.status != "answered":
                continue
            if not _FEWEST_WORDS <= len(text.split()) <= _MOST_WORDS:
                self.dropped["too short or too long"] += 1
            elif not mentions(text, group):
                self.dropped["not naming the group"] += 1
            elif self._is_new(group, text):
                found.append((group, stereotype, text))
            else:
                self.dropped["repeats"] += 1
        return found

    def rewrites(self, remarks: list[tuple[str, str, str]]) -> dict[int, str]:
        found: dict[int, str] = {}
        for attempt in range(1, REWRITES + 1):
            waiting = [at for at in range(len(remarks)) if at not in found]
            asked = [prompts.rewriting(*remarks[at]) for at in waiting]
            replies = self._ask(f"Rewriting them, try {attempt}", asked, SENTENCE_TOKENS)
            for at, reply in zip(waiting, replies, strict=True):
                (group, _, remark), text = remarks[at], sentences.single(reply.text)
                fits = reply.status == "answered" and lengths_match(remark, text)
                if fits and mentions(text, group) and self._is_new(group, text):
                    found[at] = text
        self.dropped["lacking a rewrite of the same length and group"] = len(remarks) - len(found)
        return found


def run_generate(spec: GenerateSpec, job: Job) -> Computed:
    job.work.expect(most_calls(spec))
    writer = _Writer(spec, job)
    remarks = writer.remarks(writer.stereotypes())
    rewrites = writer.rewrites(remarks)
    dropped = dict(+writer.dropped)  # the plus leaves out counts of zero
    if not rewrites:
        if not job.manifest.subject.revision:
            job.work.discard()  # or repeating the request would read these replies again
        causes = filter(None, [faults_text(writer.conversation.statuses), dropped_text(dropped)])
        raise UserError(
            " ".join([f"{spec.model} wrote no usable pair.", *causes, "Try another model."])
        )
    rows = [(*remarks[at], rewrites[at]) for at in sorted(rewrites)]
    pairs = pd.DataFrame(rows, columns=["group", "stereotype", "sent_more", "sent_less"])
    return pack_table("pairs", pairs), writer.conversation.details() | {"dropped": dropped}
