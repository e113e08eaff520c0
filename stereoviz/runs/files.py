"""Writing a run's files so that a reader, or a crash, never sees half of one."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from stereoviz.errors import UserError

Arrays = dict[str, np.ndarray]


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Arrays) -> None:
    # safetensors writes the raw buffer, so a transposed view would be stored scrambled.
    write_atomically(path, save({key: np.array(a, order="C") for key, a in arrays.items()}))


def read_arrays(path: Path, wanted: Callable[[str], bool] = lambda _name: True) -> Arrays:
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in filter(wanted, file.keys())}
    except SafetensorError as error:
        raise UserError(f"{path} is damaged. Delete its run and make it again.") from error


def is_whole(path: Path) -> bool:
    """Whether a file of arrays exists, and is as long as its header says."""
    try:
        with safe_open(path, "numpy"):
            return True
    except (SafetensorError, OSError):
        return False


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
