"""Checks FP8 kernels against a bit-exact model of the tensor core, and races them beside cuBLASLt."""

import importlib
from types import ModuleType

from ._check import Verdict, assert_correct, check
from ._library import version
from ._report import Report
from ._run import GpuLost, Interrupted, run

__all__ = ["GpuLost", "Interrupted", "Report", "Verdict", "assert_correct", "check", "run"]
__version__ = version


def __getattr__(name: str) -> ModuleType:
    """These two import PyTorch, and so are loaded at their first use."""
    if name in ("nn", "ops"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
