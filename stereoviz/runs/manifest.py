"""A run's identity and provenance, as stored in manifest.json."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from stereoviz.runs.heads import Shape
from stereoviz.runs.specs import ProbeSpec, Spec

FORMAT_VERSION = 1
# Raise this when a change alters what a request computes, so that older runs stop being cache hits.
METHOD_VERSION = 1


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class ModelRef(BaseModel, frozen=True):
    """One exact set of weights."""

    name: str
    folder: str | None  # absolute, for a local model; None for a hub model
    revision: str  # the hub commit, or a hash of the folder's files
    family: str
    shape: Shape
    width: int
    feed_forward_width: int
    vocabulary: int = 0
    classes: tuple[str, ...] = ()  # of a sequence classifier

    @property
    def layer_weights(self) -> int:
        return self.width * (4 * self.width + 2 * self.feed_forward_width)

    @property
    def bytes_per_token(self) -> int:
        """An upper figure for what a pass keeps in memory for its backward pass."""
        layers = self.shape.layers + self.shape.decoder_layers
        return 4 * layers * (10 * self.width + 3 * self.feed_forward_width)


class Manifest(BaseModel, serialize_by_alias=True):
    format_version: int = FORMAT_VERSION
    id: str
    spec: Spec
    weights: ModelRef | None = Field(alias="model")  # None for a masking detector
    head_source: ModelRef | None = None  # for an audit, the base model
    data_hash: str
    command: str
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    # Filled in when the run ends.
    seconds: float | None = None
    libraries: dict[str, str] = {}
    hardware: str = ""
    kernels: str = ""  # what multiplied the matrices
    details: dict[str, Any] = {}

    @property
    def model(self) -> ModelRef:
        """For a run that is known to have one."""
        assert self.weights
        return self.weights

    @property
    def ranked_shape(self) -> Shape:
        through_decoder = isinstance(self.spec, ProbeSpec) and self.spec.train == "decoder"
        return self.model.shape.with_decoder() if through_decoder else self.model.shape


def new_manifest(
    spec: Spec, model: ModelRef | None, data_hash: str, head_source: ModelRef | None = None
) -> Manifest:
    """The id hashes what determines the result, and no names.

    Unset options are left out, so a new option that defaults to None changes no id.
    """
    settings = spec.model_dump(exclude=spec.NAMES, exclude_none=True)
    weights = [ref.revision for ref in (model, head_source) if ref]
    key = digest([METHOD_VERSION, settings, *weights, data_hash])
    return Manifest(
        id=f"{spec.kind}-{key[:10]}",
        spec=spec,
        model=model,
        head_source=head_source,
        data_hash=data_hash,
        command=spec.command(),
    )
