"""What the measurements of PyTorch models share."""

from __future__ import annotations

import json
import subprocess
import sys

import stock
import torch
import transformers
from fp8bench import nn

CONTENDERS = ("bf16", "stock", "fp8bench")


def become(model: torch.nn.Module, contender: str) -> dict[str, str]:
    """Converts the model in place, and returns the kind of each module that FP8 replaces."""
    kinds: dict[str, str] = nn.convert(model, dry_run=contender != "fp8bench").converted
    if contender == "stock":
        stock.convert(model, kinds)
    return kinds


def print_report(results: object) -> None:
    version = subprocess.check_output([sys.executable, "-m", "fp8bench", "--version"], text=True).strip()
    versions = {"tool": version, "torch": torch.__version__, "transformers": transformers.__version__}
    print(json.dumps({"gpu": torch.cuda.get_device_name(), **versions, "results": results}, indent=1))
