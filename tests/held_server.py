"""The dashboard that test after test borrows. It differs from the real one in three ways.

- Live scoring is held after its first part while $STEREOVIZ_HOME/hold exists. This lets a test look
  at an estimate, and move on from it, without racing the model.
- Live scoring ends with the test that began it, or it would store its mask in the next test's home.
- Workers come from warm_workers.py, unless $STEREOVIZ_HOME/real-workers exists.
"""

import os
import subprocess
import time
from types import SimpleNamespace

import warm_workers
from filelock import FileLock

from stereoviz import locations
from stereoviz.cli.commands import main
from stereoviz.features.pruning import live
from stereoviz.jobs import background


def home_lock(link):
    """Held while the link is turned to another home, and while a score is stored through it."""
    return FileLock(f"{link}.lock")


class HeldScore(live.LiveScore):
    def __init__(self, *arguments, **options):
        self._home = locations.home()
        super().__init__(*arguments, **options)

    def _wait_until_watched(self):
        while self._progress.items_seen and (locations.home() / "hold").exists():
            time.sleep(0.05)
        super()._wait_until_watched()

    def _stop_if_stale(self):
        self._stop_if_moved()
        super()._stop_if_stale()

    def _stop_if_moved(self):
        if locations.home() != self._home:
            raise live.Cancelled

    def _store(self, *arguments):
        with home_lock(os.environ["STEREOVIZ_HOME"]):
            self._stop_if_moved()
            super()._store(*arguments)


def start_worker(*arguments, **options):
    is_real = (locations.home() / "real-workers").exists()
    return (subprocess.Popen if is_real else warm_workers.start)(*arguments, **options)


if __name__ == "__main__":
    background.subprocess = SimpleNamespace(Popen=start_worker, DEVNULL=subprocess.DEVNULL)
    live.LiveScore = HeldScore
    main()
