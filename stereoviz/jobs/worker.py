"""The process behind one background run: it waits its turn, then executes."""

import sys
import time

from filelock import Timeout

from stereoviz.jobs.execute import execute
from stereoviz.runs import store
from stereoviz.runs.store import Run, State

_POLL_SECONDS = 0.5


def work(run_id: str) -> None:
    with store.owning(run_id):
        run = store.get(run_id)
        while not run.cancel_flag.exists():
            if _is_next(run):
                try:
                    turn = store.lock("queue").acquire(timeout=0)
                except Timeout:
                    pass
                else:
                    with turn:
                        execute(run)
                    return
            time.sleep(_POLL_SECONDS)
        run.set_state(State(status="cancelled"))


def _is_next(run: Run) -> bool:
    mine = run.state().queued_at
    states = (other.state() for other in store.scan()[0])
    return not any(state.status == "queued" and state.queued_at < mine for state in states)


if __name__ == "__main__":
    work(sys.argv[1])
