"""Workers that are forked from one process, so that torch is imported once and not for each run.

Its input is a run's id and log file on each line, and it answers with the worker's process id.
"""

import importlib
import os
import signal
import subprocess
import sys
import threading
import traceback
from functools import cache
from types import SimpleNamespace

import psutil

_asking = threading.Lock()


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, __file__], text=True, **pipes)


def start(command, stdout, **_options):
    """In place of the Popen that starts a worker."""
    with _asking:
        print(command[-1], stdout.name, file=_parent().stdin, flush=True)
        pid = int(_parent().stdout.readline())
    return SimpleNamespace(poll=lambda: None if psutil.pid_exists(pid) else 0)


def _work(run_id, log):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream.fileno())
    try:
        sys.modules["stereoviz.jobs.worker"].work(run_id)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    for module in ("jobs.worker", "models.loading", "features.probe.compute"):
        importlib.import_module(f"stereoviz.{module}")
    for module in ("bert.modeling_bert", "auto.modeling_auto", "auto.tokenization_auto"):
        importlib.import_module(f"transformers.models.{module}")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a worker's id goes when it ends
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            _work(*line.rstrip("\n").split(" ", 1))
        print(pid, flush=True)
