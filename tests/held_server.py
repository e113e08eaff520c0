"""The dashboard, with live scoring held after its first part while $STEREOVIZ_HOME/hold exists.

This lets a test look at an estimate, and move on from it, without racing the model.
"""

import time

from stereoviz import locations
from stereoviz.cli.commands import main
from stereoviz.features.pruning import live

wait = live.LiveScore._wait_until_watched


def held(score):
    while score._progress.items_seen and (locations.home() / "hold").exists():
        time.sleep(0.05)
    wait(score)


if __name__ == "__main__":
    live.LiveScore._wait_until_watched = held
    main()
