"""Which of a checkpoint's files are what."""

import hashlib
import json
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from stereoviz.runs.manifest import digest

# In order of preference. A pickled one is only ever read by transformers' weights-only reader.
WEIGHT_FORMS = ("model.safetensors", "pytorch_model.bin")
_SHARDS = {"model.safetensors": "model*.safetensors", "pytorch_model.bin": "pytorch_model*.bin"}
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
TOKENIZER = (
    *VOCABULARIES,
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
)
CHAT_TEMPLATE = ("chat_template.jinja", "tokenizer_config.json")  # older ones are in the second
# Loading reads these too. A folder's hash leaves them out, since stored runs find it by that hash.
_UNHASHED = (CHAT_TEMPLATE[0], "bpe.codes", "dict.txt", "*.spm")
# A template with one of these is not rendered as it stands: see chat/template.py.
_ADJUSTED = (b"<think>", b"[THINK]", b"strftime_now")
_CONFIGS = ("config.json", "generation_config.json")
# How sentence-transformers pools and prompts. A folder's hash leaves these out too.
_RANKING = re.compile(
    r"modules\.json|sentence_\w+_config\.json|config_sentence_transformers\.json"
    r"|\d+_[A-Za-z]+/(config\.json|model\.safetensors|pytorch_model\.bin)"
)


def of_ranking(names: Collection[str]) -> list[str]:
    return sorted(filter(_RANKING.fullmatch, names))


def ranking_checksum(folder: Path) -> int:
    """Return 0 if it has no such settings."""
    paths = [*folder.glob("*.json"), *folder.glob("[0-9]*_*/*")]
    names = of_ranking([path.relative_to(folder).as_posix() for path in paths])
    return zlib.crc32(b"".join((folder / name).read_bytes() for name in names))


def weight_form(names: Collection[str]) -> str | None:
    return next((f for f in WEIGHT_FORMS if f in names or f"{f}.index.json" in names), None)


def matching(names: Collection[str], patterns: Collection[str]) -> list[str]:
    """Return the names that match a pattern, leaving out those in subfolders."""
    top = (name for name in names if "/" not in name)
    return sorted(name for name in top if any(map(PurePosixPath(name).match, patterns)))


def needed(names: Collection[str]) -> list[str]:
    """What loading reads. The weights come last, so that having them means having the rest."""
    settings = matching(names, [*_CONFIGS, *TOKENIZER, *_UNHASHED, ADAPTER_CONFIG])
    adapter = matching(names, ADAPTER_WEIGHTS)[-1:]
    if not (form := weight_form(names)):
        return settings + adapter
    weights = matching(names, [f"{form}.index.json"]) + matching(names, [_SHARDS[form]])
    return settings + adapter + weights


def names_in(folder: Path, nested: bool = False) -> list[str]:
    paths = folder.rglob("*") if nested else folder.glob("*")
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def model_files(folder: Path) -> list[Path]:
    return [folder / name for name in needed(names_in(folder))]


def weight_files(folder: Path) -> list[Path]:
    """Return the weight files that the checkpoint should have, whether or not it does."""
    if not (form := weight_form(names_in(folder))):
        return []
    if (folder / form).exists():
        return [folder / form]
    try:
        shards = json.loads((folder / f"{form}.index.json").read_bytes())["weight_map"].values()
    except (ValueError, KeyError, TypeError):
        return []
    return [folder / Path(name).name for name in sorted(set(shards))]


def _chat_template(folder: Path) -> bytes:
    own, settings = (folder / name for name in CHAT_TEMPLATE)
    if own.exists():
        return own.read_bytes()
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(settings.read_bytes())["chat_template"] or "").encode()
    return b""


def chat_template_checksum(folder: Path) -> int:
    """Return a checksum of the chat template as it is rendered, or 0 if there is none."""
    template = _chat_template(folder)
    return zlib.crc32(template + b"".join(mark for mark in _ADJUSTED if mark in template))


def has_weights(folder: Path) -> bool:
    paths = weight_files(folder)
    return bool(paths) and all(path.exists() for path in paths)


@lru_cache(maxsize=256)
def _file_hash(path: Path, *unchanged_while: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_hash(folder: Path) -> str:
    hashes = {}
    for path in model_files(folder):
        if any(map(path.match, _UNHASHED)):
            continue
        # On Windows ctime is when the file was created, and elsewhere a copy can keep its mtime.
        stat = path.stat()
        hashes[path.name] = _file_hash(path, stat.st_size, stat.st_ctime_ns, stat.st_mtime_ns)
    return digest(hashes)
