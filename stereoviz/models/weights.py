"""Reading and writing single files of a checkpoint. Nothing is written as a pickle."""

import pickle
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor
from transformers.modeling_utils import load_state_dict

from stereoviz.errors import UserError
from stereoviz.models import files

# What a file raises that is cut short, or is a pickle of more than weights.
UNREADABLE = (OSError, RuntimeError, SafetensorError, pickle.UnpicklingError, EOFError, KeyError)
# What a model needs beside its weights. A folder may also hold its training data, logs and keys.
_SETTINGS = (
    "config.json", "generation_config.json", "preprocessor_config.json", "README.md",
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
    "vocab.txt", "vocab.json", "merges.txt", "bpe.codes", "dict.txt", "emoji.json", "*.tiktoken",
    "tokenizer.model", "tokenizer.model.v?", "tekken.json", "spiece.model", "spm.model",
    "sentencepiece*.model", "source.spm", "target.spm", "chat_template.jinja", "chat_template.json",
)  # fmt: skip
_OTHERS = re.compile(
    r"(?i:([\w-]*[_-])?(licen[cs]e|notice|copying|use_policy)([_-]\w+)?(\.(txt|md|rst))?)"
    r"|additional_chat_templates/[^/]+\.jinja"
)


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


def needed_extras(names: Collection[str]) -> list[str]:
    """Pick a checkpoint's settings, tokenizer, chat template, licence and card from its files."""
    others = [*filter(_OTHERS.fullmatch, names), *files.of_ranking(names)]
    return sorted({*files.matching(names, _SETTINGS), *others})


def copy_extras(source: Path, target: Path) -> None:
    for name in needed_extras(files.names_in(source, nested=True)):
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not name.endswith(".bin"):
            shutil.copyfile(source / name, copy)
        elif not (converted := copy.with_name(as_safetensors(copy.name))).exists():
            write(read(source / name), converted)
