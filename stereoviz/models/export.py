"""Writing a checkpoint with its fix merged in, and some heads zeroed.

The checkpoint's own files are edited rather than saved through a model class, which would drop the
output heads that the class does not know. Shrunk layers would not reload in stock transformers.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from filelock import FileLock
from safetensors import SafetensorError
from torch import Tensor

from stereoviz.errors import UserError
from stereoviz.models import checkpoints, edits, files, hub, weights
from stereoviz.models.families import FAMILIES
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import ModelRef

_ORIGINAL_CARD = "README.original.md"
_UNFINISHED, _LOCK = "unfinished-export-", "stereoviz.lock"
_OFFLINE = (
    "\nThe hub could not be reached, so of the original's other files only those that were already "
    "downloaded are here. Its licence may be missing.\n"
)


def export(model: ModelRef, heads: Sequence[str], out: Path, card: str) -> None:
    """`out` appears complete or not at all."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} already exists and is not an empty folder. Choose a new folder.")
    source = checkpoints.fetch(model)
    if out.is_relative_to(source):
        raise UserError(f"{out} lies inside the model's own folder. Choose a folder beside it.")
    if model.folder is None and not _downloaded_extras(model.original):
        card += _OFFLINE
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with _draft_in(out.parent) as draft:
            weights.copy_extras(source, draft)
            in_float32 = _write_weights(model, heads, source, draft)
            _write_config(model, draft, in_float32)
            if (draft / "README.md").exists():
                (draft / "README.md").replace(draft / _ORIGINAL_CARD)
                card += f"\nThe original's card is in {_ORIGINAL_CARD}.\n"
            (draft / "README.md").write_text(card, encoding="utf-8")
            for written in draft.rglob("*.safetensors"):  # which are made private
                shutil.copymode(draft / "README.md", written)
            if out.exists():
                out.rmdir()  # Windows replaces no folder, not even an empty one
            draft.replace(out)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Could not write {out} ({error}). Choose another folder.") from error


def left_behind(model: ModelRef, out: Path) -> list[str]:
    """A folder of which nothing was copied is named once, with a slash."""
    folders = [checkpoints.fetch(model)]
    # A model with an adapter is read from a merged copy, and not from the folder that was given.
    if model.folder and (given := Path(model.name).expanduser()).is_dir():
        folders.append(given)
    names = {name for folder in folders for name in files.names_in(folder, nested=True)}
    read = {path.name for folder in folders for path in files.weight_files(folder)}
    read |= {*files.ADAPTER_WEIGHTS, files.ADAPTER_CONFIG}
    read |= {f"{form}.index.json" for form in files.WEIGHT_FORMS}
    left = set()
    for name in names - read - set(weights.needed_extras(names)):
        top, slash, _ = name.partition("/")
        left.add(name if (out / top).exists() else top + slash)
    return sorted(left)


@contextmanager
def _draft_in(parent: Path) -> Iterator[Path]:
    """A killed export leaves its draft in plain sight, and the next one there removes it."""
    for lock in parent.glob(f"{_UNFINISHED}*/{_LOCK}"):
        if not store.is_held(FileLock(lock)):
            shutil.rmtree(lock.parent, ignore_errors=True)
    with (
        TemporaryDirectory(dir=parent, prefix=_UNFINISHED) as scratch,
        FileLock(Path(scratch, _LOCK)),
    ):
        yield Path(scratch, "model")


def _write_config(model: ModelRef, draft: Path, in_float32: bool) -> None:
    """Stock transformers loads a model in its config's dtype, whatever the weights are in."""
    path = draft / "config.json"
    settings, changes = json.loads(path.read_bytes()), {}
    if in_float32 or model.fix:  # a fix is scored in float32
        changes = {key: "float32" for key in ("dtype", "torch_dtype") if key in settings}
        changes["dtype"] = "float32"
    if model.multi_label is not None and len(model.classes) > 1:
        sort = "multi" if model.multi_label else "single"
        changes["problem_type"] = f"{sort}_label_classification"
    if settings | changes != settings:
        path.write_text(json.dumps(settings | changes, indent=2) + "\n", encoding="utf-8")


def _downloaded_extras(model: ModelRef) -> bool:
    try:
        names = hub.listing(model.name, model.revision)[1]
        hub.download(model.name, model.revision, weights.needed_extras(names))
    except UserError:
        return False
    return True


def _write_weights(model: ModelRef, heads: Sequence[str], source: Path, draft: Path) -> bool:
    """Returns whether every weight is in float32."""
    kept = ~model.shape.mask(model.shape.indices(heads))
    changes = edits.of_model(model), edits.of_head_scales(model, kept)
    remaining = {parameter for edit in changes for parameter in edits.parameters(edit)}
    shard_of: dict[str, str] = {}
    types: set[torch.dtype] = set()
    for path in files.weight_files(source):
        tensors, name = weights.read(path), weights.as_safetensors(path.name)
        for edit in changes:
            remaining -= _edit(model, edit, tensors)
        weights.write(tensors, draft / name)
        types |= {tensor.dtype for tensor in tensors.values() if tensor.is_floating_point()}
        shard_of |= dict.fromkeys(tensors, name)
    if remaining:
        raise UserError(f"{model.name} stores no {min(remaining)}, so that cannot be changed.")
    if not (draft / files.WEIGHT_FORMS[0]).exists():
        index = json.dumps({"metadata": {}, "weight_map": shard_of}, indent=1)
        (draft / f"{files.WEIGHT_FORMS[0]}.index.json").write_text(index, encoding="utf-8")
    return types == {torch.float32}


def _edit(model: ModelRef, edit: Arrays, tensors: dict[str, Tensor]) -> set[str]:
    """Returns those of the edit's parameters that are among these."""
    done = set()
    for parameter in edits.parameters(edit):
        # A checkpoint names its trunk according to the class that saved it, or not at all.
        ending = f".{parameter.removeprefix(FAMILIES[model.family].prefix)}"
        for name in [name for name in tensors if f".{name}".endswith(ending)]:
            tensors[name] = edits.edited(model, edit, parameter, tensors[name])
            done.add(parameter)
    return done
