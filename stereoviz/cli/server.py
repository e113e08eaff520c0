"""Starting the dashboard."""

import os
import runpy
import sys

from stereoviz import locations

LOOPBACK = "127.0.0.1"


def serve(port: int | None, host: str = LOOPBACK, read_only: bool = False) -> None:
    """Become the Streamlit server. It also reads .streamlit/config.toml beside app.py."""
    # Flags outrank every config file and environment variable.
    flags = [f"--server.address={host}", "--browser.gatherUsageStats=false"]
    if port is not None:
        flags.append(f"--server.port={port}")
    if read_only:
        os.environ["STEREOVIZ_READ_ONLY"] = "1"
    sys.argv = ["streamlit", "run", str(locations.dashboard() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
