"""Writing a run's files so that a reader never sees half of one, and notices a damaged one."""

import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stereoviz.errors import Damaged, UserError

Arrays = dict[str, np.ndarray]
Wanted = Callable[[str], bool]  # given an array's name
T = TypeVar("T")
_CHECKSUMS = "crc32"  # the file's metadata entry: a JSON object, by array
_BUSY_SECONDS = 5.0
_closed: ContextVar[tuple[Path, str] | None] = ContextVar("closed", default=None)


def patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace, delete or open a file while another process is at it."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: scratch.replace(path))
    finally:
        scratch.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Arrays) -> None:
    write_atomically(path, to_bytes(arrays))


def to_bytes(arrays: Arrays) -> bytes:
    # safetensors writes the raw buffer, so a transposed view would be stored scrambled.
    packed = {name: np.array(array, order="C") for name, array in arrays.items()}
    checksums = {name: _checksum(array) for name, array in packed.items()}
    return save(packed, {_CHECKSUMS: json.dumps(checksums, sort_keys=True)})


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(array.reshape(-1).view(np.uint8).data)


def _every(_name: str) -> bool:
    return True


@contextmanager
def closed(folder: Path, refusal: str) -> Iterator[None]:
    """Within it, this thread can read no arrays from the folder."""
    token = _closed.set((folder, refusal))
    try:
        yield
    finally:
        _closed.reset(token)


def read_arrays(path: Path, wanted: Wanted = _every) -> Arrays:
    if (shut := _closed.get()) and path.is_relative_to(shut[0]):
        raise UserError(shut[1])
    return dict(_checked_arrays(path, wanted))


def _checked_arrays(
    path: Path, wanted: Wanted, only_checksummed: bool = False
) -> Iterator[tuple[str, np.ndarray]]:
    damaged = Damaged(f"{path} is damaged. Delete its run and make it again.")
    try:
        with safe_open(path, "numpy") as file:
            names, listed = file.keys(), (file.metadata() or {}).get(_CHECKSUMS)
            if listed is None:
                # Older files have no checksums. A body of zeros, which a crash can leave, shows.
                if names and not any(file.get_tensor(name).any() for name in names):
                    raise damaged
                if only_checksummed:
                    return
            checksums = None if listed is None else json.loads(listed)
            for name in filter(wanted, names):
                array = file.get_tensor(name)
                if checksums is not None and checksums.get(name) != _checksum(array):
                    raise damaged
                yield name, array
    except (SafetensorError, json.JSONDecodeError) as error:
        raise damaged from error


def read_if_whole(path: Path) -> Arrays | None:
    """For a file that can be made again."""
    try:
        return read_arrays(path)
    except (FileNotFoundError, Damaged):
        return None


def is_whole(path: Path, wanted: Wanted = _every) -> bool:
    """Whether a file of arrays exists, and the wanted ones are as they were written."""
    try:
        stat = path.stat()
        return _is_whole(path, wanted, (stat.st_ino, stat.st_size, stat.st_mtime_ns))
    except OSError:
        return False


@lru_cache(maxsize=16_384)
def _is_whole(path: Path, wanted: Wanted, _version: tuple[int, ...]) -> bool:
    """Pages ask this of every run at each move of a slider, so a file is read once."""
    try:
        for _ in _checked_arrays(path, wanted, only_checksummed=True):
            pass
    except Damaged:
        return False
    return True


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    """Undoes `prefixed`, and leaves out every other array."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def pack_table(name: str, table: pd.DataFrame) -> Arrays:
    """An array for each column. A column of strings is stored as the UTF-8 bytes of a JSON list."""
    columns: Arrays = {}
    for column, values in table.items():
        if pd.api.types.is_numeric_dtype(values):
            columns[str(column)] = values.to_numpy()
        else:
            listed = json.dumps(values.tolist(), ensure_ascii=False, separators=(",", ":"))
            columns[f"{column}.json"] = np.frombuffer(listed.encode(), dtype=np.uint8)
    return prefixed(name, columns)


def unpack_table(name: str, arrays: Arrays) -> pd.DataFrame:
    return pd.DataFrame(
        {
            column.removesuffix(".json"): (
                pd.array(json.loads(a.tobytes()), dtype=str) if column.endswith(".json") else a
            )
            for column, a in within(name, arrays).items()
        }
    )
