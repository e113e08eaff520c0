"""Writing a checkpoint with some heads zeroed.

The checkpoint's own files are edited rather than saved through a model class, which would drop the
output heads that the class does not know. Shrunk layers would not reload in stock transformers.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from stereoviz.errors import UserError
from stereoviz.models import checkpoints
from stereoviz.models.families import FAMILIES
from stereoviz.runs.manifest import ModelRef


def export(model: ModelRef, heads: Sequence[str], out: Path, card: str) -> None:
    """`out` appears complete or not at all."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} already exists and is not an empty folder. Choose a new folder.")
    source = checkpoints.fetch(model)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".stereoviz-") as scratch:
            draft = Path(scratch) / "model"
            draft.mkdir()
            remaining = set(model.shape.indices(heads))
            for path in checkpoints.model_files(source):
                if path.match(checkpoints.WEIGHTS):
                    remaining -= _copy_zeroed(model, remaining, path, draft / path.name)
                else:
                    shutil.copyfile(path, draft / path.name)
            if remaining:
                raise UserError(
                    f"{model.name} stores no weights for head {model.shape.names[min(remaining)]}. "
                    "Leave that head out."
                )
            (draft / "README.md").write_text(card, encoding="utf-8")
            draft.replace(out)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Could not write {out} ({error}). Choose another folder.") from error


def _copy_zeroed(model: ModelRef, heads: set[int], source: Path, target: Path) -> set[int]:
    """Returns those of the heads whose weights are in this file."""
    family, tensors = FAMILIES[model.family], load_file(source)
    # A checkpoint names its trunk according to the class that saved it, or not at all.
    trunk = "" if family.objective == "span" else f"{family.trunk}."
    endings = [f".{path.removeprefix(trunk)}.weight" for path in family.projections(model.shape)]
    zeroed = set()
    for head in heads:
        row, position = divmod(head, model.shape.heads)
        for name, weight in tensors.items():
            if f".{name}".endswith(endings[row]):
                weight.chunk(model.shape.heads, dim=family.heads_axis)[position].zero_()
                zeroed.add(head)
    save_file(tensors, target, metadata={"format": "pt"})
    return zeroed
