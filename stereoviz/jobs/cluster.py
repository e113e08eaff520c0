"""Spreading a run's shards over dask.distributed.

A task carries its own texts, a hub model is downloaded by each worker, and a model folder is sent
through the scheduler, so workers need no shared disk.
"""

import shutil
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from stereoviz.errors import Stopped, UserError
from stereoviz.kinds import KINDS
from stereoviz.models import checkpoints, files, hub, resident
from stereoviz.runs.executors import SHARD_TOKENS, Task
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest, ModelRef

try:
    import distributed
except ModuleNotFoundError:
    raise UserError(
        "--scheduler needs Dask. Install it: pip install 'stereoviz[cluster]'"
    ) from None

# Dask sends a plugin as one message, and a message holds less than 2 GiB.
MAX_FOLDER_BYTES = 2_000_000_000
_CONNECT_SECONDS = 10
WORKERS_SECONDS = 120  # long enough for workers that are starting, or restarting
_ROLL_CALL_SECONDS = 2.0
_KEPT = "and run this again: it keeps what was computed."


def connect(address: str) -> distributed.Client:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://127.0.0.1:8786."
        ) from error


@contextmanager
def executor(address: str, manifest: Manifest) -> Iterator["OnCluster"]:
    folders = _ModelFolders([manifest.model, manifest.head_source])
    with connect(address) as client:
        with _noticing_loss(client):
            _await_workers(client)
            client.register_plugin(folders)
        try:
            yield OnCluster(client, manifest, folders.name)
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.unregister_worker_plugin(folders.name)


def _await_workers(client: distributed.Client) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKERS_SECONDS)
    except distributed.exceptions.WorkerStartTimeoutError as error:
        raise Stopped(
            f"The Dask scheduler has had no worker for {WORKERS_SECONDS} seconds. Start one with "
            f"`dask worker`, {_KEPT}"
        ) from error


@contextmanager
def _noticing_loss(client: distributed.Client) -> Iterator[None]:
    """A client that has lost its scheduler raises errors of many classes."""
    try:
        yield
    except Exception as error:
        cut_off = isinstance(error, CancelledError | distributed.comm.CommClosedError)
        if cut_off or client.status != "running":
            raise Stopped(f"The Dask scheduler stopped answering. Start it, {_KEPT}") from error
        raise


@dataclass(frozen=True)
class OnCluster:
    client: distributed.Client
    manifest: Manifest
    folders: str
    shard_tokens: int = SHARD_TOKENS

    def run(self, tasks: Mapping[str, Task]) -> Iterator[tuple[str, Arrays]]:
        """Dask hands a dead worker's tasks to another, and a task's result depends on no worker."""
        settings = self.manifest, self.folders, _release(self.manifest)
        try:
            with _noticing_loss(self.client):
                names = {
                    self.client.submit(_on_worker, task, *settings, pure=False): name
                    for name, task in tasks.items()
                }
                finished = distributed.as_completed(names, loop=self.client.loop)
                while names:
                    future = self._next(finished)
                    yield names.pop(future), future.result()
        except distributed.KilledWorker as error:
            raise UserError(
                "Several workers died on one shard, most likely for lack of memory. Raise their "
                f"--memory-limit, {_KEPT}"
            ) from error

    def _next(self, finished: distributed.as_completed) -> distributed.Future:
        """Dask itself would wait for ever once the last worker has gone."""
        roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        while not finished.has_ready():
            time.sleep(0.01)
            if time.monotonic() > roll_call:
                _await_workers(self.client)
                roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        return next(finished)


class _ModelFolders(distributed.WorkerPlugin):
    """The scheduler also hands a plugin to workers that join or restart later."""

    def __init__(self, models: list[ModelRef | None]) -> None:
        self.name = f"stereoviz-{uuid4().hex}"
        paths = {
            f"{model.revision}/{path.name}": path
            for model in models
            if model and model.folder
            for path in files.model_files(checkpoints.fetch(model))
        }
        if sum(path.stat().st_size for path in paths.values()) > MAX_FOLDER_BYTES:
            raise UserError(
                f"A model folder over {MAX_FOLDER_BYTES / 1e9:g} GB cannot be sent to workers. "
                "Give the model's hub id, or leave out --scheduler."
            )
        self._files = {name: path.read_bytes() for name, path in paths.items()}

    def setup(self, worker: distributed.Worker) -> None:
        while self._files:
            name, content = self._files.popitem()
            path = Path(worker.local_directory, self.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def teardown(self, worker: distributed.Worker) -> None:
        shutil.rmtree(Path(worker.local_directory, self.name), ignore_errors=True)


def _release(manifest: Manifest) -> str:
    return f"{version('stereoviz')} (methods {KINDS[manifest.spec.kind].version})"


def _on_worker(task: Task, manifest: Manifest, folders: str, release: str) -> Arrays:
    if release != _release(manifest):
        raise UserError(f"A worker has stereoviz {_release(manifest)}. Install {release} there.")
    sent = Path(distributed.get_worker().local_directory, folders)
    moved = {
        field: model.model_copy(update={"folder": str(sent / model.revision)})
        for field, model in (("weights", manifest.weights), ("head_source", manifest.head_source))
        if model and model.folder
    }
    manifest = manifest.model_copy(update=moved)
    _require_chat_template(manifest.model)
    return task(resident.model_for(manifest))


def _require_chat_template(model: ModelRef) -> None:
    """A revision does not cover it, and a worker may hold a hub model's weights without it."""
    if not model.chat_template:
        return
    folder = checkpoints.fetch(model)
    if not (model.folder or files.chat_template_checksum(folder)):
        hub.download(model.name, model.original.revision, list(files.CHAT_TEMPLATE[:1]))
    if files.chat_template_checksum(folder) != model.chat_template:
        raise UserError(
            f"The chat template of {model.name} has changed since this run began. Start a new run."
        )
