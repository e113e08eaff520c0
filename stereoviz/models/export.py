"""Writing a checkpoint with some heads zeroed.

The checkpoint's own files are edited rather than saved through a model class, which would drop the
output heads that the class does not know. Shrunk layers would not reload in stock transformers.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors import SafetensorError
from torch import Tensor

from stereoviz.errors import UserError
from stereoviz.models import checkpoints, files, hub, weights
from stereoviz.models.families import FAMILIES
from stereoviz.runs.manifest import ModelRef

_ORIGINAL_CARD = "README.original.md"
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
    if model.folder is None and not _downloaded_extras(model):
        card += _OFFLINE
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".stereoviz-") as scratch:
            draft = Path(scratch) / "model"
            weights.copy_extras(source, draft)
            _write_weights(model, heads, source, draft)
            if (draft / "README.md").exists():
                (draft / "README.md").replace(draft / _ORIGINAL_CARD)
                card += f"\nThe original's card is in {_ORIGINAL_CARD}.\n"
            (draft / "README.md").write_text(card, encoding="utf-8")
            if out.exists():
                out.rmdir()  # Windows replaces no folder, not even an empty one
            draft.replace(out)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Could not write {out} ({error}). Choose another folder.") from error


def _downloaded_extras(model: ModelRef) -> bool:
    try:
        names = hub.listing(model.name, model.revision)[1]
        hub.download(model.name, model.revision, files.extras(names))
    except UserError:
        return False
    return True


def _write_weights(model: ModelRef, heads: Sequence[str], source: Path, draft: Path) -> None:
    remaining, shard_of = set(model.shape.indices(heads)), dict[str, str]()
    for path in files.weight_files(source):
        tensors, name = weights.read(path), weights.as_safetensors(path.name)
        remaining -= _zero(model, remaining, tensors)
        weights.write(tensors, draft / name)
        shard_of |= dict.fromkeys(tensors, name)
    if remaining:
        raise UserError(
            f"{model.name} stores no weights for head {model.shape.names[min(remaining)]}. "
            "Leave that head out."
        )
    if not (draft / files.WEIGHT_FORMS[0]).exists():
        index = json.dumps({"metadata": {}, "weight_map": shard_of}, indent=1)
        (draft / f"{files.WEIGHT_FORMS[0]}.index.json").write_text(index, encoding="utf-8")


def _zero(model: ModelRef, heads: set[int], tensors: dict[str, Tensor]) -> set[int]:
    """Returns those of the heads whose weights are among these."""
    family = FAMILIES[model.family]
    # A checkpoint names its trunk according to the class that saved it, or not at all.
    endings = [
        f".{path.removeprefix(family.prefix)}.weight" for path in family.projections(model.shape)
    ]
    zeroed = set()
    for head in heads:
        row, position = divmod(head, model.shape.heads)
        for name in [name for name in tensors if f".{name}".endswith(endings[row])]:
            tensors[name] = tensors[name].detach().clone()  # it may be mapped from the source
            tensors[name].chunk(model.shape.heads, dim=family.heads_axis)[position].zero_()
            zeroed.add(head)
    return zeroed
