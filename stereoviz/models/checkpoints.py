"""From a model's name to one exact checkpoint, and its files."""

import hashlib
import json
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars

from stereoviz.errors import UserError
from stereoviz.models.families import family_of
from stereoviz.runs.heads import Shape
from stereoviz.runs.manifest import ModelRef, digest

WEIGHTS = "model*.safetensors"
_WEIGHT_LISTS = ("model.safetensors", "model.safetensors.index.json")
# Weights, config and tokenizer. Pickled weights and model code are never fetched or read.
MODEL_FILES = [
    WEIGHTS,
    "model.safetensors.index.json",
    "config.json",
    "generation_config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "*.model",
]


def model_files(folder: Path) -> list[Path]:
    return sorted({path for pattern in MODEL_FILES for path in folder.glob(pattern)})


@lru_cache(maxsize=256)
def _file_hash(path: Path, *unchanged_while: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _folder_hash(folder: Path) -> str:
    stats = {path: path.stat() for path in model_files(folder)}
    return digest(
        {path.name: _file_hash(path, s.st_size, s.st_ctime_ns) for path, s in stats.items()}
    )


def _hub_failure(name: str, error: Exception) -> UserError:
    return UserError(
        f"{name!r} is not a folder, and could not be fetched from huggingface.co "
        f"({type(error).__name__}). Check the name and the network, log in with `hf auth login` "
        "if the model is private, or give a folder written by save_pretrained()."
    )


def resolve(name: str) -> ModelRef:
    """Pin a hub id or folder to its present weights. Only the config is downloaded."""
    folder = Path(name).expanduser().resolve()
    local = folder.is_dir()
    if not local:
        if name.startswith((".", "~")) or Path(name).is_absolute():
            raise UserError(f"{name!r} is not a folder. Give one written by save_pretrained().")
        try:
            folder = Path(hf_hub_download(name, "config.json")).parent
        except Exception as error:  # the hub client's errors share no base class
            raise _hub_failure(name, error) from error
    try:
        model_type = json.loads((folder / "config.json").read_bytes()).get("model_type")
    except (OSError, ValueError) as error:
        raise UserError(
            f"{name} has no readable config.json. Give a folder written by save_pretrained()."
        ) from error
    family = family_of(model_type, name)
    if local:
        _require_weights(folder, name)

    from transformers import AutoConfig  # slow to import, and not needed to browse runs

    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    declared = (getattr(config, key, 0) for key in ("intermediate_size", "hidden_dim", "d_ff"))
    classifies = any("SequenceClassification" in name for name in config.architectures or ())
    labels = config.id2label or {}
    return ModelRef(
        name=name,
        folder=str(folder) if local else None,
        # The hub's cache names a snapshot after its commit.
        revision=_folder_hash(folder) if local else _safetensors_commit(name, folder.name),
        family=model_type,
        shape=Shape(
            layers=config.num_hidden_layers,
            heads=config.num_attention_heads,
            decoder_layers=config.num_decoder_layers if family.objective == "span" else 0,
        ),
        width=config.hidden_size,
        feed_forward_width=max(declared) or 4 * config.hidden_size,
        vocabulary=config.vocab_size,
        classes=tuple(str(labels[at]) for at in sorted(labels)) if classifies else (),
    )


def _safetensors_commit(name: str, main: str) -> str:
    """Some older models hold only pickled weights. The hub's own bot converts those, in a pull
    request on top of `main`, which is also where transformers looks.
    """
    if _is_downloaded(name, main):
        return main
    hub = HfApi()
    # Whatever goes wrong here, fetching `main` then tells the user what is missing.
    with suppress(Exception):
        if not any(hub.file_exists(name, file, revision=main) for file in _WEIGHT_LISTS):
            for request in hub.get_repo_discussions(
                name, author="SFconvertbot", discussion_type="pull_request"
            ):
                converted, parent, *_ = hub.list_repo_commits(name, revision=request.git_reference)
                if parent.commit_id == main:
                    return converted.commit_id
    return main


def _is_downloaded(name: str, revision: str) -> bool:
    found = (try_to_load_from_cache(name, file, revision=revision) for file in _WEIGHT_LISTS)
    return any(isinstance(path, str) for path in found)


def is_local(model: ModelRef) -> bool:
    """Whether the model can be loaded without a large download."""
    return model.folder is not None or _is_downloaded(model.name, model.revision)


def fetch(model: ModelRef) -> Path:
    """The folder with exactly the pinned files, downloaded if need be."""
    if model.folder:
        folder = Path(model.folder)
        if not folder.is_dir() or _folder_hash(folder) != model.revision:
            raise UserError(
                f"The model in {folder} has changed or moved since this run was made. "
                "Put it back, or start a new run."
            )
        return folder
    try:
        # A bar over cached files would look like a download.
        with disable_progress_bars() if is_local(model) else nullcontext():
            snapshot = snapshot_download(
                model.name,
                revision=model.revision,
                allow_patterns=MODEL_FILES,
                ignore_patterns="*/*",
            )
    except Exception as error:
        raise _hub_failure(model.name, error) from error
    _require_weights(Path(snapshot), model.name)
    return Path(snapshot)


def _require_weights(folder: Path, name: str) -> None:
    if not any(folder.glob(WEIGHTS)):
        raise UserError(
            f"Found no model.safetensors for {name}, and pickled weights are not loaded. If its "
            "download was cut short, check the network and try again; otherwise save the model "
            "with save_pretrained() and give that folder."
        )
