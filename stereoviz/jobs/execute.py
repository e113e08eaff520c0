"""Carrying a run to its end in this process, and recording how it ended."""

import gc
import shutil
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING

from stereoviz.errors import Remedy, Stopped, UserError, disk_problem, resume
from stereoviz.features import copies
from stereoviz.features.abilities import Reuses
from stereoviz.features.kind import Computed
from stereoviz.kinds import kind_of
from stereoviz.models import provenance, resident
from stereoviz.models.job import Job
from stereoviz.runs import executors, store
from stereoviz.runs.files import read_arrays
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import ChatSpec
from stereoviz.runs.store import Run, Status
from stereoviz.runs.workspace import Cancelled, Watcher, Workspace

if TYPE_CHECKING:
    from stereoviz.models.gated import GatedModel


def run_in_foreground(
    manifest: Manifest,
    watcher: Watcher | None = None,
    scheduler: str | None = None,
    is_part: bool = False,
) -> Run:
    """Return the stored run if there is one; otherwise start or resume it.

    The parts of another run share one loaded model, so each must leave it as it was.
    """
    stored = store.find(manifest.id)
    if stored and stored.done:
        return stored
    with store.owning(manifest.id), copies.kept(manifest.spec):
        run = store.prepare(manifest)
        try:
            return run if run.done else execute(run, watcher, scheduler, is_part)
        except Stopped:
            raise
        except UserError:
            # The command prints the refusal, and a new run with no shards has nothing to resume.
            if stored is None and not any(run.work_folder.glob("*.safetensors")):
                shutil.rmtree(run.folder)
            raise


def execute(
    run: Run, watcher: Watcher | None = None, scheduler: str | None = None, is_part: bool = False
) -> Run:
    """Compute the run and record how it ended. The caller must hold its lock (`store.owning`)."""
    started = time.perf_counter()
    work = Workspace(run, watcher)

    def record(status: Status, cause: str = "", remedy: Remedy | None = None) -> None:
        stopped = work.state()
        # If even this cannot be written, the run shows as interrupted.
        with suppress(OSError):
            ended = {"status": status, "seconds_left": None, "cause": cause, "remedy": remedy}
            run.set_state(stopped.model_copy(update=ended))

    try:
        work.begin("Starting")
        if obstacle := run.why_not_resumable():
            raise UserError(obstacle)
        arrays, details = _compute(run.manifest, work, scheduler, is_part)
        seconds = time.perf_counter() - started + work.resumed_seconds
        return run.finish(provenance.stamped(run.manifest, details, seconds), arrays)
    except Cancelled:
        record("cancelled")
        raise Stopped(f"Run {run.id} was cancelled.", resume(run.id)) from None
    except UserError as error:
        # An audit's flag stops the part that is running, which reports that as its own.
        record("cancelled" if run.cancel_flag.exists() else "failed", error.cause, error.remedy)
        raise
    except OSError as error:
        record("failed", disk_problem(error))
        raise Stopped(disk_problem(error), resume(run.id)) from error
    except Exception as error:
        record("failed", f"{type(error).__name__}: {error}")
        raise
    finally:
        if isinstance(run.manifest.spec, ChatSpec):
            gc.collect()  # its sentiment model, whose hooks refer back to it


def _compute(manifest: Manifest, work: Workspace, scheduler: str | None, is_part: bool) -> Computed:
    spec, kind = manifest.spec, kind_of(manifest)
    today = kind.manifest(spec, manifest.weights or manifest.headless, manifest.head_source)
    if today.data_hash != manifest.data_hash:
        raise UserError("The data has changed since this run began. Start a new run.")
    if today.id != manifest.id:
        raise UserError("Its method was corrected since this run began. Start a new run.")
    if isinstance(kind, Reuses) and (reusable_run := kind.reusable_run(spec, manifest)):
        work.resumed_seconds += reusable_run.manifest.seconds or 0
        return read_arrays(reusable_run.result_file()), reusable_run.manifest.details
    with ExitStack() as connections:
        load = partial(_load, manifest, work, scheduler, is_part, connections)
        make = partial(run_in_foreground, scheduler=scheduler, is_part=True)
        return kind.compute(spec, Job(manifest, work, load, make))


def _load(
    manifest: Manifest,
    work: Workspace,
    scheduler: str | None,
    is_part: bool,
    connections: ExitStack,
) -> "GatedModel":
    from stereoviz.models.loading import load_with_heads  # imports torch, which takes seconds

    work.begin("Loading the model")
    gc.collect()  # an earlier run's model: its hooks refer back to it
    model = (resident.model if is_part else load_with_heads)(manifest.model, manifest.head_source)
    if scheduler is None:
        on_cpu = model.device.type == "cpu"
        tokens = executors.SHARD_TOKENS if on_cpu else executors.GPU_SHARD_TOKENS
        work.executor = executors.InProcess(model, tokens)
    else:
        from stereoviz.jobs import cluster  # needs the `cluster` extra

        work.begin("Waiting for the cluster's workers")
        work.executor = connections.enter_context(cluster.executor(scheduler, manifest))
    return model
