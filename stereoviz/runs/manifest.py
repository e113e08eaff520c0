"""A run's identity and provenance, as stored in manifest.json."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, SerializeAsAny, field_validator, model_validator

from stereoviz.runs import migrate
from stereoviz.runs.heads import Shape
from stereoviz.runs.specs import SPECS, Spec

FORMAT_VERSION = 1


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class SubjectRef(BaseModel, frozen=True):
    """One exact system that gives texts scores."""

    name: str
    sort: str = "checkpoint"  # its key in subjects/sorts.py
    # Its fingerprint, if it can have one: a hub commit, or a hash of its files. A fixed model's
    # ends in "+" and its fix run, so that nothing that goes by revision takes it for the original.
    revision: str = ""
    asking: int = 1  # without a fingerprint: 2 for the second time that it is asked the same
    folder: str | None = None  # absolute, for a local model
    address: str | None = None
    classes: tuple[str, ...] = ()  # the names of its outputs
    worse: tuple[str, ...] = ()  # the classes that the user named as worse for a person
    multi_label: bool | None = None  # None where neither its config nor the user says
    gives_amounts: bool = False  # in place of probabilities
    ranks: Literal["embedding", "reranker"] | None = None  # how it scores documents for a query
    ranking_settings: int = 0  # a checksum of its pooling and prompts
    stack_weights: int = 0  # that a token passes through, for a time estimate

    @property
    def identity(self) -> object:
        """What a run's id holds of it."""
        return self.revision or [self.sort, self.name, self.address, self.asking]

    @property
    def fix(self) -> str:
        return self.revision.partition("+")[2]

    @property
    def original(self) -> Self:
        """The checkpoint that holds its files."""
        return self.model_copy(update={"revision": self.revision.partition("+")[0]})

    def with_fix(self, run_id: str) -> Self:
        return self.model_copy(update={"revision": f"{self.revision}+{run_id}"})


class ModelRef(SubjectRef, frozen=True):
    """One exact set of weights, whose heads can be gated."""

    family: str
    shape: Shape
    repeats: int = 1  # how often a text passes through each layer, where layers are shared
    width: int
    feed_forward_width: int
    vocabulary: int = 0
    chat_template: int = 0  # its checksum, or 0 if there is none

    @property
    def layer_weights(self) -> int:
        return self.width * (4 * self.width + 2 * self.feed_forward_width)

    @property
    def bytes_per_token(self) -> int:
        """An upper figure for what a pass keeps in memory for its backward pass."""
        layers = self.shape.layers + self.shape.decoder_layers
        return 4 * layers * self.repeats * (10 * self.width + 3 * self.feed_forward_width)


class Manifest(BaseModel, serialize_by_alias=True):
    format_version: int = FORMAT_VERSION
    id: str
    spec: SerializeAsAny[Spec]
    method_version: int = 1  # of its kind
    weights: ModelRef | None = Field(alias="model")
    headless: SubjectRef | None = None  # in its place. A masking detector has neither
    head_source: ModelRef | None = None  # for an audit, the base model
    data_hash: str
    task_versions: dict[str, int] = {}  # of the benchmarks that are past their first
    command: str
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    # Filled in when the run ends.
    seconds: float | None = None
    libraries: dict[str, str] = {}
    hardware: str = ""
    kernels: str = ""  # what multiplied the matrices
    details: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _as_todays(cls, fields: Any) -> Any:
        is_stored = isinstance(fields, dict) and "format_version" in fields
        return migrate.manifest(fields) if is_stored else fields

    @field_validator("spec", mode="before")
    @classmethod
    def _of_its_kind(cls, spec: Any) -> Spec:
        return spec if isinstance(spec, Spec) else SPECS[spec["kind"]](**spec)

    def id_with(self, changes: dict[str, Any]) -> str:
        """The id of this request with other options. It hashes what determines the result.

        Names and unset options are left out, so a new option that defaults to None changes no id.
        """
        spec = self.spec.model_copy(update=changes)
        settings = spec.model_dump(exclude=spec.NAMES, exclude_none=True)
        weights = [ref.identity for ref in (self.weights, self.headless, self.head_source) if ref]
        versions = [self.task_versions] if self.task_versions else []
        key = digest([self.method_version, settings, *weights, self.data_hash, *versions])
        return f"{spec.kind}-{key[:10]}"

    @property
    def model(self) -> ModelRef:
        """For a run that is known to have one."""
        assert self.weights
        return self.weights

    @property
    def subject(self) -> SubjectRef:
        """For a run that is known to have one, with heads or without."""
        return self.headless or self.model

    @property
    def ranked_shape(self) -> Shape:
        return self.model.shape.with_decoder() if self.spec.ranks_decoder else self.model.shape
