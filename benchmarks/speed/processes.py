"""A whole command's time and memory, from an empty store, here or at an earlier commit."""

import io
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from stereoviz import locations
from stereoviz.models import checkpoints

RELEASED = "6c74fa3"
TODAY = locations.dashboard()
_STAGE = re.compile(r" *\d+% (.*?)(?: \(\d+ per text.*|, about .*)?")


@dataclass(frozen=True)
class Timed:
    summary: dict[str, Any]
    parts: dict[str, Any]  # an audit's, each as its summary
    stages: dict[str, float]  # their seconds
    seconds: float
    peak_gb: float

    def figures(self) -> dict[str, object]:
        stages = {name: seconds for name, seconds in self.stages.items() if seconds >= 1}
        return {"seconds": self.seconds, "peak_gb": self.peak_gb, "stages": stages}


def starting(checkout: Path, home: str, *words: str, **streams: Any) -> subprocess.Popen[str]:
    environment = os.environ | {"STEREOVIZ_HOME": home, "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-m", "stereoviz", *words]
    return subprocess.Popen(command, cwd=home, env=environment, text=True, **streams)


def run(checkout: Path, *words: str) -> Timed:
    with TemporaryDirectory() as home, Path(home, "out.json").open("w+") as out:
        started = time.perf_counter()
        process = starting(checkout, home, *words, "--json", stdout=out, stderr=subprocess.PIPE)
        assert process.stderr
        begun = [("Importing", started)]
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            if stage := _STAGE.fullmatch(line.rstrip()):
                begun.append((stage[1], time.perf_counter()))
        peak_kb = os.wait4(process.pid, 0)[2].ru_maxrss
        ended, stages = time.perf_counter(), dict[str, float]()
        for (name, start), (_, end) in zip(begun, [*begun[1:], ("", ended)], strict=True):
            stages[name] = stages.get(name, 0) + end - start
        out.seek(0)
        summary, parts = json.load(out), {}
        for role, part in summary.get("runs", {}).items():
            shown = starting(checkout, home, "show", part, "--json", stdout=subprocess.PIPE)
            parts[role] = json.loads(shown.communicate()[0])
        return Timed(summary, parts, stages, ended - started, peak_kb * 1024 / 1e9)


@contextmanager
def released() -> Iterator[Path]:
    files = subprocess.check_output(["git", "archive", "--format=zip", RELEASED], cwd=TODAY)
    with TemporaryDirectory() as folder, ZipFile(io.BytesIO(files)) as archive:
        archive.extractall(folder)
        yield Path(folder)


@contextmanager
def unshipped(model: str) -> Iterator[str]:
    """As a folder the model has another revision, so no shipped run answers for it."""
    with TemporaryDirectory() as folder:
        for path in checkpoints.fetch(checkpoints.resolve(model)).iterdir():
            Path(folder, path.name).symlink_to(path)
        yield folder
