"""Writing a run's files so that a reader, or a crash, never sees half of one."""

import os
from pathlib import Path
from uuid import uuid4

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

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


def read_arrays(path: Path) -> Arrays:
    try:
        return load(path.read_bytes())
    except SafetensorError as error:
        raise UserError(f"{path} is damaged. Delete its run and make it again.") from error
