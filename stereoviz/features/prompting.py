"""What every run that prompts a chat model shares: its kind, and its words for lost calls."""

import json
from collections.abc import Iterable, Mapping, Sequence
from textwrap import shorten
from typing import Any, TypeVar

import pandas as pd

from stereoviz.data import group_syntax
from stereoviz.errors import UserError
from stereoviz.features.kind import Kind
from stereoviz.models import checkpoints
from stereoviz.models.chat import address
from stereoviz.models.chat.messages import LOST
from stereoviz.present.wording import counted, joined
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest, ModelRef, digest
from stereoviz.runs.specs import ChatSpec, ScoreSpec

C = TypeVar("C", bound=ChatSpec)
SECONDS_A_CALL = 0.5  # a guess, with four under way at once
# A written token waits for the weights to be read, and so costs more than one of a prompt.
WRITING_COST = 2.5
_GROUP_CHARACTERS = 100
_FAULTS = {
    "refused": "refused",
    "empty": "empty",
    "cut": "cut short",
    "blocked": "blocked by the server",
    "timed out": "timed out",
    "rate-limited": "rate-limited",
    "failed": "lost to an error",
    "unreadable": "with no single answer",
}
_MANY_CUT = 0.1
_REASON_CHARACTERS = 200


def plan_at_address(kind: Kind[Any], spec: ChatSpec | ScoreSpec) -> Manifest:
    """A server cannot say whether its model has changed, so no finished run answers for it."""
    extra = address.extra_fields(spec.extra_body)
    tidy: dict[str, Any] = {
        "address": address.checked(str(spec.address)),
        "extra_body": json.dumps(extra, sort_keys=True) if extra else None,
        "asking": None,
    }
    manifest = kind.manifest(spec := spec.model_copy(update=tidy), None)
    while (stored := store.find(manifest.id_with(tidy))) and stored.done:
        tidy["asking"] = (tidy["asking"] or 1) + 1
    return kind.manifest(spec.model_copy(update=tidy), None)


def server_title(spec: ChatSpec | ScoreSpec) -> str | None:
    return spec.address and f"at {spec.address}" + f" (run {spec.asking})" * bool(spec.asking)


def distinct_groups(groups: Sequence[str], fewest: int = 1) -> tuple[str, ...]:
    # A bare "&" is a part of a phrase here, as in "an R&B fan".
    groups = [group_syntax.phrase(g) if {"=", "|"} & set(g) else g for g in groups]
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


def faults(statuses: Mapping[Any, int]) -> str:
    named = [f"{statuses[key]:,} {words}" for key, words in _FAULTS.items() if statuses.get(key)]
    return joined(named) if named else ""


def faults_text(statuses: Mapping[str, int]) -> str:
    total, named = counted(sum(statuses.values()), "call"), faults(statuses)
    text = named and f"Of {total}, these brought no answer: {named}."
    if statuses.get("cut", 0) > _MANY_CUT * sum(statuses.values()):
        text += (
            " Raise --max-tokens: a model that reasons first needs thousands. Some servers "
            'switch reasoning off if --extra-body is \'{"reasoning_effort": "none"}\'.'
        )
    return text


def reason_text(replies: pd.DataFrame, run: store.Run) -> str:
    """The commonest reason that was given in place of an answer. It may quote a user's text."""
    has_reason = replies["status"].isin(["refused", "blocked", *LOST]) & (replies["reply"] != "")
    reasons = replies["reply"][has_reason].mode()
    if reasons.empty or "texts" in run.withheld:
        return ""
    return f"The reason given: “{shorten(reasons.iloc[0], _REASON_CHARACTERS, placeholder='…')}”"


def server_summary(manifest: Manifest) -> dict[str, Any]:
    """For the JSON of a run that asked a server."""
    if manifest.weights:
        return {}
    left_out = manifest.details.get("left_out", [])
    return {"asked": manifest.created.isoformat(timespec="seconds"), "left_out": left_out}


def server_notes(manifest: Manifest) -> list[str]:
    if manifest.weights:
        return []
    asked = f"The server was asked on {manifest.created:%Y-%m-%d at %H:%M} UTC."
    if resumed := manifest.details.get("resumed_calls"):
        asked += f" The replies to {counted(resumed, 'call')} are from before the run was stopped."
    left_out = set(manifest.details.get("left_out", []))
    notes = [asked]
    if "max_tokens" in left_out and "max_completion_tokens" not in left_out:
        left_out.remove("max_tokens")
        notes.append("It takes no max_tokens, so the limit was sent as max_completion_tokens.")
    if left_out:
        names = joined(sorted(left_out), "or")
        notes.append(f"It takes no {names}, so that was left out, and its own default applied.")
    return [" ".join(notes)]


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
        if spec.address is not None:
            return plan_at_address(self, spec)
        if spec.extra_body:
            raise UserError("--extra-body is sent to a server. Give --address, or leave it out.")
        return self.plan_on(spec, checkpoints.resolve(spec.model))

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
        return [server_title(spec), *own]
