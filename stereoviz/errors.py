"""The one error that users are meant to see."""

import errno


class UserError(Exception):
    """A problem the user can mend. The message names the cause and the remedy."""


class Stopped(UserError):
    """A run was cancelled or could not write, and keeps what it had computed."""


class Damaged(UserError):
    """A file of arrays does not hold what was written to it."""


def disk_problem(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Free some space, and try again: finished work is kept."
    return f"{error.filename or 'A file'} cannot be used ({error.strerror or error}). Check it."
