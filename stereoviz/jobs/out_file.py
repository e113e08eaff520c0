"""The one check of a file that a command is asked to write."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stereoviz import locations
from stereoviz.data import sources
from stereoviz.data.user_files import unquoted
from stereoviz.errors import UserError
from stereoviz.features import copies
from stereoviz.runs.specs import Spec


def checked(
    out: str | Path, suffix: str, inputs: Iterable[Spec | Path] = (), option: str = "--out"
) -> Path:
    """Return the path, unless writing it would fail or replace a file that `inputs` read."""
    path = Path(os.path.realpath(Path(out).expanduser()))
    if path.suffix.lower() != suffix or path.is_dir() or not path.parent.is_dir():
        raise UserError(f"{option} must name a {suffix} file in a folder that exists, not {out}.")
    for read in _files(inputs) if path.exists() else ():
        with suppress(OSError, ValueError, RuntimeError):  # such as a prompt, which is no path
            if path.samefile(Path(read).expanduser()):
                raise UserError(
                    f"{option} would overwrite {read}, which is an input. Name another file."
                )
    return path


def _files(inputs: Iterable[Spec | Path]) -> Iterator[str]:
    """Every option counts, so that a new one that names a file needs no entry here."""
    for given in inputs:
        for value in dict(given).values() if isinstance(given, Spec) else [str(given)]:
            for name in value if isinstance(value, tuple) else [value]:
                if isinstance(name, str):
                    whole = unquoted(copies.as_given(name))
                    yield unquoted(re.sub(":(intra|inter)$", "", whole))
    data = locations.local_data() or locations.home() / "data"
    for source in vars(sources).values():
        if isinstance(source, sources.Source):
            yield from (str(data / source.folder / name) for name in source.checksums)
