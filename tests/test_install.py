"""The installed command, away from the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from dashboard import serving, traces

from stereoviz import api

ROOT = Path(__file__).parents[1]


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, words)], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_shows_the_shipped_heatmap(browser, tmp_path, origin):
    if origin == "wheel":
        pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [source] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    target = tmp_path / "installed"
    pip("install", "--no-deps", "--target", target, source)

    # -S leaves out the editable install, while the dependencies are borrowed from this one.
    with serving(
        (sys.executable, "-S", target / "bin" / "stereoviz"),
        cwd=tmp_path,
        PYTHONPATH=os.pathsep.join([str(target), sysconfig.get_path("purelib")]),
        HF_HOME=str(tmp_path / "hub"),
        STEREOVIZ_DATA="",
    ) as (address, _):
        page = browser.new_page()
        page.goto(f"{address}/Heads?question=probe")
        drawn = np.array(traces(page, "heatmap")[1]["z"], dtype=float).ravel()
        assert page.get_by_test_id("stSidebar").count() == 0, "the config was not packaged"
        page.close()
    table = api.probe_result(api.browsable("probe")[0]).corrected().table()
    np.testing.assert_allclose(drawn, table["value"].where(table["reliable"]))
    assert not (tmp_path / "hub").exists()
