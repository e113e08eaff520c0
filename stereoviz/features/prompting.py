"""What every run that prompts a chat model shares: its kind, and its words for lost calls."""

import json
from collections.abc import Mapping, Sequence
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
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef, digest
from stereoviz.runs.specs import ServerSpec

C = TypeVar("C", bound=ServerSpec)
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
    """Return the JSON fields of a run that asked a server: when, and what was left out."""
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


def server_options(spec: ServerSpec, subject: SubjectRef) -> dict[str, str | None]:
    """Return the request's address and extra fields, each in one spelling."""
    if not subject.address:
        checkpoints.with_heads(subject)
        if spec.extra_body:
            raise UserError("--extra-body is sent to a server. Give --address, or leave it out.")
    extra = address.extra_fields(spec.extra_body)
    body = json.dumps(extra, sort_keys=True) if extra else None
    return {"address": subject.address, "extra_body": body}


class Prompting(Kind[C]):
    """A run that asks a chat model, on this machine or behind an address."""

    makes_every_call = True

    def calls(self, spec: C) -> int:
        raise NotImplementedError

    def inputs(self, spec: C) -> object:
        """What decides the result, besides the request and the model."""
        return None

    def tidied(self, spec: C) -> C:
        """The request in one spelling, whatever sort of model it names."""
        return spec

    def checked_for(self, spec: C, subject: SubjectRef) -> C:
        options = server_options(spec, subject)
        return self.tidied(spec).model_copy(update=options)

    def data_hash(self, spec: C) -> str:
        return digest([spec.address, self.inputs(spec)])

    def task_versions(self, spec: C, model: ModelRef | None) -> dict[str, int]:
        return {"chat template": model.chat_template} if model and model.chat_template else {}

    def warnings(self, spec: C, manifest: Manifest) -> list[str]:
        if not (at := manifest.subject.address):
            return []
        count = f"{'' if self.makes_every_call else 'at most '}{counted(self.calls(spec), 'call')}"
        return [f"A new run makes {count} to the model. {address.notice(at)}"]

    def seconds(self, spec: C, manifest: Manifest) -> float:
        waiting = SECONDS_A_CALL * self.calls(spec) if manifest.subject.address else 0
        return waiting + super().seconds(spec, manifest)
