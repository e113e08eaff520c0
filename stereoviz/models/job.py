"""What a run's computation is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stereoviz.runs.manifest import Manifest
from stereoviz.runs.store import Run
from stereoviz.runs.workspace import Watcher, Workspace

if TYPE_CHECKING:
    from stereoviz.models.gated import GatedModel


@dataclass(frozen=True)
class Job:
    manifest: Manifest
    work: Workspace
    load: Callable[[], "GatedModel"]  # the run's model; shards can be spread once it is loaded
    make: Callable[[Manifest, Watcher], Run]  # another run, as a part of this one
