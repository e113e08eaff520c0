"""Starting the dashboard."""

import os
import runpy
import socket
import sys
from typing import Annotated

import psutil
import typer

from stereoviz import locations

LOOPBACK = "127.0.0.1"
_LOOPBACK_NAMES = [LOOPBACK, "localhost", "::1"]
_MORE_NAMES = "STREAMLIT_SERVER_ALLOWED_HOSTS"
Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
]


def allowed_hosts(host: str) -> list[str]:
    """The names that a browser may reach the server by.

    With no list, a web site could point a name of its own at this machine and use the dashboard.
    """
    names = [*_LOOPBACK_NAMES, *os.environ.get(_MORE_NAMES, "").replace(",", " ").split()]
    if host in ("0.0.0.0", "::", ""):
        names += [
            address.address.partition("%")[0]
            for addresses in psutil.net_if_addrs().values()
            for address in addresses
            if address.family in (socket.AF_INET, socket.AF_INET6)
        ]
    else:
        names.append(host)
    if host not in _LOOPBACK_NAMES:
        names.append(socket.gethostname())
    return list(dict.fromkeys(names))


def serve(
    port: Port = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Beyond loopback it is read-only.")
    ] = LOOPBACK,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Visitors browse, and change nothing.")
    ] = False,
) -> None:
    """Open the dashboard, by default on this machine only."""
    # Flags outrank every config file and environment variable.
    flags = [f"--server.address={host}", "--browser.gatherUsageStats=false"]
    names = allowed_hosts(host)
    flags += [f"--server.allowedHosts={name}" for name in names]
    if host not in _LOOPBACK_NAMES:
        listed = ", ".join(names)
        print(f"The dashboard answers to {listed}. Add names with {_MORE_NAMES}.", file=sys.stderr)
    if port is not None:
        flags.append(f"--server.port={port}")
    if read_only:
        os.environ["STEREOVIZ_READ_ONLY"] = "1"
    elif host in _LOOPBACK_NAMES and names != _LOOPBACK_NAMES:
        # Another name is a proxy's, which lets other machines in as --host does.
        os.environ.setdefault("STEREOVIZ_READ_ONLY", "1")
    sys.argv = ["streamlit", "run", str(locations.dashboard() / "app.py"), *flags]
    # This process becomes the server, which also reads .streamlit/config.toml beside app.py.
    runpy.run_module("streamlit", run_name="__main__")
