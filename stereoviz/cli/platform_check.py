"""Says, before `make` installs anything, that the pinned libraries have no wheels for a machine.

It is run as a file by whichever Python the user has, so it needs nothing new and nothing installed.
"""

import platform
import sys

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_MACOS = 14
_ANY_LATER_MACOS = "10.16"  # what a Python built for macOS 10 calls every later release


def refusal(python: "tuple[int, ...]", macos: str, machine: str) -> str:
    """`macos` is its version, and empty on other systems."""
    if macos and machine != "arm64":
        return (
            "PyTorch has no build for Intel Macs. Use a Mac with Apple silicon, or Linux. If this "
            "Mac has Apple silicon, its Python is an Intel one: install a Python for arm64."
        )
    if macos and macos != _ANY_LATER_MACOS and int(macos.split(".")[0]) < OLDEST_MACOS:
        return f"PyTorch needs macOS {OLDEST_MACOS} or later, and this is {macos}. Update macOS."
    if not OLDEST_PYTHON <= python <= NEWEST_PYTHON:
        oldest, newest, found = ("{}.{}".format(*v) for v in (OLDEST_PYTHON, NEWEST_PYTHON, python))
        return (
            f"stereoviz needs Python {oldest} to {newest}, and this is {found}. Install one, and "
            f"name it: make run PYTHON=python{newest}"
        )
    return ""


if __name__ == "__main__":
    cause = refusal(sys.version_info[:2], platform.mac_ver()[0], platform.machine())
    sys.exit(f"Error: {cause}" if cause else 0)
