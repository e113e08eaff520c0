"""The one error that users are meant to see."""

import errno
from typing import NamedTuple


class Remedy(NamedTuple):
    """What to do about a problem, where that is a command in a terminal and a control on a page."""

    in_terminal: str
    on_page: str


LIST_RUNS = Remedy("`stereoviz runs` lists the runs.", "The Runs page lists the runs.")
CHECK_BY_TRANSFER = Remedy(
    "Check a mask on it with `stereoviz transfer`.",
    "Check a mask on it with the Pruning page's “Transfer check”.",
)


def resume(run_id: str) -> Remedy:
    return Remedy(f"Go on with: stereoviz resume {run_id}", "Go on with “Resume” on the Runs page.")


class UserError(Exception):
    """A problem that the user can mend. Without a `remedy`, the cause also says how."""

    def __init__(self, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(f"{cause} {remedy.in_terminal}" if remedy else cause)
        self.cause, self.remedy = cause, remedy

    @property
    def on_page(self) -> str:
        return f"{self.cause} {self.remedy.on_page}" if self.remedy else self.cause


class Stopped(UserError):
    """A run was cancelled or could not write, and keeps what it had computed."""


class Damaged(UserError):
    """A file of arrays does not hold what was written to it."""


def disk_problem(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Free some space, and try again: finished work is kept."
    return f"{error.filename or 'A file'} cannot be used ({error.strerror or error}). Check it."
