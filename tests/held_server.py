"""The dashboard, with live scoring held after its first part while $STEREOVIZ_HOME/hold exists.

This lets a test look at an estimate, and move on from it, without racing the model.
"""

import time

from stereoviz import locations
from stereoviz.cli.commands import main
from stereoviz.jobs import live

parts = live._parts


def held_parts(scorer):
    for part in parts(scorer):
        yield part
        while (locations.home() / "hold").exists():
            time.sleep(0.05)


if __name__ == "__main__":
    live._parts = held_parts
    main()
