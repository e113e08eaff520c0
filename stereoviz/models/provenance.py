"""What a finished run records of the machine and the libraries that made it."""

import os
import platform
from importlib.metadata import version
from typing import Any

from stereoviz.runs.manifest import Manifest

_LIBRARIES = ("stereoviz", "torch", "transformers", "scikit-learn", "numpy")


def stamped(manifest: Manifest, details: dict[str, Any], seconds: float) -> Manifest:
    import torch

    from stereoviz.models import devices, kernels

    device, model = devices.choose_device(), manifest.weights
    threads = f"{torch.get_num_threads()} of {os.cpu_count()} threads"
    record = {
        "seconds": seconds,
        "libraries": {name: version(name) for name in _LIBRARIES},
        "hardware": f"{device.type}, {platform.system()} {platform.machine()}, {threads}",
        "kernels": kernels.describe(device, model.width) if model else "",
        "details": details,
    }
    return manifest.model_copy(update=record)
