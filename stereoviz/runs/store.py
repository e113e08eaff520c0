"""Runs on disk: one folder each, in the user's store or shipped in cache/."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel
from safetensors import safe_open

from stereoviz import locations
from stereoviz.errors import LIST_RUNS, Remedy, UserError, resume
from stereoviz.runs import migrate
from stereoviz.runs.files import (
    Arrays,
    is_whole,
    patiently,
    read_arrays,
    within,
    write_arrays,
    write_atomically,
)
from stereoviz.runs.manifest import FORMAT_VERSION, Manifest
from stereoviz.runs.specs import SPECS

Status = Literal["queued", "running", "done", "cancelled", "interrupted", "failed"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
RUN_ID = re.compile(r"[a-z]+-[0-9a-f]{10}")
MANIFEST = "manifest.json"
RESULT = "result.safetensors"
WEIGHTS = "weights"  # the prefix of a result's trained weights, which browsing does not read
WITHHELD = "withheld"  # in a manifest's details: what a saved copy of the run was given without
_DAMAGED = "Its result file is damaged. Resuming computes it again."


Screen = Callable[["Run"], "Run"]
_screen: ContextVar[Screen | None] = ContextVar("screen", default=None)


class Hidden(UserError):
    """A screen keeps this run from the reader."""


@contextmanager
def screened(screen: Screen) -> Iterator[None]:
    """Within it, each run that this thread reads passes through `screen`, which may hide it."""
    token = _screen.set(screen)
    try:
        yield
    finally:
        _screen.reset(token)


def _is_browsed(array_name: str) -> bool:
    return not array_name.startswith(f"{WEIGHTS}/")


class State(BaseModel):
    status: Status
    stage: str = ""
    fraction: float = 0.0
    seconds_left: float | None = None
    queued_at: float = 0.0
    cause: str = ""
    remedy: Remedy | None = None

    @property
    def error(self) -> UserError:
        return UserError(self.cause, self.remedy)


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest
    shipped: bool = False

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def kind(self) -> str:
        return self.manifest.spec.kind

    @property
    def work_folder(self) -> Path:
        """Shards, state and log of an unfinished run."""
        return self.folder / "work"

    @property
    def done(self) -> bool:
        """A result that is damaged counts as none, so that the run can be made again."""
        return is_whole(self.folder / RESULT, _is_browsed)

    @property
    def parts(self) -> dict[str, str]:
        """The runs that this one consists of, by role, once it is finished."""
        return self.manifest.details.get("runs", {})

    @property
    def withheld(self) -> list[str]:
        """Which of "texts" and "weights" this copy of the run lacks."""
        return self.manifest.details.get(WITHHELD, [])

    @property
    def builds_on(self) -> list[str]:
        """The ids of the runs that it reads."""
        named = [*self.manifest.spec.named_runs, *self.parts.values()]
        return list(filter(RUN_ID.fullmatch, dict.fromkeys(named)))

    def lost_sources(self) -> list[str]:
        return [source for source in self.builds_on if not exists(source)]

    def state(self) -> State:
        """A worker holds the run's lock for life, so an active state without it is a dead one."""
        alive = not self.done and (is_held(launch_lock(self.id)) or is_held(run_lock(self.id)))
        try:
            stored = patiently((self.work_folder / "state.json").read_bytes)
            state = State.model_validate_json(stored)
        except (FileNotFoundError, ValueError):
            state = State(status="queued")
        if self.done:
            return State(status="done", fraction=1.0)
        if not alive and (self.folder / RESULT).exists():
            return State(status="failed", cause=_DAMAGED)
        if state.status in ACTIVE and not alive:
            return State(status="interrupted", stage=state.stage, fraction=state.fraction)
        return state

    def set_state(self, state: State) -> None:
        write_atomically(self.work_folder / "state.json", state.model_dump_json().encode())

    @property
    def cancel_flag(self) -> Path:
        return self.work_folder / "cancel"

    def arrays(self) -> Arrays:
        return migrate.arrays(self.kind, read_arrays(self.result_file(), _is_browsed))

    def weights(self, member: str) -> Arrays:
        if WEIGHTS in self.withheld:
            raise UserError(
                f"Run {self.id} came from a read-only dashboard, without its trained weights. Ask "
                "its owner to save it for you."
            )
        prefix = f"{WEIGHTS}/{member}"
        return within(prefix, read_arrays(self.result_file(), lambda name: name.startswith(prefix)))

    def has_weights(self, member: str = "") -> bool:
        with safe_open(self.result_file(), "numpy") as file:
            names = file.keys()
        return any(name.startswith(f"{WEIGHTS}/{member}") for name in names)

    def result_file(self) -> Path:
        if not self.done:
            state = self.state()
            sentences = [
                f"Run {self.id} has no result yet: its state is {state.status}.",
                state.cause,
                obstacle := self.why_not_resumable(),
            ]
            cause = " ".join(dict.fromkeys(filter(None, sentences)))
            raise UserError(cause, None if obstacle or state.status in ACTIVE else resume(self.id))
        return self.folder / RESULT

    def why_not_resumable(self) -> str:
        if lost := self.lost_sources():
            return (
                f"It needs {' and '.join(lost)}, which was deleted. Make that run again, or delete "
                "this one."
            )
        return ""

    def finish(self, manifest: Manifest, arrays: Arrays) -> "Run":
        """The result file is written last: its presence is what makes a run done."""
        finished = save_manifest(manifest)
        write_arrays(self.folder / RESULT, arrays)
        shutil.rmtree(self.work_folder, ignore_errors=True)
        return finished


def user_runs() -> Path:
    return locations.home() / "runs"


@cache  # it is asked for once for every run of every listing
def shipped_runs() -> Path:
    return locations.dashboard() / "cache"


def lock(name: str) -> FileLock:
    """The system frees this lock when its process dies, however it dies."""
    return FileLock(locations.home() / "locks" / f"{name}.lock")


def run_lock(run_id: str) -> FileLock:
    return lock(run_id)


def launch_lock(run_id: str) -> FileLock:
    """Held by whoever starts a worker, until that worker holds the run."""
    return lock(f"{run_id}-launch")


def is_held(which: FileLock) -> bool:
    """It needs no right to write, so that a read-only store can be listed."""
    path = Path(which.lock_file)
    if not path.exists():
        return False
    try:
        # The short wait outlasts another reader's own check.
        with which.acquire(timeout=0.01, poll_interval=0.005):
            return False
    except Timeout:
        return True
    except OSError:
        return _blocks_a_reader(path)


def _blocks_a_reader(lock_file: Path) -> bool:
    if sys.platform == "win32":
        return True  # there, a lock's file goes when it is released
    import fcntl

    try:
        with lock_file.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextmanager
def owning(run_id: str) -> Iterator[None]:
    """Be the only process that may write or delete this run."""
    try:
        held = run_lock(run_id).acquire(timeout=2)
    except Timeout:
        raise UserError(
            f"Run {run_id} is queued or running. Wait for it, or cancel it on the Runs page."
        ) from None
    with held:
        yield


def manifest_bytes(manifest: Manifest) -> bytes:
    return (manifest.model_dump_json(indent=1) + "\n").encode()


def save_manifest(manifest: Manifest) -> Run:
    folder = user_runs() / manifest.id
    write_atomically(folder / MANIFEST, manifest_bytes(manifest))
    return Run(folder, manifest)


def prepare(manifest: Manifest) -> Run:
    """Make a run ready to start or resume. The caller owns it."""
    stored = find(manifest.id)
    if stored and stored.done:
        return stored
    run = save_manifest(manifest)
    run.cancel_flag.unlink(missing_ok=True)
    (run.folder / RESULT).unlink(missing_ok=True)  # a damaged one
    return run


@lru_cache(maxsize=4096)
def _parsed(content: bytes, _known_kinds: int) -> Manifest | None:
    """Every page lists the runs each time that it is drawn. None for a newer release's."""
    fields = json.loads(content)
    is_newer = fields["format_version"] > FORMAT_VERSION or fields["spec"]["kind"] not in SPECS
    return None if is_newer else Manifest.model_validate(fields)


def read_folder(folder: Path, shown_as: str = "") -> Run:
    """`shown_as` names the run file that the folder came from."""
    try:
        if (manifest := _parsed((folder / MANIFEST).read_bytes(), len(SPECS))) is None:
            raise UserError(f"Run {folder.name} was made by a newer stereoviz. Upgrade to open it.")
        manifest = manifest.model_copy()
    except (OSError, ValueError, KeyError, TypeError) as error:
        remedy = "Save it again." if shown_as else "Delete that run's folder."
        raise UserError(f"{shown_as or folder / MANIFEST} is damaged. {remedy}") from error
    if manifest.id != folder.name:
        raise UserError(f"{folder} holds run {manifest.id}. Give the folder that name.")
    run, screen = Run(folder, manifest, shipped=folder.parent == shipped_runs()), _screen.get()
    return screen(run) if screen else run


def exists(run_id: str) -> bool:
    roots = (user_runs(), shipped_runs()) if RUN_ID.fullmatch(run_id) else ()
    return any((root / run_id / MANIFEST).exists() for root in roots)


def find(run_id: str) -> Run | None:
    if RUN_ID.fullmatch(run_id):
        shipped, own = shipped_runs() / run_id, user_runs() / run_id
        for folder in (shipped, own) if is_whole(shipped / RESULT, _is_browsed) else (own, shipped):
            if (folder / MANIFEST).exists():
                return read_folder(folder)
    return None


def get(run_id: str) -> Run:
    run = find(run_id)
    if run is None:
        raise UserError(f"There is no run {run_id!r}.", LIST_RUNS)
    return run


def scan(kind: str | None = None) -> tuple[list[Run], list[str]]:
    """Every run or those of one kind, newest first, and why any of them cannot be opened."""
    runs: dict[str, Run] = {}
    problems = []
    for root in (user_runs(), shipped_runs()):
        for path in root.glob(f"{kind or ''}*/{MANIFEST}"):
            try:
                runs[path.parent.name] = read_folder(path.parent)
            except Hidden:
                pass
            except UserError as error:
                problems.append(str(error))
    return sorted(runs.values(), key=lambda run: run.manifest.created, reverse=True), problems


def finished(kind: str | None = None) -> list[Run]:
    return [run for run in scan(kind)[0] if run.done]


def dependents(run: Run) -> list[Run]:
    return [other for other in scan()[0] if run.id in other.builds_on]


def why_not_deletable(run: Run) -> str:
    if run.shipped:
        return f"Run {run.id} ships with stereoviz and cannot be deleted."
    for other in dependents(run):
        if run.id in other.parts.values():
            return f"Run {run.id} is a part of {other.id}. Delete that {other.kind} first."
        if other.state().status in ACTIVE:
            return f"Run {other.id} is using {run.id}. Wait for it, or cancel it on the Runs page."
    return ""


def delete(run: Run) -> None:
    """The finished runs that build on it keep their results."""
    if refusal := why_not_deletable(run):
        raise UserError(refusal)
    with owning(run.id):
        patiently(lambda: shutil.rmtree(run.folder))
