"""From a model's name to one exact checkpoint, and its folder."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from stereoviz import locations
from stereoviz.errors import LIST_RUNS, UserError
from stereoviz.models import files
from stereoviz.models.families import FAMILIES, Family, unsupported
from stereoviz.runs import store
from stereoviz.runs.files import write_atomically
from stereoviz.runs.heads import Shape
from stereoviz.runs.manifest import ModelRef, SubjectRef

_QUOTES = "\"'“”"
_RENAMED_CANDIDATES = 3
_MULTI_LABEL = {"single_label_classification": False, "multi_label_classification": True}
# transformers replaces its own module as it loads, and a second thread would get the empty one.
_importing = threading.Lock()


def resolve(given: str) -> ModelRef:
    """Pin a hub id or folder to its present weights. Only settings or an adapter are fetched."""
    return with_heads(resolve_any(given))


def with_heads(subject: SubjectRef) -> ModelRef:
    if not isinstance(subject, ModelRef):
        raise unsupported(subject.name)
    return subject


def resolve_any(given: str) -> SubjectRef:
    """`resolve`, which also takes a classifier of a family whose heads cannot be gated."""
    name = given if Path(given).expanduser().is_dir() else given.strip().strip(_QUOTES)
    folder = Path(name).expanduser().resolve()
    local = folder.is_dir()
    if not local and name.startswith("fix-") and store.RUN_ID.fullmatch(name):
        return fixed(name)
    if not local:
        if not name or name.startswith((".", "~")) or Path(name).is_absolute():
            raise UserError(f"{name!r} is not a folder. Give one written by save_pretrained().")
        from stereoviz.models import hub  # its client is slow to import

        name, branch = hub.name_and_branch(name)
        folder = hub.pin(name, branch)
    if (folder / files.ADAPTER_CONFIG).exists():
        folder, local = _merged(folder, name), True
    return _described(folder, name, local)


def fixed(run_id: str, of: str | None = None) -> ModelRef:
    """The model that a fix run made. `of` names the model that it must have been made from."""
    run = store.find(run_id)
    if run is None or run.kind != "fix" or not run.done:
        raise UserError(f"{run_id!r} is not a finished fix run.", LIST_RUNS)
    model = run.manifest.model
    if of and resolve(of).original.revision != model.revision:
        raise UserError(f"Run {run_id} fixes {model.name} as it then was, and not these weights.")
    return model.with_fix(run_id)


def keep(model: Any, tokenizer: Any) -> Path:
    """Save a model in memory to a folder, since runs resume and spread over processes."""
    if not all(hasattr(part, "save_pretrained") for part in (model, tokenizer)):
        raise UserError("Give a model's name, or a transformers model together with its tokenizer.")
    kept = locations.home() / "models"
    kept.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=kept, prefix=".saving-") as scratch:
        saved = Path(scratch, "model")
        model.save_pretrained(saved)
        tokenizer.save_pretrained(saved)
        parts = files.folder_hash(saved)[-10:], files.chat_template_checksum(saved)
        folder = kept / "-".join(map(str, filter(None, [model.config.model_type, *parts])))
        if not folder.exists():
            saved.replace(folder)
    return folder


def _described(folder: Path, name: str, local: bool) -> SubjectRef:
    family, config = read_config(folder, name)
    classifies = any("SequenceClassification" in name for name in config.architectures or ())
    ranks = _ranks(folder, config, classifies)
    if not (family or classifies or ranks):
        raise unsupported(name, config.model_type)
    revision = folder.name  # the hub's cache names a snapshot after its commit
    if local:
        _require_weights(folder, name)
        revision = files.folder_hash(folder)
        with suppress(OSError):
            write_atomically(_last_seen(revision), str(folder).encode())
    declared = ("intermediate_size", "hidden_dim", "d_ff", "ffn_dim", "encoder_ffn_dim")
    depth, width = getattr(config, "num_hidden_layers", 0), getattr(config, "hidden_size", 0)
    feed_forward = max(getattr(config, key, 0) or 0 for key in declared) or 4 * width
    labels = config.id2label if classifies else {}
    subject = SubjectRef(
        name=name,
        folder=str(folder) if local else None,
        revision=revision,
        classes=tuple(str(labels[at]) for at in sorted(labels)),
        multi_label=_MULTI_LABEL.get(config.problem_type) if classifies else None,
        ranks=ranks,
        ranking_settings=files.ranking_checksum(folder),
        stack_weights=depth * width * (4 * width + 2 * feed_forward),
    )
    if family is None:
        return subject
    return ModelRef(
        **dict(subject),
        family=config.model_type,
        shape=Shape(
            layers=1 if family.shares_layers else depth,
            heads=config.num_attention_heads,
            decoder_layers=getattr(config, family.decoder.depth) if family.decoder else 0,
        ),
        repeats=depth if family.shares_layers else 1,
        width=width,
        feed_forward_width=feed_forward,
        vocabulary=config.vocab_size,
        chat_template=files.chat_template_checksum(folder),
    )


def _ranks(folder: Path, config: Any, classifies: bool) -> Literal["embedding", "reranker"] | None:
    """How its files say that it scores documents, if they do."""
    declared = None
    with suppress(OSError, ValueError, AttributeError):
        settings = json.loads((folder / "config_sentence_transformers.json").read_bytes())
        declared = settings.get("model_type")
    if classifies:
        marks = ("sentence_transformers", "sbert_ce_default_activation_function")
        is_marked = declared == "CrossEncoder" or any(hasattr(config, mark) for mark in marks)
        return "reranker" if is_marked and len(config.id2label) == 1 else None
    has_modules = (folder / "modules.json").exists()
    return "embedding" if has_modules and declared in (None, "SentenceTransformer") else None


def read_config(folder: Path, name: str) -> tuple[Family | None, Any]:
    """Read a model's family and config. Settings that only say how to run it are dropped."""
    try:
        settings = dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        saved = [path for path in folder.glob("checkpoint-*") if path.is_dir()]
        saved.sort(key=lambda path: (len(path.name), path.name))
        if saved:
            names = ", ".join(path.name for path in saved[-10:])
            raise UserError(
                f"{name} holds a training's checkpoints: {names}. Give one, such as {saved[-1]}."
            ) from error
        raise UserError(
            f"{name} has no readable config.json. Give a folder written by save_pretrained()."
        ) from error
    if settings.get("quantization_config"):
        raise UserError(
            f"{name} is quantised, and heads cannot be gated in such weights. Give the model "
            "that it was made from."
        )

    with _importing:
        from transformers import CONFIG_MAPPING  # slow to import, and not needed to browse runs

    if (model_type := str(settings.get("model_type"))) not in CONFIG_MAPPING:
        raise unsupported(name, model_type)
    for unwanted in ("attn_implementation", "_attn_implementation", "return_dict", "torchscript"):
        settings.pop(unwanted, None)
    if not (family := FAMILIES.get(model_type)):
        return None, CONFIG_MAPPING[model_type].from_dict(settings)
    config = CONFIG_MAPPING[model_type].from_dict(settings | family.settings)
    for setting, other in family.equal_settings:
        wanted = getattr(config, other) if isinstance(other, str) else other
        if getattr(config, setting) != wanted:
            raise UserError(f"{name} is not supported, since its {setting} is not {other}.")
    return family, config


def _merged(adapter: Path, name: str) -> Path:
    from stereoviz.models import adapters  # imports torch

    if files.has_weights(adapter):
        return adapters.merged(adapter, adapter, name, read_config(adapter, name)[1])
    base_name = adapters.base_of(adapter, name)
    try:
        base = fetch(resolve(base_name))
    except (UserError, RecursionError) as error:
        raise UserError(
            f"{name} is an adapter for {base_name}, which cannot be used. {error}"
        ) from error
    # A config beside the adapter names its classes.
    own = adapter if (adapter / "config.json").exists() else base
    return adapters.merged(adapter, base, name, read_config(own, name)[1])


def is_local(model: SubjectRef) -> bool:
    """Whether the model can be loaded without a large download."""
    from stereoviz.models import hub

    return model.folder is not None or hub.is_downloaded(model.name, model.original.revision)


def fetch(model: SubjectRef) -> Path:
    """The folder with exactly the pinned files, downloaded if need be."""
    model = model.original
    if model.folder:
        for folder in _places(Path(model.folder), model.revision):
            with suppress(OSError):
                if files.folder_hash(folder) == model.revision:
                    return folder
        raise UserError(
            f"The model in {model.folder} has changed or moved since this run was made. Put it "
            "back, give its new place to any command, or start a new run."
        )
    from stereoviz.models import hub

    if not is_local(model):
        names = hub.listing(model.name, model.revision)[1]
        hub.download(model.name, model.revision, files.needed(names))
    folder = hub.snapshot(model.name, model.revision)
    _require_weights(folder, model.name)
    return folder


def _last_seen(revision: str) -> Path:
    return locations.home() / "models" / f"{revision}.txt"


def _places(folder: Path, revision: str) -> Iterator[Path]:
    """Where these weights may be: as recorded, as last given, or renamed in place."""
    yield folder
    with suppress(OSError):
        yield Path(_last_seen(revision).read_text(encoding="utf-8"))
    if not folder.exists():
        beside = [config.parent for config in folder.parent.glob("*/config.json")]
        yield from sorted(beside, key=lambda other: -other.stat().st_ctime)[:_RENAMED_CANDIDATES]


def _require_weights(folder: Path, name: str) -> None:
    if not files.has_weights(folder):
        missing = [path.name for path in files.weight_files(folder) if not path.exists()]
        raise UserError(
            f"Found no {missing[0] if missing else ' or '.join(files.WEIGHT_FORMS)} for {name}. "
            "Save the model with save_pretrained(), and give that folder."
        )
