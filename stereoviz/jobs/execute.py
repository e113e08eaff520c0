"""Carrying a run to its end in this process, and recording how it ended."""

import os
import platform
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from stereoviz.errors import Stopped, UserError, disk_problem
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.store import Run, State, Status
from stereoviz.runs.workspace import Cancelled, Watcher, Workspace

_LIBRARIES = ("stereoviz", "torch", "transformers", "scikit-learn", "numpy")


def run_in_foreground(
    manifest: Manifest, watcher: Watcher | None = None, scheduler: str | None = None
) -> Run:
    """Return the stored run if there is one; otherwise start or resume it."""
    stored = store.find(manifest.id)
    if stored and stored.done:
        return stored
    with store.owning(manifest.id):
        run = prepare(manifest)
        try:
            return run if run.done else execute(run, watcher, scheduler)
        except Stopped:
            raise
        except UserError:
            # The command prints the refusal, and a new run with no shards has nothing to resume.
            if stored is None and not any(run.work_folder.glob("*.safetensors")):
                shutil.rmtree(run.folder)
            raise


def prepare(manifest: Manifest) -> Run:
    """Make a run ready to start or resume. The caller owns it."""
    stored = store.find(manifest.id)
    if stored and stored.done:
        return stored
    run = store.save_manifest(manifest)
    run.cancel_flag.unlink(missing_ok=True)
    (run.folder / store.RESULT).unlink(missing_ok=True)  # a damaged one
    return run


def execute(run: Run, watcher: Watcher | None = None, scheduler: str | None = None) -> Run:
    """The caller owns the run."""
    started = time.perf_counter()
    work = Workspace(run, watcher)

    def record(status: Status, cause: str = "") -> None:
        stopped = work.state()
        # If even this cannot be written, the run shows as interrupted.
        with suppress(OSError):
            run.set_state(
                State(status=status, stage=stopped.stage, fraction=stopped.fraction, cause=cause)
            )

    try:
        work.begin("Starting")
        from stereoviz.jobs.analyses import analyse  # imports torch, which takes seconds

        arrays, details = analyse(run.manifest, work, scheduler)
        return finish(run, arrays, details, time.perf_counter() - started + work.resumed_seconds)
    except Cancelled:
        record("cancelled")
        raise Stopped(
            f"Run {run.id} was cancelled. Go on with: stereoviz resume {run.id}"
        ) from None
    except UserError as error:
        # An audit's flag stops the part that is running, which reports that as its own.
        record("cancelled" if run.cancel_flag.exists() else "failed", str(error))
        raise
    except OSError as error:
        record("failed", disk_problem(error))
        raise Stopped(f"{disk_problem(error)} Go on with: stereoviz resume {run.id}") from error
    except Exception as error:
        record("failed", f"{type(error).__name__}: {error}")
        raise


def finish(run: Run, arrays: Arrays, details: dict[str, Any], seconds: float) -> Run:
    provenance = {
        "seconds": seconds,
        "libraries": {name: version(name) for name in _LIBRARIES},
        **_machine(run.manifest.weights),
        "details": details,
    }
    return run.finish(run.manifest.model_copy(update=provenance), arrays)


def _machine(model: ModelRef | None) -> dict[str, str]:
    import torch

    from stereoviz.models import devices, kernels

    device = devices.choose_device()
    threads = f"{torch.get_num_threads()} of {os.cpu_count()} threads"
    return {
        "hardware": f"{device.type}, {platform.system()} {platform.machine()}, {threads}",
        "kernels": kernels.describe(device, model.width) if model else "",
    }
