"""Models on the Hugging Face hub: their commits, their files, and what is already downloaded."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.file_download import repo_folder_name

from stereoviz.errors import UserError
from stereoviz.models import files

# The client itself waits for a listing without end.
ANSWER_SECONDS = 20.0
_ADDRESS = re.compile(
    r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/(?P<name>[^?#]+?)"
    r"(?:/(?:tree|blob|resolve)/(?P<branch>[^/?#]+)[^?#]*)?/?(?:[?#].*)?"
)
_KEPT = "What was already downloaded is kept."


def name_and_branch(given: str) -> tuple[str, str]:
    """Return a model's name and branch, from a name or from a pasted address."""
    found = _ADDRESS.fullmatch(given)
    return (found["name"], found["branch"] or "main") if found else (given, "main")


def _cause(name: str, error: BaseException) -> str:
    while error.__cause__ and not isinstance(
        error, errors.HfHubHTTPError | httpx2.TimeoutException
    ):
        error = error.__cause__
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 0
    if isinstance(error, errors.GatedRepoError):
        return (
            f"{name} is gated. Accept its licence at huggingface.co/{name}, log in with "
            "`hf auth login`, and try again."
        )
    if status == 429:
        return f"huggingface.co is limiting requests. Wait a few minutes, and try again. {_KEPT}"
    if status >= 500:
        return f"huggingface.co failed while sending {name}. Try again later. {_KEPT}"
    if isinstance(error, httpx2.TimeoutException):
        return f"huggingface.co stopped answering about {name}. Try again. {_KEPT}"
    return (
        f"{name!r} is not a folder, and could not be fetched from huggingface.co. Check the name "
        "and the network, log in with `hf auth login` if the model is private, or give a folder "
        f"written by save_pretrained(). {_KEPT}"
    )


@contextmanager
def _asking(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub client's errors share no base class
        if isinstance(error, OSError) and error.errno and error.filename:
            raise  # the disk, not the hub
        raise UserError(_cause(name, error)) from error


def listing(name: str, revision: str) -> tuple[str, list[str]]:
    """The commit that a branch or commit stands for, and its files."""
    with _asking(name):
        found = HfApi().model_info(name, revision=revision, timeout=ANSWER_SECONDS)
    return str(found.sha), [file.rfilename for file in found.siblings or ()]


def snapshot(name: str, commit: str) -> Path:
    """Where the hub's client keeps this commit's files."""
    repository = repo_folder_name(repo_id=name, repo_type="model")
    return Path(constants.HF_HUB_CACHE, repository, "snapshots", commit)


def download(name: str, commit: str, names: Iterable[str]) -> Path:
    """Download the files that are not there yet, and return their folder."""
    with _asking(name):
        for file in names:
            hf_hub_download(name, file, revision=commit)
    return snapshot(name, commit)


def is_downloaded(name: str, commit: str) -> bool:
    folder = snapshot(name, commit)
    names = files.names_in(folder)
    if files.ADAPTER_CONFIG in names:
        return bool(files.matching(names, files.ADAPTER_WEIGHTS))
    return files.has_weights(folder) and bool(files.matching(names, files.VOCABULARIES))


def pin(name: str, branch: str) -> Path:
    """The branch's snapshot, with its settings. With no hub, the last one downloaded."""
    try:
        commit, names = listing(name, branch)
    except UserError:
        if commit_at_hand := _last_downloaded(name, branch):
            return snapshot(name, commit_at_hand)
        raise
    if files.ADAPTER_CONFIG in names:
        return download(name, commit, files.needed(names))
    if "config.json" not in names:
        return snapshot(name, commit)
    # The commit that files are served from, which a mirror's listing need not name.
    with _asking(name):
        folder = Path(hf_hub_download(name, "config.json", revision=branch)).parent
    settings = [*files.matching(names, files.CHAT_TEMPLATE), *files.of_ranking(names)]
    return download(name, folder.name, settings)


def _last_downloaded(name: str, branch: str) -> str | None:
    """Find the newest whole snapshot. A run pins a commit, so no branch is recorded for it."""
    with suppress(errors.HFValidationError):
        snapshots = snapshot(name, branch).parent.glob("*" if branch == "main" else branch)
        whole = [folder for folder in snapshots if is_downloaded(name, folder.name)]
        if whole:
            return max(whole, key=lambda folder: folder.stat().st_mtime).name
        if isinstance(config := try_to_load_from_cache(name, "config.json", revision=branch), str):
            return Path(config).parent.name
    return None
