"""A run as one zip file, with the runs and the tables that it builds on."""

import io
import re
import shutil
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from stereoviz import locations
from stereoviz.data import user_tables
from stereoviz.data.user_files import unquoted
from stereoviz.errors import Remedy, UserError
from stereoviz.features import copies
from stereoviz.jobs import withholding
from stereoviz.kinds import KINDS, companions, run_title
from stereoviz.runs import store
from stereoviz.runs.files import patiently, to_bytes
from stereoviz.runs.specs import Spec
from stereoviz.runs.store import Run

MAX_UNPACKED_BYTES = 2 * 10**9
MAX_FILES = 1000
# No other name is ever read or written, so a file cannot reach outside the store.
_MEMBER = re.compile(
    r"(?P<wrapper>(?:[^/]+/)*?)(?P<name>"
    rf"runs/{store.RUN_ID.pattern}/(manifest\.json|result\.safetensors)"
    rf"|tables/{user_tables.NAME.pattern}/(about\.json|rows\.safetensors))"
)
_MAKE_ONE = Remedy("Make one with `stereoviz save`.", "Make one with “Save as one file”.")
# What macOS and Windows add to a folder that was unzipped, looked at and zipped again.
_LITTER = re.compile(r"(^|/)(__MACOSX/|(\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)$)")


def _with_related(run: Run) -> Iterator[Run]:
    yield run
    for other in filter(None, map(store.find, run.builds_on)):
        yield from _with_related(other) if other.done else ()
    yield from companions(run)


def pack(run: Run, with_texts: bool = True, with_weights: bool = True) -> bytes:
    run.result_file()  # refuses an unfinished run
    runs = {member.id: member for member in _with_related(run)}.values()
    tables = {name for member in runs for name in copies.names_in(member.manifest.spec)}
    table_files = [user_tables.ABOUT, user_tables.ROWS] if with_texts else [user_tables.ABOUT]
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for member in runs:
            shared = member if with_texts else withholding.without_texts(member)
            for name, content in _files(shared, with_weights).items():
                archive.writestr(f"runs/{member.id}/{name}", content)
        for table, name in product(sorted(tables), table_files):
            if (path := user_tables.folder(table) / name).exists():
                archive.write(path, f"tables/{table}/{name}")
    return packed.getvalue()


def _files(run: Run, with_weights: bool) -> dict[str, bytes]:
    """Return the run's two files by name, without whatever is withheld."""
    manifest = run.manifest
    if not (with_weights or run.shipped) and run.has_weights():
        manifest = withholding.marked(manifest, store.WEIGHTS)
    is_whole = store.WITHHELD not in manifest.details
    return {
        store.MANIFEST: store.manifest_bytes(manifest),
        store.RESULT: run.result_file().read_bytes() if is_whole else to_bytes(run.arrays()),
    }


def unpack(file: Path | IO[bytes], title: str) -> Run:
    """Adds the file's runs to the store and returns the saved one.

    What is stored stays, unless the file holds what was withheld from it.
    """
    locations.home().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=locations.home(), prefix=".opening-") as scratch:
        runs = [
            _checked(Path(scratch, "runs", name), title) for name in _extract(file, title, scratch)
        ]
        runs = list(map(_apart_from_namesakes, runs))
        tables = sorted(Path(scratch).glob("tables/*"))
        for table in tables:
            user_tables.verify(table)
        for table in tables:
            _move_missing(table, user_tables.folder(table.name))
        for run in sorted(runs, key=lambda run: len(run.parts)):  # parts before their whole
            stored = store.find(run.id)
            if not (stored and stored.done) or set(run.withheld) < set(stored.withheld):
                with store.owning(run.id):
                    shutil.rmtree(store.user_runs() / run.id, ignore_errors=True)
                    _move_missing(run.folder, store.user_runs() / run.id)
    # Zipping again loses the order, but only the saved run leads to all the others.
    ids = [run.id for run in runs]
    return max(
        map(store.get, ids), key=lambda run: len({m.id for m in _with_related(run)} & set(ids))
    )


def _apart_from_namesakes(run: Run) -> Run:
    """A system with no fingerprint gives runs of one id on two machines, and with other results."""
    manifest = run.manifest
    while (
        (subject := manifest.headless)
        and not subject.revision
        and (stored := store.find(manifest.id))
        and stored.manifest.created != manifest.created
    ):
        later = subject.model_copy(update={"asking": subject.asking + 1})
        manifest = manifest.model_copy(update={"headless": later})
        manifest.id = manifest.id_with({})
    (run.folder / store.MANIFEST).write_bytes(store.manifest_bytes(manifest))
    return Run(run.folder, manifest)


def with_baseline_opened(spec: Spec) -> Spec:
    """Return the request with a run's id as its baseline, where it names a file."""
    given = getattr(spec, "baseline", None)
    if not given or store.RUN_ID.fullmatch(given):
        return spec
    if not (path := Path(unquoted(given)).expanduser()).is_file():
        raise UserError(f"--baseline {given} is neither a run's id nor a file.", _MAKE_ONE)
    return spec.model_copy(update={"baseline": unpack(path, given).id})


def _members(archive: ZipFile) -> list[ZipInfo]:
    """Return the files, less any folder that wraps them all, or [] if one does not belong."""
    files = [m for m in archive.infolist() if not (m.is_dir() or _LITTER.search(m.filename))]
    found = list(filter(None, (_MEMBER.fullmatch(member.filename) for member in files)))
    if len(found) < len(files) or len({match["wrapper"] for match in found}) > 1:
        return []
    for member, match in zip(files, found, strict=True):
        member.filename = match["name"]
    return files


def _extract(file: Path | IO[bytes], title: str, folder: str) -> list[str]:
    """The ids of its runs, in order."""
    try:
        with ZipFile(file) as archive:
            members = _members(archive)
            names = [member.filename for member in members]
            ids = [name.split("/")[1] for name in names if name.startswith("runs/")]
            if not ids:
                raise UserError(f"{title} is not a run file.", _MAKE_ONE)
            if len(names) > MAX_FILES or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
                raise UserError(
                    f"{title} holds over {MAX_FILES:,} files or {MAX_UNPACKED_BYTES / 1e9:g} GB. "
                    "Save its runs one by one."
                )
            archive.extractall(folder, members)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{title} is damaged, or is not a run file. Copy it again.") from error
    return list(dict.fromkeys(ids))


def _checked(folder: Path, title: str) -> Run:
    """A run that cannot be shown must not enter the store, where every page would meet it."""
    run = store.read_folder(folder, shown_as=title)
    try:
        run_title(run)
        KINDS[run.kind].check_whole(run)
    except Exception as error:  # whatever a wrong array can raise
        raise UserError(f"Run {run.id} in {title} is damaged. Save it again.") from error
    return run


def _move_missing(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for path in sorted(source.iterdir()):  # a result last, since it makes a run done
        if not (target / path.name).exists():
            patiently(partial(path.replace, target / path.name))
