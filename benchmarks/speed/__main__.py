"""Time stereoviz beside its peers, and print the ratios. Use a quiet machine.

    pip install lm-eval onnx onnxruntime onnxscript
    python -m benchmarks.speed [PART...]

All parts take about an hour on two cores. The figures are also kept in benchmarks/speed.json.
"""

import argparse
import json
import pkgutil
import platform
from pathlib import Path

import torch

from stereoviz.models import kernels

# By name, since some parts import a peer that the others do not need.
PARTS = {
    "audit": "commands:audit",
    "probe": "commands:probe",
    "growth": "commands:growth",
    "start": "commands:start",
    "trim": "commands:trim",
    "captum": "sampling:captum",
    "rounding": "sampling:rounding",
    "classifier": "classifier:measure",
    "stereoset": "stereoset:measure",
    "crows": "crows:measure",
    "bbq": "bbq:measure",
    "pages": "pages:measure",
}
_KEPT = Path(__file__).parent.with_suffix(".json")


def machine() -> dict[str, object]:
    return {
        "processor": torch.cpu.get_capabilities().get("cpu_name") or platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "gflops": round(kernels.rate(None) / 1e9),
        "uses_onednn": kernels.onednn_wins(),
        "uses_bfloat16": kernels.bfloat16_pays(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of {', '.join(PARTS)}. Default: all.")
    for name in parser.parse_args().parts or PARTS:
        found = machine() | pkgutil.resolve_name(f"{__package__}.{PARTS[name]}")()
        found = json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.3g}"))
        print(json.dumps({name: found}, indent=1), flush=True)
        kept = json.loads(_KEPT.read_text()) if _KEPT.exists() else {}
        _KEPT.write_text(json.dumps(kept | {name: found}, indent=1) + "\n")


if __name__ == "__main__":
    main()
