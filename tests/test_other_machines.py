"""Windows, Macs and servers on a network, all simulated."""

import re
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from stereoviz.cli import platform_check, server
from stereoviz.jobs import background
from stereoviz.kinds import plan
from stereoviz.runs import files
from stereoviz.runs.specs import DetectSpec

ROOT = Path(__file__).parents[1]
WINDOWS = SimpleNamespace(platform="win32", executable=sys.executable)


def test_on_windows_a_write_waits_for_a_reader_but_not_for_ever(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError()] * 3

    def while_held(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(files, "sys", WINDOWS)
    monkeypatch.setattr(Path, "replace", while_held)
    files.write_atomically(tmp_path / "state", b"new")
    refusals += [PermissionError()] * 1000
    monkeypatch.setattr(files, "_BUSY_SECONDS", 0.05)
    with pytest.raises(PermissionError):
        files.write_atomically(tmp_path / "state", b"newer")
    assert (tmp_path / "state").read_bytes() == b"new"


def test_on_windows_a_worker_gets_its_own_process_group_and_console(monkeypatch):
    manifest, given = plan(DetectSpec(data="sample", folds=2)), {}

    def start(_command, **options):
        given.update(options)
        return SimpleNamespace(poll=lambda: 0)

    monkeypatch.setattr(background, "sys", WINDOWS)
    monkeypatch.setattr(subprocess, "Popen", start)
    background.launch(manifest)
    assert given["creationflags"] == 0x200 | 0x08000000
    assert "start_new_session" not in given


@pytest.mark.parametrize(
    ("python", "macos", "machine", "cause"),
    [
        ((3, 11), "", "x86_64", ""),
        ((3, 14), "14.0", "arm64", ""),
        ((3, 15), "", "x86_64", "Python 3.11 to 3.14"),
        ((3, 9), "26.1", "arm64", "Python 3.11 to 3.14"),
        ((3, 12), "15.2", "x86_64", "Intel"),
        ((3, 12), "13.6.1", "arm64", "macOS 14"),
    ],
)
def test_a_machine_without_wheels_is_told_so(python, macos, machine, cause):
    refusal = platform_check.refusal(python, macos, machine)
    assert cause in refusal if cause else not refusal


def test_make_checks_the_machine_before_it_installs():
    first_step = re.search(r"\.venv/installed:.*\n\t@?(.*)", (ROOT / "Makefile").read_text())[1]
    program, *words = first_step.split()
    assert (program, (ROOT / words[-1]).samefile(platform_check.__file__)) == ("$(PYTHON)", True)
    subprocess.run([sys.executable, *words], cwd=ROOT, check=True)


def test_the_server_answers_to_this_machines_names_and_those_it_is_given(monkeypatch):
    assert set(server.allowed_hosts(server.LOOPBACK)) == {"127.0.0.1", "localhost", "::1"}
    card = [SimpleNamespace(family=socket.AF_INET, address="192.0.2.7")]
    monkeypatch.setattr(server.psutil, "net_if_addrs", lambda: {"eth0": card})
    monkeypatch.setenv("STREAMLIT_SERVER_ALLOWED_HOSTS", "audit.example")
    wanted = {"192.0.2.7", "audit.example", socket.gethostname()}
    assert wanted < set(server.allowed_hosts("0.0.0.0"))


def test_the_cluster_recipes_say_where_dasks_http_listens():
    recipes = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/grids.md").read_text(), re.DOTALL)
    lines = "".join(recipes).replace("\\\n", "").splitlines()
    starts = [line for line in lines if re.search("dask (scheduler|worker)", line)]
    assert starts and all("--dashboard-address 127.0.0.1:" in line for line in starts)
