"""Runs as detached processes, which outlive the page and the server that launched them."""

import subprocess
import sys
import time
from typing import Any

from stereoviz.errors import UserError
from stereoviz.features import copies
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.store import Run, State

MAX_QUEUED = 20  # each is a process that waits
_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000  # subprocess has them on Windows


def _detached() -> dict[str, Any]:
    """Popen's options for a process that neither Ctrl-C nor a closed terminal reaches."""
    if sys.platform == "win32":
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
    return {"start_new_session": True}


def launch(manifest: Manifest) -> Run:
    """Queue a run, unless it is already done, queued or running."""
    with store.launch_lock(manifest.id):
        if store.is_held(store.run_lock(manifest.id)):
            return store.get(manifest.id)
        if sum(run.state().status == "queued" for run in store.scan()[0]) >= MAX_QUEUED:
            raise UserError(f"{MAX_QUEUED} runs are already queued. Wait for one, or cancel one.")
        with store.owning(manifest.id), copies.kept(manifest.spec):
            run = store.prepare(manifest)
            if run.done:
                return run
            run.set_state(State(status="queued", queued_at=time.time()))
        with (run.work_folder / "log.txt").open("ab") as log:
            worker = subprocess.Popen(
                # -P keeps the server's working folder off the import path.
                [sys.executable, "-P", "-m", "stereoviz.jobs.worker", run.id],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_detached(),
            )
        while worker.poll() is None and not store.is_held(store.run_lock(run.id)):
            time.sleep(0.05)
    return run


def cancel(run: Run) -> None:
    """Ask a run to stop after its present shard. What it has computed is kept."""
    if run.state().status in store.ACTIVE:
        run.cancel_flag.touch()
