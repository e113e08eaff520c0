"""Reading and writing single files of a checkpoint. Nothing is written as a pickle."""

import pickle
import shutil
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor
from transformers.modeling_utils import load_state_dict

from stereoviz.errors import UserError
from stereoviz.models import files

# What a file raises that is cut short, or is a pickle of more than weights.
UNREADABLE = (OSError, RuntimeError, SafetensorError, pickle.UnpicklingError, EOFError, KeyError)


def read(path: Path) -> dict[str, Tensor]:
    try:
        return load_state_dict(path, weights_only=True)
    except UNREADABLE as error:
        raise UserError(
            f"{path} is damaged, or holds more than weights. Download or save it again."
        ) from error


def as_safetensors(name: str) -> str:
    return name.replace("pytorch_model", "model").replace(".bin", ".safetensors")


def write(tensors: dict[str, Tensor], path: Path) -> None:
    """In a pickled file, tied weights share their memory, which safetensors refuses."""
    seen, apart = set(), {}
    for name, tensor in tensors.items():
        storage = tensor.untyped_storage().data_ptr()
        apart[name] = (tensor.clone() if storage in seen else tensor).contiguous()
        seen.add(storage)
    save_file(apart, path, metadata={"format": "pt"})


def copy_extras(source: Path, target: Path) -> None:
    for name in files.extras(files.names_in(source, nested=True)):
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not name.endswith(".bin"):
            shutil.copyfile(source / name, copy)
        elif not (converted := copy.with_name(as_safetensors(copy.name))).exists():
            write(read(source / name), converted)
