"""Starting the dashboard."""

import runpy
import sys

from stereoviz import locations


def serve(port: int | None) -> None:
    """Become the Streamlit server. It also reads .streamlit/config.toml beside app.py."""
    # Flags outrank every config file and environment variable.
    flags = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    if port is not None:
        flags.append(f"--server.port={port}")
    sys.argv = ["streamlit", "run", str(locations.dashboard() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
